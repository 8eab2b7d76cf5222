"""LEMD beside a decayed count on the published link benchmarks, through the public `Deployment`.

python benchmarks/published.py [utg] [wiki] [roland] [all_nodes] [--seeds N] [--validation]
"""

import argparse
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain, product

import numpy as np
import pandas as pd
import published_protocols as protocols
from common import geometric_mean, print_row
from published_counts import Count, TunedCount
from published_protocols import Numbers, Question, partners

from driftsim.simulator import Deployment, Model, train
from driftsim.streams.arrays import Floats

Figures = dict[str, float]

STEPS = {"every": "1", "time_unit": "step", "keep_strays": True}
FIRST_TRAINING = 4
"""The fewest snapshots that driftsim trains on."""
STREAMS = {"enron": "1w", "workplace": "1h", "football": "1y", "CollegeMsg": "1d"}
SECONDS: dict[str, float] = defaultdict(float)


@contextmanager
def timed(what: str) -> Iterator[None]:
    start = time.perf_counter()
    yield
    SECONDS[what] += time.perf_counter() - start


def trained(events: pd.DataFrame, seed: int, **options: object) -> Model:
    """The generator plays no part here, so it takes a single step."""
    with timed("training"):
        return train(events.drop(columns="window", errors="ignore"), seed=seed, steps=1, **options)


def deploy(model: Model, seed: int, corrector: str = "none") -> Deployment:
    with timed("scoring"):
        return Deployment(model, corrector="none", link_corrector=corrector, seed=seed)


def feed(live: Deployment, window: pd.DataFrame) -> None:
    with timed("scoring"):
        if len(window):
            live.add(window.drop(columns="window"))
        live.advance(live.window.end)


def reciprocal_ranks(
    questions: list[Question], scorers: dict[str, Callable[[Numbers], Floats]], ties: float = 0.5
) -> dict[str, list[Floats]]:
    """For each scorer and question, those of its true targets. Each distinct pair is scored once."""
    keys = [question.source << 32 | np.append(question.true, question.false) for question in questions]
    distinct, places = np.unique(np.concatenate(keys), return_inverse=True)
    ranks = defaultdict(list)
    for name, score in scorers.items():
        with timed("scoring" if name.startswith("LEMD") else "baselines"):
            scores = score(np.column_stack(np.divmod(distinct, 2**32)))[places]
        for question, own in zip(questions, np.split(scores, np.cumsum(list(map(len, keys)))), strict=False):
            true, false = own[: len(question.true), None], own[len(question.true) :]
            ranks[name].append(1 / (1 + (false > true).sum(axis=1) + ties * (false == true).sum(axis=1)))
    return ranks


def windows_of(events: pd.DataFrame) -> Iterator[tuple[int, pd.DataFrame]]:
    rows = events.groupby("window").indices
    return ((index, events.iloc[rows.get(index, [])]) for index in range(max(rows) + 1))


def fixed_weights(name: str, seed: int, validation: bool) -> Figures:
    """The mean over links. History advances, and weights do not."""
    benchmark = protocols.tgbl_wiki() if name == "tgbl-wiki" else protocols.utg(name)
    options = {"bipartite" if name == "tgbl-wiki" else "directed": True}
    events, first = benchmark.events, benchmark.test
    if validation:
        events, first = events[events["window"] < benchmark.test], benchmark.validation
    # driftsim keeps the last 15% of its source period out of training, so it takes no step on validation.
    split = min(first, int(benchmark.validation / 0.85))
    model = trained(events[events["window"] < split], seed, split="100%", end=split, **STEPS, **options)
    assert model.period.calibration <= benchmark.validation and model.period.target == split
    live, rng, found = deploy(model, seed), np.random.default_rng(seed), defaultdict(list)
    tuned, count = TunedCount(events, name), Count(events)
    scorers = {"LEMD": live.score, "tuned count": tuned.score, "count": count.score}
    scorers["EdgeBank"] = lambda pairs: np.sign(count.score(pairs))
    for index, window in windows_of(events):
        if index >= first:
            for label, ranks in reciprocal_ranks(list(benchmark.ask(window, rng)), scorers).items():
                found[label] += ranks
        if index >= split:
            feed(live, window)
        count.observe(window)
        tuned.observe(window)
    return {label: np.concatenate(ranks).mean() for label, ranks in found.items()}


def live_update(name: str, seed: int) -> Figures:
    """LEMD is trained anew whenever the history has doubled, and adapts by `tta` in between.

    Until there is enough to train on, the count answers in its place.
    """
    rng = np.random.default_rng(seed)
    benchmark, scored = protocols.roland(name, rng)
    events, count, live, found = benchmark.events, Count(benchmark.events), None, defaultdict(list)
    tuned = TunedCount(events, name)
    for index, window in windows_of(events):
        if index >= FIRST_TRAINING and index.bit_count() == 1:
            model = trained(
                events[events["window"] < index], seed, split="100%", end=index, directed=True, **STEPS
            )
            live = deploy(model, seed, "tta")
        if index:
            questions = list(benchmark.ask(scored[scored["window"] == index], rng))
            scorers = {"LEMD": (live or count).score, "tuned count": tuned.score, "count": count.score}
            for scorer, ranks in reciprocal_ranks(questions, scorers, ties=1).items():
                found[scorer].append(np.mean([own.max() for own in ranks]))
        if live:
            feed(live, window)
        count.observe(window)
        tuned.observe(window)
    return {scorer: float(np.mean(means)) for scorer, means in found.items()}


def among_all_nodes(name: str, seed: int, validation: bool) -> Figures:
    """Each end of each edge between known nodes, among all known nodes that are not its partners.

    The mean is over edges, and `by node` over each window's nodes and then over windows.
    """
    events = protocols.stream(name)
    if validation:
        events = events[events["time"] < events["time"].quantile(0.6)]
    model = trained(events, seed, every=STREAMS[name], split="60%")
    events = events.assign(window=model.timeline.index(events["time"].astype("M8[s]").astype(np.int64)))
    events = events[events["window"].between(0, events["window"].max() - 1)]
    both = pd.concat([events, events.rename(columns={"source": "target", "target": "source"})])
    lives = {"LEMD": deploy(model, seed), "LEMD with tta": deploy(model, seed, "tta")}
    count, activity, found = Count(both), np.zeros(both["source"].max() + 1), defaultdict(list)
    scorers = {label: live.score for label, live in lives.items()}
    scorers["count"] = lambda pairs: count.score(pairs) + 1e-14 * activity[pairs[:, 1]]
    known = np.empty(0, np.int64)
    for (index, window), (_, links) in zip(windows_of(events), windows_of(both), strict=True):
        if index >= model.period.target:
            seen = partners(links[links["source"].isin(known) & links["target"].isin(known)])
            if questions := [Question(u, true, known[~np.isin(known, [u, *true])]) for u, true in seen]:
                for label, ranks in reciprocal_ranks(questions, scorers).items():
                    found[label].append(ranks)
            for live in lives.values():
                feed(live, window)
        count.observe(links)
        activity *= 0.9
        for node, own in partners(links):
            activity[node] += len(own)
        known = np.union1d(known, links["source"])
    by_edge = {label: np.concatenate([*chain(*windows)]).mean() for label, windows in found.items()}
    return by_edge | {
        f"{label}, by node": np.mean([np.mean([own.mean() for own in ranks]) for ranks in windows])
        for label, windows in found.items()
    }


def table(title: str, rows: dict[str, Callable[[int], Figures]], seeds: int) -> dict[str, Figures]:
    """Print the mean and range over seeds, and the mean seconds of one seed."""
    means = {}
    for label, run in rows.items():
        SECONDS.clear()
        found = pd.DataFrame([run(seed) for seed in range(seeds)])
        if not means:
            print_row([title, *found.columns, "training, s", "scoring, s"], header=True)
        cells = [f"{own.mean():.3f} ({own.min():.3f} to {own.max():.3f})" for _, own in found.items()]
        print_row([label, *cells, *(SECONDS[what] / seeds for what in ("training", "scoring"))])
        means[label] = found.mean().to_dict()
    print()
    return means


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=["utg", "wiki", "roland", "all_nodes"])
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--validation", action="store_true", help="score earlier periods, to choose settings")
    given = parser.parse_args()
    early = given.validation
    for title, names in (("utg", ("uci", "enron")), ("wiki", ("tgbl-wiki",))):
        if title in given.tables:
            table(
                title, {name: partial(fixed_weights, name, validation=early) for name in names}, given.seeds
            )
    if "roland" in given.tables and not early:
        table("ROLAND", {name: partial(live_update, name) for name in ("uci", "otc")}, given.seeds)
    if "all_nodes" in given.tables:
        rows = {name: partial(among_all_nodes, name, validation=early) for name in STREAMS}
        means = table("among all nodes", rows, given.seeds).values()
        for mean, label in product(("", ", by node"), ("LEMD", "LEMD with tta")):
            ratio = geometric_mean(row[label + mean] / row["count" + mean] for row in means)
            print(f"{label} over the count{mean}: {ratio:.3f}")


if __name__ == "__main__":
    main()
