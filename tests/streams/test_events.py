import pytest
from hypothesis import given
from hypothesis import strategies as st

from driftsim.streams import events as module
from driftsim.streams.errors import DriftsimError
from driftsim.streams.events import Events

NODES = st.integers(0, 120) | st.integers(0, 2**63 - 1)


@given(st.lists(st.tuples(NODES, NODES), min_size=1, max_size=30))
def test_numbered_nodes_become_text_ids_in_text_order_without_self_loops(pairs):
    events = Events.from_arrays(*zip(*pairs, strict=True), range(len(pairs)), "made")
    kept = [(str(u), str(v), time) for time, (u, v) in enumerate(pairs) if u != v]
    assert events.ids.tolist() == sorted({node for row in kept for node in row[:2]})
    assert list(zip(events.ids[events.source], events.ids[events.target], events.time, strict=True)) == kept
    assert sum(events.skipped.values()) == len(pairs) - len(kept)


def test_too_many_nodes_are_refused(monkeypatch):
    monkeypatch.setattr(module, "MAX_NODES", 3)
    with pytest.raises(DriftsimError, match="4 nodes is over the limit of 3"):
        Events.from_arrays([0, 1], [2, 3], [0, 0], "made")
