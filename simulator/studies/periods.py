"""A stream's tokens, divided as the paper divides them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from driftsim.models.generator.examples import Examples, gather
from driftsim.simulator.engine.inputs import prepare
from driftsim.simulator.settings import Settings
from driftsim.streams.errors import DriftsimError
from driftsim.streams.tokens.tokeniser import Tokeniser

HELD_OUT = 0.2


@dataclass(frozen=True)
class Periods:
    """Each in random order, so that any slice is a fair sample."""

    training: Examples
    source: Examples
    """Held out at random from the whole source period, so they have the training tokens' law."""
    target: Examples

    @classmethod
    def of(cls, data: Any, settings: Settings) -> "Periods":
        stream, seed = prepare(data, settings).stream, settings.common.seed
        tokeniser = Tokeniser(settings.tokens, seed, stream.timeline)
        parts = gather(list(stream.snapshots()), stream.period, tokeniser, seed)
        target = parts.pop("target", None)
        if target is None or sum(map(len, parts.values())) < 1 / HELD_OUT:
            raise DriftsimError("the source or the target period has too few tokens: try a larger --every")
        source, rng = Examples.join(list(parts.values())), np.random.default_rng([seed, *b"periods"])
        order, held = rng.permutation(len(source)), round(HELD_OUT * len(source))
        return cls(source[order[held:]], source[order[:held]], target[rng.permutation(len(target))])
