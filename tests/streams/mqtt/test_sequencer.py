import pytest
from hypothesis import given
from hypothesis import strategies as st

from driftsim.streams.mqtt import recent_edges
from driftsim.streams.mqtt.messages import End, Rejected
from driftsim.streams.mqtt.payload import Part
from driftsim.streams.mqtt.recent_edges import RecentEdges
from driftsim.streams.mqtt.sequencer import MOST_EARLY, ROOM, Binding, Sequencer
from driftsim.streams.snapshots import Snapshot
from driftsim.streams.timeline import Timeline

STEPS = Timeline.starting(0, 1, "numbers")


def part(index, run="", number=0, of=1, empty_before=0, score_from=None, size=10):
    snapshot = Snapshot.from_pairs(index, index, index + 1, [(f"{run}{index}", f"part{number}")])
    return Part(run, snapshot, empty_before, score_from, number, of, size)


class Harness:
    """A model whose target period starts at window 10."""

    def __init__(self, max_gap=0):
        self.heard = []
        self.sequencer = Sequencer(
            STEPS, 10, 10, None, max_gap, lambda *said: self.heard.append(said), RecentEdges()
        )

    def offer(self, *messages):
        for message in messages:
            try:
                self.sequencer.offer(message)
            except Rejected as rejected:
                self.heard.append((rejected.reason, str(rejected)))
        return [delivery.snapshot.index for delivery in self.sequencer.ready]

    @property
    def reasons(self):
        return [reason for reason, _ in self.heard]


@given(st.permutations([(index, number) for index in range(10, 15) for number in range(3)] * 2))
def test_parts_in_any_order_and_twice_give_each_window_once_and_whole(order):
    harness = Harness()
    assert harness.offer(*(part(index, "r", number, 3) for index, number in order)) == [10, 11, 12, 13, 14]
    assert [len(harness.sequencer.take().snapshot.edges) for _ in range(5)] == [3] * 5
    assert harness.reasons.count("duplicate") == 15
    assert harness.sequencer.size == 0


def test_a_gap_is_named_with_its_cure_and_nothing_is_skipped():
    harness = Harness()
    assert harness.offer(part(10), part(13), part(14)) == [10]
    assert harness.reasons == ["gap", "gap"]
    assert 'send 13 again with "empty_before": 2' in harness.heard[0][1]
    assert harness.offer(part(13, empty_before=2)) == [10, 13, 14]


def test_a_claim_of_empty_windows_does_not_drop_one_that_has_come():
    harness = Harness()
    assert harness.offer(part(12), part(15, empty_before=5)) == []
    assert harness.offer(part(11, empty_before=1)) == [11, 12, 15]


@pytest.mark.parametrize(("run", "delivered"), [("", [10, 13]), ("r", [10])])
def test_max_gap_fills_short_gaps_aloud_and_never_those_of_a_run(run, delivered):
    harness = Harness(max_gap=2)
    assert harness.offer(part(10, run), part(13, run), part(17, run)) == delivered
    assert harness.reasons == ["gap", "gap"]


def test_the_first_window_settles_the_run_and_early_ones_of_another_are_dropped():
    harness = Harness()
    harness.offer(
        part(11, "old"), End("old", 12), part(10, "new", score_from=11), part(11, "old"), End("", None)
    )
    assert harness.offer(part(11, "new"), part(12)) == [10, 11]
    assert harness.sequencer.ready[1].snapshot.nodes[0] == "new11"
    assert harness.sequencer.binding == Binding("new", 11)
    assert harness.reasons == ["gap"] + ["other_run"] * 4
    assert not harness.sequencer.ended and not harness.sequencer.early


def test_new_edges_for_a_closed_window_are_late_and_known_ones_a_duplicate():
    harness = Harness()
    harness.offer(part(10), part(12, empty_before=1), part(10), part(10, number=1, of=2), part(11))
    assert harness.reasons == ["duplicate", "late", "late"]


def test_the_edges_that_are_remembered_are_bounded_and_outlive_a_restart(monkeypatch):
    monkeypatch.setattr(recent_edges, "MOST_WINDOWS", 3)
    recent = RecentEdges()
    for index in range(10):
        recent.add(part(index).snapshot)
    again = RecentEdges({index: hashes for index, hashes in recent.changes.items() if hashes})
    assert [again.new_in(part(index).snapshot) for index in range(5, 10)] == [1, 1, 0, 0, 0]


def test_the_source_period_is_refused():
    harness = Harness()
    assert harness.offer(part(9)) == []
    assert harness.reasons == ["source_period"]


@pytest.mark.parametrize("window", [13, None])
def test_the_end_marker_waits_for_missing_windows(window):
    harness = Harness()
    harness.offer(part(10), part(12), End("", window))
    assert not harness.sequencer.ended
    assert harness.offer(part(11), part(13)) == [10, 11, 12]
    assert harness.sequencer.ended


def test_parts_of_two_different_divisions_are_never_mixed():
    assert Harness().offer(part(10, number=0, of=2), part(10, number=1, of=3), part(10, number=2, of=3)) == []


def test_what_waits_for_a_slow_consumer_is_bounded_and_can_be_sent_again():
    harness, size = Harness(), ROOM // 9
    assert harness.offer(*(part(index, size=size) for index in range(10, 40))) == list(range(10, 19))
    assert harness.reasons == ["overflow"] * 21
    harness.sequencer.take()
    assert harness.offer(part(19, size=size))[-1] == 19


@pytest.mark.parametrize("size", [10, ROOM // 10])
def test_early_windows_cannot_crowd_out_the_next(size):
    harness = Harness()
    harness.offer(*(part(index, size=size) for index in range(100, 100 + 2 * MOST_EARLY)))
    assert len(harness.sequencer.early) <= MOST_EARLY and harness.sequencer.size <= ROOM
    assert harness.offer(part(10, size=size)) == [10]


def test_a_window_larger_than_all_the_room_is_oversized():
    harness = Harness()
    harness.offer(*(part(10, number=number, of=5, size=ROOM // 4 + 1) for number in range(4)))
    assert harness.reasons == ["oversized"]
    assert harness.sequencer.size == 0
