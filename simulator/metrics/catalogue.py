"""Every metric's name and meaning. A name that ends in `_total` is a counter, and any other a gauge."""

from collections.abc import Iterable, Iterator

from prometheus_client.metrics_core import Metric

Series = tuple[str, tuple[tuple[str, str], ...]]
Readings = dict[Series, float]

PREFIX = "driftsim_"
HELP = {
    "windows_total": "Windows of the target period so far, with or without a pool to score.",
    "corrector_windows_total": "Windows in which the corrector was scored.",
    "corrector_marginal_error_total": "Sum over windows of the mean absolute gap between marginals.",
    "corrector_squared_error_total": "Sum over windows of the mean squared gap, which the bound lies under.",
    "corrector_kl_total": "Sum over windows of the mean Bernoulli KL, in nats.",
    "corrector_joint_error_total": "Sum over windows of the mean absolute gap between co-occurrences.",
    "corrector_oracle_share": "Share of the oracle's gain in marginal error that the corrector has won.",
    "corrector_bound_ratio": "Mean squared error over the bound.",
    "corrector_foresight": "Share of the bound that the corrector's output explains.",
    "corrector_leak_suspected": "1 if its foresight means a leak, side information or a missed pattern.",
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
    "drift_detected": "1 if the drift ratio's interval leaves out 1.",
    "drift_alarms_total": "Sustained rises in the uncorrected error.",
    "link_windows_total": "Windows in which the link predictor was scored against these negatives.",
    "link_auc_total": "Sum over windows of the area under the ROC curve.",
    "link_ap_total": "Sum over windows of the average precision.",
    "link_recent_auc": "Mean AUC of the last 10 scored windows, however fast or slowly they came.",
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
