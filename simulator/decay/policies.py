"""Schedules of retraining, put together from models that were each scored on all the windows after them."""

from collections.abc import Sequence
from dataclasses import asdict, astuple, dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from driftsim.simulator.analysis.paired import Ratio, log_ratio

LEVEL = 0.95
AGE_ALIKE = 0.6
"""Gains that are more alike than this in neighbouring windows are taken for age, not for chance."""


@dataclass(frozen=True, eq=False)
class Ageing:
    """One measure of one kind of model under one corrector."""

    points: NDArray[np.int64]
    """(K,) the first window that each model has not seen, in order."""
    windows: NDArray[np.int64]
    errors: NDArray[np.float64]
    """(K, windows), and NaN before a model's own point."""

    def under(self, schedule: Sequence[int]) -> NDArray[np.float64]:
        """Each window's error if we train at these points, of which the first is the split."""
        latest = np.asarray(schedule)[np.searchsorted(schedule, self.windows, "right") - 1]
        return self.errors[np.searchsorted(self.points, latest), np.arange(len(self.windows))]

    def best_schedule(self) -> list[int]:
        """The points with the least total error, which only hindsight can choose."""
        sums = np.pad(np.nan_to_num(self.errors).cumsum(1), ((0, 0), (1, 0)))
        starts = [*np.searchsorted(self.windows, self.points), len(self.windows)]
        best: list[tuple[float, list[int]]] = [(0.0, [])]
        for end in range(1, len(starts)):
            best.append(
                min(
                    (cost + sums[k, starts[end]] - sums[k, starts[k]], [*before, int(self.points[k])])
                    for k, (cost, before) in enumerate(best)
                )
            )
        return best[-1][1]

    def by_age(self, regular: Sequence[int]) -> list[dict[str, Any]]:
        """The error of a model that is so many windows older than the freshest, over the freshest's."""
        freshest, rows = self.under(regular), []
        turn = np.searchsorted(regular, self.windows, "right") - 1
        for age in range(1, len(regular)):
            own = np.flatnonzero(turn >= age)
            older = self.errors[np.searchsorted(self.points, np.asarray(regular)[turn[own] - age]), own]
            ratio = Ratio.of(log_ratio(older, freshest[own]), LEVEL)
            rows.append({"age": regular[age] - regular[0], "windows": len(own), **asdict(ratio)})
        return rows


def schedules(regular: Sequence[int], changes: Sequence[int]) -> dict[str | int, list[int]]:
    """By name, or by the period in windows, for each multiple of the step up to half the span."""
    planned: dict[str | int, list[int]] = {"never": [regular[0]]}
    for step in range(1, len(regular) // 2 + 1):
        planned[regular[step] - regular[0]] = list(regular[::step])
    return planned | {"on a change": sorted({regular[0], *changes})}


def policy_rows(
    plain: Ageing, corrected: Ageing, planned: dict[str | int, list[int]], per: float
) -> list[dict[str, Any]]:
    """For each policy, without and with the corrector. A total is divided by `per`, such as the windows."""
    rows = []
    for name, schedule in [*planned.items(), ("best in hindsight", None)]:
        row: dict[str, Any] = {"policy": name}
        for side, ageing in (("uncorrected", plain), ("corrected", corrected)):
            own = schedule or ageing.best_schedule()
            errors, never = ageing.under(own), ageing.under(own[:1])
            row[side] = {
                "error": float(np.nansum(errors) / per),
                "retrainings": len(own) - 1,
                "over_never": asdict(_over_never(errors, never, ageing.windows >= [*own, np.inf][1])),
            }
        rows.append(row)
    return rows


def _over_never(
    errors: NDArray[np.float64], never: NDArray[np.float64], retrained: NDArray[np.bool_]
) -> Ratio:
    """Until the first retraining the two are one model, so only the later windows are uncertain."""
    later = Ratio.of(log_ratio(errors[retrained], never[retrained], AGE_ALIKE), LEVEL)
    share = float(never[retrained].sum() / (never.sum() or 1))
    return Ratio(*(None if ratio is None else 1 - share * (1 - ratio) for ratio in astuple(later)))
