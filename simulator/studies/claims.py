"""Each of the first paper's empirical claims, the test that it has to pass here, and how it fared."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from driftsim.simulator.studies import findings as found
from driftsim.simulator.studies.findings import Curve
from driftsim.simulator.studies.judging import FIRST, Cells, Claim, Outcome, Words
from driftsim.simulator.studies.plan import Plan

TABLE_2 = 30
AGAINST = {"training": "the loss on the training tokens", "source": "held-out source loss"}
Measure = Callable[[Any], Outcome]
Conditions = Callable[[bool], dict[str, Any]]
"""The results by condition: of the stream, or of its control."""
Parts = Iterator[tuple[Words, Conditions, Measure]]


def judge(cells: dict[str, Cells], plan: Plan) -> list[Claim]:
    makers = {
        "training": _training,
        "sampling": _sampling,
        "correction": _correction,
        "increments": _increments,
    }
    claims = []
    for name in (name for name in makers if name in cells):
        for words, conditions, measure in makers[name](cells[name], plan):
            stream, control = ({k: measure(own) for k, own in conditions(c).items()} for c in (False, True))
            claims.append(Claim.of(FIRST, name, words, stream, control))
    return claims


def power_law(curve: Curve, against: str) -> Outcome:
    exponent, _, fit = curve.power_law(against)
    return f"{exponent:+.2f} (R² {fit:.2f})", -1.21 <= exponent <= -0.3 and fit >= 0.9


def _training(cells: Cells, plan: Plan) -> Parts:
    def widens(curve: Curve) -> Outcome:
        ratio = (curve.mean("target") / curve.mean("source"))[curve.fitted]
        source = curve.change("source") - 1
        text = f"{ratio[0]:.2f} to {ratio[-1]:.2f} (source {source:+.0%})"
        return text, ratio[-1] > 1.05 * ratio[0] and source < 0

    masked, diffusion = (partial(found.curves, cells, plan, family) for family in ("masked", "diffusion"))
    for against, loss in AGAINST.items():
        words = (
            f"Target loss is a power of {loss}",
            "-0.605 (R² 0.998)",
            "within a factor of 2, R² at least 0.9",
        )
        yield words, masked, partial(power_law, against=against)
    words = "Target loss rises while held-out source loss falls", "+240%", "by over 5%, anywhere"
    yield words, masked, lambda curve: (f"{curve.tension:+.0%}", curve.tension > 0.05)
    words = "With diffusion, target over source loss climbs", "1.67 to 2.08", "by over 5%, as source falls"
    yield words, diffusion, widens


def _sampling(cells: Cells, plan: Plan) -> Parts:
    def raised(errors: dict[str, Any], against: str) -> Outcome:
        return f"{found.floor_ratio(errors, against):.1f}", found.floor_ratio(errors, against) >= 2.2

    sizes = partial(found.by_condition, cells)
    words = "Sampling steps barely move the target marginal error", "spread of 1% to 6%", "at most 6%"
    yield words, sizes, lambda errors: (f"{found.spread(errors):.0%}", found.spread(errors) <= 0.06)
    for against, tokens in (("training", "the training tokens"), ("source", "held-out source tokens")):
        words = (
            f"The target's error floor lies far above that of {tokens}",
            "2.2 to 34.3 times",
            "at least 2.2",
        )
        yield words, sizes, partial(raised, against=against)


def _correction(cells: Cells, plan: Plan) -> Parts:
    def removes(replay: dict[str, Any]) -> Outcome:
        removed = 1 - found.relative(replay, "oracle")
        return f"{removed:.0%}", removed >= 0.45

    def recovers(replay: dict[str, Any]) -> Outcome:
        k = max(plan.histories, key=lambda k: found.share(replay, f"anchor {k}"))
        best = found.share(replay, f"anchor {k}")
        return f"{best:z.0%} (k = {k})", best <= 0.114

    def beats(replay: dict[str, Any], other: str) -> Outcome:
        ratio = found.quotient(found.relative(replay, "anchor"), found.relative(replay, other))
        return f"{ratio:.2f}", ratio < 0.99

    replays = partial(found.by_condition, cells)
    yield ("The oracle removes much of the marginal error", "60%", "at least 45%"), replays, removes
    words = "The anchor gets little of the oracle's gain", "5.7%", "at most twice that, at its best k"
    yield words, replays, recovers
    yield ("The anchor beats TTA", "0.91 times its error", "below 0.99"), replays, partial(beats, other="tta")
    words = "The anchor beats TTA with the anchor", "0.90 times its error", "below 0.99"
    yield words, replays, partial(beats, other="tta+anchor")


def _increments(cells: Cells, plan: Plan) -> Parts:
    def figures(key: str, holds: Callable[[Any], Any], counts: tuple[int, ...]) -> Measure:
        def measure(rows: dict[int, Any]) -> Outcome:
            values = np.array([rows[count][key] for count in counts if count in rows], float)
            if not len(values := values[np.isfinite(values)]):
                return "nan", False
            ends = " to ".join(dict.fromkeys(f"{value:.2f}" for value in (values.min(), values.max())))
            return ends, bool(holds(values).all())

        return measure

    def sizes(control: bool) -> dict[str, Any]:
        return {
            name: {row["count"]: row["control" if control else "stream"] for row in result["rows"]}
            for name, result in found.by_condition(cells).items()
        }

    finer = tuple(count for count in plan.counts if count > 10)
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
