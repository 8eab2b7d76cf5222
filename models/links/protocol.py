"""The two methods that make a link predictor."""

from typing import Protocol, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from driftsim.streams.snapshots import Snapshot


@runtime_checkable
class Predictor(Protocol):
    """Observes snapshots and scores pairs.

    A predictor may also have `fit(snapshots)`. It is called once, before any `observe`, with the
    training and stopping parts of the source period, less the held-out edges.
    """

    def observe(self, snapshot: Snapshot) -> None:
        """Take in a snapshot. They come in order from index 0, empty ones included."""

    def score(self, pairs: NDArray[np.object_]) -> ArrayLike:
        """A finite number for each of the (n, 2) pairs of observed nodes: higher if a link is likelier next.

        It must change no state, because a resumed run does not score the same windows again.
        """
