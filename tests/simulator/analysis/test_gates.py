import pytest

from driftsim.simulator import DriftsimError
from driftsim.simulator.analysis.gates import GateSettings
from driftsim.simulator.cli import main

SUMMARY = {
    "change": {"status": "steady", "date": None},
    "correctors": {"anchor(alpha=0.5)": {"bound_ratio": 1.2, "leak_suspected": False, "foresight": None}},
    "links": {"Mine": {"correctors": {"Peek": {"leak_suspected": True}}}},
    "coverage": 0.7,
    "alarms": [3, 9],
    "ranking": None,
}


@pytest.mark.parametrize(
    ("condition", "holds"),
    [
        ("changed", False),
        ("leak", True),
        ("correctors.anchor(alpha=0.5).bound_ratio > 1.1", True),
        ("correctors.anchor(alpha=0.5).bound_ratio>1.2", False),
        ("correctors.anchor(alpha=0.5).bound_ratio>=1.2", True),
        ("correctors.anchor(alpha=0.5).foresight>0.1", True),
        ("correctors.anchor(alpha=0.5).leak_suspected==true", False),
        ("coverage<80%", True),
        ("coverage<6e-1", False),
        ("alarms>1", True),
        ("change.status!=steady", False),
        ("ranking.best==auto", True),
    ],
)
def test_a_condition_holds_or_not_and_a_figure_without_a_value_fails(condition, holds):
    assert len(GateSettings((condition,)).met(SUMMARY)) == holds


@pytest.mark.parametrize(
    ("condition", "cause"),
    [("change", "no condition"), ("coverage<much", "no condition"), ("coverag<1", "did you mean coverage")],
)
def test_a_mistyped_condition_never_passes(condition, cause):
    with pytest.raises(DriftsimError, match=cause):
        GateSettings((condition,)).met(SUMMARY)


def test_a_run_that_meets_a_condition_exits_with_3_and_keeps_its_results(
    events, small_model, tmp_path, capsys
):
    events.to_csv(tmp_path / "mail.csv", index=False)
    small_model.save(tmp_path / "model")
    words = [
        "run",
        str(tmp_path / "mail.csv"),
        f"--model={tmp_path / 'model'}",
        "--corrector=anchor",
        "--quiet",
    ]
    assert main([*words, f"--out={tmp_path / 'a'}", "--fail-if=leak", "--fail-if=windows<16"]) == 0
    assert main([*words, f"--out={tmp_path / 'b'}", "--fail-if=changed"]) == 3
    assert "--fail-if changed: the stream changed at 2024-01-2" in capsys.readouterr().err
    assert (tmp_path / "b/report.html").exists()
