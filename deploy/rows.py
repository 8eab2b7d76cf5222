"""The dashboard's panels, row by row."""

from collections.abc import Callable
from typing import Any

from driftsim.deploy.panels import (
    answer,
    bars,
    fixed,
    gauge,
    latest,
    lines,
    mean,
    pooled,
    rate,
    recent,
    style,
)

NONE, EACH = 'corrector="none"', "{{corrector}}"
LEMD = 'predictor="lemd"'
DASHED = {"fill": "dash", "dash": [10, 10]}
GREY = fixed("#c7c7d1")


def against_bound() -> Any:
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
    error.min(0).override_by_query("B", style(color=GREY, custom_lineStyle=DASHED))
    edge = {"color": GREY, "custom_lineWidth": 0, "custom_showPoints": "never"}
    error.override_by_query("C", style(**edge, custom_fillBelowTo="bound, low", custom_fillOpacity=20))
    error.override_by_query("D", style(**edge))
    return error


def answers() -> list[Any]:
    """Two rows of three, beside the bound."""

    def leading(subject: str, among: str, error: Callable[[str], str]) -> dict[str, str]:
        leader = f"{error(among)} and {latest(f'{subject}_leading', among)} == 1"
        none = error(", ".join(filter(None, [among, NONE])))
        cut = f"1 - ({leader}) / ignoring (corrector) group_left () ({none} > 0)"
        return {"{{corrector}}, cutting error by": cut}

    over_bound = latest("corrector_bound_ratio", NONE)
    chance = " Oracles and suspected leaks are left out. The verdict says if the lead is more than chance."
    leaks = " or ".join(
        f'label_replace({latest(f"{subject}_leak_suspected")}, "of", "{subject}", "", "")'
        for subject in ("corrector", "link", "link_corrector")
    )
    return [
        answer(
            "Has the stream changed?",
            "The verdict's own answer, on the windows so far. It allows for being asked after every window.",
            {"change": latest("change_status")},
            words={0: ("Steady", "green"), 1: ("Unknown", "text"), 2: ("Changed", "red")},
        ),
        answer(
            "Can correction help?",
            "The share of the generator's squared error that lies above the estimated floor. Near 0%, the "
            "error is what the past does not predict, and correction has little to win.",
            {"Error it could remove, about": f"clamp_min(1 - 1 / {over_bound}, 0)"},
            "percentunit",
        ),
        answer(
            "Which corrector leads?",
            "The generator's deployable corrector with the least squared error so far." + chance,
            leading("corrector", "", lambda labels: mean("corrector", "squared_error", labels, latest)),
            "percentunit",
        ),
        answer(
            "Since when?",
            "When the change began, on the stream's own clock. Streams without dates have none.",
            {"change began": f"1000 * {latest('change_time_seconds')}"},
            "time:YYYY-MM-DD HH:mm",
        ).no_value("No date"),
        answer(
            "Are the plug-ins honest?",
            "Whether any corrector or predictor knows the present from somewhere other than the past.",
            {"leak": f"max({leaks})"},
            words={0: ("No leak found", "green"), 1: ("Leak suspected", "red")},
        ),
        answer(
            "Which link corrector leads?",
            "LEMD's deployable corrector with the least log loss so far." + chance,
            leading("link_corrector", LEMD, lambda labels: pooled("loss", "links", labels, latest)),
            "percentunit",
        ),
    ]


def correctors() -> list[Any]:
    leading, marginals = gauge("corrector_leading"), mean("corrector", "brier_marginals")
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
            "Brier score",
            "Each node's ego-network judged by itself, so far: lower is better. The dashed line is a "
            "generator that knows only the leading corrector's marginals.",
            {
                EACH: mean("corrector", "brier"),
                "marginals alone": f"max without (corrector) ({marginals} and {leading} == 1)",
            },
            "sci",
            6,
        ).override_by_query("B", style(color=GREY, custom_lineStyle=DASHED)),
        lines(
            "Oracle share",
            "How much of the oracle's gain in marginal error each corrector has won. Below 0 it does harm.",
            {EACH: gauge("corrector_oracle_share")},
            "percentunit",
            6,
        ),
        lines(
            "Error over bound",
            "Mean squared error over the estimated floor. Near 1, little is left to win.",
            {EACH: gauge("corrector_bound_ratio")},
            width=6,
        ).min(0),
        bars(
            "Foresight",
            "The share of the floor that a corrector's output explains. A high one may be a leak, or a "
            "pattern that the estimate misses: the answer at the top tells which.",
            latest("corrector_foresight"),
            "percentunit",
            6,
        ),
    ]


def change() -> list[Any]:
    return [
        lines(
            "Size of a window",
            "The events, edges and active nodes of the latest window.",
            {"{{of}}": gauge("stream_size")},
            "short",
            6,
        ).min(0),
        lines(
            "Alarms, and what has moved",
            "How often the test for change has fired, and a line at 1 for each signal that has changed.",
            {"alarms": gauge("drift_alarms_total"), "{{signal}}": f"{gauge('change_signal_moved')} == 1"},
            width=6,
        )
        .min(0)
        .decimals(0),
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
    negatives = {
        "random": "links from random pairs of known nodes",
        "historical": "repeated links from the other pairs that linked earlier",
    }
    corrected = {
        "LEMD's log loss": ("Nats for each real link, over all pairs, so far.", "loss", "links", "none"),
        "LEMD's error in the count of links": (
            "The gap between expected and real links, over the real ones, so far.",
            "count_gap",
            "links",
            "percentunit",
        ),
    }
    return [
        *(
            lines(title, f"{text} Lower is better.", {EACH: pooled(figure, per, LEMD)}, unit)
            for title, (text, figure, per, unit) in corrected.items()
        ),
        bars(
            "LEMD's error over its bound",
            "The squared error in how many pairs of each kind link, over the estimated floor.",
            latest("link_corrector_bound_ratio", LEMD),
            "none",
        )
        .max(3)
        .decimals(2),
        lines(
            "Mean reciprocal rank",
            "How high each predictor ranks a real partner among 100 others, over the last 10 windows.",
            {"{{predictor}}": gauge("link_recent_mrr", 'task="links"')},
        ).min(0),
    ] + [
        lines(
            f"AUC, {kind} negatives",
            f"How well each predictor tells a window's {text}, over the last 10 windows. 0.5 is chance.",
            {"{{predictor}}": gauge("link_recent_auc", f'task="links", negatives="{kind}"')},
        ).max(1)
        for kind, text in negatives.items()
    ]


def stream() -> list[Any]:
    outcomes = 'outcome!~"accepted|source_period"'
    return [
        answer(
            "Stream time",
            "When the latest window ends, on the stream's own clock. Streams without dates have none.",
            {"latest window ends": f"1000 * {latest('stream_time_seconds')}"},
            "time:YYYY-MM-DD HH:mm",
            height=8,
        ),
        answer(
            "Windows", "Windows of the target period so far.", {"so far": latest("windows_total")}, height=8
        ),
        lines(
            "Time per stage",
            "The share of the clock that each stage takes.",
            {"{{stage}}": rate("stage_seconds_total")},
            "percentunit",
        ),
        lines(
            "Lag",
            "Windows that have been received and not yet scored. Only `driftsim serve` can have any.",
            {"waiting": f"{gauge('lag_windows')} or 0 * {gauge('windows_total')}"},
            width=4,
        )
        .min(0)
        .decimals(0),
        lines(
            "Not scored",
            "Events and messages that could not be used as they came. Late ones are lost data.",
            {
                "{{outcome}} events": f"{gauge('events_total', outcomes)}",
                "{{reason}} messages": f"{gauge('messages_rejected_total')} > 0",
            },
            width=4,
        )
        .min(0)
        .decimals(0),
    ]
