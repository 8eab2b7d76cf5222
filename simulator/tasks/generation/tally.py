"""Where a run stands: running means, the live bound, and the drift's statistics."""

from array import array
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from driftsim.correctors.runtime.group import CorrectorGroup
from driftsim.simulator.analysis.bound.estimator import Bound, BoundEstimator
from driftsim.simulator.analysis.bound.leaks import LeakWatch
from driftsim.simulator.analysis.brier import Skill, skill, worsens
from driftsim.simulator.analysis.errors import Errors
from driftsim.simulator.analysis.ranking import oracle_share
from driftsim.streams.marginals.increments import Increments
from driftsim.streams.marginals.sampling_noise import sampling_noise
from driftsim.streams.tokens.tokeniser import Coverage

FIGURES = [spec.name for spec in fields(Errors)]
TESTED = ("marginal_error", "squared_error", "brier", "brier_marginals")
"""The figures that are kept for every window, for tests over windows."""


@dataclass(frozen=True, eq=False)
class Scores:
    """The generator's side of a window. Its dicts lack the correctors that have failed."""

    pool: int
    observed: NDArray[np.float64]
    forecast: NDArray[np.float64]
    generated: dict[str, NDArray[np.float64]]
    targets: dict[str, NDArray[np.float64]]
    """Of the correctors that name one."""
    errors: dict[str, Errors]
    by_centre: tuple[str, ...] = ()
    """The correctors that named a target for each centre."""

    def with_recorded(self, recorded: dict[str, Any] | None) -> "Scores":
        """With the figures that a journal holds in place of these. Those that it lacks stay."""
        if not recorded:
            return self
        generated, targets = (
            {n: np.array(v) for n, v in recorded[key].items()} for key in ("generated", "targets")
        )
        return replace(
            self,
            forecast=np.array(recorded["forecast"]),
            generated={name: generated.get(name, own) for name, own in self.generated.items()},
            targets={name: targets.get(name, own) for name, own in self.targets.items()},
            errors={
                name: replace(own, **recorded["errors"].get(name, {})) for name, own in self.errors.items()
            },
        )


class Tally:
    """All of it covers the scored windows so far."""

    def __init__(self, group: CorrectorGroup, slots: int, covariates: int) -> None:
        self.names, self.oracles, self.has_covariates = list(group.names), list(group.oracles), covariates > 0
        self.estimator = BoundEstimator(slots, covariates, len(self.names))
        self.leaks = LeakWatch(group, self.estimator)
        self.increments = Increments(slots)
        self.windows = 0
        self.unscored = 0
        """Target windows that had edges and an empty pool."""
        self.bound: Bound | None = None
        self.calibration: list[Errors] = []
        """The uncorrected generator's errors in each calibration window."""
        self.activity = {part: array("d") for part in ("calibration", "target")}
        """The share of slots that are on, in each calibration and scored window."""
        self.series = {name: {figure: array("d") for figure in TESTED} for name in self.names}
        """Each corrector's figures in each scored window."""
        self.source_sum, self.source_windows = np.zeros(slots), 0
        self.ends, self._noise = Coverage(), 0.0
        self._sums = {name: np.zeros(len(FIGURES)) for name in self.names}
        # What these know of a centre is not the deployed generator's doing.
        self._more_than_marginals = [*group.adapting, *group.oracles]

    def warm(self, index: int, part: str, scores: Scores, covariates: NDArray[np.float64]) -> None:
        """A window before scoring starts."""
        self.estimator.update(index, scores.observed, scores.forecast, covariates, counted=False)
        if part != "target":
            self.source_sum, self.source_windows = self.source_sum + scores.observed, self.source_windows + 1
        if part == "calibration":
            self.calibration.append(scores.errors["none"])
            self.activity[part].append(scores.observed.mean())

    def update(self, index: int, scores: Scores, covariates: NDArray[np.float64]) -> None:
        outputs = scores.generated | scores.targets
        probes = [outputs.get(name, scores.forecast) for name in self.names]
        self.estimator.update(index, scores.observed, scores.forecast, covariates, probes)
        self.increments.update(index, scores.observed)
        self.windows, self.bound = self.windows + 1, self.estimator.bound()
        self.activity["target"].append(scores.observed.mean())
        for name, errors in scores.errors.items():
            for figure, series in self.series[name].items():
                series.append(getattr(errors, figure))
        self._noise += sampling_noise(scores.observed, scores.pool)
        self._sums = {
            name: self._sums[name] + np.array([*vars(e).values()], float) for name, e in scores.errors.items()
        }
        self._more_than_marginals += [n for n in scores.by_centre if n not in self._more_than_marginals]

    @property
    def coverage(self) -> float | None:
        """The share of edge ends that reach a token, before the pool's cap."""
        return self.ends.share

    def skill(self) -> Skill | None:
        """What the generator adds to its marginals, under the best corrector that names nothing else."""
        if not self.windows:
            return None
        leaks = [name for name, found in self.leaks.foresight().items() if found.leak_suspected]
        plain = [n for n in self._sums if n == "none" or n not in (*self._more_than_marginals, *leaks)]
        name = min(plain, key=lambda name: self._sums[name][FIGURES.index("squared_error")])
        return skill(name, self.series[name]["brier"], self.series[name]["brier_marginals"])

    @property
    def noise_share(self) -> float | None:
        """About how much of the floor comes from counting a finite pool."""
        if self.bound is None or not self.bound.variance:
            return None
        return min(1.0, self._noise / self.windows / self.bound.variance)

    def correctors(self) -> dict[str, dict[str, Any]]:
        """The figures of each corrector that has been scored in every window. Undefined ones are None."""
        if not self.windows:
            return {}
        means = {
            name: {
                key: None if np.isnan(v) else float(v)
                for key, v in zip(FIGURES, sums / self.windows, strict=True)
            }
            for name, sums in self._sums.items()
        }
        none, oracle = self._sums["none"][0], self._sums["oracle"][0]
        foresight = self.leaks.foresight()
        floor = self.bound.variance * self.windows if self.bound else 0.0
        return {
            name: {
                **means[name],
                "oracle_share": oracle_share(sums[0], none, oracle),
                "bound_ratio": float(sums[1] / floor) if floor else None,
                "foresight": foresight[name].share if foresight else None,
                "leak_suspected": bool(foresight) and foresight[name].leak_suspected,
                "worsens_brier": name not in self.oracles
                and worsens(self.series[name]["brier"], self.series["none"]["brier"]),
                "sees_present": name in self.oracles,
            }
            for name, sums in self._sums.items()
        }
