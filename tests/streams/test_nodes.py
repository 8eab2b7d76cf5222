import numpy as np

from driftsim.streams.nodes import FEWEST_INDEXED, NodeIndex


def test_nodes_are_numbered_as_a_dict_would_however_many_there_are():
    spellings = ("{}", "0{}", "{}\0a", "{}\0b", "{}.0", "NA{}")
    names = np.array([form.format(n) for n in range(FEWEST_INDEXED) for form in spellings], object)
    rng, index, expected = np.random.default_rng(0), NodeIndex(), {}
    for _ in range(30):
        asked, added = rng.choice(names, (500, 2)), rng.choice(names, 1500, replace=False)
        assert index.find(asked).tolist() == [[expected.get(node, -1) for node in pair] for pair in asked]
        assert index.add(added).tolist() == [expected.setdefault(node, len(expected)) for node in added]
    assert index.ids.tolist() == list(expected)
    assert len(index) > 3 * FEWEST_INDEXED
