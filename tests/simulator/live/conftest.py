"""Real brokers and real processes, on loopback."""

import getpass
import json
import multiprocessing
import os
import resource
import socket
import subprocess
import time
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from driftsim.simulator import Deployment, Model, Result, replay, train
from driftsim.simulator.settings import Settings
from driftsim.streams.snapshots import Snapshot

GATE = """
import pathlib, time
from driftsim.correctors import Corrector

class Gate(Corrector):
    def predict(self, window):
        while pathlib.Path(__file__).with_name(f"hold-{window.index}").exists():
            time.sleep(0.01)
        return window.forecast
"""
TINY = {"nodes": 5, "hidden": 16, "steps": 30, "lemd_steps": 5, "every": "1d", "split": "2024-01-21"}
CHILD = """
import os, signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)
log = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND)
os.dup2(log, 1), os.dup2(log, 2)
from driftsim.simulator.cli import main
sys.exit(main(arguments))
"""
# Forked from a server that has imported torch already, a process starts in milliseconds.
FORKS = multiprocessing.get_context("forkserver")
PRELOAD = ["driftsim.simulator.live.serve", "driftsim.simulator.api", "torch._dynamo"]


def wait_until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.01)
    return found


def unused_port():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        return reserved.getsockname()[1]


@pytest.fixture(scope="session")
def until():
    return wait_until


@pytest.fixture(scope="session")
def free_port():
    return unused_port


class Command:
    """`driftsim ...` as a process of its own."""

    def __init__(self, log, arguments):
        self._log, self._arguments = log, [str(argument) for argument in arguments]
        self.start()

    def start(self):
        self._process = FORKS.Process(
            target=exec, args=(CHILD, {"path": self._log, "arguments": self._arguments})
        )
        self._process.start()

    @property
    def alive(self):
        return self._process.is_alive()

    @property
    def output(self):
        return self._log.read_text() if self._log.exists() else ""

    def says(self, text, times=1):
        wait_until(lambda: self.output.count(text) >= times or not self.alive)
        assert self.output.count(text) >= times, self.output

    def signal(self, number):
        os.kill(self._process.pid, number)

    def fill_disk(self):
        """From now on, no file of this process can grow past its first 50,000 bytes."""
        resource.prlimit(self._process.pid, resource.RLIMIT_FSIZE, (50_000, 50_000))

    def kill(self):
        self._process.kill()
        self._process.join()
        return self._process.exitcode

    def ends(self, status=0):
        self._process.join(90)
        assert self._process.exitcode == status, self.output
        assert "Traceback" not in self.output, self.output
        return self.output


@pytest.fixture
def driftsim(tmp_path):
    FORKS.set_forkserver_preload(PRELOAD)
    started = []

    def start(*arguments):
        started.append(Command(tmp_path / f"{len(started)}-{arguments[0]}.log", arguments))
        return started[-1]

    yield start
    for command in started:
        command.kill()


class Mosquitto:
    """With its default limits, unless `lines` say otherwise."""

    def __init__(self, program, folder, lines):
        self._program, self.port = program, unused_port()
        self.url, self._config = f"mqtt://127.0.0.1:{self.port}", folder / f"{self.port}.conf"
        common = [f"user {getpass.getuser()}", f"listener {self.port} 127.0.0.1", "allow_anonymous true"]
        self._config.write_text("\n".join([*common, *lines, ""]))
        self.start()

    def start(self):
        command = [self._program("mosquitto"), "-c", self._config]
        self._process = subprocess.Popen(command, stderr=subprocess.DEVNULL)
        wait_until(self._listens, 20)

    def _listens(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def kill(self):
        self._process.kill()
        return self._process.wait()

    def client(self, name, *arguments, text=None):
        command = [self._program(name), "-h", "127.0.0.1", "-p", str(self.port), "-q", "1", *arguments]
        return subprocess.run(
            command, input=text, text=True, capture_output=True, check=True, timeout=60
        ).stdout

    def send(self, *messages):
        """As a plain script does: each once, with QoS 1."""
        lines = (message if isinstance(message, str) else json.dumps(message) for message in messages)
        self.client("mosquitto_pub", "-t", "mail", "-l", text="\n".join(lines) + "\n")

    def subscriber(self, topic):
        """Returns a function that fetches what has been published on the topic since."""
        session = ("mosquitto_sub", "-t", topic, "-c", "-i", "subscriber")
        self.client(*session, "-E")

        def fetch():
            self.client("mosquitto_pub", "-t", topic, "-m", "null")
            command = [
                self._program(session[0]),
                "-h",
                "127.0.0.1",
                "-p",
                str(self.port),
                "-q",
                "1",
                *session[1:],
            ]
            with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
                messages = list(iter(lambda: json.loads(process.stdout.readline()), None))
                process.kill()
            return messages

        return fetch

    def cursor(self, count=1):
        return json.loads(
            self.client("mosquitto_sub", "-i", "cursor", "-t", "mail/cursor", "-C", str(count)).splitlines()[
                -1
            ]
        )


@pytest.fixture
def mosquitto(program, tmp_path):
    started = []

    def start(*lines):
        started.append(Mosquitto(program, tmp_path, lines))
        return started[-1]

    yield start
    for broker in started:
        broker.kill()


class Case:
    """Sixty days of mail, with newcomers and ten silent days, a tiny model, and its replay in process."""

    def __init__(self, folder, **training):
        (folder / "gate.py").write_text(GATE)
        self.correctors = ["auto", "tta(steps=2)", f"{folder}/gate.py:Gate"]
        self.options = [word for name in self.correctors for word in ("--corrector", name)]
        rng, rows = np.random.default_rng(0), []
        for day in (*range(36), *range(46, 61)):
            for source, target in rng.zipf(1.3, (80, 2)) % (15 + day // 2):
                when = pd.Timestamp("2024-01-01") + pd.Timedelta(days=day, seconds=int(rng.integers(80_000)))
                rows.append((f"é{source}", f"é{target}", when, "ab"[rng.random() < 0.2]))
        self.events = pd.DataFrame(rows, columns=["source", "target", "time", "category"])
        self.data, self.model, self._folder = folder / "mail.csv", folder / "model.npz", folder
        self.events.to_csv(self.data, index=False)
        train(self.data, self.model, **TINY, **training)
        self.expected = self.replay()

    def replay(self, **options):
        return replay(self.data, model=self.model, correctors=self.correctors, **options)

    @cached_property
    def bare(self):
        """The result when each day comes as bare edges, without directions, counts or times."""
        model = Model.load(self.model)
        deployment = Deployment.of(model, Settings.of(correctors=self.correctors, quiet=True))
        for index in range(20, 60):
            rows = self.events[(self.events["time"] - pd.Timestamp("2024-01-01")).dt.days == index]
            span = model.timeline.starts([index, index + 1]).tolist()
            deployment.feed(
                Snapshot.from_pairs(index, *span, zip(rows["source"], rows["target"], strict=True))
            )
        with deployment:
            return deployment.result()

    @contextmanager
    def held(self, window=59):
        """Keep runs from passing a window, by default the last, however the processes are scheduled."""
        (file := self._folder / f"hold-{window}").touch()
        try:
            yield
        finally:
            file.unlink()

    def check(self, folder, expected=None):
        """Every figure must be the same to the last bit."""
        got, expected = Result.load(folder), expected or self.expected
        assert expected.summary["windows"] >= 10
        pd.testing.assert_frame_equal(got.windows, expected.windows, check_exact=True)
        pd.testing.assert_frame_equal(got.predictions, expected.predictions, check_exact=True)
        np.testing.assert_equal(got.marginals, expected.marginals)
        for key in ("correctors", "bound", "links", "drift", "alarms", "examples", "verdict"):
            assert got.summary[key] == expected.summary[key]
        return got

    @staticmethod
    def written(folder):
        """How many windows are in windows.csv so far."""
        file = Path(folder, "windows.csv")
        return file.read_bytes().count(b",none,") if file.exists() else 0


@pytest.fixture(scope="session")
def case(tmp_path_factory):
    return Case(tmp_path_factory.mktemp("case"))


@pytest.fixture
def bipartite_case(tmp_path_factory):
    return Case(tmp_path_factory.mktemp("case"), bipartite=True, hold_out="b")


@pytest.fixture
def serve(driftsim, case, tmp_path):
    def start(broker, *more, out="run", model=None):
        where = ("--broker", broker.url, "--topic", "mail", "--out", tmp_path / out)
        return driftsim("serve", model or case.model, *where, *case.options, *more)

    return start


@pytest.fixture
def publish(driftsim, case):
    def start(broker, *more, data=None):
        return driftsim("publish", data or case.data, "--broker", broker.url, "--topic", "mail", *more)

    return start
