"""The second paper's planted features, arithmetic and tests, on figures with a known answer."""

import numpy as np
import pytest
from scipy import stats

from driftsim.models.links.ranking import auc_and_ap
from driftsim.simulator.engine.inputs import prepare
from driftsim.simulator.settings import Settings
from driftsim.simulator.studies.lemd import features
from driftsim.simulator.studies.lemd.claims import judge
from driftsim.simulator.studies.lemd.findings import trials
from driftsim.simulator.studies.lemd.plan import LemdPlan
from driftsim.simulator.studies.lemd.suitable import reasons_to_skip
from driftsim.streams.snapshots import Snapshot

PLAIN = np.array([0.6, 0.7, 0.8, 0.65, 0.75])


def cells(gains):
    """The whole model has these gains on every other variant."""
    names = LemdPlan().variants(swept=True)
    return [
        (
            {"experiments": ["categories"]},
            {name: {"shifted": own + gain * (name == "whole")} for name in names},
        )
        for own, gain in zip(PLAIN, gains, strict=True)
    ]


def test_the_interval_is_that_of_a_paired_t_test():
    gains = np.array([0.01, 0.02, 0.015, 0.005, 0.03])
    found = trials(cells(gains))["held-out category"].gain("whole", "plain")
    expected = stats.ttest_rel(PLAIN + gains, PLAIN).confidence_interval()
    assert [found.mean - found.reach, found.mean + found.reach] == pytest.approx(list(expected))


@pytest.mark.parametrize(
    ("gains", "status"),
    [
        ([0.01, 0.012, 0.008, 0.01, 0.011], "reproduced"),
        ([0.05, -0.03, 0.04, -0.02, 0.01], "not reproduced"),
        ([0.0001] * 5, "not reproduced"),
    ],
)
def test_a_part_helps_only_if_its_gain_is_sure_and_of_some_use(gains, status):
    assert {claim.status for claim in judge({"categories": cells(gains)}, LemdPlan())[:5]} == {status}


def test_recovery_is_a_share_of_what_was_lost_and_a_false_alarm_names_nothing():
    auc = {
        "kept": [0.9] * 16,
        "flipped": [0.7] * 16,
        "tta": [0.7] * 13 + [0.8, None, 0.8],
        "blind": [0.8] * 16,
    }
    result = {"auc": auc, "named": {"flipped": ["feature_match"], "kept": ["feature_match"]}}
    claims = judge({"recovery": [({"feature": "spurious"}, result)]}, LemdPlan())
    assert [claim.measured["spurious"] for claim in claims] == ["50%", "+0.000", "0 of 1 seeds"]


def test_the_spurious_feature_tells_its_share_of_the_edges_until_it_flips():
    rng = np.random.default_rng(0)
    snapshots = [
        Snapshot.from_pairs(t, t, t + 1, rng.integers(150, size=(300, 2)).astype(str)) for t in range(3)
    ]
    ids, (kept, flipped) = features.everyone(snapshots), features.spurious(snapshots, 0.8, 2, seed=0)

    def auc(values, t):
        products, ends = values[t] @ values[t].T, ids.searchsorted(snapshots[t].pairs)
        return auc_and_ap(products[ends[:, 0], ends[:, 1]], products.ravel())[0]

    # A share p of the edges is told for certain, and the rest by chance.
    expected = [(1 + p) / 2 for p in (0.85, 0.8 + 0.05 * np.cos(2), 0.1)]
    assert [auc(flipped, 0), auc(kept, 2), auc(flipped, 2)] == pytest.approx(expected, abs=0.05)
    np.testing.assert_array_equal(kept[:2], flipped[:2])


def test_what_a_data_set_cannot_support_is_skipped_with_a_reason(events):
    def reasons(data, split):
        settings = Settings.of(every="1d", split=split, quiet=True)
        return reasons_to_skip(prepare(data, settings), settings, 12)

    assert reasons(events, "2024-01-20").keys() == {"categories", "classes"}
    assert "target windows" in reasons(events, "2024-02-05")["recovery"]
    citations = events.assign(source=[f"paper {row}" for row in events.index])
    assert "nodes seen before" in reasons(citations, "2024-01-20")["spurious"]
