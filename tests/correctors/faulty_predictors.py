"""Link predictors with the faults that people really write."""

import sys
from collections import Counter

import numpy as np


class Count:
    """A sound one: how often each pair has linked."""

    def __init__(self):
        self.counts = Counter()

    def observe(self, snapshot):
        self.counts.update(map(frozenset, snapshot.pairs))

    def score(self, pairs):
        return np.array([self.counts[frozenset(pair)] for pair in pairs], float)


class Saves(Count):
    def state(self):
        return {"pairs": [sorted(pair) for pair in self.counts], "counts": list(self.counts.values())}

    def restore(self, state):
        self.counts = Counter(
            dict(zip(map(frozenset, state["pairs"].tolist()), state["counts"], strict=True))
        )


class SavesTooLittle(Saves):
    def state(self):
        return super().state() | {"counts": np.ones(len(self.counts))}


class Joined(Count):
    def __init__(self, snapshots, back):
        super().__init__()
        self.snapshots, self.back, self.next = snapshots, back, 0

    def observe(self, snapshot):
        self.next = snapshot.index + 1

    def score(self, pairs):
        edges = set(map(frozenset, self.snapshots[self.next - self.back].pairs)) if self.usable() else set()
        return [float(frozenset(pair) in edges) for pair in pairs]

    def usable(self):
        return self.next - self.back < len(self.snapshots)


def joined_on_the_last_window(stream):
    return Joined(stream.snapshots, 1)


def joined_one_window_off(stream):
    return Joined(stream.snapshots, 0)


def counted_on_the_whole_stream(stream):
    predictor = Count()
    for snapshot in stream.snapshots:
        predictor.observe(snapshot)
    return predictor


class BatchCounter(Count):
    def score(self, pairs):
        seen = Counter(pairs.ravel())
        return [np.log(seen[u]) + np.log(seen[v]) for u, v in pairs]


class NormalisesOverTheBatch(Count):
    def score(self, pairs):
        return (super().score(pairs) + 1) / (super().score(pairs) + 1).max()


class FavoursTheFirst(Count):
    def score(self, pairs):
        return super().score(pairs) + np.linspace(0.5, 0, len(pairs))


class LearnsFromQuestions(Count):
    def score(self, pairs):
        scores = super().score(pairs)
        self.counts.update(map(frozenset, pairs))
        return scores


class TrainsOnTheLastQuestion(Count):
    asked = ()

    def score(self, pairs):
        self.asked = pairs
        return super().score(pairs)

    def observe(self, snapshot):
        super().observe(snapshot)
        self.counts.subtract(map(frozenset, self.asked))


class BreaksTiesAtRandom(Count):
    def score(self, pairs):
        return super().score(pairs) + np.random.default_rng().random(len(pairs))


class ClassLevelCounts(Count):
    counts = Counter()  # noqa: RUF012

    def __init__(self):
        pass


class SortsThePairs(Count):
    def score(self, pairs):
        pairs.sort(axis=1)
        return super().score(pairs)


class DividesByTheEdges(Count):
    def observe(self, snapshot):
        super().observe(snapshot)
        self.weight = 1 / len(snapshot.edges)


class GivesBothClasses(Count):
    def score(self, pairs):
        return np.column_stack([-super().score(pairs), super().score(pairs)])


class Exits(Count):
    def observe(self, snapshot):
        sys.exit(0)
