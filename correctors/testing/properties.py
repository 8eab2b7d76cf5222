"""What every plug-in must satisfy. A property raises `Violation`, with its example in words."""

from dataclasses import replace

import numpy as np

from driftsim.correctors.runtime.guard import Guarded
from driftsim.correctors.testing.predictor_subject import PredictorSubject
from driftsim.correctors.testing.strategies import POOL, Fork, Stream
from driftsim.correctors.testing.subject import Answer, Answers, Broke, Subject
from driftsim.streams.state import State

TOLERANCE = 1e-9
# In single precision, a product of matrices rounds differently with the number of rows.
BATCH_TOLERANCE = 1e-4
WRITES = ("read-only", "WRITEABLE", "FrozenInstanceError")


class Violation(Exception):
    pass


def difference(first: Answers, second: Answers, tolerance: float = TOLERANCE) -> str | None:
    """The earliest place where two runs part."""
    for index in sorted(first.keys() & second.keys()):
        shared = min(len(first[index].values), len(second[index].values))
        ours, theirs = first[index].values[:shared], second[index].values[:shared]
        if len(places := np.flatnonzero(np.abs(ours - theirs) > tolerance * np.abs(ours).max())):
            values = [f"{run[places[0]]:.6g}" for run in (ours, theirs)]
            if values[0] == values[1]:
                values = [repr(float(run[places[0]])) for run in (ours, theirs)]
            return f"{first[index].name(places[0])} was {values[0]} and then {values[1]}"
    return None


def valid_output(subject: Subject, stream: Stream) -> None:
    """its output can be used, from the start and on constant, empty and full streams"""
    levels = {"all-zero": (0, 0), "all-one": (POOL, 0), "constant": stream.drawn[0]}
    streams = {name: stream.redrawn((step,) * len(stream.drawn)) for name, step in levels.items()}
    cases = [(f"On the {name}", case, subject.windows(case)) for name, case in streams.items()]
    others = {"On the": subject.windows(stream), **subject.cases(stream)}
    for words, case, windows in [*cases, *((words, stream, windows) for words, windows in others.items())]:
        try:
            with subject.isolated():
                subject.start(case).play(windows)
        except Broke as error:
            if any(word in str(error) for word in WRITES):
                continue
            when, cure = f"{words} stream {subject.spell(case)}", error.cure
            if str(error).startswith("window 0, in predict"):
                when, cure = "Before any update", cure or "Return window.forecast until there is a past."
            elif words.startswith("With a pool"):
                cure = "Centres come and go, so keep what you know of each under its id in window.centres."
            raise Violation(f"{when}, it failed at {error}. {cure}".strip()) from None


def unchanged_inputs(subject: Subject, stream: Stream) -> None:
    """it modifies nothing that it is handed"""
    cause = (
        "Likely cause: `+=`, a sort or an assignment on an array that it was handed or has kept. "
        "Take a copy first."
    )
    windows = subject.windows(stream)
    before = [[array.tobytes() for array in subject.arrays(window)] for window in windows]
    try:
        with subject.isolated():
            subject.start(stream).play(windows)
    except Broke as error:
        if any(word in str(error) for word in WRITES):
            raise Violation(f"It tried to write to its input at {error}. {cause}") from None
    for index, (window, content) in enumerate(zip(windows, before, strict=True)):
        if [array.tobytes() for array in subject.arrays(window)] != content:
            raise Violation(f"The arrays of window {index} were changed. {cause}")


def determinism(subject: Subject, stream: Stream) -> None:
    """the same stream and seed give the same output"""
    if found := difference(subject.alone(stream), subject.alone(stream)):
        raise Violation(
            f"In two runs over the stream {subject.spell(stream)}, {found}. This is not a leak. Likely "
            f"cause: unseeded random numbers ({subject.random_cure}), or the clock."
        )


def repeatable_prediction(subject: Subject, stream: Stream) -> None:
    """being asked changes no later answer"""
    once = subject.alone(stream)
    for asks in subject.other_asks:
        if found := difference(once, subject.alone(stream, asks=asks)):
            raise Violation(
                f"Asked once a window, and then {'twice' if asks else 'in the last window alone'}, on the "
                f"stream {subject.spell(stream)}, {found}. Likely cause: it changes its state when it is "
                "asked, or draws from a stored random generator. Learn only from what has been revealed."
            )


def batch_independence(subject: PredictorSubject, stream: Stream) -> None:
    """a pair's score depends neither on the other pairs asked about nor on their order"""

    def scores(rows: np.ndarray | slice) -> Answer:
        # A fresh predictor each time, so that one which learns from being asked is not blamed here.
        with subject.isolated():
            run = subject.start(stream)
            run.teach(subject.windows(stream))
            return run.ask(run.known_pairs(len(stream))[rows], len(stream))

    whole = scores(slice(None))
    order = np.random.default_rng(len(stream)).permutation(len(whole.values))
    batches = {"in another order": order, "among a few, some repeated": order[[0, 1, 2, 3, 1, 1, 4]]}
    for how, rows in (batches | {"alone": order[:1]}).items():
        part, expected = scores(rows), whole.values.copy()
        expected[rows] = part.values
        if found := difference({0: whole}, {0: replace(whole, values=expected)}, BATCH_TOLERANCE):
            raise Violation(
                f"Asked about among all pairs, and then {how}, after the stream {subject.spell(stream)}, "
                f"{found}. A run asks about the window's real edges, so the batch gives the present away. "
                "Likely cause: it counts, ranks or normalises over the pairs that it is handed."
            )


def separate_instances(subject: Subject, fork: Fork) -> None:
    """instances share no state"""
    # Reversed, the other stream differs from the start, where a cache keyed by window would show.
    other = fork.second.redrawn(fork.second.steps[fork.second.opening : fork.at + 1][::-1])
    alone = subject.alone(fork.first, fork.at + 1)
    with subject.isolated():
        subject.start(other).play(subject.windows(other))
        after = subject.start(fork.first).play(subject.windows(fork.first)[: fork.at + 1])
    if found := difference(alone, after):
        raise Violation(
            f"Alone, and then after another instance had seen {subject.spell(other)}, {found}. Likely cause: "
            "a list, dict or cache on the class, in a global or in a default argument. Create it in __init__."
        )


def measurability(subject: Subject, fork: Fork) -> None:
    """its output for a window depends on earlier windows alone"""
    first, second = (subject.alone(stream, fork.at + 1) for stream in (fork.first, fork.second))
    if not (found := difference(first, second)):
        return
    # Give the second stream the first's window, to see whether the later ones matter too.
    steps = fork.first.steps[: fork.at + 1] + fork.second.steps[fork.at + 1 :]
    later = difference(first, subject.alone(replace(fork.second, steps=steps), fork.at + 1))
    if later or difference({index: first[index] for index in first if index < fork.at}, second):
        cause = "it depends on later windows, as with a centred average or a fit on the whole stream"
    else:
        cause = (
            "it uses the very window that it predicts: an off-by-one, or an average or fit that includes it"
        )
    raise Violation(
        f"The streams {subject.spell(fork.first)} and {subject.spell(fork.second)} agree before window "
        f"{fork.at}, yet {found}. It sees the future. Likely cause: {cause}."
    )


def resumption(subject: Subject, stream: Stream) -> None:
    """it gives the same output once it has been resumed"""
    windows, cut = subject.windows(stream), (stream.source + len(stream)) // 2
    with subject.isolated():
        run = subject.start(stream)
        state = State(run.root)
        run.teach(windows[:cut])
        saved, whole = state.save(), run.play(windows[cut:])
    with subject.isolated():
        run = subject.start(stream)
        state = State(run.root)
        stateless = any(part.foreign and not part.offers_state for part in state.instances(Guarded))
        run.teach(windows[: cut if stateless else stream.source])
        state.restore(saved)
        resumed = run.play(windows[cut:])
    if found := difference(whole, resumed):
        raise Violation(
            f"Run through, and then resumed at window {cut} of the stream {subject.spell(stream)}, {found}. "
            "Likely cause: state() or restore() leaves something out."
        )


BASIC = (valid_output, unchanged_inputs)
ON_FORKS = (separate_instances, measurability)
OF_CORRECTORS = (*BASIC, determinism, repeatable_prediction, resumption, *ON_FORKS)
OF_PREDICTORS = (*BASIC, determinism, repeatable_prediction, batch_independence, resumption, *ON_FORKS)
