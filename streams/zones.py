"""Local time. A local time is counted in seconds, as the Unix time at which a clock in UTC shows the same."""

from datetime import UTC, datetime, timedelta, tzinfo
from functools import cache
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import ArrayLike, NDArray

from driftsim.streams.errors import DriftsimError

DAY = 86_400
# pandas knows zones between 1678 and 2261. Times beyond take the offset at that end.
_REACH = 9e9
_FEW = 50
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


@cache
def zone(name: str | None) -> tzinfo:
    """A zone by its name, such as Europe/Paris, or a fixed offset, such as +05:30. None is UTC."""
    try:
        if name and name[0] in "+-":
            return datetime.fromisoformat(f"2000-01-01T00:00{name}").tzinfo or UTC
        return UTC if name is None or name.upper() == "UTC" else ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise DriftsimError(
            f"--timezone {name!r} is no time zone: write a name such as Europe/Paris, or an offset, as +05:30"
        ) from None


def offsets(times: ArrayLike, name: str | None) -> NDArray[np.float64]:
    """How far the zone's clocks are ahead of UTC at these Unix times."""
    times = np.asarray(times, np.float64)
    if (fixed := zone(name).utcoffset(None)) is not None:
        return np.full(times.shape, fixed.total_seconds())
    seconds = np.floor(np.nan_to_num(times).clip(-_REACH, _REACH)).astype(np.int64).ravel()
    if len(seconds) <= _FEW:
        clocks = ((EPOCH + timedelta(seconds=time)).astimezone(zone(name)) for time in seconds.tolist())
        return np.reshape(
            [(clock.utcoffset() or timedelta()).total_seconds() for clock in clocks], times.shape
        )
    import pandas as pd

    local = pd.DatetimeIndex(seconds.view("M8[s]"), tz=UTC).tz_convert(zone(name)).tz_localize(None)
    return (local.to_numpy().view(np.int64) - seconds).astype(np.float64).reshape(times.shape)


def to_local(times: ArrayLike, name: str | None) -> NDArray[np.float64]:
    times = np.asarray(times, np.float64)
    return times if name is None else times + offsets(times, name)


def from_local(local: ArrayLike, name: str | None) -> NDArray[np.float64]:
    """As in `datetime`, a time that clocks skip or show twice has the offset from before they change."""
    local = np.asarray(local, np.float64)
    if name is None:
        return local
    before, after = offsets(local - DAY, name), offsets(local + DAY, name)
    changed = (offsets(local - before, name) != before) & (offsets(local - after, name) == after)
    return local - np.where(changed, after, before)
