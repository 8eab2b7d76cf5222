"""What a `Deployment` makes of its arguments: the model, the correctors to ship, and the lateness."""

import os
import re
from pathlib import Path

from driftsim.correctors.runtime.building import pieces
from driftsim.correctors.runtime.names import registered
from driftsim.correctors.runtime.plugins import Spec, label_of
from driftsim.simulator.analysis.verdict.shipping import RANKINGS, choice
from driftsim.simulator.runs.framing import Framing
from driftsim.simulator.runs.model import Model
from driftsim.simulator.runs.ownership import SUMMARY
from driftsim.simulator.runs.result import load_summary
from driftsim.streams.errors import DriftsimError
from driftsim.streams.settings import Duration
from driftsim.streams.timeline import Width

Place = str | os.PathLike[str]


def load_model(model: Model | Place) -> Model:
    if not isinstance(model, Model | str | os.PathLike):
        raise DriftsimError(
            f"the model must be a file, a run folder or a Model, not a {type(model).__name__}"
        )
    return model if isinstance(model, Model) else Model.load(Path(model))


def recommended(model: Model | Place, argument: str) -> str:
    """The `corrector` or `link_corrector` that a run folder recommends, or else `auto`."""
    if isinstance(model, Model) or not Path(model, SUMMARY).is_file():
        return "auto"
    summary = load_summary(Path(model))
    if not (name := choice(summary.get(RANKINGS[argument]))):
        return "auto"
    asked = summary["settings"].get(f"{argument}s") or []
    spec = next((spec for spec in asked if "+".join(map(label_of, pieces(spec))) == name), name)
    # A folder may come from anyone, so it cannot make us run a file that it names.
    if any(part.place or part.name not in registered() for part in map(Spec.parse, pieces(spec))):
        raise DriftsimError(f"{model} recommends a corrector of your own: name it, as in {argument}={spec!r}")
    return spec


def lateness_in_time(lateness: Duration | None, framing: Framing) -> float:
    """In the units of the stream's times. A bare number is in the unit that the training data had."""
    if not lateness or re.fullmatch(r"\s*0+\.?0*\s*[a-z]*\s*", str(lateness)):
        return 0.0
    try:
        return Width.parse(lateness, framing.timeline.axis, framing.event_format.unit).length
    except DriftsimError:
        raise DriftsimError(
            f"lateness {lateness!r} is no length of this stream's time: write 30min, 2h, 1d or a number"
        ) from None
