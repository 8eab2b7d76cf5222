"""Finish a drawn snapshot by moving its least likely edges, in ways that change no node's degree."""

import random
from collections import defaultdict
from itertools import cycle, islice

import numpy as np
from numpy.typing import NDArray

from driftsim.models.graphs.triangles import count_triangles
from driftsim.streams.pairs import Numbers

TRIES = 6
"""Moves that are tried for each edge, at most."""
CLOSE_ENOUGH = 0.02
SPLICE_TRIES = 50
PATIENCE = 1000
"""Tries in a row that may fail, before the triangles are left as they are."""


class Graph:
    """Edges are Python sets here: each move touches four nodes, and depends on the one before."""

    def __init__(
        self, edges: Numbers, fixed: NDArray[np.bool_], sides: Numbers, rng: np.random.Generator
    ) -> None:
        """The likeliest edges come first. Those that are `fixed` stay where they are."""
        self._sides, self._rng = sides, rng
        self._random = random.Random(int(rng.integers(2**63))).random
        self._contacts: defaultdict[int, set[int]] = defaultdict(set)
        self._fixed: defaultdict[int, list[int]] = defaultdict(list)
        self._loose: defaultdict[int, list[int]] = defaultdict(list)
        """Each node's partners in edges that may move, the least likely last."""
        for one, other, stays in zip(*edges.T.tolist(), fixed.tolist(), strict=True):
            self._join(one, other, not stays)
        self._weakest = cycle(zip(*edges[~fixed][::-1].T.tolist(), strict=True))

    def edges(self) -> Numbers:
        """(E, 2). Between two sides, the source comes first."""
        first = np.array(list(self._contacts), np.int64).repeat(list(map(len, self._contacts.values())))
        second = np.array([other for own in self._contacts.values() for other in sorted(own)], np.int64)
        rank = self._sides * len(self._sides) + np.arange(len(self._sides))
        return np.stack([first, second], axis=1)[rank[first] < rank[second]]

    def fill(self, free: Numbers) -> None:
        """Give each node this many more edges: to each other, or else by taking an end of a weak edge."""
        stubs = self._rng.permutation(np.arange(len(free)).repeat(free))
        for last in (False, False, True):
            second = self._sides[stubs] == 1 if self._sides.any() else np.arange(len(stubs)) % 2 == 1
            halves = stubs[~second], stubs[second]
            left: list[int] = []
            for one, other in zip(halves[0].tolist(), halves[1].tolist(), strict=False):
                if self._open(one, other):
                    self._join(one, other)
                elif not (last and self._splice(one, other)):
                    left += one, other
            stubs = self._rng.permutation(np.array(left, np.int64))

    def aim_triangles(self, wanted: int) -> None:
        """Exchange the partners of two loose edges, wherever that brings the triangles nearer to `wanted`."""
        edges, contacts, loose, rand = self.edges(), self._contacts, self._loose, self._random
        gap, slack = wanted - round(count_triangles(edges)), CLOSE_ENOUGH * wanted
        ends, patience = edges.ravel().tolist(), PATIENCE
        for _ in range(TRIES * len(edges) + 20 * PATIENCE):
            if abs(gap) <= slack or not (patience := patience - 1):
                return
            one = ends[int(rand() * len(ends))]
            if gap > 0:
                # Two of its contacts, whose edge would close a triangle.
                one, other = self._any_contact(one), self._any_contact(one)
            else:
                other = ends[int(rand() * len(ends))]
            if not (loose[one] and loose[other] and self._open(one, other)):
                continue
            mine, theirs = (own[-1 - int(rand() ** 3 * len(own))] for own in (loose[one], loose[other]))
            if not self._open(mine, theirs):
                continue
            lost = len(contacts[one] & contacts[mine]) + len(contacts[other] & contacts[theirs])
            gained = len(contacts[one] & contacts[other]) + len(contacts[mine] & contacts[theirs])
            # Paths along the two edges that go were counted as gains, from both of the new ones.
            change = gained - lost - 2 * ((theirs in contacts[one]) + (mine in contacts[other]))
            if abs(gap - change) < abs(gap):
                self._part(one, mine)
                self._part(other, theirs)
                self._join(one, other)
                self._join(mine, theirs)
                gap, patience = gap - change, PATIENCE

    def _any_contact(self, node: int) -> int:
        fixed, place = self._fixed[node], int(self._random() * len(self._contacts[node]))
        return fixed[place] if place < len(fixed) else self._loose[node][place - len(fixed)]

    def _open(self, one: int, other: int) -> bool:
        return one != other and other not in self._contacts[one]

    def _splice(self, one: int, other: int) -> bool:
        """Part a weak edge, and give one of its ends to each of these nodes."""
        for ends in islice(self._weakest, SPLICE_TRIES):
            for mine, theirs in (ends, ends[::-1]):
                suits = self._sides[mine] == self._sides[other] and theirs in self._contacts[mine]
                if suits and self._open(one, mine) and self._open(other, theirs):
                    self._part(mine, theirs)
                    self._join(one, mine)
                    self._join(other, theirs)
                    return True
        return False

    def _join(self, one: int, other: int, loose: bool = True) -> None:
        self._contacts[one].add(other)
        self._contacts[other].add(one)
        lists = self._loose if loose else self._fixed
        lists[one].append(other)
        lists[other].append(one)

    def _part(self, one: int, other: int) -> None:
        for node, partner in ((one, other), (other, one)):
            self._contacts[node].remove(partner)
            self._loose[node].remove(partner)
