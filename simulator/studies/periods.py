"""A stream's tokens, divided as the first paper divides them, and a control that has no drift."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from driftsim.models.generator.examples import Examples, gather
from driftsim.simulator.engine.inputs import Prepared, prepare
from driftsim.simulator.settings import Settings
from driftsim.streams.errors import DriftsimError
from driftsim.streams.snapshots import Snapshot
from driftsim.streams.tokens.tokeniser import Tokeniser

HELD_OUT = 0.2


@dataclass(frozen=True, eq=False)
class Periods:
    """Each set of tokens is in random order, so that any slice is a fair sample."""

    prepared: Prepared
    snapshots: list[Snapshot]
    training: Examples
    source: Examples
    """Held out at random from the whole source period, so they have the training tokens' law."""
    target: Examples

    @classmethod
    def of(cls, data: Any, settings: Settings, control: bool = False) -> "Periods":
        """The control is the same windows in random order, with no more tokens to train on."""
        prepared = prepare(data, settings)
        periods = cls._divide(prepared, list(prepared.stream.snapshots()), settings)
        if not control:
            return periods
        mixed = cls._divide(prepared, shuffled(periods.snapshots, settings.common.seed), settings)
        return replace(mixed, training=mixed.training[: len(periods.training)])

    @classmethod
    def _divide(cls, prepared: Prepared, snapshots: list[Snapshot], settings: Settings) -> "Periods":
        seed, stream = settings.common.seed, prepared.stream
        # The paper's generator reads the earlier tokens and nothing else.
        tokeniser = Tokeniser(settings.tokens, seed, stream.timeline, inputs=False)
        parts = gather(snapshots, stream.period, tokeniser, seed)
        target = parts.pop("target", None)
        if target is None or sum(map(len, parts.values())) < 1 / HELD_OUT:
            raise DriftsimError("the source or the target period has too few tokens: try a larger --every")
        source, rng = Examples.join(list(parts.values())), np.random.default_rng([seed, *b"periods"])
        order, held = rng.permutation(len(source)), round(HELD_OUT * len(source))
        target = target[rng.permutation(len(target))]
        return cls(prepared, snapshots, source[order[held:]], source[order[:held]], target)


def shuffled(snapshots: list[Snapshot], seed: int) -> list[Snapshot]:
    """Each window keeps its time and takes another's edges, so the result is stationary by construction."""
    order = np.random.default_rng([seed, *b"control"]).permutation(len(snapshots))
    return [
        Snapshot(own.index, own.start, own.end, snapshots[other].nodes, snapshots[other].edges)
        for own, other in zip(snapshots, order, strict=True)
    ]
