"""What every corrector must satisfy. A property raises `Violation`, with its example in words."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from driftsim.correctors.contract import Observation
from driftsim.correctors.runtime.guard import Guarded
from driftsim.correctors.testing.strategies import POOL, Fork, Stream
from driftsim.correctors.testing.subject import Broke, Corrections, Subject
from driftsim.streams.state import State
from driftsim.streams.tokens.layout import Layout

TOLERANCE = 1e-9
WRITES = ("read-only", "WRITEABLE", "FrozenInstanceError")


class Violation(Exception):
    pass


def difference(first: Corrections, second: Corrections) -> str | None:
    """The earliest place where two runs part."""
    for index in sorted(first.keys() & second.keys()):
        rows = min(len(first[index]), len(second[index]))
        ours, theirs = first[index][:rows], second[index][:rows]
        if len(places := np.argwhere(np.abs(ours - theirs) > TOLERANCE)):
            row, slot = places[0]
            what = "the adapted generator's probability" if row else "the correction"
            values = [f"{run[row, slot]:.6g}" for run in (ours, theirs)]
            if values[0] == values[1]:
                values = [repr(float(run[row, slot])) for run in (ours, theirs)]
            name = Layout.of(ours.shape[1]).names[slot]
            return f"{what} for window {index}, slot {slot} ({name}), was {values[0]} and then {values[1]}"
    return None


def spell(stream: Stream) -> str:
    return "[" + ", ".join(f"{value:g}" for value in stream.marginals[:, 0]) + "]"


def valid_output(subject: Subject, stream: Stream) -> None:
    """D numbers in [0, 1], before any update and on constant, all-zero and all-one streams"""
    levels = {"all-zero": (0, 0), "all-one": (POOL, 0), "constant": stream.steps[0]}
    cases = {name: replace(stream, steps=(step,) * len(stream)) for name, step in levels.items()}
    for name, case in (cases | {"mixed": stream}).items():
        try:
            subject.alone(case)
        except Broke as error:
            if not any(word in str(error) for word in WRITES):
                when = (
                    "Before any update"
                    if str(error).startswith("window 0, in predict")
                    else f"On the {name} stream {spell(case)}"
                )
                raise Violation(
                    f"{when}, it failed at {error}. Likely cause: state that is not set up yet, a division "
                    "by a spread of zero, or a missing clip to [0, 1]."
                ) from None


def unchanged_inputs(subject: Subject, stream: Stream) -> None:
    """it modifies neither the window nor the observation"""
    cause = (
        "Likely cause: `+=` or an assignment on an array that it was handed or has kept. Take a copy first."
    )
    observations = subject.observations(stream)
    before = list(map(_content, observations))
    try:
        with subject.isolated():
            subject.start(stream).play(observations)
    except Broke as error:
        if any(word in str(error) for word in WRITES):
            raise Violation(f"It tried to write to its input at {error}. {cause}") from None
    for observation, content in zip(observations, before, strict=True):
        if _content(observation) != content:
            raise Violation(f"The arrays of window {observation.window.index} were changed. {cause}")


def _content(observation: Observation) -> list[bytes]:
    window = observation.window
    arrays = (
        observation.marginal,
        observation.tokens,
        window.forecast,
        window.covariates,
        window.context.packed,
    )
    return [array.tobytes() for array in arrays]


def determinism(subject: Subject, stream: Stream) -> None:
    """the same stream and seed give the same corrections"""
    if found := difference(subject.alone(stream), subject.alone(stream)):
        raise Violation(
            f"In two runs over the stream {spell(stream)}, {found}. This is not a leak. Likely cause: "
            "unseeded random numbers (use window.rng()), or the clock."
        )


def repeatable_prediction(subject: Subject, stream: Stream) -> None:
    """predicting twice changes nothing"""
    if found := difference(subject.alone(stream), subject.alone(stream, twice=True)):
        raise Violation(
            f"Asked once and then twice a window on the stream {spell(stream)}, {found}. Likely cause: "
            "predict changes state, or draws from a stored random generator. Learn in update, and use "
            "window.rng()."
        )


def separate_instances(subject: Subject, fork: Fork) -> None:
    """instances share no state"""
    # Reversed, the other stream differs from the start, where a cache keyed by window would show.
    other = replace(fork.second, steps=fork.second.steps[fork.at :: -1])
    alone = subject.alone(fork.first, fork.at + 1)
    with subject.isolated():
        subject.start(other).play(subject.observations(other))
        after = subject.start(fork.first).play(subject.observations(fork.first, fork.at + 1))
    if found := difference(alone, after):
        raise Violation(
            f"Alone, and then after another instance had seen {spell(other)}, {found}. Likely cause: a list, "
            "dict or cache on the class, in a global or in a default argument. Create it in __init__."
        )


def measurability(subject: Subject, fork: Fork) -> None:
    """the correction for a window depends on earlier windows alone"""
    first, second = (subject.alone(stream, fork.at + 1) for stream in (fork.first, fork.second))
    if not (found := difference(first, second)):
        return
    # Give the second stream the first's window, to see whether the later ones matter too.
    steps = fork.first.steps[: fork.at + 1] + fork.second.steps[fork.at + 1 :]
    later = difference(first, subject.alone(replace(fork.second, steps=steps), fork.at + 1))
    if later or difference({index: first[index] for index in range(fork.at)}, second):
        cause = "it depends on later windows, as with a centred average or a fit on the whole stream"
    else:
        cause = (
            "it uses the very window that it predicts: an off-by-one, or an average or fit that includes it"
        )
    raise Violation(
        f"The streams {spell(fork.first)} and {spell(fork.second)} agree before window {fork.at}, yet "
        f"{found}. It sees the future. Likely cause: {cause}."
    )


def resumption(subject: Subject, stream: Stream) -> None:
    """a resumed corrector predicts the same"""
    observations, cut = subject.observations(stream), (stream.source + len(stream)) // 2
    with subject.isolated():
        run = subject.start(stream)
        state = State(run.group)
        run.teach(observations[:cut])
        saved, whole = state.save(), run.play(observations[cut:])
    with subject.isolated():
        run = subject.start(stream)
        state = State(run.group)
        stateless = any(part.foreign and not part.offers_state for part in state.instances(Guarded))
        run.teach(observations[: cut if stateless else stream.source])
        state.restore(saved)
        resumed = run.play(observations[cut:])
    if found := difference(whole, resumed):
        raise Violation(
            f"Run through, and then resumed at window {cut} of the stream {spell(stream)}, {found}. Likely "
            "cause: state() or restore() leaves something out."
        )


BASIC = (valid_output, unchanged_inputs)
ON_FORKS = (separate_instances, measurability)
ALL: tuple[Callable[[Subject, Any], None], ...] = (
    *BASIC,
    determinism,
    repeatable_prediction,
    resumption,
    *ON_FORKS,
)
