"""A predictor's running figures over the scored windows."""

from array import array
from collections.abc import Iterable

from driftsim.simulator.engine.task import Row
from driftsim.simulator.tasks.links.exam import RANKING, SEPARATION

UNSCORABLE = 0.95
"""With this share of edges left out, the rest says nothing about the stream."""


class Means:
    """Weighted means by name. An undefined figure stays out of its mean."""

    def __init__(self) -> None:
        self._sums: dict[str, tuple[float, float]] = {}

    def add(self, name: str, total: float | None, weight: float = 1.0) -> None:
        if total is not None:
            totals, weights = self._sums.get(name, (0.0, 0.0))
            self._sums[name] = totals + total, weights + weight

    def add_ranking(self, row: Row, links: int) -> None:
        """MRR is a mean over links, and AUC and AP over windows."""
        self.add("mrr", None if row["mrr"] is None else row["mrr"] * links, links)
        for name in SEPARATION:
            self.add(name, row[name])

    def of(self, names: Iterable[str]) -> Row:
        sums = {name: self._sums.get(name, (0.0, 0.0)) for name in names}
        return {name: total / weight if weight else None for name, (total, weight) in sums.items()}


class RankTally:
    """What depends on ranks alone, for one task."""

    def __init__(self) -> None:
        self._means = Means()
        self._windows = self._positives = 0

    def add(self, row: Row) -> None:
        self._means.add_ranking(row, row["edges"] - row["left_out"])
        self._means.add("left_out_share", row["left_out"], row["edges"])
        self._windows += any(row[name] is not None for name in SEPARATION)
        self._positives += row["positives"]

    @property
    def scorable(self) -> bool:
        (share,) = self._means.of(["left_out_share"]).values()
        return share is not None and share < UNSCORABLE

    def figures(self, withheld: bool = False) -> Row:
        means = self._means.of(RANKING) if self.scorable and not withheld else dict.fromkeys(RANKING)
        counts = {"windows": self._windows, "positives": self._positives}
        return means | counts | self._means.of(["left_out_share"])


class CorrectorTally:
    """Every window counts, empty ones too: a corrector is not told which those will be."""

    FIGURES = ("log_loss", "count_error", *RANKING)

    def __init__(self) -> None:
        self.means = Means()
        self.losses = array("d")
        """Each window's, over the root of its size, so that a few busy ones do not decide a paired test."""

    def add(self, row: Row, ranked: int) -> None:
        """`ranked` is how many links the row's MRR stands for."""
        self.means.add("log_loss", row["loss"], row["links"])
        self.means.add("count_error", abs(row["expected"] - row["links"]), row["links"])
        self.means.add_ranking(row, ranked)
        self.losses.append(row["loss"] / (1 + row["links"]) ** 0.5)


class Tally:
    def __init__(self, tasks: Iterable[str], correctors: Iterable[str]) -> None:
        self.tasks = {task: RankTally() for task in tasks}
        self.correctors = {name: CorrectorTally() for name in correctors}
