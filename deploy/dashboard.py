"""The Grafana dashboard. `python -m driftsim.deploy.dashboard` writes grafana/dashboards/driftsim.json."""

from pathlib import Path
from typing import Any

from grafana_foundation_sdk.builders.dashboard import Dashboard, DatasourceVariable, QueryVariable, Row
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.models.dashboard import DashboardCursorSync, VariableOption, VariableRefresh

from driftsim.deploy.panels import SOURCE, answer, bars, gauge, latest, lines, mean, rate, recent, style

FILE = Path(__file__).parent / "grafana" / "dashboards" / "driftsim.json"
NONE, EACH = 'corrector="none"', "{{corrector}}"
GREY = {"mode": "fixed", "fixedColor": "#8e8e8e"}


def top_row() -> list[Any]:
    error = lines(
        "Squared error against the bound",
        "Each corrector's mean squared error so far: lower is better, and none is the model left alone. The "
        "dashed line estimates the error that the past does not predict, with a 90% interval. The true floor "
        "may be lower. It appears after 10 windows.",
        {
            EACH: mean("corrector", "squared_error"),
            "bound (estimate)": gauge("bound_variance"),
            "bound, high": gauge("bound_high"),
            "bound, low": gauge("bound_low"),
        },
        "sci",
        12,
    )
    error.min(0).override_by_query(
        "B", style(color=GREY, custom_lineStyle={"fill": "dash", "dash": [10, 10]})
    )
    edge = {"color": GREY, "custom_lineWidth": 0, "custom_showPoints": "never"}
    error.override_by_query("C", style(**edge, custom_fillBelowTo="bound, low", custom_fillOpacity=20))
    error.override_by_query("D", style(**edge))
    leader, none = (mean("corrector", "squared_error", labels, latest) for labels in ("", NONE))
    over_bound = latest("corrector_bound_ratio", NONE)
    return [
        error,
        answer(
            "Has the model drifted?",
            "Whether the uncorrected model's error since deployment differs from its error just before, by "
            "more than chance (a 99% test).",
            {"drift": f"{latest('drift_detected')} * (1 + ({latest('drift_ratio')} < bool 1))"},
            words={
                0: ("No drift shown", "green"),
                1: ("Yes: it is worse", "red"),
                2: ("Yes, for the better", "blue"),
            },
        ),
        answer(
            "Can correction help?",
            "The share of the uncorrected squared error that lies above the estimated floor. Near 0%, the "
            "error is what the past does not predict, and correction has little to win.",
            {"Error it could remove, about": f"clamp_min(1 - 1 / {over_bound}, 0)"},
            "percentunit",
        ),
        answer(
            "Which corrector leads?",
            "The deployable corrector with the least squared error so far, and how much of the uncorrected "
            "error it removes. The oracle and suspected leaks are left out. The run's summary says whether "
            "the lead is more than chance.",
            {
                "{{corrector}}, cutting error by": f"1 - ({leader} and {latest('corrector_leading')} == 1) "
                f"/ ignoring (corrector) group_left () ({none} > 0)"
            },
            "percentunit",
        ),
    ]


def correctors() -> list[Any]:
    errors = {
        "squared_error": ("Squared error", "The squared gap between generated and real marginals"),
        "marginal_error": ("Marginal error", "The absolute gap between generated and real marginals"),
        "joint_error": ("Joint error", "The absolute gap between generated and real co-occurrences"),
        "kl": ("KL", "The KL divergence from real to generated marginals, in nats"),
    }
    return [
        *(
            lines(
                f"{title}, lately",
                f"{text}: the mean of each interval's windows.",
                {EACH: recent("corrector", figure)},
                "sci",
                6,
            ).min(0)
            for figure, (title, text) in errors.items()
        ),
        lines(
            "Oracle share",
            "How much of the oracle's gain in marginal error each corrector has won. Below 0 it does harm.",
            {EACH: gauge("corrector_oracle_share")},
            "percentunit",
        ),
        lines(
            "Error over bound",
            "Mean squared error over the estimated floor. Near 1, little is left to win.",
            {EACH: gauge("corrector_bound_ratio")},
        ).min(0),
        bars(
            "Foresight",
            "The share of the floor that a corrector's output explains. Honest correctors stay near 0. Above "
            "10% it may mean a leak, side information, or a pattern that the estimate misses.",
            latest("corrector_foresight"),
            "percentunit",
        ),
    ]


def drift() -> list[Any]:
    return [
        lines(
            "Error since deployment, over error before",
            "The uncorrected marginal error over that of the calibration windows, with a 99% interval.",
            {"ratio": gauge("drift_ratio"), "high": gauge("drift_high"), "low": gauge("drift_low")},
            width=6,
        ),
        lines(
            "Drift alarms",
            "Sustained rises in the uncorrected error so far, by a Page-Hinkley test.",
            {"alarms": gauge("drift_alarms_total")},
            width=6,
        ).decimals(0),
        lines(
            "Does following the trend pay?",
            "Theorem 7: extrapolation beats persistence only while the squared trend is above the threshold.",
            {
                "squared trend": gauge("increment_mean_squared"),
                "threshold": gauge("increment_threshold"),
                "variance of increments": gauge("increment_variance"),
            },
            "sci",
            6,
        ),
        lines(
            "Do changes carry on?",
            "Changes revert if the autocorrelation is negative, or the sign is mostly not kept.",
            {
                "autocorrelation": gauge("increment_autocorrelation"),
                "sign kept": gauge("increment_sign_persistence"),
            },
            width=6,
        ),
    ]


def links() -> list[Any]:
    negatives = {"random": "random pairs of known nodes", "historical": "pairs that were linked earlier"}
    return [
        lines(
            f"AUC, {kind} negatives",
            f"How well each predictor tells a window's links from {text}, over the last 10 windows. "
            "0.5 is chance.",
            {"{{predictor}}": gauge("link_recent_auc", f'task="links", negatives="{kind}"')},
            width=12,
        ).max(1)
        for kind, text in negatives.items()
    ]


def stream() -> list[Any]:
    only = " Only `driftsim serve` has this."
    return [
        answer(
            "Stream time",
            "When the latest window ends, on the stream's own clock. Streams without dates have none.",
            {"latest window ends": f"1000 * {latest('stream_time_seconds')}"},
            "dateTimeAsIso",
        ),
        answer("Windows", "Windows of the target period so far.", {"so far": latest("windows_total")}),
        lines(
            "Time per stage",
            "The share of the clock that each stage takes.",
            {"{{stage}}": rate("stage_seconds_total")},
            "percentunit",
            16,
        ),
        lines("Lag", "Windows received and not yet scored." + only, {"waiting": gauge("lag_windows")}).min(0),
        lines(
            "Time to score",
            "From the latest window's arrival to its score." + only,
            {"lag": gauge("lag_seconds")},
            "s",
        ).min(0),
        lines(
            "Rejected messages",
            "Messages that could not be scored as they came. Duplicates are normal after a restart." + only,
            {"{{reason}}": gauge("messages_rejected_total")},
        ).decimals(0),
    ]


def dashboard() -> Dashboard:
    board = Dashboard("driftsim").uid("driftsim").tags(["driftsim"]).timezone("utc").refresh("5s")
    board.description("A deployed graph model: its drift, its correctors, and the floor under their error.")
    board.time("now-15m", "now").tooltip(DashboardCursorSync.CROSSHAIR)
    board.with_variable(DatasourceVariable("datasource").label("Data source").type("prometheus"))
    for name, among in {"job": "", "instance": '{job=~"$job"}'}.items():
        variable = (
            QueryVariable(name)
            .datasource(SOURCE)
            .query(f"label_values(driftsim_windows_total{among}, {name})")
        )
        # "All" needs no lookup, so a dashboard that is opened before the first scrape still fills.
        variable.include_all(True).all_value(".+").current(VariableOption(True, "All", "$__all"))
        board.with_variable(variable.refresh(VariableRefresh.ON_TIME_RANGE_CHANGED))
    rows = {
        "": top_row(),
        "Correctors": correctors(),
        "Drift": drift(),
        "Link prediction": links(),
        "Stream": stream(),
    }
    for title, panels in rows.items():
        if title:
            board.with_row(Row(title))
        for panel in panels:
            board.with_panel(panel)
    return board


def as_json() -> str:
    built = dashboard().build()
    for number, panel in enumerate(built.panels or (), 1):
        panel.id_val = number
    return JSONEncoder(sort_keys=True, indent=1).encode(built) + "\n"


if __name__ == "__main__":
    FILE.write_text(as_json(), encoding="utf-8")
