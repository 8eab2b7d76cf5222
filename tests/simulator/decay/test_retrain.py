import pytest

from driftsim.correctors.retrain import Retrain
from driftsim.correctors.testing import check_corrector
from driftsim.correctors.testing.strategies import Stream
from driftsim.simulator import replay


@pytest.mark.parametrize(("table", "error"), [("windows", "loss"), ("link_windows", "loss")])
def test_a_model_is_the_deployed_one_until_it_is_due_and_then_fits_a_busier_stream_better(
    table, error, retrained
):
    rows = getattr(retrained, table)
    rows = rows[rows["predictor"] == "lemd"] if "predictor" in rows else rows
    errors = rows.pivot(index="window", columns="corrector", values=error)
    gains = errors["none"] - errors["retrain(every=6,steps=40,rate=0.005)"]
    assert gains.loc[:29].abs().max() < 1e-3 * errors["none"].mean() < gains.loc[30:].mean()


@pytest.fixture(scope="module")
def retrained(events, small_model):
    spec = "retrain(every=6,steps=40,rate=0.005)"
    return replay(events, model=small_model, correctors=spec, link_correctors=spec)


def test_its_buffer_is_bounded_and_keeps_the_oldest_and_the_newest_windows():
    corrector, observations = (
        Retrain(windows=8),
        list(Stream(((4, 1), (2, 2), (6, 3)) * 12, 18, 4, 0).observations()),
    )
    for observation in observations:
        corrector.update(observation)
        assert len(corrector.buffer) <= 8
    assert corrector.buffer[0].tokens is observations[0].tokens
    assert all(
        kept.tokens is seen.tokens
        for kept, seen in zip(corrector.buffer[-4:], observations[-4:], strict=True)
    )


def test_it_has_every_property_of_an_honest_corrector():
    check_corrector(Retrain(every=2, steps=1, windows=4), examples=3, nodes=4)
