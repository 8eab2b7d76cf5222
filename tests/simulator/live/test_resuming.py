import random
import signal
import time

import pandas as pd
import pytest

from driftsim.simulator import DriftsimError, Result, replay
from driftsim.simulator.runs.folder import RunFolder

PLUG_INS = """
from driftsim.correctors import Corrector

class Average(Corrector):
    '''It offers no state, so a restart must teach it every window again, and only once.'''
    total, count = 0.0, 0

    def predict(self, window):
        return (window.forecast + self.total) / (1 + self.count)

    def update(self, observation):
        self.total, self.count = self.total + observation.marginal, self.count + 1

class Fails(Corrector):
    def predict(self, window):
        return window.forecast / (window.index != 23 or None)
"""


@pytest.mark.parametrize(("every", "persistence", "events"), [(0.1, "true", False), (0, "false", True)])
def test_each_window_is_scored_once_through_nine_kills(
    every, persistence, events, mosquitto, serve, publish, case, until, tmp_path
):
    broker = mosquitto(
        f"persistence {persistence}", f"persistence_location {tmp_path}/", "autosave_interval 1"
    )
    taking, sending = (["--events", f"--{option}=30h"] * events for option in ("lateness", "delay"))
    with case.held():
        consumer = serve(broker, "--checkpoint-every", every, "--connect-timeout", 60, *taking)
        publisher = publish(broker, "--pace", 0.05, "--max-payload", 900, "--connect-timeout", 60, *sending)
        rng, victims = random.Random(every), [consumer, publisher, broker] * 3
        rng.shuffle(victims)
        for number, victim in enumerate(victims):
            # Every other kill waits for progress. The rest fall while the last victim is still recovering.
            if number % 2 == 0:
                until(lambda: case.written(tmp_path / "run") > 2 * number)  # noqa: B023
            time.sleep(rng.uniform(0, 0.08))
            assert victim.kill() == -signal.SIGKILL
            victim.start()
    publisher.ends()
    assert "Resuming" in consumer.ends()
    case.check(tmp_path / "run")


def test_a_consumer_killed_after_its_results_still_releases_the_publisher(
    mosquitto, serve, publish, case, until, tmp_path
):
    broker = mosquitto()
    with case.held():
        consumer, publisher = serve(broker), publish(broker)
        until(lambda: broker.cursor()["ended"])
        broker.kill()
    consumer.says("Written to")
    assert consumer.kill() == -signal.SIGKILL
    broker.start()
    consumer.start()
    publisher.ends()
    consumer.ends()
    case.check(tmp_path / "run")


@pytest.fixture(scope="module")
def whole(case, tmp_path_factory):
    """Options that leave every kind of state behind, and the uninterrupted run."""
    file = tmp_path_factory.mktemp("plug-ins") / "mine.py"
    file.write_text(PLUG_INS)
    names = [
        *case.correctors,
        "tta(steps=2)+anchor",
        "tta(steps=1,reset=True)",
        f"{file}:Average",
        f"{file}:Fails",
    ]
    options = [word for name in names for word in ("--corrector", name)] + ["--save-pairs", "--save-egos"]
    return options, replay(case.data, model=case.model, correctors=names, save_pairs=True, save_egos=True)


@pytest.mark.parametrize("every", [0.15, 1000])
def test_a_killed_run_resumes_to_the_same_figures(every, whole, driftsim, case, until, tmp_path):
    (options, expected), out = whole, tmp_path / "run"
    with case.held():
        run = driftsim(
            "run", case.data, "--model", case.model, "--out", out, "--checkpoint-every", every, *options
        )
        for windows in (2, 9, 20):
            until(lambda: case.written(out) >= windows)  # noqa: B023
            assert run.kill() == -signal.SIGKILL
            run.start()
    assert "Resuming" in run.ends(1)
    got = case.check(out, expected)
    assert list(got.failures) == ["Fails"]
    pd.testing.assert_frame_equal(got.pairs, expected.pairs, check_exact=True)
    pd.testing.assert_frame_equal(got.egos, expected.egos, check_exact=True)


def test_an_interrupted_run_keeps_its_model_and_refuses_other_settings(driftsim, case, until, tmp_path):
    tiny = ["--nodes=5", "--hidden=16", "--steps=30", "--lemd-steps=5", "--every=1d", "--split=2024-01-21"]
    command = ["run", case.data, "--out", tmp_path / "run", *tiny, *case.options]
    run = driftsim(*command, "--pace", 600)
    until(lambda: case.written(tmp_path / "run"))
    assert "another run is writing" in driftsim(*command).ends(2)
    run.signal(signal.SIGINT)
    run.ends(130)
    assert "other data or settings" in driftsim(*command, "--seed", 1).ends(2)
    driftsim(*command).ends()
    assert "generator_training" not in case.check(tmp_path / "run").summary["seconds"]
    assert "an earlier run" in driftsim(*command).ends(2)
    assert Result.load(tmp_path / "run").summary["windows"]


def test_a_run_that_finished_during_another_s_training_is_not_overwritten(tmp_path):
    slow = RunFolder(tmp_path, "slow")
    (tmp_path / "summary.json").write_text("theirs")
    with pytest.raises(DriftsimError, match="will not replace"):
        slow.claim()
    assert (tmp_path / "summary.json").read_text() == "theirs"
