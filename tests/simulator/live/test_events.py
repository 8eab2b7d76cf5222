"""Raw events in, and predictions out."""

import random
import signal
import time

import numpy as np
import pandas as pd
import pytest

from driftsim.simulator import Deployment, Result, train

END = '{"end": true}'


def mails(case):
    """The target period as a sender would write it: in time order, with ISO times and no ids."""
    rows = case.events[case.events["time"] >= "2024-01-21"].sort_values("time", kind="stable")
    return rows.assign(time=rows["time"].dt.strftime("%Y-%m-%dT%H:%M:%S")).to_dict("records")


def test_a_plain_script_s_events_count_once_through_kills_at_random_moments(mosquitto, serve, case, tmp_path):
    broker, events, rng = mosquitto(), mails(case), random.Random(0)
    consumer = serve(broker, "--events", "--checkpoint-every", 0.2)
    for start, first in enumerate(range(0, len(events), 500), 1):
        consumer.says("Listening", start)
        broker.send(*events[first : first + 500])
        time.sleep(rng.uniform(0, 0.25))
        consumer.kill()
        consumer.start()
    broker.send(END)
    consumer.ends()
    summary = case.check(tmp_path / "run").summary
    assert summary["events"]["accepted"] == sum(event["source"] != event["target"] for event in events)
    assert not any(summary["transport"]["rejected"].values())


def test_bad_late_and_repeated_events_harm_no_other_and_each_window_is_predicted(
    mosquitto, serve, case, until, tmp_path
):
    broker, events = mosquitto(), mails(case)
    events = [event | {"id": number} for number, event in enumerate(events)]
    good = events[999] | {"source": "a", "target": "b", "id": None}
    bad = ["{", "[1, 2, 3]", good | {"time": "soon"}, good | {"source": {}}, good | {"source": "\ud800"}]
    others = [good | {"time": "2024-01-22"}, good | {"time": "2023-06-01"}, good | {"time": "2042-02-10"}]
    predictions = broker.subscriber("mail/predictions")
    consumer = serve(broker, "--events", "--lateness", "2h", "--link-corrector", "auto")
    consumer.says("Listening on mail for events from window 20")
    # All at once: what is late must depend on the order alone, and not on what is read together.
    broker.send(*events[:200], [{}, *events[200:1000]], *bad, *others)
    until(lambda: broker.cursor()["messages"] == 209)
    consumer.signal(signal.SIGTERM)
    assert "event 1 needs the fields source, target, time" in consumer.ends()
    assert "wait in the journal" in consumer.output
    consumer.start()
    broker.send(events[990:], END)
    assert "left out" in consumer.ends()
    said = {message["window"]: message for message in predictions()}

    with Deployment(case.model, correctors=case.correctors, link_corrector="auto") as deployment:
        deployment.add(case.events[case.events["time"].between("2024-01-21", "2024-01-31")])
        deployment.advance("2024-01-31")
        links = pd.DataFrame(said[30]["links"])
        assert links["probability"].tolist() == pytest.approx(deployment.score(links[["source", "target"]]))
        deployment.add(case.events[case.events["time"].between("2024-01-31", "2024-03-01")])
        deployment.advance("2024-03-01")
        summary = case.check(tmp_path / "run", deployment.result()).summary
    assert sorted(said) == list(range(20, 61))
    assert (said[30]["start"], said[30]["end"], len(links)) == ("2024-01-31", "2024-02-01", 10)
    assert links["probability"].is_monotonic_decreasing
    assert links["probability"].sum() < said[30]["expected_edges"] < 200
    assert said[60]["change"]["status"] == summary["change"]["status"]
    repeats = sum(event["source"] != event["target"] for event in events[990:1000])
    rejected = {reason: count for reason, count in summary["transport"]["rejected"].items() if count}
    assert rejected == {"malformed": 6, "late": 1, "source_period": 1, "duplicate": repeats}


def test_the_clock_closes_quiet_windows_once_events_come_in_real_time(
    mosquitto, driftsim, publish, until, tmp_path
):
    rng, now = np.random.default_rng(0), int(time.time())
    rows = {"sender": rng.integers(8, size=200), "recipient": rng.integers(8, size=200)}
    past = pd.DataFrame(rows | {"sent": 1000 * (now - 20) + 100 * np.arange(200)})
    options = {"every": "1s", "split": "100%", "nodes": 3, "hidden": 8, "steps": 2, "lemd_steps": 2}
    train(past, tmp_path / "model.npz", **options)
    broker, out = mosquitto(), tmp_path / "run"
    where = ("--broker", broker.url, "--topic", "mail", "--out", out)
    consumer = driftsim("serve", tmp_path / "model.npz", *where, "--events", "--corrector", "persistence")
    consumer.says("Listening")
    sent = time.time()
    broker.send({"sender": 1, "recipient": 2, "sent": int(1000 * sent)})
    assert "give --events to both" in publish(broker).ends(2)
    until(lambda: (cursor := broker.cursor())["messages"] and "backlog" not in cursor)
    # Enough to move the stream on, if it were a replay.
    broker.send([{"sender": 1, "recipient": 2, "sent": "2062-01-0" + day} for day in "123456"])
    until(lambda: pd.Timestamp(broker.cursor()["start"]).timestamp() > sent + 1)
    consumer.signal(signal.SIGTERM)
    assert "malformed (6 so far): events dated far in the future" in consumer.ends()
    events = Result.load(out).summary["events"]
    assert (events["accepted"], events["waiting"], events["late"]) == (1, 0, 0)
