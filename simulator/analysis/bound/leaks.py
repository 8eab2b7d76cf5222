"""Tell a corrector that has found a pattern from one that reads the answers.

Both know what the bound's regressions do not. But a pattern is learnt from the past, so a fresh copy that is
denied the past loses it, while a leak stays.
"""

from array import array
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from driftsim.correctors.contract import Marginal, Observation
from driftsim.correctors.runtime.group import CorrectorGroup
from driftsim.simulator.analysis.bound.batches import Batches
from driftsim.simulator.analysis.bound.estimator import FEWEST_WINDOWS, BoundEstimator, Columns
from driftsim.simulator.analysis.bound.foresight import LEAK_SHARE, Foresight, measure
from driftsim.streams.errors import DriftsimError

LOOP = 3
"""The windows that make up the false past. With fewer, honest correctors divide by a spread of zero."""
REAL = 9
"""The real windows that a copy is shown, to see whether it needs any more."""
COMPARED = 100
FINAL = 30
"""A leak that was found on fewer scored windows than this may be chance, and is tried again."""
TRIAL_SHARE = 0.05
"""The foresight at which a corrector is tried, and which its copy must keep to be called a leak."""
PARTS = ("training", "stopping", "calibration", "target")


@dataclass(frozen=True)
class Trial:
    windows: int
    share: float
    leaks: bool | None
    """None if the copy could not be run, or left the question open."""


class LeakWatch:
    """The estimator's probes must be the outputs of the group's correctors, in the order of its names."""

    def __init__(self, group: CorrectorGroup, estimator: BoundEstimator) -> None:
        self._group, self._estimator = group, estimator
        self._trials: dict[str, Trial] = {}
        self._clock = array("d")
        """The index, start, end and part of each window, end to end."""
        self._recent: deque[Observation] = deque(maxlen=REAL)
        self._loop: deque[Observation] = deque(maxlen=LOOP)
        self._columns: deque[Columns] = deque(maxlen=COMPARED)

    def update(self, observation: Observation) -> None:
        """Call for every window that the group learns from, once the estimator has taken it in."""
        if not (names := [name for name in self._group.remakers if self._can_try(name)]):
            return
        window, latest = observation.window, self._estimator.latest
        self._clock.extend((window.index, window.start, window.end, PARTS.index(window.part)))
        # Without the examples and the unpacked histories, which a checkpoint need not hold.
        kept = Observation(
            replace(window, context=replace(window.context)), observation.tokens, observation.marginal
        )
        self._recent.append(kept)
        if observation.marginal.any() or len(self._loop) < LOOP:
            self._loop.append(kept)
        if latest and latest.index == window.index:
            self._columns.append(latest)
            found = self._measured() if latest.counted else {}
            for name in names:
                if name in found and self._is_due(found[name], self._trials.get(name)):
                    leaks = self._try(name, found[name])
                    self._trials[name] = Trial(self._estimator.windows, found[name].share, leaks)

    def foresight(self) -> dict[str, Foresight]:
        """By corrector. It is empty while there are too few windows."""
        return {
            name: replace(each, leak_suspected=self._suspected(name, each))
            for name, each in self._measured().items()
        }

    def _measured(self) -> dict[str, Foresight]:
        return dict(zip(self._group.names, self._estimator.foresight() or [], strict=False))

    def _can_try(self, name: str) -> bool:
        last = self._group.parts(name)[-1]
        return last.foreign and last.plug_in.reaims and not last.failure and not last.sees_present

    def _suspected(self, name: str, found: Foresight) -> bool:
        """A built-in corrector has nowhere else to read from. Without a finding, foresight has to decide."""
        if name in self._group.oracles or not self._group.parts(name)[-1].foreign:
            return False
        trial = self._trials.get(name)
        return found.leak_suspected if trial is None or trial.leaks is None else trial.leaks

    def _is_due(self, found: Foresight, last: Trial | None) -> bool:
        """A trial goes through the whole stream, so they grow rarer unless the foresight grows."""
        if not found.beyond_chance or found.share < TRIAL_SHARE:
            return False
        if last is None or (last.leaks and last.windows >= FINAL):
            return last is None
        growth = 1.5 if last.leaks is False else 1.25
        return self._estimator.windows >= growth * last.windows or found.share > last.share + 0.1

    def _try(self, name: str, found: Foresight) -> bool | None:
        try:
            kept = self._on_a_false_past(name)
            if (kept.beyond_chance and kept.share > TRIAL_SHARE) or self._knows_by_heart(name, found):
                return True
        except DriftsimError:
            return None
        # Over a few windows, a copy can keep most of the foresight and yet not beyond chance.
        return None if kept.share > max(LEAK_SHARE, found.share / 3) else False

    def _on_a_false_past(self, name: str) -> Foresight:
        """Show a copy the same few windows round and round, under the true indexes and times.

        An honest one settles into that loop. Whatever else its output does, it has from elsewhere.
        """
        targets = self._group.copy_targets(name, self._false_past(), self._columns[0].index)
        rows = {each.index: np.vstack([each.known, targets[each.index]]) for each in self._columns}
        rows, season = _without_cycle(rows, LOOP), self._estimator.past.seasons.season
        # To know that Sundays are quiet is no leak.
        if season and 2 * season <= len(rows):
            rows = _without_cycle(rows, season)
        counted = [rows[c.index] * c.weights for c in self._columns if c.counted and c.index in rows]
        if len(counted) < FEWEST_WINDOWS // 2:
            raise DriftsimError("too few windows to compare")
        sums = Batches(1, len(counted[0]))
        for row in counted:
            sums.add(row.T[None], np.array([True]))
        return measure(sums, len(counted[0]) - 2, 1, sum(row[0] @ row[0] for row in counted))[0]

    def _false_past(self) -> Iterator[Observation]:
        for index, start, end, part in np.array(self._clock).reshape(-1, 4).tolist():
            shown = self._loop[int(index) % LOOP]
            window = replace(shown.window, index=int(index), start=start, end=end, part=PARTS[int(part)])
            yield replace(shown, window=window)

    def _knows_by_heart(self, name: str, found: Foresight) -> bool:
        """Whether it goes far below the bound, and a copy that has seen only the last few windows agrees.

        Such a corrector brought its knowledge with it, as a model does that was fitted to the whole stream.
        """
        bound, last = self._estimator.bound(), [each for each in self._columns if each.counted][-3:]
        if not bound or found.left > 0.5 * bound.variance * bound.windows * len(last[0].weights):
            return False
        targets, probe = self._group.copy_targets(name, self._recent, 0), self._group.names.index(name)
        rows = [(each.outputs[probe], targets.get(each.index, np.inf), each.known[1]) for each in last]
        apart, bold = (sum(((row[0] - row[k]) ** 2).sum() for row in rows) for k in (1, 2))
        return bool(apart < 0.01 * bold)


def _without_cycle(rows: dict[int, Marginal], period: int) -> dict[int, Marginal]:
    """Each row less the mean of the last two at its phase. The first at each phase is left out."""
    earlier: dict[int, deque[Marginal]] = {}
    gaps = {}
    for index, row in rows.items():
        if before := earlier.setdefault(index % period, deque(maxlen=2)):
            gaps[index] = row - np.mean(before, axis=0)
        before.append(row)
    return gaps
