"""Every metric's name and meaning. A name that ends in `_total` is a counter, and any other a gauge."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from prometheus_client.metrics_core import Metric

Series = tuple[str, tuple[tuple[str, str], ...]]
Figures = Mapping[str, Any]
Readings = dict[Series, float]

PREFIX = "driftsim_"
HELP = {
    "windows_total": "Windows of the target period so far, with or without a pool to score.",
    "corrector_windows_total": "Windows in which the corrector was scored.",
    "corrector_marginal_error_total": "Sum over windows of the mean absolute gap between marginals.",
    "corrector_squared_error_total": "Sum over windows of the mean squared gap, which the bound lies under.",
    "corrector_kl_total": "Sum over windows of the mean Bernoulli KL, in nats.",
    "corrector_joint_error_total": "Sum over windows of the mean absolute gap between co-occurrences.",
    "corrector_brier_total": "Sum over windows of the Brier score, which judges each node by itself.",
    "corrector_brier_marginals_total": "The same for a generator that knows only this corrector's marginals.",
    "corrector_worsens_brier": "1 if its Brier score is worse than no correction's, beyond chance.",
    "generator_coverage": "Share of the edge ends that reach a token.",
    "generator_gain": "Share of the Brier score that the generator saves over the marginals alone.",
    "corrector_oracle_share": "Share of the oracle's gain in marginal error that the corrector has won.",
    "corrector_bound_ratio": "Mean squared error over the bound.",
    "corrector_foresight": "Share of the bound that the corrector's output explains.",
    "corrector_leak_suspected": "1 if it knows the present from somewhere other than the past.",
    "corrector_sees_present": "1 for an oracle, which is a yardstick and cannot be deployed.",
    "corrector_failed": "1 once the corrector has failed and dropped out.",
    "corrector_leading": "1 for the deployable corrector with the least squared error.",
    "bound_variance": "Estimated floor under mean squared error, over the scored windows.",
    "bound_low": "Lower end of the bound's 90% interval.",
    "bound_high": "Upper end of the bound's 90% interval.",
    "bound_noise_share": "About how much of the bound comes from counting a finite pool.",
    "increment_mean_squared": "Theorem 7's mu^2: the squared trend of the marginals.",
    "increment_variance": "Theorem 7's v: the variance of the marginals' increments.",
    "increment_autocorrelation": "Theorem 7's rho: the increments' lag-one autocorrelation.",
    "increment_sign_persistence": "How often an increment has the sign of the one before.",
    "increment_threshold": "v (1 - 2 rho), which mu^2 must pass for extrapolation to beat persistence.",
    "drift_ratio": "Uncorrected marginal error in the target period, over that of the calibration windows.",
    "drift_low": "Lower end of the drift ratio's 99% interval.",
    "drift_high": "Upper end of the drift ratio's 99% interval.",
    "drift_detected": "1 if the stream has changed.",
    "drift_alarms_total": "Times that the test for change has fired.",
    "change_status": "Has the stream changed? 0 is steady, 1 is unknown and 2 is changed.",
    "change_window_index": "The window in which the change began.",
    "change_time_seconds": "Unix time at which the change began, where times are dates.",
    "change_signal_moved": "1 if this signal of the stream has changed.",
    "stream_size": "The events, edges or active nodes of the latest window.",
    "events_total": "Raw events that were added, by what became of them. Late includes the source period's.",
    "link_windows_total": "Windows in which the link predictor was scored against these negatives.",
    "link_auc_total": "Sum over windows of the area under the ROC curve.",
    "link_ap_total": "Sum over windows of the average precision.",
    "link_recent_auc": "Mean AUC of the last 10 scored windows, however fast or slowly they came.",
    "link_recent_mrr": "Mean reciprocal rank of the last 10 scored windows, uncorrected.",
    "link_leak_suspected": "1 if the predictor reads its batch of pairs, or the answers.",
    "link_failed": "1 once the predictor has failed and dropped out.",
    "link_bound_variance": "Estimated floor under the squared error of the segments' rates.",
    "link_bound_low": "Lower end of the link bound's 90% interval.",
    "link_bound_high": "Upper end of the link bound's 90% interval.",
    "link_corrector_windows_total": "Windows in which the predictor was scored under the corrector.",
    "link_corrector_links_total": "Real links between known nodes in those windows.",
    "link_corrector_expected_total": "Links that were expected in those windows.",
    "link_corrector_loss_total": "Log loss over all pairs, in nats. Divide it by the links.",
    "link_corrector_count_gap_total": "Sum over windows of the absolute gap between expected and real links.",
    "link_corrector_reciprocal_rank_total": "Sum over links of the reciprocal rank. Divide it by ranked.",
    "link_corrector_ranked_total": "Links of the windows in which any was ranked.",
    "link_corrector_oracle_share": "Share of the oracle's gain in log loss that the corrector has won.",
    "link_corrector_bound_ratio": "Its squared error in the segments' rates, over the link bound.",
    "link_corrector_foresight": "Share of the link bound that the corrector's output explains.",
    "link_corrector_leak_suspected": "1 if it knows the present from somewhere other than the past.",
    "link_corrector_sees_present": "1 for an oracle, which is a yardstick and cannot be deployed.",
    "link_corrector_failed": "1 once the corrector has failed and dropped out.",
    "link_corrector_leading": "1 for the predictor's deployable corrector with the least log loss.",
    "node_windows_total": "Windows in which the classifier was scored.",
    "node_accuracy_total": "Sum over windows of the share of nodes classified correctly.",
    "window_index": "Index of the latest window.",
    "window_width_seconds": "Nominal width of a window, where times are dates.",
    "stream_time_seconds": "Unix time at which the latest window ends, where times are dates.",
    "progress_timestamp_seconds": "Unix time at which the latest window was scored, or the run started.",
    "finished": "1 once the run has ended, while it lingers.",
    "stage_seconds_total": "Time that this process has spent in each stage.",
    "broker_connected": "1 while the consumer is connected to its broker.",
    "lag_windows": "Windows received and not yet scored.",
    "lag_seconds": "Time from the latest window's arrival to its score.",
    "backlog_messages": "Messages that are on disk and have not been read yet.",
    "broker_reconnects_total": "Times that this process has lost its broker.",
    "plug_in_call_seconds": "How long the plug-in call that is running has taken, or 0.",
    "messages_total": "Messages received on the topic by this process.",
    "messages_rejected_total": "Messages that could not be scored as they came, by reason.",
}


def series(name: str, **labels: str) -> Series:
    return name, tuple(labels.items())


def families(moments: Iterable[tuple[float | None, Readings]], **shared: str) -> Iterator[Metric]:
    """Readings at these times, grouped as OpenMetrics wants them: by metric, then series, then time."""
    points: dict[str, dict[tuple, list[tuple[float, float | None]]]] = {}
    for time, readings in moments:
        for (name, labels), value in readings.items():
            points.setdefault(name, {}).setdefault(labels, []).append((value, time))
    for name, by_labels in points.items():
        kind = "counter" if name.endswith("_total") else "gauge"
        family = Metric(PREFIX + name.removesuffix("_total"), HELP[name], kind)
        for labels, values in by_labels.items():
            for value, time in values:
                family.add_sample(PREFIX + name, dict(labels) | shared, value, time)
        yield family
