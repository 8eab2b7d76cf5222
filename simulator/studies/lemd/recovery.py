"""Where the papers meet: a node feature flips under the default LEMD, and TTA has to win the loss back."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from driftsim.simulator.engine.deployment import Deployment
from driftsim.simulator.engine.inputs import Prepared
from driftsim.simulator.engine.training import fit
from driftsim.simulator.runs.model import Model
from driftsim.simulator.runs.result import Result
from driftsim.simulator.settings import Settings
from driftsim.simulator.studies.lemd import features
from driftsim.simulator.studies.lemd.plan import FASTER
from driftsim.simulator.studies.lemd.suitable import AFTER_FLIP, BEFORE_FLIP, first_windows
from driftsim.streams.errors import DriftsimError
from driftsim.streams.snapshots import Snapshot

STRENGTH = 0.8


def recovery(prepared: Prepared, settings: Settings, feature: str) -> dict[str, Any]:
    """AUC in each window: after the flip, with and without TTA; had it not come; and with no feature."""
    snapshots, first = first_windows(prepared, BEFORE_FLIP + AFTER_FLIP), prepared.framing.period.target
    scored = [snapshot.index for snapshot in snapshots[first:] if len(snapshot.edges)]
    flip, seed = scored[BEFORE_FLIP], settings.common.seed
    if feature == "spurious":
        kept, flipped = features.spurious(snapshots, STRENGTH, flip, seed)
    else:
        kept, flipped = features.reversing(snapshots, flip, seed)

    def options(**own: Any) -> Settings:
        return Settings.of(**dict(settings.given) | {"link_correctors": ("none",)} | own)

    def deploy(model: Model, own: Settings) -> Result:
        with Deployment.of(model, own, tasks=["links", "change"]) as deployment:
            for snapshot in snapshots[first:]:
                deployment.feed(snapshot)
        if failures := deployment.result().summary["failures"]:
            raise DriftsimError("; ".join(f"{name} failed at {why}" for name, why in failures.items()))
        return deployment.result()

    def auc(result: Result, corrector: str = "none") -> list[float | None]:
        rows = pd.DataFrame(result.link_windows).query("predictor == 'lemd' and corrector == @corrector")
        values = rows.set_index("window")["auc_random"].reindex(scored)
        return [None if pd.isna(value) else float(value) for value in values]

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "features.csv")
        write_table(path, prepared, snapshots, kept)
        model = fit(prepared, options(node_features=str(path)), tasks=["links"])
        steady = deploy(model, options(node_features=str(path)))
        write_table(path, prepared, snapshots, flipped)
        changed = deploy(
            model, options(node_features=str(path), link_correctors={"tta": "tta", "faster": FASTER})
        )
    blind = deploy(fit(prepared, options(), tasks=["links"]), options())
    return {
        "auc": {
            "kept": auc(steady),
            "flipped": auc(changed),
            "tta": auc(changed, "tta"),
            "faster": auc(changed, "faster"),
            "blind": auc(blind),
        },
        "named": {"flipped": _feature_signals(changed), "kept": _feature_signals(steady)},
    }


def write_table(path: Path, prepared: Prepared, snapshots: list[Snapshot], values: features.Values) -> None:
    """As a user would give it to `--node-features`."""
    ids, timeline = features.everyone(snapshots), prepared.framing.timeline
    table = pd.DataFrame(values.reshape(-1, values.shape[2]).round(3)).add_prefix("x")
    table.insert(0, "time", np.repeat([timeline.label(snapshot.start) for snapshot in snapshots], len(ids)))
    table.insert(0, "id", np.tile(ids, len(snapshots)))
    table.to_csv(path, index=False)


def _feature_signals(result: Result) -> list[str]:
    """Those that the verdict gives as having changed."""
    signals = result.summary["change"]["signals"]
    return [name for name in signals if name.startswith("feature_") and signals[name]["status"] == "changed"]
