"""How a file is read, and how its events are cut into windows."""

from dataclasses import dataclass
from datetime import date, timedelta

from driftsim.streams.options import option, validate

Moment = str | float | date
Duration = str | float | timedelta

TIME_UNITS = ("ns", "us", "ms", "s", "min", "h", "d", "w", "y", "step", "excel")
DEFAULT_SPLIT = "60%"


@dataclass(frozen=True)
class ReadSettings:
    columns: str | None = option(
        None, "the source, target and time columns, by name or counted from 1", "SOURCE,TARGET,TIME"
    )
    category_column: str | None = option(None, "the column that holds each event's category", "COLUMN")
    weight_column: str | None = option(None, "the column that holds each event's weight", "COLUMN")
    time_unit: str | None = option(None, "what a time that is a plain number counts", choices=TIME_UNITS)
    date_format: str | None = option(None, "dmy, mdy, ymd or a strptime format, for dates", "FORMAT")
    timezone: str | None = option(
        None, "the zone, such as Europe/Paris, of windows and of times without one; UTC if absent", "ZONE"
    )
    decimal: str | None = option(None, "the decimal mark in numbers", choices=("point", "comma"))
    encoding: str = option("utf-8", "the text encoding of the data and the side files", "NAME")
    bipartite: bool = option(False, "sources and targets are different nodes, even where their ids agree")
    start: Moment | None = option(None, "leave out events before this time", "TIME")
    end: Moment | None = option(None, "leave out events at or after this time", "TIME")

    def __post_init__(self) -> None:
        validate(self)


@dataclass(frozen=True)
class CutSettings:
    every: Duration | None = option(
        None, "window width: 6h, 1d, 1w, 1mo, 1y or a number in the file's unit; chosen if absent", "WIDTH"
    )
    split: Moment | None = option(
        None, f"where deployment starts: a share of the events ({DEFAULT_SPLIT} if absent) or a time", "WHEN"
    )
    keep_strays: bool = option(False, "keep the few events whose times lie far outside the rest")
