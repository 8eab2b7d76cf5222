"""The generator and the correctors that a run deploys."""

from typing import Any

from driftsim.correctors.runtime.building import CorrectorSet, build_correctors
from driftsim.correctors.runtime.guard import blaming
from driftsim.correctors.runtime.names import DEFAULT
from driftsim.correctors.runtime.plugins import build, label_of, load_object
from driftsim.models.generator.examples import gather
from driftsim.models.generator.network import MaskedGenerator
from driftsim.models.generator.protocols import Generator, OffersLogits, OffersLoss, OffersSamples
from driftsim.simulator.runs.model import Model
from driftsim.simulator.settings import Settings
from driftsim.simulator.terminal import note
from driftsim.streams.errors import DriftsimError
from driftsim.streams.tokens.tokeniser import Tokeniser


def build_plug_ins(settings: Settings) -> tuple[Any, CorrectorSet]:
    """The user's generator, if any, and the correctors."""
    spec, asked = settings.replay.generator, settings.replay.correctors
    if spec is None:
        return None, build_correctors(asked or DEFAULT)
    own = build(load_object(spec), label_of(spec))
    if not isinstance(own, OffersSamples | OffersLogits):
        raise DriftsimError(f"{label_of(spec)} is no generator: it needs sample(), or encode() and logits()")
    if settings.sampler.entropy_floor:
        raise DriftsimError("--entropy-floor applies to the built-in generator alone")
    adaptable = isinstance(own, OffersLoss)
    correctors = build_correctors(asked or [name for name in DEFAULT if adaptable or "tta" not in name])
    for name, parts in correctors.items():
        if hasattr(parts[0], "adapt") and not adaptable:
            raise DriftsimError(f"{name} adapts the generator, which needs a torch module with a loss()")
    return own, correctors


def ready_generator(model: Model, own: Any, settings: Settings) -> Generator:
    """The model's generator, or else the user's, fitted if it asks to be."""
    if own is None:
        if not model.generator:
            raise DriftsimError("this model was trained beside your own generator: give --generator again")
        generator = MaskedGenerator.from_arrays(model.generator).to(settings.common.device)
        generator.entropy_floor = settings.sampler.entropy_floor
        return generator
    aiming = (
        "logits, so re-aiming is exact" if isinstance(own, OffersLogits) else "samples, which correctors edit"
    )
    adapting = (
        "It has a loss, so every corrector is allowed"
        if isinstance(own, OffersLoss)
        else "Without a loss it allows no tta"
    )
    note(settings, f"Generator: {label_of(settings.replay.generator)} offers {aiming}. {adapting}.")
    if hasattr(own, "fit"):
        seed = settings.common.seed
        parts = gather(model.source, model.period, Tokeniser(model.tokens, seed, model.timeline), seed)
        with blaming("the generator failed in fit"):
            own.fit(parts["training"], parts["stopping"])
    return own
