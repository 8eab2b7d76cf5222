"""Which column is which in a table without known names, from what the columns hold."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from driftsim.streams.reading.numbers import read_numbers
from driftsim.streams.reading.table import CLOCK, DATE, NUMBER, Column, Table, as_text
from driftsim.streams.reading.times import YEARS

_SAMPLE = 20_000
_MOST_COLUMNS = 8


@dataclass(frozen=True)
class _Sample:
    """One column's cells from rows spread over the whole table."""

    cells: Column

    @cached_property
    def counts(self) -> Counter[str]:
        return Counter(self.cells.to_pylist())

    @cached_property
    def values(self) -> NDArray[np.float64]:
        numbers = read_numbers(self.cells)
        return numbers[np.isfinite(numbers)] if np.isfinite(numbers).any() else np.zeros(1)

    @property
    def unix(self) -> bool:
        """Mostly between 1979 and 2128, in seconds or any thousandth of them."""
        return any(3e8 <= np.median(self.values) / 1000**power <= 5e9 for power in range(4))

    @property
    def years(self) -> bool:
        return bool(YEARS[0] <= self.values.min() and self.values.max() <= YEARS[1])

    @property
    def rises(self) -> bool:
        return bool(np.all(np.diff(self.values) >= 0) and np.ptp(self.values))

    @property
    def counts_up(self) -> bool:
        """0, 1, 2 and so on, which may be ids or steps."""
        return bool(self.values.min() <= 1 and self.values.max() < 2 * len(self.counts))

    @property
    def weights(self) -> bool:
        """A constant, or small numbers that are signed, fractional or mostly one."""
        values = self.values
        small = np.abs(values).max() <= 100
        odd = values.min() < 0 or np.any(values % 1) or np.mean(values == 1) > 0.4
        return bool(not np.ptp(values) or (small and odd)) and not self.rises

    def overlap(self, other: "_Sample") -> float:
        """The two ends of a graph's edges draw on the same ids."""
        return len(self.counts.keys() & other.counts.keys()) / len(self.counts.keys() | other.counts.keys())

    def avoids(self, other: "_Sample") -> bool:
        """Two ends are rarely equal. An id and a step are equal as often as chance has it."""
        chance = sum(count * other.counts[cell] for cell, count in self.counts.items()) / len(self.cells)
        equal = sum(a == b for a, b in zip(self.cells.to_pylist(), other.cells.to_pylist(), strict=True))
        return chance >= 10 and equal <= chance / 10


def by_content(table: Table) -> tuple[tuple[int, int, int], bool]:
    """The likeliest source, target and time, and whether they are certain."""
    used = [at for at in table.data_columns if any(row[at] for row in table.rows)]
    used = [at for at in used if not table.mostly(at, CLOCK)]
    if len(used) < 3:
        return (0, 1, 2), False
    wide, used = len(used) > _MOST_COLUMNS, used[:_MOST_COLUMNS]
    samples = [_sample(column) for column in table.read(used, []).values()]
    dates = [place for place, at in enumerate(used) if table.mostly(at, DATE)]
    numbers = [place for place, at in enumerate(used) if table.mostly(at, NUMBER) and place != 1]
    stamps = dates or _unix_columns(samples, numbers)
    if len(stamps) == 1:
        time, certain = stamps[0], stamps[0] != 1
        a, b, *rest = samples[:time] + samples[time + 1 :]
        # A first column can also be the event's own number.
        certain &= time == 2 or not rest or b.overlap(rest[0]) <= max(0.2, a.overlap(b))
    else:
        time, certain = _plain_time(samples, numbers)
        certain &= not stamps and not wide
    source, target = (used[:time] + used[time + 1 :])[:2]
    return (source, target, used[time]), certain


def _sample(column: Column) -> _Sample:
    step, parts, before = 1 + len(column) // _SAMPLE, [], 0
    for chunk in column.chunks:
        parts.append(chunk.take(np.arange(-before % step, len(chunk), step)))
        before += len(chunk)
    return _Sample(as_text(pa.chunked_array(parts, column.type)))


def _unix_columns(samples: list[_Sample], numbers: list[int]) -> list[int]:
    """The second column is an end. If its ids are as large as Unix times, so may its neighbours' be."""
    return [place for place in numbers if samples[place].unix and not (samples[1].unix and place <= 2)]


def _plain_time(samples: list[_Sample], numbers: list[int]) -> tuple[int, bool]:
    """The place of a time in steps or years: first, third, or fourth after a weight."""
    a, b, c = samples[:3]
    later = [place for place in numbers if place]
    if not later:
        return (0, not a.weights) if numbers else (2, False)
    leading, trailing = a.overlap(b), b.overlap(c)
    first_two, last_two = a.avoids(b), b.avoids(c)
    ends_first = 0 not in numbers or leading >= max(0.1, 3 * trailing)
    ends_last = 0 in numbers and trailing >= max(0.1, 3 * leading)
    if first_two != last_two:
        ends_first, ends_last = first_two, last_two and 0 in numbers
    time = samples[later[-1]]
    # An edge list is often sorted by its source, but by a later column only if that is the time.
    if ends_last and not time.rises:
        coincidence = a.counts_up and b.counts_up and not last_two
        return 0, len(later) == 1 and not a.weights and not coincidence
    if len(later) == 2:
        weight = samples[later[0]]
        if weight.rises or weight.years or not (weight.weights or time.years or time.rises):
            return later[-1], False
    coincidence = a.rises and a.counts_up and time.counts_up and not first_two
    return later[-1], len(later) <= 2 and (
        time.rises or (ends_first and not time.weights and not coincidence)
    )
