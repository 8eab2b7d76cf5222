from pathlib import Path

import pytest

from driftsim.correctors.testing import CheckFailed, check_corrector, check_predictor, run_checks
from driftsim.simulator.cli import main
from driftsim.streams.errors import DriftsimError

FAULTY = Path(__file__).with_name("faulty_predictors.py")
EXAMPLE = Path(__file__).parents[2] / "docs/examples/sklearn_predictor.py"


@pytest.mark.parametrize(
    "spec", ["edgebank", "decayed_count", f"{FAULTY}:Saves", f"{FAULTY}:joined_on_the_last_window"]
)
def test_a_sound_predictor_passes(spec):
    report = check_predictor(spec, examples=4)
    assert {finding.status for finding in report.findings.values()} == {"passed"}


def test_the_scikit_learn_example_passes():
    pytest.importorskip("sklearn")
    check_predictor(f"{EXAMPLE}:Boosted", examples=1)


@pytest.mark.parametrize(
    ("name", "caught_by", "words"),
    [
        ("joined_one_window_off", "measurability", "off-by-one"),
        ("counted_on_the_whole_stream", "measurability", "sees the future"),
        ("BatchCounter", "batch_independence", "among a few"),
        ("NormalisesOverTheBatch", "batch_independence", "normalises"),
        ("FavoursTheFirst", "batch_independence", "in another order"),
        ("LearnsFromQuestions", "repeatable_prediction", "twice"),
        ("TrainsOnTheLastQuestion", "repeatable_prediction", "in the last window alone"),
        ("BreaksTiesAtRandom", "determinism", "not a leak"),
        ("ClassLevelCounts", "separate_instances", "__init__"),
        ("SortsThePairs", "unchanged_inputs", "Take a copy"),
        ("SavesTooLittle", "resumption", "leaves something out"),
        ("DividesByTheEdges", "valid_output", "division by zero"),
        ("GivesBothClasses", "valid_output", "[:, 1]"),
        ("Exits", "valid_output", "must not end the program"),
    ],
)
def test_a_fault_is_caught_by_its_own_property_and_no_other(name, caught_by, words):
    report = run_checks(f"{FAULTY}:{name}", examples=5)
    assert report.failed == [caught_by], str(report)
    assert words in report.findings[caught_by].text


def test_the_command_tells_a_predictor_from_a_corrector(capsys):
    assert main(["check", f"{FAULTY}:BatchCounter", "--examples=2"]) == 1
    assert "fails: batch_independence\nIt was checked as a link predictor." in capsys.readouterr().out
    assert main(["check", f"{FAULTY}:Counter"]) == 2
    assert "nor a link predictor" in capsys.readouterr().err


def test_each_kit_refuses_the_other_kind_and_raises_on_a_fault():
    with pytest.raises(DriftsimError, match="is a link predictor, not a corrector"):
        check_corrector("edgebank")
    with pytest.raises(DriftsimError, match="is a corrector, not a link predictor"):
        check_predictor("ewma")
    with pytest.raises(CheckFailed, match="batch_independence"):
        check_predictor(f"{FAULTY}:BatchCounter", examples=2)
