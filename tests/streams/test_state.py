import array
from collections import Counter, deque

import numpy as np
import pytest
import torch

from driftsim.correctors.persistence import Persistence
from driftsim.streams import archive
from driftsim.streams.arrays import frozen
from driftsim.streams.state import State


def built():
    """One of our objects that holds someone else's, and a network."""
    root = Persistence()
    root.theirs, root.network = object(), torch.nn.Linear(2, 1)
    return root, State(root)


def test_what_an_object_has_become_is_restored_into_one_built_alike():
    (old, old_state), (new, new_state) = built(), built()
    theirs, network = new.theirs, new.network
    old.last, old.child = frozen(np.arange(3.0)), Persistence()
    old.child.parent, old.child.last = old, old.last
    plain = {
        (1, "a"): deque([np.float32(0.1), None], 3),
        "b": Counter(x=2),
        3: {"é", "\ud800"},
        4: array.array("d", [0.3]),
    }
    old.plain, old.ids, old.rng = plain, np.array([["a", None]], object), np.random.default_rng(1)
    new_state.restore(old_state.save())
    assert new.plain == plain and new.plain[1, "a"].maxlen == 3 and new.ids.tolist() == [["a", None]]
    assert new.child.parent is new and new.child.last is new.last and not new.last.flags.writeable
    assert new.theirs is theirs and new.network is network and torch.equal(network.weight, old.network.weight)
    assert new.rng.random() == old.rng.random()


def test_someone_elses_object_that_came_later_cannot_be_saved():
    root, state = built()
    root.last = object()
    with pytest.raises(TypeError, match="cannot hold this object"):
        state.save()


@pytest.mark.parametrize("named", [("subprocess", "Popen"), ("driftsim.streams.archive", "Path")])
def test_a_checkpoint_makes_no_object_of_another_package(named):
    with pytest.raises(ValueError, match="no place"):
        built()[1].restore(archive.dumps({"root": [0, "object", None, *named, {}]}, {}))
