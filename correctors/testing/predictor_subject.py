"""A link predictor under test, driven through the same guard that the engine uses."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from driftsim.correctors.runtime.check_settings import CheckSettings
from driftsim.correctors.runtime.predictors import RunningPredictor
from driftsim.correctors.testing.strategies import OPENING, Stream
from driftsim.correctors.testing.subject import Answer, Answers, Broke, Run, Subject
from driftsim.models.links.baselines import DecayedCount, EdgeBank
from driftsim.models.links.memory import GraphMemory
from driftsim.streams.snapshots import Snapshot

BASELINES: dict[str, Callable[[], Any]] = {
    "edgebank": lambda: EdgeBank(GraphMemory()),
    "decayed_count": lambda: DecayedCount(GraphMemory()),
}


class PredictorRun(Run):
    def __init__(self, predictor: Any, stream: Stream) -> None:
        self.root = self._running = RunningPredictor(predictor, strict=True)
        self._stream = stream
        self._running.fit(stream.snapshots[: stream.source])

    def teach(self, windows: Sequence[Snapshot]) -> None:
        for snapshot in windows:
            self._running.observe(snapshot)

    def play(self, windows: Sequence[Snapshot], asks: int = 1) -> Answers:
        """An answer is the score of every pair of known nodes. Only the target period is asked about."""
        answers = {}
        for snapshot in windows:
            if snapshot.index >= self._stream.source:
                pairs = self.known_pairs(snapshot.index)
                for _ in range(max(asks, snapshot is windows[-1])):
                    answers[snapshot.index] = self.ask(pairs, snapshot.index)
            self._running.observe(snapshot)
        if self._running.failure:
            raise Broke(self._running)
        return answers

    def known_pairs(self, index: int) -> NDArray[np.object_]:
        """Each pair of the nodes seen before this window, one way round or the other."""
        nodes = np.array(sorted({n for past in self._stream.snapshots[:index] for n in past.nodes}), object)
        pairs = nodes[np.transpose(np.triu_indices(len(nodes), 1))]
        pairs[::3] = pairs[::3, ::-1].copy()
        return pairs

    def ask(self, pairs: NDArray[np.object_], index: int) -> Answer:
        scores = self._running.score(pairs)
        if scores is None:
            raise Broke(self._running)
        return Answer(scores, partial(_name, pairs, index))


def _name(pairs: NDArray[np.object_], index: int, position: int) -> str:
    return f"the score of ({', '.join(pairs[position])}) for window {index}"


class PredictorSubject(Subject):
    kind = "link predictor"
    other_asks = (2, 0)
    legend = f"A stream is shown as the edges in each window, after {len(OPENING)} windows that never vary."
    random_cure = "seed them in the constructor"

    def __init__(self, name: str, makers: list[Any], settings: CheckSettings, first: Any) -> None:
        super().__init__(name, makers, settings)
        self.slow = hasattr(first, "fit")

    def start(self, stream: Stream) -> PredictorRun:
        return PredictorRun(self.made(stream)[0], stream)

    def windows(self, stream: Stream) -> list[Snapshot]:
        return stream.snapshots

    def arrays(self, window: Snapshot) -> list[NDArray]:
        return [window.nodes, window.edges, *window.columns.arrays().values()]

    def spell(self, stream: Stream) -> str:
        return str([len(snapshot.edges) for snapshot in stream.snapshots[stream.opening :]])
