"""The one answer to "has the stream changed?", which may be asked for after every window."""

import math
from collections import deque
from dataclasses import dataclass
from statistics import fmean
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from driftsim.simulator.analysis.change.measuring import SHOWN, Meter, hashed
from driftsim.simulator.analysis.change.memory import Horizon, Keys
from driftsim.simulator.analysis.change.scan import FEWEST_BEFORE, LASTING, RECENT, Dates, Scan
from driftsim.simulator.analysis.change.signals import COLUMNS, COUNTS, NEEDED
from driftsim.streams.arrays import Floats
from driftsim.streams.snapshots import Snapshot, SourcePeriod
from driftsim.streams.timeline import Timeline

if TYPE_CHECKING:
    from driftsim.models.lemd.node_features import NodeFeatures

SURE, SUSPECT = np.log(150), np.log(15)
"""The log evidence, in any one signal, that raises an alarm, and that forbids the answer `steady`."""
REACH, NEAR_REACH = 2.6, 2.0
"""Standard errors on each side of a shift's estimate: at the split, for 99%, and at the dates around it."""
LONGEST_SOURCE = 2048
SETTLING = 12
"""Windows at a signal's new level before that becomes its reference."""
DOUBT = 48
"""Windows for which a suspicion stands."""
LATELY = 7


@dataclass(frozen=True)
class Finding:
    """One signal's change, as it stood when its evidence was greatest."""

    alarm: int
    at: int
    evidence: float
    before: float
    after: float


class ChangeDetector:
    """Hand it every snapshot in order, empty ones too. Windows that are left out are unknown, not empty."""

    def __init__(
        self, period: SourcePeriod, timeline: Timeline, features: "NodeFeatures | None" = None
    ) -> None:
        self._period, self._timeline, self._features = period, timeline, features
        # Training is 70% of the source period, but for a gap after a stray first event.
        self.source_windows = min(period.target, round((period.target - period.stopping) / 0.3) + 4)
        self._horizon = Horizon.of(self.source_windows)
        # No model has been trained on what follows the training windows, so a change there counts.
        self._earliest = max(min(period.stopping, period.target - 2 * LASTING), period.target - RECENT // 2)
        self._meter = Meter(self._horizon, features)
        self._source: deque[tuple[int, Floats]] = deque(maxlen=LONGEST_SOURCE)
        self._sizes: list[int] = []
        self._empty_run, self._index = 0, -1
        self._scan: Scan | None = None
        self._dates: Dates | None = None
        self._open: dict[int, Finding] = {}
        self._closed: dict[int, Finding] = {}
        self._fired: list[int] = []
        self._doubted = np.full(len(COLUMNS), -np.inf)
        self.readings: dict[str, float] = {}
        """The latest window's signals in their own units, without those that it cannot tell."""

    @property
    def alarms(self) -> list[int]:
        """A change that is found before the split raises its alarm in the first target window."""
        return self._fired.copy()

    def update(self, snapshot: Snapshot, keys: Keys | None = None) -> bool:
        """Whether this window raises an alarm. `keys` are `hashed(snapshot.nodes)`, if they are at hand."""
        if len(snapshot.edges) and snapshot.index < self._period.target:
            self._find_start(snapshot)
        self._empty_run = 0 if len(snapshot.edges) else self._empty_run + 1
        if self._empty_run > 2 * RECENT and snapshot.index != self._period.target:
            self._index = snapshot.index
            return False
        reading = self._meter.read(snapshot, hashed(snapshot.nodes) if keys is None else keys)
        self.readings = self._named(reading)
        return self.take(snapshot.index, reading)

    def source_readings(self) -> list[tuple[int, dict[str, float]]]:
        """The `readings` of each source window, until the first target window has been taken."""
        return [(index, named) for index, reading in self._source if (named := self._named(reading))]

    def _named(self, reading: Floats) -> dict[str, float]:
        shown = zip(self._meter.names, reading[SHOWN].tolist(), strict=False)
        return {name: value for name, value in shown if math.isfinite(value)}

    def _find_start(self, snapshot: Snapshot) -> None:
        """A stray first event, or a first trickle, would give the meter a memory far too small."""
        sizes, lag, span = self._sizes, self._horizon.lag, self._horizon.span
        stray = self._empty_run > max(10, 5 * len(sizes))
        in_time = snapshot.index + lag + span + FEWEST_BEFORE <= self._period.target - LASTING
        grown = in_time and len(sizes) >= max(span, LASTING) and min(sizes[-3:]) > 3 * fmean(sizes[:span])
        if stray or grown:
            self._meter, self._sizes = Meter(self._horizon, self._features), []
            for _, reading in self._source:
                reading[:, 0 if stray else 2 * len(COUNTS) :] = np.nan
        self._sizes.append(len(snapshot.edges))

    def take(self, index: int, reading: Floats) -> bool:
        """As `update`, from the meter's reading."""
        self._index, alarms = index, len(self._fired)
        if index < self._period.target:
            self._source.append((index, reading))
            return False
        if self._scan is None and self._source:
            self._start()
        if self._scan:
            self._scan.add(index, reading)
            self._test(self._scan, index)
        return len(self._fired) > alarms

    def _start(self) -> None:
        indexes, readings = (np.array(column) for column in zip(*self._source, strict=True))
        self._source.clear()
        self._scan = scan = Scan(indexes, readings, self._timeline.seconds, self._earliest)
        for index, reading in zip(indexes.tolist(), readings, strict=True):
            scan.add(index, reading)
            if index >= self._earliest + LASTING - 1:
                self._test(scan, index)

    def _test(self, scan: Scan, index: int) -> None:
        self._dates = dates = scan.dates()
        evidence = np.logaddexp.reduce(dates.evidence, axis=1)
        if index < self._period.target:
            # A lull that was over by the split is part of the source period. A break is not undone so.
            evidence[[not kind.remembers for kind in COLUMNS]] = -np.inf
        self._doubted[evidence >= SUSPECT] = index
        for column in np.flatnonzero(evidence >= SURE).tolist():
            if column not in self._open or evidence[column] > self._open[column].evidence:
                self._find(scan, dates, column, float(evidence[column]))
        for column, finding in list(self._open.items()):
            settled = finding.at + COLUMNS[column].remembers * (self._horizon.lag + self._horizon.span)
            if index >= max(settled, finding.alarm) + SETTLING:
                scan.restart(column, settled)
                self._closed[column] = self._clearest(column) or finding
                del self._open[column]

    def _find(self, scan: Scan, dates: Dates, column: int, evidence: float) -> None:
        own, kind = dates.evidence[column], COLUMNS[column]
        at = _middle(dates.windows, own)
        before, after = (float(means[column]) for means in scan.around(at))
        # With few events a window, a share's arcsine is biased. Its pooled value is not.
        if kind.style == "%" and abs(kind.tested(after) - kind.tested(before)) < kind.least / 2:
            return
        if column not in self._open and not scan.holds(column, at):
            return
        if column not in self._open and (not self._fired or at > self._fired[-1]):
            self._fired.append(self._index)
        alarm = self._open[column].alarm if column in self._open else self._index
        self._open[column] = Finding(alarm, at, evidence, before, after)

    def _clearest(self, column: int) -> Finding | None:
        found = [findings[column] for findings in (self._closed, self._open) if column in findings]
        return max(found, key=lambda finding: finding.evidence, default=None)

    def answer(self) -> dict[str, Any]:
        """The summary's `change`. `signals` are those that the status rests on, the clearest first."""
        signals = self._signals()
        moved = {name: found for name, found in signals.items() if found["status"] == "changed"}
        if moved:
            moved = dict(sorted(moved.items(), key=lambda item: -item[1]["evidence"]))
            status, at = "changed", moved[next(iter(moved))]["at"]
        else:
            sure = all(name in signals and signals[name]["status"] == "steady" for name in NEEDED)
            calm = not any(found["suspect"] for found in signals.values())
            status, at = "steady" if sure and calm else "unknown", None
        season = self._scan.season.length if self._scan else 1
        return {
            "status": status,
            "at": at,
            "date": None if at is None else self._timeline.label(self._timeline.start(at)),
            "signals": moved or signals,
            "other_signals": {name: found for name, found in signals.items() if moved and name not in moved},
            "season": season if season > 1 else None,
        }

    def _signals(self) -> dict[str, dict[str, Any]]:
        if not (self._scan and (dates := self._dates)):
            return {}
        evidence = np.logaddexp.reduce(dates.evidence, axis=1).clip(0)
        suspect = (self._doubted > self._index - DOUBT) | self._scan.far_off()
        before, after = self._scan.around(self._period.target)
        lately = self._scan.around(self._index + 1 - max(LATELY, self._scan.season.length))[1]
        signals: dict[str, dict[str, Any]] = {}
        for column, name in enumerate(self._meter.names):
            found: dict[str, Any] = {"status": "unknown", "at": None, "low": None, "high": None}
            found |= {"before": before[column], "after": after[column], "lately": lately[column]}
            found["evidence"] = evidence[column]
            if finding := self._clearest(column):
                found |= {key: getattr(finding, key) for key in ("at", "before", "after", "evidence")}
                found |= {"status": "changed", "suspect": False}
            elif np.isfinite([before[column], after[column]]).any():
                found |= self._ruled_out(dates, column, before[column]) | {"suspect": bool(suspect[column])}
                found["status"] = "unknown" if found["suspect"] else found["status"]
            else:
                continue
            # Of a count's two columns, the first has its say only if it alone has moved, or more clearly.
            other = signals.get(name)
            if not other or other["at"] is None or (finding and finding.evidence > other["evidence"]):
                signals[name] = {key: _plain(value) for key, value in found.items()}
        return signals

    def _ruled_out(self, dates: Dates, column: int, before: float) -> dict[str, Any]:
        """The range in which a signal's level since the split lies, and whether that is narrow."""
        kind, enough, errors = COLUMNS[column], dates.enough[column], dates.error[column]
        split = min(int(dates.windows.searchsorted(self._period.target)), len(enough) - 1)
        if not enough[split]:
            return {}
        # A signal with a memory shows a break for a few windows only, so its error is that of a few.
        brief = max(split, len(enough) - self._horizon.lag) if kind.remembers else split
        reach = REACH * max(errors[split], errors[brief] * enough[brief])
        shifts = dates.size[column, split] + np.array([-reach, reach])
        # A change some way before or after the split looks smaller from there than it is.
        near = (
            enough
            & (dates.windows >= self._earliest)
            & (dates.windows <= (self._period.target + self._index) / 2)
        )
        widest = max(*np.abs(shifts), *(np.abs(dates.size[column, near]) + NEAR_REACH * errors[near]))
        low, high = (None, None) if kind.scale == "rank" else kind.shifted(before, shifts)
        return {"status": "steady" if widest < kind.large else "unknown", "low": low, "high": high}


def _middle(windows: NDArray[np.int64], evidence: Floats) -> int:
    """The posterior's median, which is nearer the truth on average than its mode."""
    chances = np.exp(evidence - evidence.max()).cumsum()
    return int(windows[chances.searchsorted(chances[-1] / 2)])


def _plain(value: Any) -> Any:
    return (float(value) if np.isfinite(value) else None) if isinstance(value, float) else value
