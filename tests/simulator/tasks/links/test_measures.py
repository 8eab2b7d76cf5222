from itertools import combinations, permutations, product

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from driftsim.models.links.memory import GraphMemory
from driftsim.models.links.negatives import WindowLinks
from driftsim.simulator.tasks.links import segments
from driftsim.simulator.tasks.links.calibration import Calibration
from driftsim.streams.snapshots import Snapshot


class Constant:
    def observe(self, snapshot):
        pass

    def score(self, pairs):
        return np.full(len(pairs), 3.0)


class Random(Constant):
    def __init__(self):
        self.rng = np.random.default_rng(0)

    def score(self, pairs):
        return self.rng.random(len(pairs))


def memory_of(windows, **kind):
    memory = GraphMemory(**kind)
    for index, pairs in enumerate(windows):
        memory.observe(Snapshot.from_pairs(index, index, index + 1, [(str(u), str(v)) for u, v in pairs]))
    return memory


@pytest.mark.parametrize("kind", ["undirected", "directed", "bipartite"])
def test_the_measures_are_those_of_the_deployments_probabilities_for_every_pair(
    stream_of, lasting_ties, kind
):
    """The graph is so small that nothing is sampled."""
    windows = [[(str(u), str(v)) for u, v in links] for links in lasting_ties(count=18, nodes=12)]
    stream = stream_of(windows, lemd_steps=10, **{kind: True} if kind != "undirected" else {})
    live, found = stream.deploy(link_correctors="anchor"), []
    for snapshot in stream.target:
        past, now = (
            [link for links in windows[: snapshot.index] for link in links],
            set(windows[snapshot.index]),
        )
        nodes = {node for link in past for node in link}
        pairs = list(
            product(*map(set, zip(*past, strict=True))) if kind == "bipartite" else permutations(nodes, 2)
        )
        now |= {link[::-1] for link in now if kind == "undirected"}
        chance, ways = dict(zip(pairs, live.score(pairs), strict=True)), 1 + (kind == "undirected")
        loss = -sum(np.log(p if pair in now else 1 - p) for pair, p in chance.items()) / ways
        ranks = []
        for link in now & chance.keys():
            gaps = np.array(
                [p - chance[link] for pair, p in chance.items() if pair[0] == link[0] and pair not in now]
            )
            ranks.append(1 + (gaps > 0).sum() + (gaps == 0).sum() / 2)
        found.append((len(ranks) / ways, sum(chance.values()) / ways, loss, np.mean(1 / np.array(ranks))))
        live.feed(snapshot)
    result = live.result()
    rows = result.link_windows.query("predictor == 'lemd' and corrector == 'anchor'")
    assert rows[["links", "expected", "loss", "mrr"]].to_numpy() == pytest.approx(np.array(found), rel=2e-3)
    links, expected, loss, mrr = np.transpose(found)
    pooled = np.array([loss.sum(), abs(expected - links).sum(), mrr @ links]) / links.sum()
    figures = result.summary["links"]["lemd"]["correctors"]["anchor"]
    assert [figures[key] for key in ("log_loss", "count_error", "mrr")] == pytest.approx(pooled, rel=1e-2)


@pytest.mark.parametrize("kind", [{}, {"directed": True}])
@pytest.mark.parametrize("many_nodes", [2000, 10])
def test_a_sample_sums_over_each_segment_without_bias(kind, many_nodes, monkeypatch):
    monkeypatch.setattr(segments, "MANY_NODES", many_nodes)
    rng = np.random.default_rng(0)
    memory = memory_of([rng.geometric(0.03, size=(25, 2)) for _ in range(40)], **kind)
    ends = np.array(list((permutations if kind else combinations)(range(len(memory.nodes)), 2)))
    ages = np.where(memory.last_linked(ends) < 0, np.inf, 40 - memory.last_linked(ends))
    busy = np.append(memory.node_activity.sums(np.arange(len(memory.nodes)), memory.tick)[:, 0, 3], [0.0])
    bins = [1, 2, 3, 5, 9, 33, 99, np.inf]
    own = segments.Segments(memory)
    samples = [own.sample(24, rng) for _ in range(100)]
    assert own.sizes.tolist() == np.histogram(ages, bins)[0].tolist()
    assert samples[0].total(1.0) == pytest.approx(own.sizes)
    sums = np.mean([sample.total(busy[sample.ends].prod(axis=1)) for sample in samples], axis=0)
    assert sums == pytest.approx(np.histogram(ages, bins, weights=busy[ends].prod(axis=1))[0], rel=0.03)


def test_a_links_rivals_are_a_hundred_nodes_of_which_up_to_half_are_earlier_partners():
    past = [
        *(("hub", n) for n in range(80)),
        *(("few", n) for n in range(5)),
        *((n, n + 1) for n in range(400)),
    ]
    memory, now = memory_of([past]), Snapshot.from_pairs(1, 1, 2, [("hub", "0"), ("few", "1"), ("few", "99")])
    sources = memory.nodes.find(np.array(["few", "hub"], object))
    few, hub = map(set, memory.nodes.ids[WindowLinks(memory, now).rivals(sources, np.random.default_rng(0))])
    assert len(few) == len(hub) == 100 and not few & {"few", "1", "99"} and not hub & {"hub", "0"}
    assert few > {"0", "2", "3", "4"} and len(hub & set(map(str, range(80)))) == 50


def test_predictors_that_know_nothing_get_the_figures_of_chance(stream_of):
    """Links fall at random on 200 nodes, so LEMD has nothing to learn either."""
    stream = stream_of(np.random.default_rng(0).integers(200, size=(20, 150, 2)), lemd_steps=1)
    links = stream.replay(predictor=[Constant, Random]).summary["links"]
    rate = 150 / (200 * 199 / 2)
    assert links["Constant"]["mrr"] == pytest.approx(1 / 51)
    for name in ("Random", "lemd"):
        assert links[name]["mrr"] == pytest.approx(np.mean(1 / np.arange(1, 102)), abs=0.015)
    for name in ("Constant", "Random", "lemd"):
        assert links[name]["log_loss"] == pytest.approx(1 - np.log(rate), abs=0.05)
        assert links[name]["auc_random"] == pytest.approx(0.5, abs=0.05)
        assert not links[name]["leak_suspected"]


@pytest.mark.parametrize("shown", [lambda z: 1e6 * z, expit, np.exp, lambda z: z**3], ids=range(4))
def test_calibration_finds_the_probability_behind_any_rising_score_and_keeps_ranks(shown):
    rng = np.random.default_rng(0)
    log_odds = rng.normal(-3, 2, 40_000)
    linked = (rng.random(len(log_odds)) < expit(log_odds)).astype(float)
    calibration = Calibration.fit(shown(log_odds), linked, 1 - linked, 0.1)
    usual = np.linspace(-5, 1, 20)
    assert calibration(shown(usual)) == pytest.approx(usual, abs=0.25)
    assert (np.diff(calibration(shown(np.linspace(-15, 12, 200)))) > 0).all()


def test_calibration_copes_with_counts_that_have_decayed_to_almost_nothing():
    counts = np.r_[0, 0.9 ** np.arange(0, 7060, 20)]
    calibration = Calibration.fit(counts, counts + 0.1 * (counts > 0), np.ones(len(counts)), 0.1)
    assert np.isfinite(calibration(np.r_[counts, counts / 3, 1e308])).all()


def test_lemd_learns_that_ties_last_and_auc_follows_from_the_saved_pairs(replayed):
    links, pairs = replayed.summary["links"], replayed.pairs
    assert list(pairs) == ["window", "source", "target", "kind", "linked_before", *links]
    assert min(links["lemd"]["auc_random"], links["lemd"]["auc_historical"]) > 0.75
    assert links["lemd"]["log_loss"] < links["edgebank"]["log_loss"] - 0.3
    for name, kind in product(links, ("random", "historical")):
        compared = pairs[pairs.linked_before] if kind == "historical" else pairs
        windows = compared[compared.kind.isin(["positive", kind])].groupby("window")
        expected = np.mean([roc_auc_score(w.kind == "positive", w[name]) for _, w in windows])
        assert links[name][f"auc_{kind}"] == pytest.approx(expected)


def test_disliking_or_liking_every_known_pair_earns_no_historical_auc(ties):
    class Contrary:
        def __init__(self):
            self.known = set()

        def observe(self, snapshot):
            self.known |= set(map(frozenset, snapshot.pairs.tolist()))

        def score(self, pairs):
            return [float(frozenset(pair) not in self.known) for pair in pairs.tolist()]

    result = ties.replay(predictor=Contrary, save_pairs=True)
    assert not result.pairs.query("kind == 'positive'").linked_before.all()
    figures = result.links.loc[["Contrary", "edgebank"], ["auc_historical", "ap_historical"]]
    assert figures.to_numpy(float) == pytest.approx(0.5)


def test_a_sample_of_the_links_stands_for_all(ties, replayed):
    few, every = (run.summary["links"]["lemd"] for run in (ties.replay(max_positives=20), replayed))
    assert few["positives"] == 20 * 7 < every["positives"]
    assert few["mrr"] == pytest.approx(every["mrr"], abs=0.1)
    assert few["log_loss"] == pytest.approx(every["log_loss"], rel=0.1)


def test_a_window_without_links_costs_log_loss_and_stays_out_of_the_ranks(ties):
    later = [Snapshot(16, 16, 17), Snapshot.from_pairs(17, 17, 18, [("x", "y")])]
    one, three = (ties.replay([ties.target[0], *rest]).summary["links"]["lemd"] for rest in ([], later))
    assert [three[key] for key in ("windows", "mrr", "auc_random")] == [1, one["mrr"], one["auc_random"]]
    assert three["log_loss"] > one["log_loss"] and three["count_error"] > one["count_error"]


@pytest.mark.parametrize(
    ("pairs", "reason"),
    [
        (lambda i: [(f"n{i}", f"n{i + 1}")], "100.0% of the edges bring a node"),
        (lambda i: combinations("abc", 2), "every pair"),
    ],
)
def test_the_summary_says_when_links_cannot_be_scored(stream_of, pairs, reason):
    result = stream_of(map(pairs, range(18)), lemd_steps=2).replay(top_k=2)
    assert result.summary["links"]["lemd"]["auc_random"] is None and len(result.top_links) == 2
    assert result.summary["prediction_notes"][0].startswith(f"Links cannot be scored: {reason}")


def test_on_enron16_lemd_beats_the_decayed_count(stream_of, data):
    events = pd.read_csv(data / "enron16.csv.gz")
    windows = [rows.iloc[:, :2].to_numpy() for _, rows in events.groupby(events.columns[2])]
    links = stream_of(windows, split=11, lemd_steps=300).replay(link_correctors="none").summary["links"]
    assert links["lemd"]["log_loss"] < links["decayed_count"]["log_loss"]
    assert links["lemd"]["auc_historical"] > links["decayed_count"]["auc_historical"]
