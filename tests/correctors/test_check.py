from pathlib import Path

import pytest
from hypothesis import given, settings

from driftsim.correctors.anchor import Anchor
from driftsim.correctors.runtime.names import DEFAULT, registered
from driftsim.correctors.testing import CheckFailed, check_corrector, forks, run_checks
from driftsim.simulator.cli import main
from driftsim.streams.tokens.layout import Layout

FAULTY = Path(__file__).with_name("faulty.py")
HINTS = {
    "DropsASlot": "shaped like window.forecast",
    "ForgetsToReturn": "every path through predict",
    "ForgetsToClip": "Clip",
    "DividesByZero": "division by zero",
    "NeedsAnUpdateFirst": "until there is a past",
    "ByRow": "Centres come and go",
}


@pytest.mark.parametrize("name", list({**registered(), **dict.fromkeys(DEFAULT)}))
def test_a_registered_corrector_passes_unless_it_is_handed_the_present(name):
    report = run_checks(name, examples=6, nodes=4, covariates=1)
    assert report.failed == (["measurability"] if name == "oracle" else []), str(report)


@pytest.mark.parametrize(
    ("name", "caught_by"),
    [
        ("off_by_one", "measurability"),
        ("centred_average", "measurability"),
        ("scale_from_whole_stream", "measurability"),
        ("leak_after_warm_up", "measurability"),
        ("adapts_to_the_next_window", "measurability"),
        ("ClassLevelHistory", "separate_instances"),
        ("ClassLevelCache", "separate_instances"),
        ("MutableDefault", "separate_instances"),
        ("CachedFunction", "separate_instances"),
        ("UnseededNoise", "determinism"),
        ("GlobalNoise", "determinism"),
        ("UsesTheClock", "determinism"),
        ("UnseededAdapter", "determinism"),
        ("LearnsInPredict", "repeatable_prediction"),
        ("UpdatesInPlace", "unchanged_inputs"),
        ("NeedsAnUpdateFirst", "valid_output"),
        ("DividesByZero", "valid_output"),
        ("ForgetsToClip", "valid_output"),
        ("SavesTooLittle", "resumption"),
        ("ByRow", "valid_output"),
        ("DropsASlot", "valid_output"),
        ("ForgetsToReturn", "valid_output"),
        ("leak_that_the_mean_hides", "measurability"),
    ],
)
def test_a_fault_is_caught_by_its_own_property_and_no_other(name, caught_by):
    report = run_checks(f"{FAULTY}:{name}", examples=2 if name in HINTS else 10, nodes=3)
    assert report.failed == [caught_by], str(report)
    text = report.findings[caught_by].text
    assert HINTS.get(name, "Likely cause") in text
    assert ("clip" in text.lower()) == (name == "ForgetsToClip")


def test_a_target_for_each_centre_passes_if_it_goes_by_id():
    check_corrector(f"{FAULTY}:ByCentre", examples=4, nodes=3)


def test_a_corrector_can_be_checked_on_a_predictors_segments():
    assert run_checks("auto", examples=2, links=True).failed == []
    assert run_checks("oracle", examples=2, links=True).failed == ["measurability"]
    assert run_checks(f"{FAULTY}:ReadsTheTokens", examples=2, links=True).failed == ["valid_output"]


def test_a_leak_is_shrunk_and_put_in_words():
    with pytest.raises(CheckFailed) as failure:
        check_corrector(f"{FAULTY}:off_by_one", examples=5)
    text = " ".join(str(failure.value).split())
    assert "The streams [0] and [0.125] agree before window 0" in text
    assert "window 0, slot 0 (centre), was 0 and then 0.125" in text
    assert "off-by-one" in text


def test_only_a_factory_is_said_to_cover_outside_data():
    assert "Outside data was not checked" in str(check_corrector(Anchor(k=2), examples=2))
    assert "Outside data" not in str(check_corrector(f"{FAULTY}:lagged_table", examples=2))


def test_the_command_exits_1_on_a_fault_and_2_on_a_missing_name(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(["check", "ewma", "--examples", "2"]) == 0
    assert main(["check", f"{FAULTY}:NeedsAnUpdateFirst", "--examples", "2"]) == 1
    assert "Before any update" in capsys.readouterr().out
    assert main(["check", f"{FAULTY}:Nothing"]) == 2
    assert "has no 'Nothing'" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


@settings(max_examples=20)
@given(forks())
def test_forks_share_their_past_and_part_at_once(fork):
    assert (fork.first.tokens[: fork.at] == fork.second.tokens[: fork.at]).all()
    assert (fork.first[fork.at] != fork.second[fork.at]).any()
    assert Layout(16).valid(fork.first.tokens.reshape(-1, 136)).all()


def test_the_manuals_corrector_by_centre_passes(tmp_path):
    page = (Path(__file__).parents[2] / "docs/correctors.md").read_text()
    (tmp_path / "busy.py").write_text(page.split("`busy.py`:\n\n```python\n")[1].split("```")[0])
    check_corrector(f"{tmp_path}/busy.py:Busy", examples=3, nodes=3)
