"""One window's draws from generators of any level."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from driftsim.models.generator.protocols import Generator, OffersLogits
from driftsim.models.generator.sampling import Aim, Denoiser, Sample, sample_free, sample_ordered
from driftsim.models.generator.settings import SamplerSettings
from driftsim.streams.arrays import window_rng
from driftsim.streams.errors import DriftsimError
from driftsim.streams.tokens.context import Context
from driftsim.streams.tokens.layout import Layout

# A generator that only samples is re-aimed by editing its tokens: each bit is held with these log-odds.
HOLD = 8.0
FORECAST_TOKENS = 512


class WindowSampler:
    """Every call reuses the window's random numbers, and each generator encodes the pool once."""

    def __init__(
        self, context: Context, layout: Layout, settings: SamplerSettings, seed: int, index: int
    ) -> None:
        self._context, self._layout, self._settings = context, layout, settings
        self._seed, self._index = seed, index
        self._aims: dict[int, Aim] = {}
        self._plain: dict[int, Sample] = {}

    def draw(self, requests: Sequence[tuple[Generator, NDArray[np.float64] | None]]) -> list[Sample]:
        """A token for each centre, for each (generator, target). Without a target nothing is re-aimed."""
        aims = [replace(self._prepare(generator), target=target) for generator, target in requests]
        known = [self._plain.get(id(generator)) if target is None else None for generator, target in requests]
        missing = [aim for aim, sample in zip(aims, known, strict=True) if sample is None]
        drawn = iter(self._sample(missing, len(self._context)) if missing else ())
        return [sample or next(drawn) for sample in known]

    def forecast(self, generator: Generator) -> NDArray[np.float64]:
        """The generator's own marginals. A small pool is sampled several times, to average out chance."""
        aim, size = self._prepare(generator), len(self._context)
        if id(generator) not in self._plain:
            if (copies := FORECAST_TOKENS // size) > 1:
                repeated = Aim(lambda rows, revealed, slots: aim.denoiser(rows % size, revealed, slots))
                return self._sample([repeated], size * copies)[0].expected
            (self._plain[id(generator)],) = self._sample([aim], size)
        return self._plain[id(generator)].expected

    def _sample(self, aims: list[Aim], size: int) -> list[Sample]:
        sampler = sample_ordered if self._settings.sampler == "ordered" else sample_free
        rng = window_rng(self._seed, self._index, "sampler")
        return sampler(aims, self._layout, size, self._settings.sampling_steps, rng)

    def probe(self, generator: Generator) -> None:
        """Raise if the generator cannot give the first logits of this window."""
        self._prepare(generator).denoiser(
            np.arange(1), np.zeros((1, self._layout.slots), np.int8), np.arange(self._layout.slots)
        )

    def _prepare(self, generator: Generator) -> Aim:
        if id(generator) not in self._aims:
            self._aims[id(generator)] = Aim(self._denoiser(generator))
        return self._aims[id(generator)]

    def _denoiser(self, generator: Generator) -> Denoiser:
        if isinstance(generator, OffersLogits):
            encoded = generator.encode(self._context)
            return lambda rows, revealed, slots: _checked(
                generator.logits(encoded[rows], revealed, slots), (len(rows), len(slots))
            )
        drawn = generator.sample(self._context, window_rng(self._seed, self._index, "generator"))
        tokens = _checked(drawn, self._context.packed.shape)
        if not np.isin(tokens, (0, 1)).all():
            raise DriftsimError("the generator's sample holds values other than 0 and 1")
        self._plain[id(generator)] = Sample(tokens.astype(bool), tokens.mean(0))
        held = np.where(tokens, HOLD, -HOLD)
        return lambda rows, revealed, slots: held[rows[:, None], slots]


def _checked(output: NDArray, shape: tuple[int, ...]) -> NDArray:
    output = np.asarray(output)
    if output.shape != shape:
        raise DriftsimError(f"the generator returned shape {output.shape}, not {shape}")
    if np.isnan(output).any():
        raise DriftsimError("the generator returned NaN")
    return output
