"""Training LEMD on a source period."""

from collections.abc import Sequence

from driftsim.models.lemd.link_training import collect_samples, train_links
from driftsim.simulator.runs.framing import Framing
from driftsim.simulator.settings import Settings
from driftsim.simulator.tasks.links.hold_out import without_held_out
from driftsim.streams.arrays import Arrays, prefixed
from driftsim.streams.covariates import Covariates
from driftsim.streams.snapshots import Snapshot


def train_links_task(
    source: Sequence[Snapshot], framing: Framing, settings: Settings, covariates: Covariates
) -> Arrays:
    """LEMD's weights; none if the source period has no link between known nodes to learn from."""
    period, training, seed = framing.period, settings.predictor_training, settings.common.seed
    visible = without_held_out(source[: period.calibration])
    samples = collect_samples(
        visible, period, training, bipartite=framing.bipartite, seed=seed, device=settings.common.device
    )
    weights = train_links(samples, training, seed=seed, progress=not settings.output.quiet) if samples else {}
    return prefixed(weights, "links")
