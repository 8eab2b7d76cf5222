"""Side information that is known in advance, as a vector for each window."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from driftsim.streams.arrays import frozen
from driftsim.streams.errors import DriftsimError
from driftsim.streams.reading import names
from driftsim.streams.reading.format import EventFormat
from driftsim.streams.reading.side_files import as_numerals, read_numbers, read_table, read_times
from driftsim.streams.settings import ReadSettings
from driftsim.streams.timeline import DAY, Timeline

MOST_COLUMNS = 32


@dataclass(frozen=True, eq=False)
class Covariates:
    """A window has the mean of the rows in it, and zeros if there are none."""

    names: list[str] = field(default_factory=list)
    _values: dict[int, NDArray[np.float64]] = field(default_factory=dict)
    _days: Timeline | None = None
    """The run's timeline, if the rows are whole days that each cover several of its windows."""

    def at(self, index: int) -> NDArray[np.float64]:
        key = int(self._days.local(self._days.start(index)) // DAY) if self._days else index
        return frozen(self._values.get(key, np.zeros(len(self.names))))

    @classmethod
    def read(cls, source: Any, timeline: Timeline, settings: ReadSettings) -> "Covariates":
        """From a path or a DataFrame: the column named like a time, or else the first, and numbers."""
        if source is None:
            return cls()
        table = source if isinstance(source, pd.DataFrame) else read_table(source, settings.encoding)
        if table.empty:
            raise DriftsimError("--covariates has no rows")
        header = [str(name) for name in table.columns]
        at = (names.times(header) or [0])[0]
        times = read_times(table.iloc[:, at], EventFormat(timeline.axis, timezone=timeline.zone), settings)
        if np.isnan(times).any():
            raise DriftsimError(
                f"--covariates: row {np.isnan(times).argmax() + 1} has no time in {header[at]!r}"
            )
        columns = {k: table.iloc[:, k] for k in range(len(header)) if k != at}
        numbers = {
            k: read_numbers(c, "--covariates", settings) for k, c in columns.items() if not _in_words(c)
        }
        if len(numbers) > MOST_COLUMNS:
            raise DriftsimError(f"--covariates has {len(numbers)} columns, over the limit of {MOST_COLUMNS}")
        # A bare list of dates, such as holidays with their names, marks those dates.
        values = pd.DataFrame(numbers or {at: np.ones(len(table))})
        local = timeline.local(times)
        daily = timeline.axis == "dates" and (timeline.seconds or DAY) < DAY and not (local % DAY).any()
        means = (
            values.groupby((local // DAY).astype(int) if daily else timeline.index(times)).mean().fillna(0.0)
        )
        rows = dict(zip(means.index.tolist(), means.to_numpy(), strict=True))
        return cls([header[k] for k in values], rows, timeline if daily else None)


def _in_words(column: pd.Series) -> bool:
    """Whether a column holds remarks or names, and not numbers."""
    text = as_numerals(column)
    return not text.str.match(r"\W*\d").any() or text.str.contains("[a-df-z]{3}").mean() > 0.5
