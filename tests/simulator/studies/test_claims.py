"""Figures with a known answer, through the first paper's arithmetic and its tests."""

from dataclasses import asdict

import numpy as np
import pytest

from driftsim.simulator.settings import Settings
from driftsim.simulator.studies.claims import judge
from driftsim.simulator.studies.drawing import draw
from driftsim.simulator.studies.findings import TOKENS, Curve
from driftsim.simulator.studies.increments import movement
from driftsim.simulator.studies.periods import Periods
from driftsim.simulator.studies.plan import Plan
from driftsim.simulator.studies.studying import headline

TRAINING = 80 * 0.6 ** np.arange(7)


def case(split="early", control=False):
    return {"family": "masked", "nodes": 16, "roster": "recency", "split": split, "control": control}


def losses(target, source=1.0):
    """Each is this power of the training loss."""
    return {
        "training": TRAINING,
        "source": 3 * TRAINING**source,
        "target": 900 * TRAINING**target,
        "tokens": 1,
    }


@pytest.mark.parametrize(
    ("exponents", "status"),
    [
        ({"early": (-0.6, 0.6)}, "reproduced"),
        ({"early": (0.6, 0.6)}, "not reproduced"),
        ({"early": (-0.6, -0.5)}, "passes without drift too"),
        ({"early": (-0.6, -0.5), "late": (0.6, 0.6)}, "passes without drift too"),
        ({"early": (-0.6, -0.5), "late": (-0.6, 0.6)}, "partly reproduced"),
        ({"early": (-0.6,)}, "not testable here"),
    ],
)
def test_a_power_law_counts_only_where_its_control_lacks_it(exponents, status):
    cells = [
        (case(split, bool(control)), losses(exponent))
        for split, both in exponents.items()
        for control, exponent in enumerate(both)
    ]
    claim = judge({"training": cells}, Plan())[0]
    assert claim.status == status
    assert (", 1 reproduce" in headline([asdict(claim)])[0]) == (status == "reproduced")


def test_the_two_axes_are_separate_claims_and_memorising_is_not_put_down_to_drift():
    cells = [(case(), losses(-0.6, -0.45)), (case(control=True), losses(1))]
    training, source, rises, _ = judge({"training": cells}, Plan())
    assert (training.measured, training.status) == ({"early": "-0.60 (R² 1.00)"}, "reproduced")
    assert (source.measured, source.status) == ({"early": "+1.33 (R² 1.00)"}, "not reproduced")
    assert rises.status == "not reproduced"
    shares = [Curve.of([losses(-0.6, source)], Plan()).drift_share for source in (-0.6, -0.45, 0)]
    assert shares == pytest.approx([0, 0.25, 1], abs=1e-9)


def test_the_papers_errors_give_its_ratios():
    def replay(**errors):
        errors |= {"none": 0.102, "anchor 8": errors["anchor"], "tta+anchor": errors.pop("both")}
        return {"correctors": {n: {"marginal_error": e, "oracle_share": 0.25} for n, e in errors.items()}}

    cells = [
        (case(), replay(anchor=0.088, tta=0.097, both=0.098, oracle=0.047)),
        (case(control=True), replay(anchor=0.1, tta=0.1, both=0.1, oracle=0.1)),
    ]
    claims = judge({"correction": cells}, Plan(histories=(8,)))
    assert [claim.measured["early"] for claim in claims] == ["54%", "25% (k = 8)", "0.91", "0.90"]
    assert [claim.status for claim in claims] == ["reproduced", "not reproduced", "reproduced", "reproduced"]


def test_a_stream_with_no_error_makes_a_claim_untestable_and_still_draws():
    nothing = {"marginal_error": (0.0,) * 6, "floors": dict.fromkeys(TOKENS, 0.0)}
    cells = [(case(control=control), nothing) for control in (False, True)]
    assert {claim.status for claim in judge({"sampling": cells}, Plan())} == {"not testable here"}
    assert draw("sampling", cells, Plan())[1][0].rows[0] == ["early", *["0.0000"] * 3, *"---"]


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
    training, source, target = (
        {row.tobytes() for row in getattr(periods, n).context.features} for n in TOKENS
    )
    assert len(periods.training) == pytest.approx(4 * len(periods.source), abs=3)
    assert len(source & training) < 0.15 * len(source)
    assert not target & training


def test_the_control_has_the_same_windows_and_no_drift(events):
    settings = Settings.of(every="1d", split="2024-01-25", nodes=8, quiet=True)
    stream, control = (Periods.of(events, settings, control) for control in (False, True))
    assert sorted(len(s.edges) for s in stream.snapshots) == sorted(len(s.edges) for s in control.snapshots)
    assert len(control.training) <= len(stream.training)
    assert stream.target.tokens.mean() > 1.5 * stream.training.tokens.mean()
    assert control.target.tokens.mean() == pytest.approx(control.training.tokens.mean(), rel=0.25)
