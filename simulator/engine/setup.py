"""Set an engine up from a model and the plug-ins that a user asked for."""

from typing import Any

from driftsim.correctors.runtime.building import Lineup, assemble
from driftsim.correctors.runtime.guard import describe
from driftsim.correctors.runtime.names import DEFAULT
from driftsim.correctors.runtime.plugins import build, label_of, load_object
from driftsim.models.generator.examples import gather
from driftsim.models.generator.network import MaskedGenerator
from driftsim.models.generator.protocols import Generator, OffersLogits, OffersLoss, OffersSamples
from driftsim.simulator.engine.loop import Engine
from driftsim.simulator.engine.stopwatch import Stopwatch
from driftsim.simulator.runs.model import Model
from driftsim.simulator.settings import Settings
from driftsim.simulator.tasks.links.task import Predictions, check_inputs
from driftsim.simulator.terminal import note
from driftsim.streams.covariates import Covariates
from driftsim.streams.errors import DriftsimError
from driftsim.streams.progress import progress_bar
from driftsim.streams.tokens.tokeniser import Tokeniser


def cast(settings: Settings) -> tuple[Any, Lineup]:
    """The user's generator, if any, and the correctors. Call it first, so that a typo costs no training."""
    spec, asked = settings.replay.generator, settings.replay.correctors
    check_inputs(settings.prediction, settings.read)
    if spec is None:
        return None, assemble(asked or DEFAULT)
    generator = build(load_object(spec), label_of(spec))
    if not isinstance(generator, OffersSamples | OffersLogits):
        raise DriftsimError(f"{label_of(spec)} is no generator: it needs sample(), or encode() and logits()")
    adaptable = isinstance(generator, OffersLoss)
    aiming = (
        "logits, so re-aiming is exact"
        if isinstance(generator, OffersLogits)
        else "samples, which correctors edit"
    )
    adapting = (
        "It has a loss, so every corrector is allowed" if adaptable else "Without a loss it allows no tta"
    )
    note(settings, f"Generator: {label_of(spec)} offers {aiming}. {adapting}.")
    return generator, assemble(asked or [name for name in DEFAULT if adaptable or "tta" not in name])


def _generator(model: Model, own: Any, settings: Settings) -> Generator:
    seed = settings.common.seed
    if own is None:
        if not model.generator:
            raise DriftsimError("this model was trained beside your own generator: give --generator again")
        generator = MaskedGenerator.from_arrays(model.generator).to(settings.common.device)
        generator.entropy_floor = settings.sampler.entropy_floor
        return generator
    if settings.sampler.entropy_floor:
        raise DriftsimError("--entropy-floor applies to the built-in generator alone")
    if hasattr(own, "fit"):
        parts = gather(
            model.source, model.period, Tokeniser(model.tokens, seed, model.timeline.seconds), seed
        )
        try:
            own.fit(parts["training"], parts["stopping"])
        except Exception as error:
            raise DriftsimError(f"the generator failed in fit: {describe(error)}") from error
    return own


def deploy(
    model: Model,
    settings: Settings,
    players: tuple[Any, Lineup] | None = None,
    watch: Stopwatch | None = None,
    predict: bool = True,
) -> Engine:
    """An engine that waits for the first target window. `predict=False` leaves the predictors out."""
    model.check(settings)
    (own, lineup), watch = players or cast(settings), watch or Stopwatch()
    covariates = Covariates.read(settings.replay.covariates, model.timeline, settings.read)
    if covariates.names:
        note(settings, f"Covariates: {', '.join(covariates.names)}.")
    with watch("warm_up"):
        predictions = None
        if predict:
            predictions = Predictions(
                model.predictors,
                model.predictor_training,
                settings.prediction,
                model.source,
                model.period,
                bipartite=model.bipartite,
                seed=settings.common.seed,
                device=settings.common.device,
                reading=settings.read,
            )
        engine = Engine(
            model, _generator(model, own, settings), lineup, predictions, covariates, settings, watch
        )
        engine.warm_up(progress_bar(model.source, "warm-up", None, not settings.output.quiet))
    return engine
