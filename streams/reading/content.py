"""Which column is which in a table without known names, from what the columns hold."""

import numpy as np
from numpy.typing import NDArray

from driftsim.streams.reading.table import CLOCK, DATE, NUMBER, Column, Table, as_text, loose_numbers

_SAMPLE = 20_000
_MOST_COLUMNS = 8


def by_content(table: Table) -> tuple[tuple[int, int, int], bool]:
    """The likeliest source, target and time, and whether they are certain."""
    used = [at for at in range(table.width) if any(row[at] for row in table.rows)]
    used = [at for at in used if not table.mostly(at, CLOCK) and not _row_numbers(table, at)]
    if len(used) < 3:
        return (0, 1, 2), False

    def around(time: int) -> tuple[int, int, int]:
        source, target = [at for at in used if at != time][:2]
        return source, target, time

    dates = [at for at in used if table.mostly(at, DATE)]
    numbers = [at for at in used if table.mostly(at, NUMBER) and at != used[1]]
    if not dates and (not numbers or len(used) > _MOST_COLUMNS):
        return around(used[2]), False
    used = used[:_MOST_COLUMNS]
    columns = table.read(used)
    step = slice(None, None, 1 + len(columns[0]) // _SAMPLE)
    cells = {at: as_text(column[step]) for at, column in zip(used, columns, strict=True)}
    seen = {at: set(column.to_pylist()) for at, column in cells.items()}

    def shared(first: int, second: int) -> float:
        """The two ends of a graph's edges draw on the same ids."""
        return len(seen[first] & seen[second]) / len(seen[first] | seen[second])

    def ends_are_clear(time: int) -> bool:
        """A leading column may be an event's own number, or its weight."""
        others = [at for at in used if at != time]
        if len(others) == 2:
            return True
        return shared(others[1], others[2]) <= max(0.2, shared(others[0], others[1])) or time == used[2]

    if dates:
        return around(dates[0]), len(dates) == 1 and dates[0] != used[1] and ends_are_clear(dates[0])
    values = {at: _numbers(cells[at]) for at in numbers}
    leading, trailing = shared(used[0], used[1]), shared(used[1], used[2])
    large = {at for at in numbers if _is_unix(values[at]) and (at != used[0] or leading < 0.05)}
    large -= {used[2]} if trailing >= 0.05 else set()
    if len(large) == 1:
        return around(min(large)), ends_are_clear(min(large))
    later = [at for at in numbers if at != used[0]]
    ends_last = trailing >= 0.1 and trailing >= 3 * leading
    if used[0] in numbers and (not later or ends_last):
        return around(used[0]), len(later) <= 1 and _could_be_time(values[used[0]])
    ends_first = used[0] not in numbers or (leading >= 0.1 and leading >= 3 * trailing)
    if len(later) == 2 and not _is_weight(values[later[0]], values[later[1]]):
        return around(later[-1]), False
    time = values[later[-1]]
    # An edge list is often sorted by its source, but by a later column only if that is the time.
    certain = (ends_first and _could_be_time(time)) or _rises(time)
    return around(later[-1]), certain and len(later) <= 2 and not large


def _row_numbers(table: Table, at: int) -> bool:
    """The index that pandas and R write first, under an empty name."""
    return at == 0 and table.header is not None and not table.header[0]


def _numbers(cells: Column) -> NDArray[np.float64]:
    numbers = loose_numbers(cells)
    return numbers[np.isfinite(numbers)] if np.isfinite(numbers).any() else np.zeros(1)


def _is_unix(values: NDArray[np.float64]) -> bool:
    """Mostly between 1979 and 2128, in seconds or any thousandth of them."""
    middle = np.median(values)
    return any(3e8 <= middle / 1000**power <= 5e9 for power in range(4))


def _rises(values: NDArray[np.float64]) -> bool:
    return bool(np.all(np.diff(values) >= 0) and values[0] < values[-1])


def _could_be_time(values: NDArray[np.float64]) -> bool:
    """Not the weights of a graph without times: signs, shares, or counts that are mostly one."""
    small = np.abs(values).max() <= 100
    return not (small and (values.min() < 0 or np.any(values % 1) or np.mean(values == 1) > 0.4))


def _is_weight(values: NDArray[np.float64], times: NDArray[np.float64]) -> bool:
    """Whether `values`, which come just before `times`, are surely not the time themselves."""
    years = np.all((times >= 1500) & (times <= 2100))
    return not _rises(values) and bool(
        years or _rises(times) or np.ptp(values) == 0 or not _could_be_time(values)
    )
