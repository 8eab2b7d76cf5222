"""One model of `decay`, on its worker: trained at one point, and scored on all that follows."""

from typing import Any

from driftsim.simulator.analysis.paired import can_ship, errors_to_json, window_errors
from driftsim.simulator.api import feed_all
from driftsim.simulator.engine.compute import computing
from driftsim.simulator.engine.deployment import Deployment
from driftsim.simulator.engine.inputs import prepare
from driftsim.simulator.engine.training import fit
from driftsim.simulator.settings import Settings

TASKS = ("generation", "links")
# tta is left out by default: it costs more than all else, and is itself a kind of retraining.
CORRECTORS = {"correctors": ["persistence", "anchor", "auto"], "link_correctors": ["anchor", "auto"]}


def measure(data: str, **options: Any) -> dict[str, Any]:
    settings = Settings.of(**CORRECTORS | options, quiet=True)
    with computing(settings.common.device):
        prepared = prepare(data, settings)
        with Deployment.of(fit(prepared, settings, tasks=TASKS), settings, tasks=TASKS) as deployment:
            feed_all(deployment, prepared)
    result = deployment.result()
    errors, summary = window_errors(result), result.summary
    leaks = [name for name, figures in summary["links"].items() if figures.get("leak_suspected")]
    links = result.link_windows.groupby("window")["links"].first() if result.link_windows is not None else {}
    return {
        "errors": errors_to_json(errors),
        "links": [[int(window), int(count)] for window, count in links.items()],
        "barred": [key for key in errors.columns if not can_ship(summary, key[0], key[2])],
        "failures": summary["failures"] | dict.fromkeys(leaks, "it seems to read the answers"),
    }
