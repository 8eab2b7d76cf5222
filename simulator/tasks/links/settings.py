"""Options for link prediction and node classification."""

from dataclasses import dataclass
from typing import Any

from driftsim.models.lemd.settings import LemdSettings
from driftsim.streams.options import option, validate

DEFAULT_CORRECTORS = ("persistence", "anchor", "auto")
"""`tta` is not among them: its gradient steps would take longer than all the rest of a window."""


@dataclass(frozen=True)
class PredictorTraining(LemdSettings):
    """What shapes the trained model, and is stored with it."""

    directed: bool = option(False, "predict ordered pairs: a link from A to B is not one from B to A")
    hold_out: str | None = option(
        None,
        "keep this category of edges out of LEMD's training and score it apart; "
        "cluster:I is the I-th largest k-means cluster of the edge features",
        "CATEGORY",
    )
    clusters: int = option(5, "k-means clusters for --hold-out cluster:I", "K", within=(2, 100))


@dataclass(frozen=True)
class PredictionSettings:
    """What shapes a replay."""

    predictor: tuple[Any, ...] = option((), "also deploy this link predictor; repeatable", "FILE.py:Class")
    link_correctors: tuple[Any, ...] = option(
        (),
        f"as --corrector, for the link predictors; by default {', '.join(DEFAULT_CORRECTORS)}",
        "NAME|FILE.py:Class",
    )
    save_pairs: bool = option(False, "write every scored pair and its scores to pairs.parquet")
    top_k: int = option(0, "list the K likeliest links of the next window", "K", within=(0, 100_000))
    max_positives: int = option(
        2000,
        "most links scored in a window; more also enlarges the samples behind MRR and log loss",
        "N",
        within=(1, 1_000_000),
    )
    labels: str | None = option(None, "classify nodes; a table of node id and class", "FILE")
    node_features: str | None = option(
        None, "for LEMD and --labels; a table of node id, numbers and perhaps a time", "FILE"
    )

    def __post_init__(self) -> None:
        validate(self)
