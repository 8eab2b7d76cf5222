"""What the engine asks of a task, and what a task leaves of each window."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar

from driftsim.streams.arrays import Arrays
from driftsim.streams.snapshots import Snapshot

if TYPE_CHECKING:
    import pandas as pd

    from driftsim.simulator.settings import Settings

Row = dict[str, Any]


@dataclass(frozen=True)
class Span:
    """A window before its snapshot exists. Times are Unix seconds, or the file's own steps."""

    index: int
    start: float
    end: float
    part: str
    """`training`, `stopping` or `calibration` in the source period, then `target`."""


@dataclass(eq=False)
class Record:
    """What the tasks measured in one window. Each writes its share, and may read that of earlier ones."""

    span: Span
    scored: bool
    """False for a window that is only learnt from. Its record is not kept."""
    rows: dict[str, list[Row]] = field(default_factory=dict)
    """Plain values, by the name of their CSV file. `window` and `start` are added to each row."""
    frames: dict[str, "pd.DataFrame"] = field(default_factory=dict)
    """Rows that hold node ids, by the name of their Parquet file."""
    marginals: Arrays = field(default_factory=dict)
    """A row of each array of marginals.npz."""
    shared: dict[str, Any] = field(default_factory=dict)
    """For later tasks and for sinks. It is not stored."""


class Task:
    """Something that is deployed. Its attributes are its state, which `streams.state` saves.

    Only `reveal` and `learn` get the snapshot. The other two may run long before it exists, and whether a
    window is scored must change nothing that a model or a plug-in learns from it.
    """

    name: ClassVar[str]

    @staticmethod
    def check_inputs(settings: "Settings") -> None:
        """Refuse a plug-in or a side file that cannot be used, before any time goes into training."""

    def open(self, span: Span) -> None:
        """Work out what the past says about the next window."""

    def commit(self, scored: bool) -> None:
        """Fix the predictions. Work that only scoring or a question needs is skipped unless `scored`."""

    def reveal(self, snapshot: Snapshot, record: Record) -> None:
        """Compare the predictions with the snapshot. A window committed as scored may turn out not to be."""

    def learn(self, snapshot: Snapshot) -> None:
        """Take the snapshot in, and let go of what was only for this window."""

    @property
    def failures(self) -> dict[str, str]:
        """What stopped each of its plug-ins that has failed."""
        return {}

    @property
    def predicts_next(self) -> bool:
        """Whether `tables` predicts the next window, which must then be open."""
        return False

    def summary(self) -> Mapping[str, Any]:
        """Its keys of the summary, over the windows so far. Asking changes nothing."""
        return {}

    def notes(self) -> list[str]:
        """Sentences on what could not be scored, and why."""
        return []

    def tables(self) -> dict[str, "pd.DataFrame"]:
        """Parquet tables about the run as a whole."""
        return {}
