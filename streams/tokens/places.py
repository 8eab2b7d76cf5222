"""From who is in which place to a token's bits."""

import numpy as np
from numpy.typing import NDArray

from driftsim.streams.arrays import spans
from driftsim.streams.pairs import Numbers
from driftsim.streams.tokens.adjacency import Adjacency
from driftsim.streams.tokens.layout import Layout


def fill_places(roster: Numbers, owners: Numbers, neighbours: Numbers) -> tuple[Numbers, NDArray[np.bool_]]:
    """Mark who is present, and give newcomers the free places in their order. `owners` is sorted."""
    nodes, centres = roster.shape[1], roster[:, 0]
    starts = owners.searchsorted(centres)
    degrees = owners.searchsorted(centres, "right") - starts
    rows, neighbours = np.arange(len(roster)).repeat(degrees), neighbours[spans(starts, degrees)]
    listed, place = np.divmod((roster.take(rows, 0) == neighbours[:, None]).ravel().nonzero()[0], nodes)
    presence, places = np.zeros(roster.shape, bool), roster.copy()
    presence[:, 0] = degrees > 0
    presence[rows[listed], place] = True

    new = np.ones(len(rows), bool)
    new[listed] = False
    waiting = degrees - np.bincount(rows[listed], minlength=len(roster))
    # Free places come last, and the centre's is never free.
    free = (nodes - (roster < 0).argmax(1)) % nodes
    placed = np.minimum(waiting, free)
    cells = spans(np.arange(1, len(roster) + 1) * nodes - free, placed)
    places.ravel()[cells] = neighbours[new][spans(waiting.cumsum() - waiting, placed)]
    presence.ravel()[cells] = True
    return places, presence


def link_bits(
    layout: Layout, places: Numbers, asked: NDArray[np.bool_], adjacency: Adjacency, known: int
) -> NDArray:
    """(P, links) the bits of each pair of contacts, among the places asked about, of `known` nodes."""
    first, second = layout.needs[:, 2 * layout.nodes - 1 :]
    by_place = np.ascontiguousarray(asked.T)
    found = (by_place[first] & by_place[second]).ravel().nonzero()[0]
    link = found // len(places)
    rows = found - link * len(places)
    one, other = (places.take(rows * layout.nodes + end.take(link)) for end in (first, second))
    links = np.zeros((len(places), len(first)), adjacency.bits.dtype)
    links.ravel()[rows * len(first) + link] = adjacency.between(one, other, known)
    return links


def slots(layout: Layout, presence: NDArray, links: NDArray) -> NDArray:
    """Whole tokens. An edge between two contacts counts where both are present."""
    first, second = layout.needs[:, 2 * layout.nodes - 1 :]
    return np.hstack([presence, presence[:, 1:], links & presence.take(first, 1) & presence.take(second, 1)])
