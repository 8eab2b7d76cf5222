"""Each of the paper's empirical claims, the test that it has to pass here, and how it fared."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from driftsim.simulator.studies import findings as found
from driftsim.simulator.studies.findings import Cells, Curve
from driftsim.simulator.studies.plan import Plan

YES, NO, PARTLY, UNTESTABLE = "reproduced", "not reproduced", "partly reproduced", "not testable here"
TABLE_2 = 30
Measure = Callable[[Any], tuple[str, bool]]


@dataclass(frozen=True)
class Claim:
    experiment: str
    statement: str
    paper: str
    test: str
    measured: dict[str, str]
    """For each condition."""
    status: str


def _claim(
    experiment: str, words: tuple[str, str, str], conditions: dict[str, Any], measure: Measure
) -> Claim:
    """Reproduced if every condition passes, and partly if some do. Our sampler is shown, but not judged."""
    results = {name: measure(condition) for name, condition in conditions.items()}
    # An undefined figure, such as a ratio to no error at all, neither passes nor fails.
    known = {name: result for name, result in results.items() if "nan" not in result[0]}
    passed = [holds for name, (_, holds) in known.items() if name != "ours"]
    status = UNTESTABLE if not passed else YES if all(passed) else PARTLY if any(passed) else NO
    return Claim(experiment, *words, {name: text for name, (text, _) in known.items()}, status)


def judge(cells: dict[str, Cells], plan: Plan) -> list[Claim]:
    makers = {
        "training": _training,
        "sampling": _sampling,
        "correction": _correction,
        "increments": _increments,
    }
    return [_claim(name, *parts) for name, done in cells.items() for parts in makers[name](done, plan)]


Parts = Iterator[tuple[tuple[str, str, str], dict[str, Any], Measure]]


def _training(cells: Cells, plan: Plan) -> Parts:
    def rises(curve: Curve) -> tuple[str, bool]:
        return f"{curve.tension:+.0%}", curve.tension > 0.05

    def power_law(curve: Curve) -> tuple[str, bool]:
        exponent, _, fit = curve.power_law()
        return f"{exponent:+.2f} (R² {fit:.2f})", -1.21 <= exponent <= -0.3 and fit >= 0.9

    def widens(curve: Curve) -> tuple[str, bool]:
        ratio = (curve.mean("target") / curve.mean("source"))[curve.fitted]
        source = curve.change("source") - 1
        text = f"{ratio[0]:.2f} to {ratio[-1]:.2f} (source {source:+.0%})"
        return text, ratio[-1] > 1.05 * ratio[0] and source < 0

    masked = found.curves(cells, plan, "masked")
    yield ("Target loss rises while source loss falls", "+240%", "by over 5%, anywhere"), masked, rises
    words = (
        "Target loss is a power of source loss",
        "-0.605 (R² 0.998)",
        "within a factor of 2, R² at least 0.9",
    )
    yield words, masked, power_law
    words = "With diffusion, target over source loss climbs", "1.67 to 2.08", "by over 5%, as source falls"
    yield words, found.curves(cells, plan, "diffusion"), widens


def _sampling(cells: Cells, plan: Plan) -> Parts:
    sizes = found.by_size(cells)
    words = "Sampling steps barely move the target marginal error", "spread of 1% to 6%", "at most 6%"
    yield words, sizes, lambda errors: (f"{found.spread(errors):.0%}", found.spread(errors) <= 0.06)
    words = "The target floor lies far above the source floor", "2.2 to 34.3 times", "at least 2.2 times"
    yield words, sizes, lambda errors: (f"{found.floor_ratio(errors):.1f}", found.floor_ratio(errors) >= 2.2)


def _correction(cells: Cells, plan: Plan) -> Parts:
    def removes(arm: dict[str, Any]) -> tuple[str, bool]:
        removed = 1 - found.relative(arm, "oracle")
        return f"{removed:.0%}", removed >= 0.45

    def recovers(arm: dict[str, Any]) -> tuple[str, bool]:
        k = max(plan.histories, key=lambda k: found.share(arm, f"anchor {k}"))
        best = found.share(arm, f"anchor {k}")
        return f"{best:z.0%} (k = {k})", best <= 0.114

    def beats(first: str, second: str) -> Measure:
        def measure(arm: dict[str, Any]) -> tuple[str, bool]:
            ratio = found.quotient(found.relative(arm, first), found.relative(arm, second))
            return f"{ratio:.2f}", ratio < 0.99

        return measure

    arms = found.arms(cells)
    yield ("The oracle removes much of the marginal error", "60%", "at least 45%"), arms, removes
    yield (
        ("The anchor gets little of the oracle's gain", "5.7%", "at most twice that, at its best k"),
        arms,
        recovers,
    )
    yield ("The anchor beats TTA", "0.91 times its error", "below 0.99"), arms, beats("anchor", "tta")
    words = "The anchor beats TTA with the anchor", "0.90 times its error", "below 0.99"
    yield words, arms, beats("anchor", "tta+anchor")


def _increments(cells: Cells, plan: Plan) -> Parts:
    def figures(key: str, holds: Callable[[Any], Any], counts: tuple[int, ...]) -> Measure:
        def measure(result: dict[str, Any]) -> tuple[str, bool]:
            rows = [
                row for row in result["rows"] if row["count"] in counts and row["stream"][key] is not None
            ]
            if not rows:
                return "nan", False
            values, control = (np.array([row[s][key] for row in rows], float) for s in ("stream", "control"))
            ends = " to ".join(dict.fromkeys(f"{value:.2f}" for value in (values.min(), values.max())))
            return f"{ends} (control {control.mean():.2f})", bool(holds(values).all())

        return measure

    sizes, finer = found.by_size(cells), tuple(count for count in plan.counts if count > 10)
    words = "Increments revert to the mean, at T = 30", "rho of -0.29 to -0.11", "rho below 0"
    yield words, sizes, figures("autocorrelation", lambda rho: rho < 0, (TABLE_2,))
    words = "Increments seldom keep their sign, at T = 30", "0.12 to 0.28", "below 0.5"
    yield words, sizes, figures("sign_persistence", lambda kept: kept < 0.5, (TABLE_2,))
    words = "Extrapolation loses to persistence, at T = 30", "1.27 to 1.51 times its error", "above 1"
    yield words, sizes, figures("ratio", lambda ratio: ratio > 1, (TABLE_2,))
    words = "No T shows the momentum of Theorem 7", "rho of -0.72 to 0.22", "rho below 0.5"
    yield words, sizes, figures("autocorrelation", lambda rho: rho < 0.5, plan.counts)
    words = "Extrapolation loses in the target period, at any T above 10", "1.00 to 1.53 times", "at least 1"
    yield words, sizes, figures("target_ratio", lambda ratio: ratio >= 1, finer)
