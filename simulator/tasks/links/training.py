"""Training LEMD on a source period."""

from collections.abc import Sequence

from driftsim.models.lemd.ahead import KnownAhead
from driftsim.models.lemd.link_training import train_lemd
from driftsim.simulator.runs.framing import Framing
from driftsim.simulator.settings import Settings
from driftsim.simulator.tasks.links.hold_out import without_held_out
from driftsim.simulator.tasks.node_tables import read_node_features
from driftsim.streams.arrays import Arrays, prefixed
from driftsim.streams.covariates import Covariates
from driftsim.streams.snapshots import Snapshot


def known_ahead(framing: Framing, settings: Settings, covariates: Covariates) -> KnownAhead:
    features = read_node_features(settings.prediction.node_features, settings.read, framing.timeline)
    return KnownAhead(framing.timeline, covariates, features)


def train_links_task(
    source: Sequence[Snapshot], framing: Framing, settings: Settings, covariates: Covariates
) -> Arrays:
    """LEMD's weights; none if the source period has no link between known nodes to learn from."""
    weights = train_lemd(
        without_held_out(source[: framing.period.calibration]),
        framing.period,
        settings.predictor_training,
        known_ahead(framing, settings, covariates),
        bipartite=framing.bipartite,
        directed=settings.predictor_training.directed,
        seed=settings.common.seed,
        device=settings.common.device,
        progress=not settings.output.quiet,
    )
    return prefixed(weights, "links")
