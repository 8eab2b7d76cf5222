import numpy as np
import pandas as pd
import pytest
from scipy.stats import false_discovery_control

from driftsim.simulator.analysis.change.contrasts import Contrast
from driftsim.simulator.analysis.change.ledger import Block
from driftsim.simulator.analysis.change.measuring import hashed
from driftsim.simulator.analysis.change.segments import Segments
from driftsim.streams.errors import DriftsimError

NODES = np.arange(100)
TEAMS = Segments.read(pd.DataFrame({"node": NODES, "group": [f"team {n // 20}" for n in NODES]}), "utf-8")


@pytest.fixture
def named(watching, snapshot):
    """Bursty nodes under a common wander. From the split on, their rates and errors are changed."""

    def run(factor=1, harder=0, chances=(1, 1, 1, 1), seed=0, windows=70):
        rng, watch = np.random.default_rng(seed), watching(40, TEAMS)
        for index in range(windows):
            late = index >= 40
            rates = 4 * rng.lognormal(0, 0.3) * rng.gamma(2, 0.5, 100) * (factor if late else 1)
            source = NODES.repeat(rng.poisson(rates))
            odds = np.array(chances if late else (1, 1, 1, 1))
            category = rng.choice(list("abcd"), len(source), p=odds / odds.sum()).astype(object)
            own = snapshot(index, source, 1000 + rng.integers(10**6, size=len(source)), category=category)
            errors = (
                rng.uniform(0, 0.5, len(own.edges))
                + late * (harder * np.ones(100))[own.pairs.astype(int).min(1)]
            )
            watch.update(own, errors if index >= 28 else None)
        return watch.movers()

    return run


def names(table, kind, measure="activity"):
    return set(table.loc[(table["kind"] == kind) & (table["measure"] == measure), "name"])


def test_nodes_whose_activity_moved_are_named_with_their_rates(named):
    table = named(factor=np.select([NODES == 7, NODES == 31, NODES == 55], [4, 4, 0], 1))
    assert names(table, "node") == {"7", "31", "55"}
    rates = table.set_index("name").loc["7", ["before", "after", "expected"]].tolist()
    assert rates == pytest.approx([4, 16, 4], rel=0.35)


def test_a_group_and_a_category_are_named_and_those_that_stood_still_are_not(named):
    table = named(factor=np.where(NODES < 20, 2.5, 1), chances=(1, 1, 1, 2.5))
    assert names(table, "group") == {"team 0"}
    assert names(table, "category") == {"d"}


def test_nodes_whose_errors_rose_are_named_although_everybodys_rose(named):
    table = named(harder=np.where(NODES >= 97, 0.4, 0.1))
    assert names(table, "node", "error") == {"97", "98", "99"}


def test_nobody_is_named_when_everybody_moves_together(named):
    assert sum(len(named(factor=3, harder=0.3, seed=seed)) > 0 for seed in range(5)) == 0


def test_a_long_run_joins_its_blocks_and_keeps_the_rates(named):
    table = named(factor=np.where(NODES == 7, 4, 1), windows=160).set_index("name")
    assert table.loc["7", "after"] == pytest.approx(16, rel=0.2)


def test_q_values_are_benjamini_and_hochbergs():
    chances = np.random.default_rng(0).random(50) ** 4
    assert Contrast(*[chances] * 6).q_values() == pytest.approx(false_discovery_control(chances))


def test_a_block_keeps_the_busiest_and_knows_what_it_may_have_missed():
    def block(counts):
        ids = np.array(list(counts), object)
        return Block(hashed(ids), ids, np.array([list(counts.values())] * 3, float))

    joined = Block.joined([block({"a": 1, "b": 5, "c": 2}), block({"a": 3, "d": 1})], most=2)
    assert (dict(zip(joined.names, joined.sums[0], strict=True)), joined.missed) == ({"a": 4, "b": 5}, 2)


@pytest.mark.parametrize(
    "text",
    ["node,group\n1,x\n2,y\n2,x\n", "1\tx\n2\ty\n2\tx\n", "segment;age;id\nx;3;1\ny;4;2\nx;4;2\n;5;3\n"],
)
def test_a_segments_file_is_read_as_people_save_it(tmp_path, text):
    (tmp_path / "teams.csv").write_text(text)
    segments = Segments.read(str(tmp_path / "teams.csv"), "utf-8")
    totals = segments.totals(hashed(np.array(["1", "2", "3"], object)), np.array([[1.0, 10, 100]] * 3))
    assert dict(zip(totals.names, totals.sums[0], strict=True)) == {"x": 11, "y": 10}


@pytest.mark.parametrize(
    ("text", "cause"),
    [("node\n1\n2\n", "then one of groups"), ("id,a,b\n1,x,y\n", "call the right one `group`")],
)
def test_a_segments_file_that_cannot_be_used_is_refused(tmp_path, text, cause):
    (tmp_path / "teams.csv").write_text(text)
    with pytest.raises(DriftsimError, match=cause):
        Segments.read(str(tmp_path / "teams.csv"), "utf-8")
