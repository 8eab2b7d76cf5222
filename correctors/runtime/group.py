"""Correctors side by side, on one model. No corrector is called from anywhere else."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import numpy as np

from driftsim.correctors.contract import Marginal, Observation, Window
from driftsim.correctors.runtime.building import CorrectorSet, Stack
from driftsim.correctors.runtime.guard import blaming
from driftsim.correctors.runtime.isolation import Isolation
from driftsim.correctors.runtime.running import RunningCorrector, checked_target
from driftsim.streams.errors import DriftsimError


@dataclass(frozen=True, eq=False)
class Correction:
    model: Any
    """The shared model, or the corrector's own adapted copy."""
    target: Marginal | None
    """(D,) the marginals to aim at."""
    by_centre: Marginal | None = None
    """(P, D) if the corrector named a target for each centre. `target` is then its mean."""

    @classmethod
    def of(cls, model: Any, named: Marginal | None) -> "Correction":
        return (
            cls(model, named.mean(0), named) if named is not None and named.ndim == 2 else cls(model, named)
        )


class CorrectorGroup:
    """For each window: `predict`, then once it is revealed `peek`, and `learn`. One that fails drops out."""

    def __init__(self, correctors: CorrectorSet, model: Any, copy: Callable[[Any], Any] = deepcopy) -> None:
        """`copy` makes the private model of a corrector that adapts it."""
        distinct = {id(part): part for parts in correctors.values() for part in parts}
        running = {key: RunningCorrector(part, model, copy) for key, part in distinct.items()}
        self._running = list(running.values())
        self._stacks = {name: [running[id(part)] for part in parts] for name, parts in correctors.items()}
        self.remakers = {name: parts.remake for name, parts in correctors.items() if isinstance(parts, Stack)}
        self.names = list(correctors)
        self.oracles = [name for name, stack in self._stacks.items() if stack[-1].sees_present]
        self.honest = [name for name in self.names if name not in self.oracles]
        self.adapting = [name for name, stack in self._stacks.items() if stack[0].adapts]

    @property
    def failures(self) -> dict[str, str]:
        return {name: part.failure for name, stack in self._stacks.items() for part in stack if part.failure}

    def shipped(self, asked: Sequence[Any] | Mapping[str, Any], built: Sequence[str]) -> str:
        """The one that answers questions: the first that was `asked` for, or `auto`, but never an oracle.

        `built` are the names that came of `asked`. If this group lacks the first, `none` answers.
        """
        if not asked:
            return "auto"
        yardstick = not isinstance(asked, Mapping) and asked[0] in ("none", "oracle")
        return "none" if yardstick or built[1] not in self.honest else built[1]

    def parts(self, name: str) -> list[RunningCorrector]:
        return self._stacks[name]

    def predict(self, window: Window) -> None:
        for corrector in self._working():
            if not corrector.sees_present:
                corrector.predict(window)

    def peek(self, observation: Observation) -> None:
        for corrector in self._working():
            if corrector.sees_present:
                corrector.peek(observation)

    def learn(self, observation: Observation) -> None:
        for corrector in self._working():
            corrector.learn(observation)

    def try_adapted(self, index: int, use: Callable[[Any], object]) -> None:
        """Call `use` on each adapted model, so that blown-up weights stop their own corrector alone."""
        for corrector in self._working():
            if corrector.adapts:
                with corrector.guard(index, "its adapted model"):
                    use(corrector.model)

    def corrections(self, names: Iterable[str]) -> dict[str, Correction]:
        """What each of these correctors last asked for, unless it has failed."""
        failures = self.failures
        stacks = {name: self._stacks[name] for name in names if name not in failures}
        return {name: Correction.of(stack[0].model, stack[-1].target) for name, stack in stacks.items()}

    def copy_targets(self, name: str, observations: Iterable[Observation], since: int) -> dict[int, Marginal]:
        """From window `since` on, the (D,) targets of a fresh copy that is shown these windows and no others.

        It adapts no model, and what it does to its class or its module's globals is undone.
        """
        original, targets = self._stacks[name][-1].plug_in, {}
        with blaming(f"a copy of {name} failed"), Isolation([type(original)])():
            if (copy := self.remakers[name]()) is original:
                raise DriftsimError("its maker always gives the same object")
            for observation in observations:
                window = observation.window
                # A target by centre that was looked up by window has the real pool's rows, not these.
                rows = np.asarray(copy.predict(window), float).reshape(-1, len(window.forecast))
                if window.index >= since:
                    targets[window.index] = checked_target(rows.mean(0), [window.forecast.shape])
                copy.update(observation)
        return targets

    def _working(self) -> list[RunningCorrector]:
        return [corrector for corrector in self._running if not corrector.failure]
