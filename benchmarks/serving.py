"""What the benchmarks of `serve` share: a broker on loopback, and the command as a process. Linux only."""

import json
import os
import shutil
import socket
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from time import perf_counter, sleep
from typing import Any

from driftsim.streams.mqtt.broker import Broker
from driftsim.streams.mqtt.client import probe

DRIFTSIM = [sys.executable, "-c", "from driftsim.simulator.cli import main; exit(main())"]


@contextmanager
def mosquitto(folder: Path) -> Iterator[Broker]:
    """With its default limits."""
    with socket.create_server(("127.0.0.1", 0)) as reserved:
        broker = Broker(*reserved.getsockname())
    config = folder / "mosquitto.conf"
    config.write_text(f"listener {broker.port} {broker.host}\nallow_anonymous true\n")
    program = shutil.which("mosquitto") or "/usr/sbin/mosquitto"
    with subprocess.Popen([program, "-c", config], stderr=subprocess.DEVNULL) as process:
        try:
            yield probe(broker, 10, lambda _: None)
        finally:
            process.kill()


class Serving:
    """`driftsim serve --events`, from the moment that it listens until the block ends."""

    def __init__(self, model: Path, out: Path, broker: Broker, topic: str, *options: str) -> None:
        self._client, self._topic = ["-h", broker.host, "-p", str(broker.port), "-q", "1"], topic
        where = ["--out", out, "--broker", str(broker), "--topic", topic, "--client-id", topic]
        log, began = out.with_suffix(".log"), perf_counter()
        with log.open("w") as file:
            command = [*DRIFTSIM, "serve", model, "--events", *where, *options]
            self.process = subprocess.Popen(command, stdout=file, stderr=file)
        while "Listening" not in log.read_text():
            try:
                self.process.wait(0.02)
            except subprocess.TimeoutExpired:
                continue
            raise RuntimeError(log.read_text())
        self.start_seconds = perf_counter() - began

    def __enter__(self) -> "Serving":
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        self.process.wait()

    def send(self, lines: Iterable[str]) -> None:
        """As a plain script does: each message once, with QoS 1, and with no regard for the consumer."""
        command = ["mosquitto_pub", *self._client, "-t", self._topic, "-l"]
        subprocess.run(command, input="\n".join(lines) + "\n", text=True, check=True)

    def wait_for(self, condition: Callable[[dict[str, Any]], bool]) -> None:
        """Until a cursor meets the condition."""
        command = ["mosquitto_sub", *self._client, "-t", f"{self._topic}/cursor", "-W", "3600"]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as subscriber:
            next(filter(condition, map(json.loads, subscriber.stdout)))
            subscriber.kill()

    def wait_until_idle(self) -> None:
        before = -1.0
        while (cpu := self.cpu_seconds()) - before > 0.05:
            before = cpu
            sleep(3)

    def megabytes(self, field: str) -> float:
        """`VmRSS` is the memory in use, and `VmHWM` its peak."""
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.partition(f"{field}:")[2].split()[0]) / 1000

    def cpu_seconds(self) -> float:
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
