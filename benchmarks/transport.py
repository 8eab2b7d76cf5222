"""What MQTT costs. Needs mosquitto and Linux, and for the replays the data in DRIFTSIM_DATA.

Raw events: mosquitto_pub sends events with ids and ISO times, all of one window, as fast as a default broker
takes them. The time runs until the cursor shows that all are journalled and read. The cursor comes twice a
second, so the rates err on the low side.

Replays: over MQTT against in process. Both leave out loading, the warm-up and the report, which are the same
either way. The publisher is a process of its own that has read its file; cutting it and the final handshake
are counted. No predictions are published, since a replay makes none.
"""

import json
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from time import perf_counter

import numpy as np
from common import data_folder, print_row
from serving import DRIFTSIM, Serving, mosquitto

from driftsim.simulator import Model, Result, replay, train
from driftsim.simulator.live.serve import serve
from driftsim.simulator.settings import Settings
from driftsim.streams.mqtt.broker import Broker
from driftsim.streams.mqtt.settings import ServeSettings

# Events in one message, events in all, and the target for events a second.
RAW = ((1000, 500_000, 50_000), (1, 30_000, 3000))
# With one cheap corrector the engine has least to do, so the transport's share is at its largest.
REPLAYS = (
    ("daily Enron", "enron.csv.gz", "1d", ()),
    ("daily Enron, persistence alone", "enron.csv.gz", "1d", ("persistence",)),
)


def raw_events(folder: Path, broker: Broker) -> None:
    model = folder / "synthetic.npz"
    train("synthetic", model, steps=10, lemd_steps=5)
    loaded, rng = Model.load(model), np.random.default_rng(0)
    start = loaded.timeline.start(loaded.period.target)
    print_row(
        ["events a message", "events a second", "target", "for each second of serve's CPU"], header=True
    )
    for batch, count, target in RAW:
        times = (start + np.sort(rng.integers(86_400, size=count))).astype("M8[s]").astype(str).tolist()
        sources, targets = rng.integers(10_000, size=(2, count)).tolist()
        events = [
            {"source": f"from-{source}", "target": f"to-{target}", "time": time, "id": number}
            for number, (source, target, time) in enumerate(zip(sources, targets, times, strict=True))
        ]
        lines = [
            json.dumps(events[at : at + batch] if batch > 1 else events[at]) for at in range(0, count, batch)
        ]
        with Serving(model, out := folder / f"raw-{batch}", broker, f"raw-{batch}") as serving:
            began, cpu = perf_counter(), serving.cpu_seconds()
            serving.send(lines)
            serving.wait_for(lambda cursor: cursor["messages"] == len(lines) and "backlog" not in cursor)  # noqa: B023
            seconds, cpu = perf_counter() - began, serving.cpu_seconds() - cpu
            serving.process.send_signal(signal.SIGTERM)
            serving.process.wait()
        if Result.load(out).summary["events"]["accepted"] != count:
            raise RuntimeError("events were lost")
        print_row([batch, f"{count / seconds:,.0f}", f"{target:,}", f"{count / cpu:,.0f}"])


def timed(work: Callable[[], Result]) -> tuple[float, Result]:
    began = perf_counter()
    result = work()
    shared = sum(result.summary["seconds"][stage] for stage in ("reading", "warm_up", "report"))
    return perf_counter() - began - shared, result


def over_mqtt(
    data: Path, model: Path, broker: Broker, settings: Settings, events: bool
) -> tuple[float, Result]:
    command = [
        *DRIFTSIM,
        "publish",
        data,
        "--broker",
        str(broker),
        "--topic",
        "timed",
        *["--events"] * events,
    ]
    options = ServeSettings(events=events, no_predictions=True)
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as publisher:
        if not (said := publisher.stderr.readline()).startswith("Waiting"):
            raise RuntimeError(said)
        return timed(lambda: serve(model, broker, "timed", model.with_name("run"), settings, options))


def replays(folder: Path, broker: Broker) -> None:
    print_row(["replay", "in process, s", "as windows, s", "as raw events, s"], header=True)
    for work, name, every, correctors in REPLAYS:
        data, model = data_folder() / name, folder / f"{name}.npz"
        if not model.exists():
            train(data, model, every=every, steps=100, lemd_steps=20)
        options = {"correctors": correctors, "overwrite": True, "quiet": True}
        local, expected = timed(lambda: replay(data, folder / "run", model, **options))  # noqa: B023
        remote = [over_mqtt(data, model, broker, Settings.of(**options), events) for events in (False, True)]
        for _, got in remote:
            if not (got.windows.equals(expected.windows) and got.predictions.equals(expected.predictions)):
                raise RuntimeError(f"{name} gave other figures over MQTT")
        print_row([work, local, *(seconds for seconds, _ in remote)])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, mosquitto(Path(scratch)) as broker:
        for part in sys.argv[1:] or ["raw_events", "replays"]:
            {"raw_events": raw_events, "replays": replays}[part](Path(scratch), broker)
