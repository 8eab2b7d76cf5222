"""Tables 2 and 3: how the marginals move between T stretches of the stream, with no model."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from driftsim.simulator.engine.inputs import prepare
from driftsim.simulator.settings import Settings
from driftsim.simulator.studies.plan import Plan
from driftsim.streams.marginals.increments import Increments
from driftsim.streams.tokens.tokeniser import Tokeniser

SHUFFLES = 40


def increments(data: Any, settings: Settings, plan: Plan) -> dict[str, Any]:
    """The control is the same windows in random order: stationary by construction, with the same noise."""
    stream = prepare(data, settings).stream
    tokeniser, sums, source = Tokeniser(settings.tokens, settings.common.seed, inputs=False), [], 0
    for index, pool, tokens in tokeniser.tokenise(stream.snapshots()):
        sums.append(np.append(tokens.sum(0), len(pool)))
        source += index < stream.period.target
    windows, rng, rows = np.array(sums), np.random.default_rng(settings.common.seed), []
    for count in (count for count in plan.counts if count <= len(windows)):
        shuffled = [movement(rng.permutation(windows), count, source) for _ in range(SHUFFLES)]
        control = pd.DataFrame(shuffled, dtype=float).mean().astype(object)
        control = control.where(control.notna(), None).to_dict()
        rows.append({"count": count, "stream": movement(windows, count, source), "control": control})
    return {"windows": len(windows), "rows": rows}


def movement(windows: NDArray[np.int64], count: int, source: int) -> dict[str, float | None]:
    """A row of `windows` holds slot counts, then the pool's size. The first `source` precede deployment."""
    starts = np.arange(count) * len(windows) // count
    totals = np.add.reduceat(windows, starts)
    q = totals[:, :-1] / totals[:, -1:]
    running = Increments(q.shape[1])
    for index, marginal in enumerate(q):
        running.update(index, marginal)
    statistics = running.statistics()
    persistence = np.abs(q[2:] - q[1:-1]).sum(1)
    extrapolation = np.abs(q[2:] - (2 * q[1:-1] - q[:-2]).clip(0, 1)).sum(1)

    def ratio(rows: NDArray | slice) -> float | None:
        return float(extrapolation[rows].sum() / persistence[rows].sum()) if persistence[rows].any() else None

    return {
        "autocorrelation": statistics.autocorrelation if statistics else None,
        "sign_persistence": statistics.sign_persistence if statistics else None,
        "ratio": ratio(slice(None)),
        "target_ratio": ratio(starts[2:] >= source),
    }
