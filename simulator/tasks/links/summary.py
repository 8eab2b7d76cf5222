"""The link predictors' keys of the summary, and the notes on them."""

from functools import partial
from typing import Any, NotRequired, TypedDict

import numpy as np

from driftsim.simulator.analysis.ranking import oracle_share, ranking
from driftsim.simulator.engine.task import Row
from driftsim.simulator.tasks.links.corrected import Corrected
from driftsim.simulator.tasks.links.tally import UNSCORABLE, CorrectorTally, Tally
from driftsim.simulator.tasks.links.users import UserPredictor
from driftsim.streams.arrays import Floats

NO_FIGURES = dict.fromkeys((*CorrectorTally.FIGURES, "oracle_share", "bound_ratio", "foresight"))


class LinkSummary(TypedDict):
    links: dict[str, Row]
    held_out_links: NotRequired[dict[str, Row]]
    link_ranking: dict[str, Any] | None


def summarise_predictor(corrected: Corrected, tally: Tally) -> dict[str, Row]:
    """By task. One that reads its batch has seen the answers to every question, so it gets no figures."""
    user = corrected.predictor if isinstance(corrected.predictor, UserPredictor) else None
    reason, withheld = user.leak_reason if user else None, bool(user and user.batches.reason)
    summary = {
        task: own.figures(withheld) | {"leak_suspected": reason is not None}
        for task, own in tally.tasks.items()
    }
    scored = corrected.predictor is not None and not withheld and tally.tasks["links"].scorable
    bound = corrected.estimator.bound() if scored else None
    correctors = _correctors(corrected, tally, bound.variance if bound else 0.0) if scored else {}
    uncorrected = correctors.get("none", NO_FIGURES)
    summary["links"] |= {
        "log_loss": uncorrected["log_loss"],
        "count_error": uncorrected["count_error"],
        "leak_reason": reason,
        "bound": {key: getattr(bound, key, None) for key in ("variance", "low", "high")},
        "ranking": ranking(correctors, "log_loss", partial(_gaps, tally)),
        "correctors": correctors,
    }
    return summary


def _correctors(corrected: Corrected, tally: Tally, floor: float) -> dict[str, Row]:
    group, foresight = corrected.correctors, corrected.leaks.foresight()
    means = {name: own.means.of(CorrectorTally.FIGURES) for name, own in tally.correctors.items()}
    yardsticks, figures = [means[name]["log_loss"] for name in ("none", "oracle")], {}
    for name, error in zip(group.names, corrected.estimator.errors(), strict=True):
        figures[name] = NO_FIGURES | {"leak_suspected": False, "sees_present": name in group.oracles}
        # A corrector that failed covers fewer windows than the others, so it gets no means to be ranked by.
        if name in group.failures:
            figures[name]["failure"] = group.failures[name]
        elif (loss := means[name]["log_loss"]) is not None:
            figures[name] |= means[name] | {
                "oracle_share": oracle_share(loss, *yardsticks),
                "bound_ratio": error / floor if floor else None,
                "foresight": foresight[name].share if foresight else None,
                "leak_suspected": bool(foresight) and foresight[name].leak_suspected,
            }
    return figures


def _gaps(tally: Tally, name: str, other: str) -> Floats:
    """Their roots, or the windows just after a break would be all that the test sees."""
    gaps = np.subtract(tally.correctors[name].losses, tally.correctors[other].losses)
    return np.sign(gaps) * np.abs(gaps) ** 0.5


def scoring_notes(task: str, baseline: Row) -> list[str]:
    """On what could not be scored, from the figures of a predictor that always has scores."""
    subject, edges = ("Links", "edges") if task == "links" else ("Held-out links", "held-out edges")
    if (share := baseline["left_out_share"]) is None:
        return [f"{subject} cannot be scored: the scored windows have no {edges}."]
    if share >= UNSCORABLE:
        return [f"{subject} cannot be scored: {share:.1%} of the {edges} bring a node not seen before."]
    if not baseline["windows"]:
        return [
            f"{subject} cannot be scored: every pair of nodes seen before is an edge, so none is a negative."
        ]
    return [f"{share:.1%} of the {edges} bring a node not seen before, and are not scored."] if share else []


def user_notes(name: str, user: UserPredictor) -> list[str]:
    if user.batches.reason:
        return [f"{name} gets no figures, because {user.batches.reason}"]
    if reason := user.placebo.reason:
        return [f"Do not trust the figures of {name}: {reason}"]
    if user.placebo.copy.failure and not user.running.failure:
        return [
            f"{name} was not fully checked for leaks: a copy that was shown only a few edges a window "
            f"failed at {user.placebo.copy.failure}."
        ]
    return []
