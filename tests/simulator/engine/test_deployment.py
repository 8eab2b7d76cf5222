"""What was simulated is what ships."""

import shutil
import socket
import tempfile
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule, run_state_machine_as_test

from driftsim.correctors import Corrector
from driftsim.simulator import Deployment, DriftsimError, Result, replay, train
from driftsim.simulator.engine import pipeline

SPLIT, END = pd.Timestamp("2024-01-21"), pd.Timestamp("2024-02-04")
LATENESS = pd.Timedelta(hours=30)
PAIRS = [("n1", "n2"), ("n2", "n1"), ("n3", "never seen")]
ABOUT = {"command", "data", "notes", "settings", "seconds", "events"}


class Average(Corrector):
    """It offers no state, so a restart must teach it every window again, and only once."""

    total, count = 0.0, 0

    def predict(self, window):
        return (window.forecast + self.total) / (1 + self.count)

    def update(self, observation):
        self.total, self.count = self.total + observation.marginal, self.count + 1


RETRAIN = "retrain(every=4,steps=2,windows=4)"
BUILT_IN = {"correctors": ["auto", "tta(steps=1)"], "link_correctors": ["tta(steps=1)+auto", RETRAIN]}
OWN = {"correctors": [Average], "link_correctors": [Average]}


@pytest.fixture(scope="module")
def mail():
    """Directed and weighted, with categories, repeats, newcomers and two silent days."""
    rng = np.random.default_rng(0)
    days = np.repeat([day for day in range(35) if day not in (25, 26)], 30)
    source = rng.integers(12 + days // 3)
    return pd.DataFrame(
        {
            "from": [f"n{node}" for node in source],
            "to": [f"n{node}" for node in source + rng.geometric(0.5, len(days))],
            "date": pd.Timestamp("2024-01-01")
            + pd.to_timedelta(days * 24 + rng.integers(24, size=len(days)), "h"),
            "weight": rng.integers(1, 5, len(days)),
            "category": rng.choice(["work", "play"], len(days)),
        }
    ).sort_values("date", ignore_index=True)


@pytest.fixture(scope="module")
def model(mail, quick):
    return train(mail, **quick | {"split": SPLIT})


@pytest.fixture(scope="module")
def later(mail):
    return mail[(mail["date"] >= SPLIT) & (mail["date"] < END)]


@pytest.fixture(scope="module")
def replayed(mail, model):
    return {id(own): replay(mail, model=model, end=END, **own) for own in (BUILT_IN, OWN)}


def assert_same(got, expected):
    assert expected.summary["windows"] == 14 and not expected.failures
    assert got.summary["tables"] == expected.summary["tables"]
    for name in expected.summary["tables"]:
        pd.testing.assert_frame_equal(getattr(got, name), getattr(expected, name), check_exact=True)
    np.testing.assert_equal(got.marginals, expected.marginals)
    for key in expected.summary.keys() - ABOUT:
        assert got.summary[key] == expected.summary[key], key


def test_any_batching_questions_and_restarts_give_the_replays_figures(
    model, later, replayed, tmp_path, monkeypatch
):
    monkeypatch.setattr(pipeline, "MOST_BATCHES", 2)
    answers = {}

    class Service(RuleBasedStateMachine):
        live = None

        @initialize(
            seed=st.integers(0, 99), own=st.sampled_from([BUILT_IN, OWN]), every=st.sampled_from([0, 999])
        )
        def start(self, seed, own, every):
            delays = LATENESS * np.random.default_rng(seed).random(len(later))
            self.left, self.own, self.every = (
                later.iloc[np.argsort((later["date"] + delays).to_numpy())],
                own,
                every,
            )
            self.open(Path(tempfile.mkdtemp(dir=tmp_path)))

        def open(self, out):
            self.out = out
            self.live = Deployment(model, out=out, lateness=LATENESS, checkpoint_every=self.every, **self.own)

        @rule(count=st.sampled_from([70, 31, 1, 0]), as_rows=st.booleans())
        def add(self, count, as_rows):
            batch, self.left = self.left[:count], self.left[count:]
            self.live.add(list(batch.itertuples(index=False, name=None)) if as_rows else batch)

        @rule()
        def advance(self):
            self.live.advance(self.left["date"].min() if len(self.left) else END)

        @rule()
        def ask(self):
            live = self.live
            answer = live.score(PAIRS).tolist(), live.recommend("n1", 3).to_dict(), live.sample().to_dict()
            assert answers.setdefault((id(self.own), live.window.index), answer) == answer
            live.result()

        @rule()
        def reopen(self):
            self.live.close()
            self.open(self.out)

        @rule()
        def kill(self):
            """A copy of the open folder is what `kill -9` leaves."""
            left = shutil.copytree(self.out, Path(tempfile.mkdtemp(dir=tmp_path), "copy"))
            self.live.release()
            self.open(left)

        def teardown(self):
            if self.live:
                with self.live:
                    self.ask()
                    self.live.add(self.left)
                    self.live.advance(END)
                assert self.live.late == 0
                assert_same(Result.load(self.out), replayed[id(self.own)])

    run_state_machine_as_test(
        Service, settings=settings(max_examples=6, stateful_step_count=14, phases=[Phase.generate])
    )
    assert len(answers) > 1


@pytest.mark.parametrize("own", [BUILT_IN, OWN], ids=["built-in", "own"])
def test_a_checkpoint_after_a_question_in_each_window_changes_nothing(own, model, later, replayed, tmp_path):
    for _, days in later.groupby((later["date"] - SPLIT).dt.days // 5):
        with Deployment(model, out=tmp_path, **own) as live:
            for _, day in days.groupby(days["date"].dt.date):
                live.score(PAIRS), live.recommend("n1"), live.sample()
                live.add(day)
    with Deployment(model, out=tmp_path, **own) as live:
        live.advance(END)
    assert_same(live.result(), replayed[id(own)])


def test_threads_may_add_and_ask_at_once(model, later, replayed):
    with Deployment(model, lateness="100d", **BUILT_IN) as live, ThreadPoolExecutor(4) as pool:

        def work(row):
            live.add([row])
            return live.score(PAIRS[:1])[0]

        assert len(set(pool.map(work, later.itertuples(index=False, name=None)))) == 1
        list(pool.map(lambda day: (live.advance(day), live.recommend("n1")), pd.date_range(SPLIT, END)))
    assert_same(live.result(), replayed[id(BUILT_IN)])


def test_late_and_mistyped_events_are_counted_and_change_nothing(mail, model, later, replayed):
    with Deployment(model, **BUILT_IN) as live:
        live.add(mail[:10])
        for _, day in later.groupby(later["date"].dt.date):
            live.add(day)
            before = live.window
            live.add([("n1", "n2", "2064-01-01"), ("n1", "n2", SPLIT - pd.Timedelta(hours=1))])
            with pytest.raises(DriftsimError, match="yesterday"):
                live.add([("n1", "n2", END), ("n1", "n2", "yesterday")])
            assert live.window == before
        live.add([("n1", "n2", SPLIT)])
        live.advance(live.window.end)
        assert (live.window.index, live.late) == (34, 10 + 12 + 1)
    assert live.result().summary["events"]["source_period"] == 22
    assert_same(live.result(), replayed[id(BUILT_IN)])
    with pytest.raises(DriftsimError, match="closed"):
        live.add(later)


def test_the_journal_holds_only_what_came_after_the_checkpoint(model, later, tmp_path):
    with Deployment(model, out=tmp_path, checkpoint_every=0) as live:
        for start in range(0, len(later), 10):
            live.add(later[start : start + 10])
        journal = live.pipeline.journal
        assert not list(journal.entries(checkpointed=True))
        assert len(list(journal.entries(checkpointed=False))) == 2


@pytest.mark.parametrize("own", [BUILT_IN, OWN], ids=["built-in", "own"])
def test_single_events_are_gathered_into_few_entries(own, model, later, replayed, tmp_path, monkeypatch):
    monkeypatch.setattr(pipeline, "MOST_BATCHES", 8)
    for rows in (later[:200], later[200:]):
        live = Deployment(model, out=tmp_path, checkpoint_every=999, **own)
        for row in rows.itertuples(index=False, name=None):
            live.add([row])
        assert len(list(live.pipeline.journal.entries(checkpointed=False))) <= 8 * 14
        live.release()
    with Deployment(model, out=tmp_path, **own) as live:
        live.advance(END)
    assert_same(live.result(), replayed[id(own)])


def test_a_run_folder_ships_the_correctors_that_it_recommends(mail, model, tmp_path):
    result = replay(mail, tmp_path, model, correctors=["anchor(k=3)", Average], link_correctors=["ewma"])

    def recommending(name, *tied):
        result.summary["ranking"] = {"best": name, "tied": list(tied), "recommended": None if tied else name}
        result.write_summary(tmp_path)
        with Deployment(tmp_path) as live:
            return list(live.result().correctors.index)

    assert recommending("anchor(k=3)") == ["none", "anchor(k=3)", "oracle"]
    assert recommending("anchor(k=3)", "auto") == ["none", "auto", "oracle"]
    with pytest.raises(DriftsimError, match="name it, as in corrector="):
        recommending("Average")


def test_metrics_are_served_while_it_is_open(model, later):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with Deployment(model, metrics_port=port, linger=0) as live:
        live.add(later)
        assert b"driftsim_windows_total 13.0" in direct.open(f"http://127.0.0.1:{port}/metrics").read()
    with pytest.raises(OSError, match="refused"):
        direct.open(f"http://127.0.0.1:{port}/metrics")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"lateness": "soon"}, "no length"),
        ({"lateness": "-2h"}, "no length"),
        ({"corrector": "ancor"}, "unknown corrector"),
        ({"nodes": 9}, "trained with --nodes"),
        ({"every": "2d"}, "trained with --every 1d"),
    ],
)
def test_bad_arguments_are_named_and_leave_no_folder(model, arguments, cause, tmp_path):
    with pytest.raises(DriftsimError, match=cause):
        Deployment(model, out=tmp_path / "state", **arguments)
    assert not (tmp_path / "state").exists()
