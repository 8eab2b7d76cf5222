import re
from pathlib import Path

from driftsim.streams.mqtt import payload, raw_events
from driftsim.streams.reading.format import EventFormat
from driftsim.streams.timeline import Timeline

MANUAL = (Path(__file__).parents[3] / "docs/live.md").read_text()
DAYS, PLAIN = Timeline.starting(1_081_987_200, "1d"), EventFormat()  # from 2004-04-15


def test_the_manual_s_messages_are_taken_as_it_says():
    one, two, end, bare, _ = (text.encode() for text in re.findall(r"-m '(.*?)'", MANUAL, re.DOTALL))
    for message, count in ((one, 1), (two, 2)):
        assert DAYS.index(raw_events.decode(message, DAYS, PLAIN).events.time).tolist() == [42] * count
    assert DAYS.label(raw_events.decode(end, DAYS, PLAIN).time) == "2004-06-01"
    assert payload.decode(bare, DAYS, PLAIN, False).snapshot.pairs.tolist() == [["9", "bob"], ["ann", "bob"]]
    whole = re.findall(r"```json\n(.*?)```", MANUAL, re.DOTALL)[-1].encode()
    assert payload.decode(whole, DAYS, PLAIN, False).snapshot.events["source"].tolist() == ["ann", "bob"]
