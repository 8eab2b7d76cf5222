"""The test for change and the naming of who moved, on invented streams with a known answer.

python benchmarks/change.py [steady|planted|movers] [FIRST_SEED]
"""

import sys
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from change_streams import FAMILIES, KINDS, MONDAY, NOISES, Planted, levels
from common import print_row

from driftsim.simulator.analysis.change.detector import ChangeDetector
from driftsim.simulator.analysis.change.segments import Segments
from driftsim.simulator.analysis.change.watch import Watch
from driftsim.streams.columns import EventColumns
from driftsim.streams.cutting import cut
from driftsim.streams.events import number_nodes
from driftsim.streams.reading import read_events
from driftsim.streams.settings import CutSettings, ReadSettings
from driftsim.streams.snapshots import Snapshot, SourcePeriod
from driftsim.streams.timeline import Timeline

# Seeds below this were used while the tests were being tuned.
FIRST_SEED = int(sys.argv[2]) if sys.argv[2:] else 1000
DAYS = Timeline.starting(MONDAY.timestamp(), "1d")
SHORT = 80


def detect(planted: Planted) -> dict[str, Any]:
    events = read_events(planted.events, ReadSettings(weight_column="weight", category_column="category"))
    stream = cut(events, CutSettings("1d", str((MONDAY + pd.Timedelta(days=planted.split)).date())))
    detector = ChangeDetector(stream.period, stream.timeline)
    for snapshot in stream.snapshots():
        detector.update(snapshot)
    found, first = detector.answer(), stream.timeline.origin - DAYS.origin
    known = None not in (found["at"], planted.at)
    return {
        "status": found["status"],
        "windows": stream.count,
        "dated": known and abs(found["at"] + first - planted.at) <= 5,
        "delay": detector.alarms[0] + first - planted.at if known else None,
    }


def steady() -> None:
    print_row(["steady streams", "count", "changed", "steady", "unknown"], header=True)
    for noise in NOISES:
        seeds = range(FIRST_SEED, FIRST_SEED + 12)
        statuses = [
            detect(Planted.draw(seed, family, noise))["status"] for seed in seeds for family in FAMILIES
        ]
        print_row([noise, len(statuses), *map(statuses.count, ("changed", "steady", "unknown"))])


def planted() -> None:
    columns = [
        "after the split",
        "just before it",
        f"under {SHORT} windows",
        "longer",
        "called steady",
        "delay",
    ]
    print_row(["found and dated", *columns], header=True)
    for kind in KINDS:
        cases = product((False, True), (0, 1), FAMILIES, NOISES)
        runs = pd.DataFrame(
            detect(Planted.draw(FIRST_SEED + 2 * turn + early, family, noise, kind, early=early))
            | {"early": early}
            for early, turn, family, noise in cases
        )
        short = runs["windows"] < SHORT
        parts = (runs["dated"][rows] for rows in (~runs["early"], runs["early"], short, ~short))
        missed, delay = (runs["status"] == "steady").sum(), runs["delay"][~runs["early"]].median()
        print_row([kind, *(f"{part.sum()} of {len(part)}" for part in parts), missed, f"{delay:g}"])


def named(seed: int, noise: str, case: str) -> tuple[set[tuple[str, str, str]], set[tuple[str, str, str]]]:
    """Who is named, and who moved. Rates differ by node, come in bursts, and for odd seeds in spells."""
    rng = np.random.default_rng([seed, *noise.encode()])
    windows, nodes, split = 150, int(rng.integers(100, 400)), 90
    rates, skill, spell = rng.lognormal(0, 0.7, nodes), rng.uniform(0.1, 0.5, nodes), np.zeros(nodes)
    groups = np.arange(nodes) % 12
    moved = groups == 0 if case == "a group triples" else rng.random(nodes) < 0.05
    segments = Segments.read(pd.DataFrame({"node": range(nodes), "group": groups}), "utf-8")
    watch = Watch(SourcePeriod(62, 76, split), DAYS, segments)
    for day, level in enumerate(levels(noise, windows, rng)):
        now = case if day >= split else None
        spell = 0.7 * spell + rng.normal(0, 0.3 * (seed % 2), nodes)
        factor = 1 + 2 * moved if now in ("nodes triple", "a group triples") else 1 + (now == "all double")
        source = np.arange(nodes).repeat(
            rng.poisson(level * factor * rates * np.exp(spell) * rng.gamma(1, 1, nodes))
        )
        chances = np.array([3 if now == "a category triples" else 1, 4, 4, 3, 2, 2, 1, 1])
        category = rng.choice(list("abcdefgh"), len(source), p=chances / chances.sum()).astype(object)
        # Each event has a partner of its own, so that a node's move is nobody else's.
        ids, ends = number_nodes([source, nodes + day * 10**5 + np.arange(len(source))])
        events = EventColumns(ids, *ends, np.zeros(len(source)), category=category)
        snapshot = Snapshot.of(day, day, day + 1, events)
        own = snapshot.pairs.astype(int).min(1)
        harder = 0.3 * moved[own] * (now == "nodes' errors rise") + 0.2 * (now == "all double")
        watch.update(snapshot, 1.0 * (rng.random(len(own)) < skill[own] + harder) if day >= 62 else None)
    measure = "error" if case == "nodes' errors rise" else "activity"
    truth = {("node", str(node), measure) for node in np.flatnonzero(moved)}
    truth |= {("group", str(group), measure) for group in groups[moved]}
    truth = {"a category triples": {("category", "a", measure)}, "nothing": set(), "all double": set()}.get(
        case, truth
    )
    return set(watch.movers()[["kind", "name", "measure"]].itertuples(index=False, name=None)), truth


def movers() -> None:
    print_row(["what moved", "streams", "false discovery rate", "named of those that moved"], header=True)
    cases = {"nothing": "", "all double": "", "nodes triple": "node", "nodes' errors rise": "node"}
    for case, kind in (cases | {"a group triples": "group", "a category triples": "category"}).items():
        seeds = range(FIRST_SEED, FIRST_SEED + (6 if kind else 10))
        runs = [named(seed, noise, case) for seed in seeds for noise in NOISES]
        false = np.mean([len(found - truth) / max(len(found), 1) for found, truth in runs])
        hits = [one in found for found, truth in runs for one in truth if one[0] == kind]
        print_row([case, len(runs), f"{false:.1%}", f"{np.mean(hits):.0%}" if hits else ""])


if __name__ == "__main__":
    parts = {part.__name__: part for part in (steady, planted, movers)}
    for name in sys.argv[1:2] or parts:
        parts[name]()
        print()
