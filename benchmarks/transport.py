"""A replay over MQTT against the same replay in process. Needs mosquitto, and the data in DRIFTSIM_DATA.

Both leave out loading, the source period's warm-up and the report, which are the same either way. The
publisher is a process of its own that has read its file; cutting it and the final handshake are counted.
"""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from time import perf_counter

from driftsim.simulator import Result, replay, train
from driftsim.simulator.live.serve import serve
from driftsim.simulator.settings import Settings
from driftsim.streams.mqtt.broker import Broker
from driftsim.streams.mqtt.client import probe
from driftsim.streams.mqtt.settings import ServeSettings

# With one cheap corrector the engine has least to do, so the transport's share is at its largest.
CASES = (
    ("daily Enron", "enron.csv.gz", "1d", ()),
    ("daily Enron, persistence alone", "enron.csv.gz", "1d", ("persistence",)),
    ("hourly co-presence, persistence alone", "copresence.csv.gz", "1h", ("persistence",)),
)
REPEATS = 2
PUBLISH = [sys.executable, "-c", "from driftsim.simulator.cli import main; exit(main())", "publish"]


@contextmanager
def mosquitto(folder: Path) -> Iterator[Broker]:
    with socket.create_server(("127.0.0.1", 0)) as reserved:
        broker = Broker(*reserved.getsockname())
    config = folder / "mosquitto.conf"
    config.write_text(f"listener {broker.port} {broker.host}\nallow_anonymous true\n")
    program = shutil.which("mosquitto") or "/usr/sbin/mosquitto"
    with subprocess.Popen([program, "-c", config], stderr=subprocess.DEVNULL) as process:
        try:
            probe(broker, 10, lambda _: None)
            yield broker
        finally:
            process.kill()


def timed(work: Callable[[], Result]) -> tuple[float, Result]:
    began = perf_counter()
    result = work()
    shared = sum(result.summary["seconds"][stage] for stage in ("reading", "warm_up", "report"))
    return perf_counter() - began - shared, result


def compare(data: Path, model: Path, correctors: tuple[str, ...], broker: Broker) -> tuple[float, float]:
    options, out = {"correctors": correctors, "overwrite": True, "quiet": True}, model.with_name("run")
    local, expected = timed(lambda: replay(data, out, model, **options))
    command = [*PUBLISH, data, "--broker", str(broker), "--topic", "timed"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as publisher:
        if not (said := publisher.stderr.readline()).startswith("Waiting"):
            raise RuntimeError(said)
        remote, got = timed(
            lambda: serve(model, broker, "timed", out, Settings.of(**options), ServeSettings())
        )
    if not got.windows.equals(expected.windows):
        raise RuntimeError(f"{data.name} gave other figures over MQTT")
    return remote, local


def measure() -> list[tuple[str, float, float]]:
    """For each case, the least seconds over MQTT and in process."""
    rows = []
    with tempfile.TemporaryDirectory() as scratch, mosquitto(Path(scratch)) as broker:
        for work, name, every, correctors in CASES:
            data, model = Path(os.environ["DRIFTSIM_DATA"], name), Path(scratch, f"{name}.npz")
            if not model.exists():
                train(data, model, every=every, steps=100, lemd_steps=20)
            times = [compare(data, model, correctors, broker) for _ in range(REPEATS)]
            rows.append((work, *map(min, zip(*times, strict=True))))
    return rows


if __name__ == "__main__":
    for work, remote, local in measure():
        print(f"{work}: {remote:.2f} s over MQTT, {local:.2f} s in process ({remote / local - 1:+.1%})")
