import re

import numpy as np
import pandas as pd
import pytest

from driftsim.simulator import replay

PLUG_INS = """
from driftsim.correctors import Corrector

class Reads(Corrector):
    def __init__(self, path):
        pass

    def predict(self, window):
        return window.forecast

class Quotes(Corrector):
    def predict(self, window):
        if window.index == 33:
            raise KeyError("secret3 is not in " + __file__)
        return window.forecast
"""


@pytest.mark.parametrize("asked", [False, True])
def test_the_report_has_no_node_id_and_no_local_path_unless_asked(tmp_path, asked):
    rng, folder = np.random.default_rng(0), tmp_path / "private (old) dir"
    folder.mkdir()
    days = np.arange(45).repeat(60)
    source = np.where((days >= 28) & (rng.random(len(days)) < 0.4), 7, rng.integers(20, size=len(days)))
    ends = {"source": source, "target": rng.integers(20, size=len(days))}
    events = pd.DataFrame(
        {name: [f"secret{node}" for node in nodes] for name, nodes in ends.items()} | {"time": days}
    )
    events.to_csv(folder / "mail.csv", index=False)
    pd.DataFrame({"node": [f"secret{n}" for n in range(20)], "group": list("ab") * 10}).to_csv(
        folder / "teams.csv", index=False
    )
    (plug_ins := tmp_path / "private plug-ins" / "mine.py").parent.mkdir()
    plug_ins.write_text(PLUG_INS)
    result = replay(
        folder / "mail.csv",
        folder / "run",
        correctors=[f"{plug_ins}:Reads(path='{plug_ins.parent}/weights.npz')", f"{plug_ins}:Quotes"],
        segments=folder / "teams.csv",
        report_ids=asked,
        every=1, split=28, nodes=4, steps=10, hidden=8, lemd_steps=2,
    )  # fmt: skip
    page = (folder / "run" / "report.html").read_text()
    assert {*re.findall(f"secret|private|{tmp_path.name}", page)} == (
        {"secret", "private", tmp_path.name} if asked else set()
    )
    assert all(
        shown in page
        for shown in ("mail.csv", "teams.csv", "mine.py:Quotes", "window 33, in predict: KeyError")
    )
    assert "secret7" in str(result)
    assert "secret7" in set(result.movers["name"])
