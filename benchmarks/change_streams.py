"""Invented streams of several unlike families, steady or with one planted change."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

FAMILIES = ("groups", "hubs", "contacts", "two sides", "turnover", "lasting ties")
NOISES = ("plain", "weekly", "heavy-tailed", "AR(1) at 0.5")
KINDS = ("doubled", "halved", "rewired", "replaced", "reversed", "weights", "category")
MONDAY = pd.Timestamp("2024-01-01")


def levels(noise: str, windows: int, rng: np.random.Generator) -> np.ndarray:
    """Each day's activity, as a multiple of the usual."""
    if noise == "weekly":
        return np.where(np.arange(windows) % 7 < 5, 1, rng.choice([0.05, 0.3, 0.5])) * rng.lognormal(
            0, 0.05, windows
        )
    if noise == "heavy-tailed":
        bursts = np.where(rng.random(windows) < 0.07, 2 + rng.pareto(1.5, windows), 1)
        options = bursts, np.exp(0.2 * rng.standard_t(3, windows)), rng.lognormal(0, 0.45, windows)
        return options[rng.integers(3)].clip(max=20)
    if noise == "plain":
        return np.ones(windows)
    logs = rng.normal(0, rng.uniform(0.1, 0.3), windows + 20)
    for day in range(1, len(logs)):
        logs[day] += 0.5 * logs[day - 1]
    return np.exp(logs[20:])


class Population:
    """Who meets whom. Its nodes are places, to which `Planted` gives ids."""

    def __init__(self, family: str, nodes: int, rng: np.random.Generator) -> None:
        self.family, self.nodes, self.rng = family, nodes, rng
        self.busy = (
            1 + rng.pareto(1.3, nodes).clip(max=nodes / 4)
            if family in ("hubs", "two sides")
            else np.ones(nodes)
        )
        self.group = int(rng.choice([5, 10, 20]))
        self.contacts = rng.integers(nodes, size=(nodes, 6))
        self.yesterday = np.empty((2, 0), int)

    def day(self, events: int) -> np.ndarray:
        """(2, events) sources and targets."""
        ends = np.array(self._meetings(events))
        if self.family == "lasting ties":
            kept = self.yesterday[:, self.rng.random(self.yesterday.shape[1]) < 0.7][:, :events]
            ends[:, : kept.shape[1]] = kept
            self.yesterday = ends[:, self.rng.permutation(events)]
        return ends

    def _meetings(self, events: int) -> tuple[np.ndarray, np.ndarray]:
        rng, nodes = self.rng, self.nodes
        source = rng.choice(nodes, events, p=self.busy / self.busy.sum())
        if self.family == "contacts":
            # Ties last for weeks, and are then replaced one by one.
            self.contacts = np.where(
                rng.random((nodes, 6)) < 0.01, rng.integers(nodes, size=(nodes, 6)), self.contacts
            )
        if self.family in ("contacts", "two sides"):
            target = self.contacts[source, rng.geometric(0.4, events).clip(max=6) - 1]
        else:
            target = (source // self.group * self.group + rng.integers(self.group, size=events)) % nodes
        target = np.where(
            rng.random(events) < 0.1, rng.choice(nodes, events, p=self.busy / self.busy.sum()), target
        )
        if self.family == "two sides":
            return source, nodes + target // 3
        turned = (source > target) & (rng.random(events) < 0.6) & (self.family != "contacts")
        return np.where(turned, target, source), np.where(turned, source, target)


@dataclass(frozen=True)
class Planted:
    events: pd.DataFrame
    split: int
    at: int | None

    @classmethod
    def draw(
        cls, seed: int, family: str, noise: str, kind: str | None = None, *, early: bool = False,
        windows: int | None = None, nodes: int | None = None, rate: float | None = None,
    ) -> "Planted":  # fmt: skip
        """Sizes that are not given are drawn. An `early` change comes 2 to 8 windows before the split."""
        rng = np.random.default_rng([seed, *f"{family}{noise}{kind}".encode()])
        windows = windows or int(np.exp(rng.uniform(np.log(40), np.log(400))))
        nodes = nodes or int(np.exp(rng.uniform(np.log(40), np.log(800))))
        rate = rate or max(30, nodes * np.exp(rng.uniform(np.log(0.25), np.log(2))))
        split = round(0.6 * windows)
        at = (
            split - int(rng.integers(2, 9))
            if early
            else int(rng.integers(split, split + 0.5 * (windows - split)))
        )
        people, ids, days = Population(family, nodes, rng), np.arange(2 * nodes), []
        for day, level in enumerate(levels(noise, windows, rng)):
            now = kind if day >= at else None
            if family == "turnover":
                ids = np.where(rng.random(2 * nodes) < 0.01, ids + 2 * nodes, ids)
            if day == at and kind == "rewired":
                ids[:nodes] = rng.permutation(ids[:nodes])
            if day == at and kind == "replaced":
                ids = np.where(rng.random(2 * nodes) < 0.5, ids + 2 * nodes * windows, ids)
            count = rng.poisson(rate * level * {"doubled": 2, "halved": 0.5}.get(now, 1))
            source, target = people.day(count)[:: -1 if now == "reversed" else 1]
            weight = rng.lognormal(0.5 * (now == "weights"), 1, count).round(2)
            category = np.where(
                (rng.random(count) < 0.1) & (now == "category"), 9, rng.geometric(0.5, count).clip(max=4)
            )
            days.append(np.column_stack([ids[source], ids[target], np.full(count, day), weight, category]))
        table = pd.DataFrame(np.concatenate(days), columns=["source", "target", "time", "weight", "category"])
        table = table.astype({"source": int, "target": int, "category": int})
        table["time"] = MONDAY + pd.to_timedelta(table["time"], "D")
        table["category"] = "kind " + table["category"].astype(str)
        return cls(table[table["source"] != table["target"]], split, at if kind else None)
