"""What shapes a trained LEMD."""

from dataclasses import dataclass

from driftsim.streams.options import option, validate

PARTS = ("invariance", "correlation", "evolution", "extrapolation")
HEADS = ("full", "dot", "history", "faithful")


@dataclass(frozen=True)
class LemdSettings:
    lemd_steps: int = option(1500, "most gradient steps for LEMD", "N", within=(1, 1_000_000))
    lemd_samples: int = option(
        30_000, "about how many edges, or labelled nodes, LEMD trains on", "N", within=(10, 200_000)
    )
    lemd_width: int = option(16, "size d of LEMD's messages", "D", within=(2, 256))
    lemd_messages: int = option(12, "latest contacts M that send a node a message", "M", within=(1, 32))
    lemd_counterfactuals: int = option(4, "counterfactuals K of each node's messages", "K", within=(1, 64))
    lemd_invariance: float = option(1e-3, "weight of the invariance loss", "W", within=(0, 1000))
    lemd_correlation: float = option(1e-4, "weight of the correlation loss", "W", within=(0, 1000))
    lemd_head: str = option(
        "full",
        "what scores a link: the ends' embeddings and the pair's history (full), "
        "the embeddings' dot product (dot), the history with no messages (history), "
        "or two hops of messages and nothing else, as in the paper, for classes too (faithful)",
        choices=HEADS,
    )
    lemd_without: tuple[str, ...] = option((), "train LEMD without this part; repeatable", choices=PARTS)

    def __post_init__(self) -> None:
        validate(self)
