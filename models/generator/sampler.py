"""One window's draws from generators of any level."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy.special import logit

from driftsim.models.generator.by_centre import aimed_by_centre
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
DRAWN_TWICE = 128
Request = tuple[Generator, NDArray[np.float64] | None]
"""A generator and its target: (D,) for the pool, (P, D) for each centre, or None to leave it as it is."""


class WindowSampler:
    """Every call reuses the window's random numbers, and each generator encodes the pool once."""

    def __init__(
        self, context: Context, layout: Layout, settings: SamplerSettings, seed: int, index: int
    ) -> None:
        self._context, self._layout, self._settings = context, layout, settings
        self._seed, self._index = seed, index
        self._aims: dict[int, Aim] = {}
        self._plain: dict[int, Sample] = {}
        self._first: WindowSampler | None = None
        self._rows, self._purpose = np.arange(len(context)), ""

    def again(self) -> tuple["WindowSampler", NDArray[np.int64]]:
        """A sampler whose draws are independent of this one's, and the rows of the pool that it draws.

        Re-aiming ties a pool's centres together, so it is a pool of its own, with its own random numbers.
        """
        other = WindowSampler(self._context, self._layout, self._settings, self._seed, self._index)
        rows = window_rng(self._seed, self._index, "drawn twice").permutation(len(self._context))
        other._first, other._rows, other._purpose = self, np.sort(rows[:DRAWN_TWICE]), "second "
        return other, other._rows

    def draw(self, requests: Sequence[Request]) -> list[Sample]:
        """A token for each centre, for each request."""
        aims = [self._aim(*request) for request in requests]
        known = [self._plain.get(id(generator)) if target is None else None for generator, target in requests]
        missing = [aim for aim, sample in zip(aims, known, strict=True) if sample is None]
        drawn = iter(self._sample(missing, len(self._rows)) if missing else ())
        return [sample or next(drawn) for sample in known]

    def forecast(self, generator: Generator) -> NDArray[np.float64]:
        """The generator's own marginals. A small pool is sampled several times, to average out chance."""
        aim, size = self._prepare(generator), len(self._rows)
        if id(generator) not in self._plain:
            if (copies := FORECAST_TOKENS // size) > 1:
                repeated = Aim(lambda rows, revealed, slots: aim.denoiser(rows % size, revealed, slots))
                return self._sample([repeated], size * copies)[0].expected
            (self._plain[id(generator)],) = self._sample([aim], size)
        return self._plain[id(generator)].expected

    def _sample(self, aims: list[Aim], size: int) -> list[Sample]:
        sampler = sample_ordered if self._settings.sampler == "ordered" else sample_free
        rng = window_rng(self._seed, self._index, f"{self._purpose}sampler")
        return sampler(aims, self._layout, size, self._settings.sampling_steps, rng)

    def probe(self, generator: Generator) -> None:
        """Raise if the generator cannot give the first logits of this window."""
        self._prepare(generator).denoiser(
            np.arange(1), np.zeros((1, self._layout.slots), np.int8), np.arange(self._layout.slots)
        )

    def _aim(self, generator: Generator, target: NDArray[np.float64] | None) -> Aim:
        aim = self._prepare(generator)
        if target is None or target.ndim == 1:
            return replace(aim, target=target)
        if self._settings.sampler == "free":
            return Aim(lambda rows, revealed, slots: logit(target[self._rows[rows, None], slots]))
        return aimed_by_centre(aim.denoiser, target[self._rows], self._layout)

    def _prepare(self, generator: Generator) -> Aim:
        if id(generator) not in self._aims:
            self._aims[id(generator)] = Aim(self._denoiser(generator))
        return self._aims[id(generator)]

    def _denoiser(self, generator: Generator) -> Denoiser:
        if isinstance(generator, OffersLogits):
            if self._first:
                whole, chosen = self._first._prepare(generator).denoiser, self._rows
                return lambda rows, revealed, slots: whole(chosen[rows], revealed, slots)
            encoded = generator.encode(self._context)
            return lambda rows, revealed, slots: _checked(
                generator.logits(encoded[rows], revealed, slots), (len(rows), len(slots))
            )
        # Always for the whole pool: what it gives one centre may depend on the others.
        rng = window_rng(self._seed, self._index, f"{self._purpose}generator")
        tokens = _checked(generator.sample(self._context, rng), self._context.packed.shape)
        if not np.isin(tokens, (0, 1)).all():
            raise DriftsimError("the generator's sample holds values other than 0 and 1")
        tokens = tokens[self._rows].astype(bool)
        self._plain[id(generator)] = Sample(tokens, tokens.mean(0), tokens)
        held = np.where(tokens, HOLD, -HOLD)
        return lambda rows, revealed, slots: held[rows[:, None], slots]


def _checked(output: NDArray, shape: tuple[int, ...]) -> NDArray:
    output = np.asarray(output)
    if output.shape != shape:
        raise DriftsimError(f"the generator returned shape {output.shape}, not {shape}")
    if np.isnan(output).any():
        raise DriftsimError("the generator returned NaN")
    return output
