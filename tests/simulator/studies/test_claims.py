"""Figures with a known answer, through the study's arithmetic and its tests."""

import numpy as np
import pytest

from driftsim.simulator.cli import main
from driftsim.simulator.settings import Settings
from driftsim.simulator.studies.claims import judge
from driftsim.simulator.studies.drawing import draw
from driftsim.simulator.studies.increments import movement
from driftsim.simulator.studies.periods import Periods
from driftsim.simulator.studies.plan import Plan


def test_the_papers_power_law_is_recovered_and_its_opposite_is_refused():
    source = 80 * 0.6 ** np.arange(8)

    def claim(**exponents):
        cells = [
            ({"family": "masked", "roster": roster}, {"source": source, "target": 900 * source**exponent})
            for roster, exponent in exponents.items()
        ]
        return judge({"training": cells}, Plan())[1]

    assert claim(id=-0.6).measured == {"by id": "-0.60 (R² 1.00)"}
    statuses = [claim(**e).status for e in ({"id": -0.6}, {"id": 0.6}, {"id": -0.6, "recency": 0.6}, {})]
    assert statuses == ["reproduced", "not reproduced", "partly reproduced", "not testable here"]


@pytest.mark.parametrize(("source", "status"), [([9, 8, 7], "reproduced"), ([9, 8, 12], "not reproduced")])
def test_a_rise_that_source_loss_shares_is_not_put_down_to_drift(source, status):
    cells = [({"family": "masked", "roster": "id"}, {"source": source, "target": [11, 10, 15]})]
    assert judge({"training": cells}, Plan(checkpoints=(250, 500, 1000)))[0].status == status


def test_the_papers_errors_give_its_ratios_and_our_sampler_has_no_say():
    def arm(**errors):
        errors |= {"tta+anchor": 0.098, "none": 0.102, "oracle": 0.047, "anchor 8": errors["anchor"]}
        return {"correctors": {n: {"marginal_error": e, "oracle_share": 0.25} for n, e in errors.items()}}

    cells = [({"arm": "paper-like"}, arm(anchor=0.088, tta=0.097)), ({"arm": "ours"}, arm(anchor=1, tta=0.1))]
    claims = judge({"correction": cells}, Plan(histories=(8,)))
    assert [claim.measured["paper-like"] for claim in claims] == ["54%", "25% (k = 8)", "0.91", "0.90"]
    assert [claim.status for claim in claims] == ["reproduced", "not reproduced", "reproduced", "reproduced"]


def test_a_stream_with_no_error_makes_a_claim_untestable_and_still_draws():
    nothing = dict.fromkeys(("marginal_error", "joint_error"), (0.0,) * 6)
    cells = [({"nodes": 8, "roster": "id"}, {"source": nothing, "target": nothing})]
    assert {claim.status for claim in judge({"sampling": cells}, Plan())} == {"not testable here"}
    assert draw("sampling", cells, Plan())[1][0].rows == [["N = 8, by id", "0.0000", "0.0000", "-", "-"]]


@pytest.mark.parametrize(
    ("walk", "autocorrelation", "kept", "ratio"), [(False, -1 / 2, 1 / 3, 3**0.5), (True, 0, 1 / 2, 2**0.5)]
)
def test_noise_and_a_random_walk_move_as_theory_says(walk, autocorrelation, kept, ratio):
    shocks = np.random.default_rng(0).normal(0, 1000, (400, 50))
    counts = 500_000 + (shocks.cumsum(0) if walk else shocks).astype(int)
    found = movement(np.column_stack([counts, np.full(400, 10**6)]), 400, 200)
    assert list(found.values()) == pytest.approx([autocorrelation, kept, ratio, ratio], abs=0.03)


def test_source_loss_is_on_tokens_that_training_never_sees():
    periods = Periods.of("synthetic", Settings.of(nodes=4, end="2024-02-20", quiet=True))
    # A centre's long memory differs from day to day and from centre to centre, once a few days have passed.
    training, source, target = ({row.tobytes() for row in p.context.features} for p in vars(periods).values())
    assert len(periods.training) == pytest.approx(4 * len(periods.source), abs=3)
    assert len(source & training) < 0.15 * len(source)
    assert not target & training


def test_a_missing_file_is_refused_before_any_cell_runs(tmp_path, capsys):
    assert main(["study", str(tmp_path / "absent.csv"), "--out", str(tmp_path / "out")]) == 2
    assert "no such file" in capsys.readouterr().err
    assert not (tmp_path / "out").exists()
