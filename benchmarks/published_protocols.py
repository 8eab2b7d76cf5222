"""The published link benchmarks: how each cuts its data, and against what it ranks a true link.

Events are a DataFrame of whole-number `source` and `target`, a `time`, and the `window` that holds it.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import groupby

import numpy as np
import pandas as pd
from common import data_folder
from numpy.typing import NDArray

Numbers = NDArray[np.int64]
WEEK = 7 * 86_400


@dataclass(frozen=True)
class Question:
    """True targets of one source, each to be ranked against the same false ones."""

    source: int
    true: Numbers
    false: Numbers


@dataclass(frozen=True)
class Benchmark:
    events: pd.DataFrame
    validation: int
    test: int
    """The first windows of those two periods."""
    ask: Callable[[pd.DataFrame, np.random.Generator], Iterator[Question]]


def partners(events: pd.DataFrame) -> Iterator[tuple[int, Numbers]]:
    """Each source and its distinct targets."""
    links = np.unique(events[["source", "target"]].to_numpy(), axis=0).tolist()
    for source, own in groupby(links, key=lambda link: link[0]):
        yield source, np.array([target for _, target in own])


def utg(name: str) -> Benchmark:
    """Huang et al. 2024. Up to half of the false targets are partners from the training period."""
    days, validation, test = {"uci": (7, 21, 25), "enron": (30, 32, 39)}[name]
    table = pd.read_csv(data_folder() / f"ml_{name}.csv.gz")
    # Snapshots include their end, and driftsim's windows their start.
    time = (table["ts"] - table["ts"].min()) / (days * 86_400) + 1 - 1e-9
    nodes = np.union1d(table["u"], table["i"])
    # driftsim drops self-loops and this benchmark scores them, so a node writes to a twin in its own place.
    twins = nodes.max() + 1
    target = table["i"] + twins * (table["u"] == table["i"])
    events = pd.DataFrame({"source": table["u"], "target": target, "time": time, "window": time.astype(int)})
    earlier = dict(partners(events[events["window"] < validation]))

    def ask(window: pd.DataFrame, rng: np.random.Generator) -> Iterator[Question]:
        count = min(len(nodes), 1000)
        for source, true in partners(window):
            old = rng.permutation(np.setdiff1d(earlier.get(source, true), true))[: count // 2]
            others = np.setdiff1d(nodes + twins * (nodes == source), np.append(true, old))
            yield Question(source, true, np.append(old, rng.permutation(others)[: count - len(old)]))

    return Benchmark(events, validation, test, ask)


def tgbl_wiki() -> Benchmark:
    """Huang et al. 2023. A window is a batch of 200 events, and batches are counted from the test's start."""
    table = pd.read_csv(data_folder() / "wikipedia.csv.gz")
    validation, test = np.searchsorted(table["ts"], table["ts"].quantile([0.7, 0.85]), "right")
    time = (np.arange(len(table)) + -test % 200 + 0.5) / 200
    events = pd.DataFrame(
        {"source": table["u"], "target": table["i"], "time": time, "window": time.astype(int)}
    )
    pages = np.unique(table["i"])

    def ask(window: pd.DataFrame, _: np.random.Generator) -> Iterator[Question]:
        edits: dict[tuple[int, float], list[int]] = {}
        for user, page, when in table.loc[window.index, ["u", "i", "ts"]].itertuples(index=False):
            edits.setdefault((user, when), []).append(page)
        for (user, _when), true in edits.items():
            yield Question(user, np.array(true), pages[~np.isin(pages, true)])

    return Benchmark(events, int(time[validation]), int(time[test]), ask)


def roland(name: str, rng: np.random.Generator) -> tuple[Benchmark, pd.DataFrame]:
    """You et al. 2022. The 80% of events that feed the history, and the 10% that are scored."""
    file, separator, columns = {
        "uci": ("CollegeMsg.txt.gz", " ", ["source", "target", "seconds"]),
        "otc": ("soc-sign-bitcoinotc.csv.gz", ",", ["source", "target", "weight", "seconds"]),
    }[name]
    table = pd.read_csv(data_folder() / file, sep=separator, names=columns)
    weeks = pd.to_datetime(table["seconds"], unit="s").dt.strftime("%Y %W")
    nodes = np.union1d(table["source"], table["target"])
    table = table[weeks.map(weeks.value_counts()) >= 10].copy()
    table["window"] = pd.factorize(weeks[table.index], sort=True)[0]
    table["time"] = table["window"] + ((table.pop("seconds") - 4 * 86_400) % WEEK / WEEK)
    place = pd.Series(rng.random(len(table)), table.index).groupby(table["window"]).rank(pct=True)

    def ask(window: pd.DataFrame, rng: np.random.Generator) -> Iterator[Question]:
        for source, true in partners(window):
            yield Question(source, true, rng.choice(np.setdiff1d(nodes, np.append(true, source)), 1000))

    return Benchmark(table[place <= 0.8], 1, 1, ask), table[place > 0.9]


def stream(name: str) -> pd.DataFrame:
    """One of the four streams on which each node's partners are ranked among all known nodes."""
    folder = data_folder()
    if name == "football":
        table = pd.read_csv(folder / "football.csv.gz", parse_dates=["date"])
        ends = pd.factorize(table[["home_team", "away_team"]].to_numpy().ravel())[0].reshape(-1, 2)
        columns = {"source": ends[:, 0], "target": ends[:, 1], "time": table["date"]}
        return pd.DataFrame(columns | {"category": table["tournament"]})
    if name == "enron":
        table = pd.read_csv(folder / "enron.csv.gz", usecols=["source", "target", "time", "category"])
    elif name == "workplace":
        table = pd.read_csv(
            folder / "workplace_InVS15_tij.dat.gz", sep=r"\s+", names=["time", "source", "target"]
        )
    else:
        table = pd.read_csv(folder / "CollegeMsg.txt.gz", sep=" ", names=["source", "target", "time"])
    return table[table["source"] != table["target"]].assign(time=pd.to_datetime(table["time"], unit="s"))
