"""The node classifiers' keys of the summary."""

from typing import TypedDict

from driftsim.simulator.engine.task import Row

FEW_NODES = 30


class ClassSummary(TypedDict, total=False):
    nodes: dict[str, Row]


class Accuracy:
    """One classifier's running sums."""

    def __init__(self) -> None:
        self.windows, self.nodes, self._shares, self._right = 0, 0, 0.0, 0.0

    def add(self, share: float, nodes: int) -> None:
        self.windows, self.nodes = self.windows + 1, self.nodes + nodes
        self._shares, self._right = self._shares + share, self._right + share * nodes

    def means(self) -> Row:
        return {
            "accuracy": self._shares / self.windows if self.windows else None,
            "pooled_accuracy": self._right / self.nodes if self.nodes else None,
            "windows": self.windows,
            "nodes": self.nodes,
        }


def class_notes(means: dict[str, Row]) -> list[str]:
    nodes = means["majority"]["nodes"]
    notes = []
    if not nodes:
        return [
            "Node classes cannot be scored: no node that is new in the target period has a label. "
            "Check the ids in --labels, or try an earlier --split."
        ]
    if nodes < FEW_NODES:
        notes.append(
            f"A node is classified once, in its first window, and the target period brings {nodes} with a "
            "label: too few to compare classifiers. An earlier --split gives more."
        )
    if not means["lemd"]["nodes"]:
        notes.append("LEMD has no class scores: the source period has no labelled node to learn from.")
    return notes
