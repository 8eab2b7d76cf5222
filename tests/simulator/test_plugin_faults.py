"""Whatever a plug-in does, and wherever, the user is told in one line and the exit status is not 0."""

import threading

import numpy as np
import pytest

from driftsim.correctors.persistence import Persistence
from driftsim.simulator import DriftsimError, Result, replay
from driftsim.simulator.cli import main

PLUG_INS = """\
import sys
import numpy as np
from driftsim.correctors import Corrector

def at(place, result=None):
    return sys.exit(0) if place == {place!r} else result

at("import")

class Saved:
    def __init__(self): at("constructor")
    def state(self): return at("state", {{}})
    def restore(self, state): at("restore")

class Aims(Saved, Corrector):
    def predict(self, window): return at("predict", window.forecast)
    def update(self, observation): at("update")

class Adapts(Aims):
    def adapt(self, model, observation): at("adapt")

class Scores(Saved):
    def fit(self, snapshots): at("fit")
    def observe(self, snapshot): at("observe")
    def score(self, pairs): return at("score", np.full(len(pairs), 0.1))

class Samples(Saved):
    def fit(self, training, stopping): at("fit")
    def sample(self, context, rng): return at("sample", context.histories[:, -1])

class Logits(Saved):
    def encode(self, context): return at("encode", context.packed)
    def logits(self, encoded, revealed, slots): return at("logits", (encoded[:, slots] & 1) - 0.5)
"""
START = ("import", "constructor")
PLACES = {
    ("corrector", "Aims"): (*START, "predict", "update", "state"),
    ("corrector", "Adapts"): ("adapt",),
    ("predictor", "Scores"): (*START, "fit", "observe", "score", "state"),
    ("generator", "Samples"): (*START, "fit", "sample"),
    ("generator", "Logits"): ("encode", "logits"),
}
CASES = [(*kind, place) for kind, places in PLACES.items() for place in places]


@pytest.fixture(scope="module")
def inputs(events, small_model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    events.to_csv(folder / "mail.csv", index=False)
    small_model.save(folder / "model")
    return [f"{folder}/mail.csv", f"--model={folder}/model", "--corrector=none"]


@pytest.mark.parametrize(("option", "name", "place"), CASES)
def test_an_exit_in_a_plug_in_is_a_fault_of_the_run(inputs, tmp_path, capsys, option, name, place):
    (tmp_path / "own.py").write_text(PLUG_INS.format(place=place))
    words = [f"--{option}={tmp_path}/own.py:{name}", f"--out={tmp_path}/out"]
    status = main(["run", *inputs, *words, *["--checkpoint-every=0"] * (place == "state")])
    assert "sys.exit(0) (own.py, line 6)" in " ".join("".join(capsys.readouterr()).split())
    assert status == (2 if place in START or option == "generator" else 1)
    if status == 1:
        assert Result.load(tmp_path / "out").summary["correctors"]["none"]["squared_error"] > 0


@pytest.mark.parametrize(
    ("name", "place"),
    [
        *((name, place) for option, name, place in CASES if option != "generator" and name != "Adapts"),
        ("Aims", "restore"),
        ("Scores", "restore"),
    ],
)
def test_an_exit_in_a_plug_in_fails_the_check(tmp_path, capsys, name, place):
    (tmp_path / "own.py").write_text(PLUG_INS.format(place=place))
    status = main(["check", f"{tmp_path}/own.py:{name}", "--examples=1", "--nodes=2"])
    said = " ".join("".join(capsys.readouterr()).split())
    assert status == (2 if place in START else 1)
    assert "sys.exit(0) (own.py, line 6)" in said
    assert ("__main__" in said) == (place == "import")


def test_an_object_that_cannot_be_copied_is_given_a_cure(events, small_model):
    class Locked(Persistence):
        def __init__(self):
            self.lock = threading.Lock()

    with pytest.raises(DriftsimError, match=r"copying it failed: TypeError.*Pass the class"):
        replay(events, model=small_model, correctors=[Locked()])
    assert not replay(events, model=small_model, correctors=[Locked]).failures


def test_a_name_that_files_use_too_is_stored_like_any_other(events, small_model, tmp_path):
    names = [
        "file",
        "allow_pickle",
        "header",
        "args",
        "window",
        "start",
        "a/b",
        "a",
        "a.npy",
        'x,"y"',
        "NA",
        "1",
    ]
    by_class = type("file", (Persistence,), {})
    replay(
        events, model=small_model, correctors=dict.fromkeys([*names, "index"], by_class), out=tmp_path / "a"
    )
    result = Result.load(tmp_path / "a")
    assert set(result.windows["corrector"]) == {"none", *names, "index-2", "oracle"}
    assert all(np.array_equal(result.marginals[name], result.marginals["file"]) for name in names)
    assert "file" in replay(events, model=small_model, correctors=[by_class]).marginals


@pytest.mark.parametrize("name", [3, "", "=1+1", "a\nb", "x" * 70_000], ids=lambda name: repr(name)[:9])
def test_a_name_that_cannot_be_used_gets_one_line(events, small_model, name):
    with pytest.raises(DriftsimError, match=r"^a corrector's name must.{10,120}$"):
        replay(events, model=small_model, correctors={name: "anchor"})
