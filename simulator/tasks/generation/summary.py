"""The generator's keys of the summary."""

from dataclasses import asdict
from typing import Any, TypedDict

import numpy as np
import pandas as pd

from driftsim.simulator.analysis.brier import Skill
from driftsim.simulator.analysis.ranking import ranking
from driftsim.simulator.analysis.uncertainty import Mean, known_mean
from driftsim.simulator.analysis.verdict import drift_test
from driftsim.simulator.tasks.generation.tally import FIGURES, Tally

NO_FIGURES = dict.fromkeys((*FIGURES, "oracle_share", "bound_ratio", "foresight")) | {
    "leak_suspected": False,
    "sees_present": False,
    "worsens_brier": False,
}


class GenerationSummary(TypedDict):
    windows: int
    unscored: int
    bound: dict[str, Any]
    bound_without_covariates: dict[str, Any] | None
    season: int | None
    increments: dict[str, Any] | None
    coverage: float | None
    skill: Skill | None
    calibration: dict[str, float | None]
    correctors: dict[str, dict[str, Any]]
    drift: dict[str, Any] | None
    activity: dict[str, Any] | None
    ranking: dict[str, Any] | None
    source_marginal: list[float]
    examples: dict[str, Any] | None


def summarise_generation(
    tally: Tally, failures: dict[str, str], examples: dict[str, Any] | None
) -> GenerationSummary:
    scored = tally.correctors()
    # A corrector that failed covers fewer windows than the others, so it gets no means to be ranked by.
    correctors = {
        name: NO_FIGURES | {"failure": failures[name]} if name in failures else scored.get(name, NO_FIGURES)
        for name in tally.names
    }
    squared = pd.DataFrame(
        {name: np.array(tally.series[name]["squared_error"]) for name in scored if name not in failures}
    )
    for name in squared:
        low, high = Mean.of(squared[name]).interval()
        correctors[name]["squared_error_interval"] = [max(low, 0.0), high] if len(squared) > 2 else None
    bound, increments = tally.bound, tally.increments.statistics()
    alone = tally.estimator.bound(with_covariates=False) if tally.has_covariates else None
    return GenerationSummary(
        windows=tally.windows,
        unscored=tally.unscored,
        bound=(asdict(bound) if bound else dict.fromkeys(("variance", "low", "high")))
        | {"noise_share": tally.noise_share},
        bound_without_covariates=asdict(alone) if alone else None,
        season=tally.estimator.past.seasons.season,
        increments=asdict(increments) if increments else None,
        coverage=tally.coverage,
        skill=tally.skill(),
        calibration={name: known_mean([getattr(e, name) for e in tally.calibration]) for name in FIGURES},
        correctors=correctors,
        drift=drift_test(
            [e.marginal_error for e in tally.calibration], tally.series["none"]["marginal_error"]
        ),
        activity=drift_test(tally.activity["calibration"], tally.activity["target"]),
        # On the roots, or one or two bursts would be all that the test sees.
        ranking=ranking(correctors, "squared_error", lambda a, b: squared[a] ** 0.5 - squared[b] ** 0.5),
        source_marginal=(tally.source_sum / max(tally.source_windows, 1)).tolist(),
        examples=examples,
    )
