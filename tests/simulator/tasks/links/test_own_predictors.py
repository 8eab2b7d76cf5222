"""Predictors that cheat in various ways, and honest ones that could be mistaken for them."""

from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import rankdata

from driftsim.simulator import Deployment, DriftsimError

EXAMPLE = Path(__file__).parents[4] / "docs/examples/sklearn_predictor.py"


def edges_of(snapshot):
    return {frozenset(pair) for pair in snapshot.pairs}


class Counting:
    """An honest decayed count."""

    def __init__(self):
        self.counts, self.next = Counter(), 0

    def observe(self, snapshot):
        self.next = snapshot.index + 1
        for pair in edges_of(snapshot):
            self.counts[pair] += 0.9**-self.next

    def score(self, pairs):
        return np.array([self.counts[frozenset(pair)] for pair in pairs]) * 0.9**self.next


class Random(Counting):
    def __init__(self):
        super().__init__()
        self.rng = np.random.default_rng(0)

    def score(self, pairs):
        return self.rng.random(len(pairs))


class Rounded(Counting):
    """As if a larger batch were summed in another order, in single precision."""

    def score(self, pairs):
        offset = np.float32(1 + len(pairs) % 7)
        return (super().score(pairs).astype(np.float32) + offset) - offset


def in_batch(pairs):
    seen = Counter(pairs.ravel())
    return np.array([np.log(seen[u]) + np.log(seen[v]) for u, v in pairs])


class BatchCounter(Counting):
    def score(self, pairs):
        return in_batch(pairs)


class Ranked(Counting):
    def score(self, pairs):
        return rankdata(super().score(pairs))


class Centred(Counting):
    def score(self, pairs):
        scores = super().score(pairs)
        return scores - scores.mean()


class Position(Counting):
    def score(self, pairs):
        return np.arange(len(pairs))


class Faint(Counting):
    """What it reads from the batch is smaller than rounding."""

    def score(self, pairs):
        return 1 + 1e-9 * in_batch(pairs)


class Noisy(Random):
    def score(self, pairs):
        return in_batch(pairs) + super().score(pairs)


class Joined(Counting):
    """It has a table of its own. With `ahead=1` the join takes in the window that it is to predict."""

    def __init__(self, table, ahead=1, decay=0.0, share=1.0, weight=10.0, nodes=False):
        super().__init__()
        self.table, self.ahead, self.decay, self.weight, self.nodes = table, ahead, decay, weight, nodes
        self.share, self.joined, self.read = share, Counter(), 0

    def observe(self, snapshot):
        super().observe(snapshot)
        for edges in self.table[self.read : self.next + self.ahead]:
            rng, self.read = np.random.default_rng(self.read), self.read + 1
            self.joined = Counter(
                {key: self.decay * count for key, count in self.joined.items() if self.decay}
            )
            for edge in sorted(edges, key=sorted):
                if rng.random() < self.share:
                    self.joined.update(edge if self.nodes else [edge])

    def score(self, pairs):
        joined = self.joined
        found = [joined[u] * joined[v] if self.nodes else joined[frozenset((u, v))] for u, v in pairs]
        return super().score(pairs) + self.weight * np.array(found)


class Boosting(Joined):
    """The answers only raise the scores of pairs that it has seen."""

    def score(self, pairs):
        return Counting.score(self, pairs) * (1 + np.array([self.joined[frozenset(pair)] for pair in pairs]))


class Periodic(Counting):
    """What it saw one period ago. It also remembers what it was fitted to."""

    def __init__(self, period):
        self.period, self.past = period, {}

    def fit(self, snapshots):
        self.past = {snapshot.index: edges_of(snapshot) for snapshot in snapshots}

    def observe(self, snapshot):
        self.next, self.past[snapshot.index] = snapshot.index + 1, edges_of(snapshot)

    def score(self, pairs):
        then = self.past.get(self.next - self.period, ())
        return [frozenset(pair) in then for pair in pairs]


class Groups(Counting):
    """It is told each node's group and, if there is a period, whose turn it is."""

    def __init__(self, size, period=1):
        super().__init__()
        self.size, self.period = size, period

    def score(self, pairs):
        first, second = pairs.astype(int).T // self.size
        return (first == second) & (first % self.period == self.next % self.period)


class Older(Counting):
    """Looks for the label in the order of a pair's ends."""

    def score(self, pairs):
        return pairs[:, 0] < pairs[:, 1]


def figures_of(stream, predictors):
    summary = stream.replay(predictor=list(predictors.values()), link_correctors="none").summary
    assert not summary["failures"]
    return dict(zip(predictors, list(summary["links"].values())[3:], strict=True)), summary[
        "prediction_notes"
    ]


def suspected(figures):
    return {name for name, own in figures.items() if own["leak_suspected"]}


@pytest.fixture(scope="module")
def fleeting(stream_of):
    """Each window's active nodes are drawn anew, so only a cheat can do better than chance."""
    rng = np.random.default_rng(0)
    windows = [rng.choice(rng.choice(150, 20, replace=False), (40, 2)) for _ in range(30)]
    return stream_of(windows, split=18, trained=False)


def test_a_predictor_that_reads_its_batch_is_caught_and_gets_no_figures(fleeting):
    cheats = {kind.__name__: kind for kind in (BatchCounter, Ranked, Centred, Position, Faint, Noisy)}
    figures, notes = figures_of(fleeting, cheats | {"rounded": Rounded, "random": Random, "older": Older})
    assert suspected(figures) == cheats.keys()
    for name in cheats:
        assert [figures[name][key] for key in ("mrr", "log_loss", "auc_random")] == [None] * 3
        assert any(line.startswith(f"{name} gets no figures") for line in notes)
    assert figures["older"]["auc_random"] == pytest.approx(0.5, abs=0.07)


def test_a_join_that_is_a_window_off_is_flagged_and_a_right_one_is_not(stream_of, lasting_ties):
    stream = stream_of(lasting_ties(count=40, nodes=15), split=20, trained=False)
    joined = partial(partial, Joined, [edges_of(snapshot) for snapshot in stream.snapshots])
    leaks = {
        "plain": joined(),
        "slight": joined(weight=1e-6),
        "partial": joined(share=0.4),
        "counted": joined(decay=0.9),
        "further": joined(ahead=2, decay=1),
    }
    honest = {
        "past": joined(ahead=0),
        "counts": joined(ahead=0, decay=0.9),
        "nodes": joined(ahead=0, nodes=True),
    }
    figures, notes = figures_of(stream, leaks | honest)
    assert suspected(figures) == leaks.keys()
    assert "from elsewhere" in figures["plain"]["leak_reason"] and "Do not trust" in notes[-1]


def test_knowing_the_period_or_the_groups_is_no_leak_but_the_answers_still_are(stream_of):
    rng = np.random.default_rng(0)
    groups = [rng.choice(np.arange(index % 5, 20, 5), (25, 1)) for index in range(45)]
    stream = stream_of([5 * own + rng.integers(5, size=(25, 2)) for own in groups], split=25, trained=False)
    table = [edges_of(snapshot) for snapshot in stream.snapshots]
    honest = {"period": partial(Periodic, 5), "groups": partial(Groups, 5), "turns": partial(Groups, 5, 5)}
    figures, _ = figures_of(
        stream, honest | {"leak": partial(Joined, table), "boost": partial(Boosting, table)}
    )
    assert suspected(figures) == {"leak", "boost"} and figures["turns"]["auc_historical"] > 0.9


def test_the_scikit_learn_example_runs_as_it_stands(ties):
    figures, _ = figures_of(ties, {"trees": f"{EXAMPLE}:Boosted(decay=0.5)"})
    assert min(figures["trees"]["auc_random"], figures["trees"]["auc_historical"]) > 0.75
    assert not suspected(figures)


FAULTY = """class Faulty:
    def observe(self, snapshot):
        self.index = snapshot.index
    def score(self, pairs):
        pairs[:] = "scribbled"
        return [0.0] * len(pairs) if self.index < 16 else {}
"""


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("1 / 0", "ZeroDivisionError: division by zero (faulty.py, line 6)"),
        ("[float('nan')] * len(pairs)", "NaN or infinite (faulty.py, line 4)"),
    ],
)
def test_a_faulty_predictor_is_named_and_the_others_go_on(ties, replayed, tmp_path, fault, message):
    (tmp_path / "faulty.py").write_text(FAULTY.format(fault))
    result = ties.replay(predictor=f"{tmp_path}/faulty.py:Faulty", save_pairs=True)
    assert "window 17" in result.failures["Faulty"] and message in result.failures["Faulty"]
    assert result.predictions.query("predictor == 'Faulty'").window.tolist() == [15, 16]
    assert result.pairs.drop(columns="Faulty").equals(replayed.pairs)


def test_an_object_that_is_no_predictor_is_refused(ties):
    with pytest.raises(DriftsimError, match="needs the methods observe"):
        ties.deploy(predictor=dict)


def test_a_restart_changes_no_figure_and_forgets_no_leak(events, small_model, tmp_path):
    days = [rows for _, rows in events.groupby("time")]
    table = [set(map(frozenset, rows[["source", "target"]].values)) for rows in days]
    options = {"predictor": [Joined(table), Centred], "link_corrector": "auto", "corrector": "none"}

    def summary_after(rows, out):
        with Deployment(small_model, out=out, checkpoint_every=0, **options) as live:
            for day in rows:
                live.add(day)
            return live.summary()["links"]

    summary_after(days[24:30], tmp_path)
    resumed = summary_after(days[30:36], tmp_path)
    assert resumed == summary_after(days[24:36], None) and suspected(resumed) == {"Joined", "Centred"}
