"""What columns' values show: which are the ends, which is a time, and whether the ends are of one kind."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from driftsim.streams.reading.numbers import read_numbers
from driftsim.streams.reading.table import NUMBER, Column, as_text, mostly
from driftsim.streams.reading.times import YEARS

ROWS = 20_000
_RATINGS = 21
"""A scale has at most this many values, as from -10 to 10."""


@dataclass(frozen=True, eq=False)
class Sample:
    """One column's cells from rows spread over the whole table."""

    cells: pd.Series

    @classmethod
    def of(cls, column: Column) -> "Sample":
        step, starts = 1 + len(column) // ROWS, np.cumsum([0, *map(len, column.chunks)])
        parts = [
            c.take(np.arange(-at % step, len(c), step)) for c, at in zip(column.chunks, starts, strict=False)
        ]
        return cls(as_text(pa.chunked_array(parts, column.type)).to_pandas())

    @cached_property
    def counts(self) -> pd.Series:
        return self.cells[self.cells != ""].value_counts(sort=False)

    @cached_property
    def numbers(self) -> NDArray[np.float64]:
        """Empty unless most cells that hold anything are numbers."""
        filled = pa.chunked_array([pa.array(self.cells[self.cells != ""])])
        numbers = read_numbers(filled if mostly(filled[:200].to_pylist(), NUMBER.fullmatch) else filled[:0])
        return numbers[~np.isnan(numbers)]

    @property
    def unix(self) -> bool:
        """Mostly between 1979 and 2128, in seconds or any thousandth of them, or dates such as 20010514."""
        middle = np.median(self.numbers) if len(self.numbers) else 0
        days = 1.9e7 < middle < 2.1e7 and np.all((self.numbers % 100 <= 31) & (self.numbers % 10_000 <= 1231))
        return bool(days) or any(3e8 <= middle / 1000**power <= 5e9 for power in range(4))

    @property
    def addresses(self) -> bool:
        return bool(self.cells[:200].str.match(r"\d+\.\d+\.\d+\.\d+|[\da-f]*:[\da-f]*:|.+@.+\.").mean() > 0.5)

    @property
    def scale(self) -> bool:
        """A few different numbers, as ratings are."""
        return len(self.numbers) > 0 and len(self.counts) <= _RATINGS

    @property
    def rises(self) -> bool:
        """In order, but for a stray or two."""
        steps = np.diff(self.numbers)
        return bool(np.any(steps > 0) and np.sum(steps < 0) <= min(2, int(np.sum(steps > 0)) // 10))

    @property
    def unique(self) -> bool:
        """A row's own number or id."""
        return len(self.counts) == len(self.cells) >= 20

    def shares(self, other: "Sample") -> float:
        """How many values the two have in common, times the share of all their values that those are."""
        common = int(np.count_nonzero(other.tally(self.counts.index)))
        share = common / max(len(self.counts) + len(other.counts) - common, 1)
        copies = (self.cells == other.cells).mean() > 0.8
        return 0 if share < 0.1 or copies else common * share * (4 if self.avoids(other) else 1)

    def loops(self, other: "Sample") -> tuple[int, float]:
        """In how many rows the two are equal, and in how many they would be by chance."""
        equal = ((self.cells == other.cells) & (self.cells != "")).sum()
        return int(equal), float(self.counts.to_numpy() @ other.tally(self.counts.index) / len(self.cells))

    def tally(self, values: pd.Index) -> NDArray[np.int64]:
        """How often each of these is here."""
        places = pc.index_in(pa.array(values), pa.array(self.counts.index)).fill_null(-1)
        return np.append(self.counts, 0)[places]

    def avoids(self, other: "Sample") -> bool:
        """Two ends are rarely equal. An id and an unrelated number are as often as chance has it."""
        equal, chance = self.loops(other)
        return chance >= 5 and equal <= chance / 10


def likely_ends(samples: dict[int, Sample]) -> tuple[int, int] | None:
    """The two columns of addresses, the two that share far more values than any others, or the only two."""
    if len(addresses := [at for at, sample in samples.items() if sample.addresses]) == 2:
        return addresses[0], addresses[1]
    used = [at for at, sample in samples.items() if not np.any(sample.numbers % 1)]
    sizes = [len(samples[at].counts) for at in used]
    # The only two will do, and in a handful of rows the first two, unless one numbers the rows.
    if len(used) > 1 and (len(samples) == 2 or len(samples[used[0]].cells) < 10):
        numbered = any(samples[at].unique for at in used) and 4 * min(sizes) < max(sizes)
        return None if numbered else (used[0], used[1])
    rated = [at for at in used[2:] if samples[at].scale and len(samples[at].counts) <= min(sizes[:2])]
    if (used := [at for at in used if at not in rated and not samples[at].unique]) == [0, 1]:
        return 0, 1
    scores = sorted((samples[a].shares(samples[b]), a, b) for a, b in combinations(used, 2))
    return scores[-1][1:] if scores and scores[-1][0] > 2 * ([(0.0,), *scores])[-2][0] else None


def are_stamps(at: int, samples: dict[int, Sample]) -> bool:
    """Unix times, and not ids as large as those. An end time may share values too, but never comes first."""
    own = samples[at]
    rivals = (other for other in samples.values() if other is not own and other.unix and own.shares(other))
    return own.unix and all((own.cells <= o.cells).all() or (own.cells >= o.cells).all() for o in rivals)


def are_steps(time: Sample, source: Sample, target: Sample) -> bool:
    """Whether plain numbers are a time rather than a weight, of which each pair has one."""
    values = time.numbers
    numbers_rows = time.unique and len(values) > 1 and values[0] <= 1 and not np.ptp(np.diff(values))
    if len(time.counts) < 2 or not len(values) or numbers_rows:
        return False
    if np.mean((YEARS[0] <= values) & (values <= YEARS[1])) >= 0.95:
        return True
    recur = (source.cells + "\t" + target.cells).duplicated().mean()
    if time.rises:
        small = values[0] != 0 and np.median(values) < 1000 and len(values) >= 20
        return not small or bool(recur and time.counts.iloc[0] < 3 * time.counts.median() and values[0] > 0)
    # Unsorted steps count from 0, further than a rating would, and fill their range about evenly.
    step = max(np.gcd.reduce(values.astype(np.int64)), 1)
    counted = values.min() == 0 and values.max() / step + 1 == len(time.counts) >= 12
    even = counted and time.counts.max() < 4 * time.counts.median() and recur
    # So do seconds, whereas most amounts are small beside the largest.
    seconds = (
        recur > 0.05 and values.min() < values.max() / 100 and 1e5 < values.max() < 5 * np.median(values)
    )
    return bool((even or seconds) and source.avoids(target))


def merely_overlap(source: Sample, target: Sample) -> bool:
    """Whether numbers are equal by chance alone, as those of users and of films are."""
    if len(source.numbers) < 20 or len(target.numbers) < 20:
        return False
    equal, chance = source.loops(target)
    as_by_chance = chance > 0 and abs(equal - chance) <= 0.4 * chance + 2 * chance**0.5 + 1
    return as_by_chance and not (chance >= 5 and equal <= chance / 10)


def counted_apart(source: Sample, target: Sample) -> bool:
    """Whether both count up from the start, and one goes much further."""
    low, high = sorted(np.quantile(sample.numbers, 0.95) for sample in (source, target))
    return bool(high > 1.3 * low and max(source.numbers.min(), target.numbers.min()) <= 1 + low / 20)
