import json

from driftsim.simulator.cli import main
from driftsim.simulator.cli import study as command
from driftsim.simulator.studies.plan import Plan

TINY = Plan(
    seeds=1,
    checkpoints=(5, 10, 40),
    fitted=(5, 40),
    sizes=(3,),
    sampling_steps=(1, 3),
    draws=1,
    strengths=(0.5,),
    histories=(1, 4),
    tta_steps=1,
    most_windows=3,
    counts=(12, 30, 500),
)


def test_a_study_runs_every_experiment_and_draws_it(visit, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(command, "QUICK", TINY)
    options = ["--quick", "--nodes", "3", "--pool", "60", "--end", "2024-02-05", "--workers", "1"]
    assert main(["study", "synthetic:stationary", "--out", str(tmp_path), *options]) == 0
    found, page = json.loads((tmp_path / "study.json").read_text()), visit(tmp_path / "study.html")

    for _, losses in found["cells"]["training"]:
        assert losses["source"][-1] < losses["source"][0]
    ours = found["cells"]["correction"][-1][1]
    assert ours["windows"] == 3
    assert 0.3 < ours["correctors"]["oracle 0.5"]["oracle_share"] < 0.7
    assert [row["count"] for row in found["cells"]["increments"][0][1]["rows"]] == [12, 30]

    statuses = page.locator(".claims .badge").all_inner_texts()
    assert statuses == [claim["status"] for claim in found["claims"]]
    assert "not testable here" not in statuses
    assert page.locator(".plot").count() == 14
    assert page.locator("#training table").count() == 2
    assert "reduced study" in page.locator(".warning").inner_text()

    capsys.readouterr()
    assert main(found["command"].split()[1:]) == 0
    assert "0 to run" in capsys.readouterr().err
