"""LEMD's faithful head."""

import numpy as np
import pandas as pd
import pytest
import torch

from driftsim.models.lemd.encoder import Encoding, penalty
from driftsim.models.lemd.environment import Environment
from driftsim.models.lemd.faithful.encoder import FaithfulEncoder
from driftsim.models.lemd.faithful.subgraph import Subgraph
from driftsim.models.lemd.settings import LemdSettings
from driftsim.simulator import Deployment, replay, train

QUICK = {"every": 1, "split": 14, "nodes": 3, "steps": 5, "hidden": 8, "lemd_head": "faithful", "quiet": True}


def embedding_on_a_path(features, closed=False):
    """Of node 0, on the path 0 - 1 - 2 - 3 - 4."""

    def senders(nodes):
        return np.stack([nodes - 1, np.where(nodes < 4, nodes + 1, -1)], 1), np.ones((len(nodes), 2, 1), "f")

    encoder = FaithfulEncoder([3, 2], LemdSettings(), np.random.default_rng(0))
    encoder.scale.fit(torch.tensor([[-9.0] * 3, [9.0] * 3]))
    if closed:
        encoder.near.gate.forward = lambda messages, *_: torch.zeros_like(messages)
    graph = Subgraph.around(np.array([0]), senders, features.__getitem__, Environment().recent, "cpu")
    return encoder(graph)[-1].embeddings.detach().numpy()


@pytest.mark.parametrize("distance", range(5))
def test_features_travel_two_hops_and_none_get_past_a_closed_gate(distance):
    features = np.random.default_rng(0).normal(size=(5, 3)).astype("f")
    moved = features + (np.arange(5) == distance)[:, None].astype("f")
    assert np.allclose(embedding_on_a_path(features), embedding_on_a_path(moved)) == (distance > 2)
    assert np.array_equal(embedding_on_a_path(features, True), embedding_on_a_path(moved, True))


def test_the_invariance_loss_falls_by_choosing_steady_coordinates_and_not_by_shrinking():
    rng = np.random.default_rng(0)
    # Only the first coordinate's mean differs from node to node.
    messages = rng.normal(size=(50, 40, 2)) + rng.normal(size=(50, 1, 1)) * [3, 0]
    settings = LemdSettings(lemd_counterfactuals=8, lemd_without=("correlation",))

    def loss(scale, gate):
        values = torch.tensor(scale * messages, dtype=torch.float32)
        sample = Encoding(values[:, 0], values, torch.tensor(gate).expand(50, 40, 2), torch.ones(50, 40) > 0)
        return float(penalty(sample, settings, np.random.default_rng(1), relative=True))

    usual = loss(1, [0.5, 0.5])
    assert [loss(0.05, [0.5, 0.5]), loss(1, [0.01, 0.01])] == pytest.approx([usual] * 2, rel=1e-3)
    assert loss(1, [0.01, 0.5]) < usual / 5


@pytest.fixture(scope="module")
def teams(tmp_path_factory):
    """Nodes link within teams that are drawn anew for each window, so only their features can tell."""
    rng, events, rows = np.random.default_rng(0), [], []
    for time in range(20):
        team = rng.permutation(40) % 4
        rows += [(f"n{node}", time, *np.eye(4)[team[node]]) for node in range(40)]
        pairs = rng.integers(40, size=(300, 2))
        events += [(f"n{u}", f"n{v}", time) for u, v in pairs if team[u] == team[v] and u != v]
    path = tmp_path_factory.mktemp("teams") / "features.csv"
    pd.DataFrame(rows, columns=["id", "time", *"abcd"]).to_csv(path, index=False)
    return pd.DataFrame(events, columns=["source", "target", "time"]), str(path)


def test_it_learns_links_from_node_features_and_nothing_without_them(teams):
    events, path = teams
    given, bare = (replay(events, **QUICK, lemd_steps=150, **own) for own in ({"node_features": path}, {}))
    # Three quarters of the pairs are across teams, so the best possible AUC is about 0.9.
    assert given.summary["links"]["lemd"]["auc_random"] > 0.83
    assert bare.summary["links"]["lemd"]["auc_random"] == pytest.approx(0.5, abs=0.06)


@pytest.mark.parametrize("kind", ["directed", "bipartite"])
def test_a_restarted_deployment_gives_the_same_scores(teams, tmp_path, kind):
    events, path = teams
    if kind == "bipartite":
        table = pd.read_csv(path)
        path = str(tmp_path / "sided.csv")
        pd.concat([table.assign(id=side + table["id"]) for side in ("source:", "target:")]).to_csv(
            path, index=False
        )
    model = train(events, **QUICK, lemd_steps=10, node_features=path, **{kind: True})
    pairs, scores = [("n1", "n2"), ("n2", "n1"), ("n3", "never seen")], []
    for folder, spans in (("whole", [(14, 18)]), ("restarted", [(14, 16), (16, 18)])):
        for first, last in spans:
            with Deployment(model, node_features=path, out=tmp_path / folder) as live:
                live.add(events[events["time"].between(first, last - 1)])
                live.advance(last)
                found = live.score(pairs)
                assert len(live.recommend("n1", 3)) == 3
        scores.append(found)
    np.testing.assert_array_equal(*scores)
    assert scores[0][0] != scores[0][1]
    assert ((scores[0] > 0) & (scores[0] < 1)).all()


def test_it_classifies_a_new_node_by_the_features_of_a_node_two_hops_away(tmp_path):
    """Each class shows only at the far end of a path of three new nodes."""
    classes = np.random.default_rng(0).integers(2, size=(20, 15))
    events, labels, features = [], [], []
    for (time, k), own in np.ndenumerate(classes):
        near, middle, far = (f"n{time}-{k}-{place}" for place in range(3))
        events += [(near, middle, time), (middle, far, time)]
        labels.append((near, f"class {own}"))
        features += [(near, 0), (middle, 0), (far, 2 * own - 1)]
    paths = {"labels": str(tmp_path / "labels.csv"), "node_features": str(tmp_path / "features.csv")}
    for path, rows in zip(paths.values(), (labels, features), strict=True):
        pd.DataFrame(rows, columns=["id", "value"]).to_csv(path, index=False)
    result = replay(
        pd.DataFrame(events, columns=["source", "target", "time"]), **QUICK, **paths, lemd_steps=150
    )
    assert result.summary["nodes"]["lemd"]["accuracy"] > 0.95
    assert result.summary["nodes"]["majority"]["accuracy"] < 0.65
