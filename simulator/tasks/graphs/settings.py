"""Options for whole snapshots."""

from dataclasses import dataclass

from driftsim.streams.options import option, validate


@dataclass(frozen=True)
class GraphSettings:
    save_graphs: bool = option(
        False, "write every real snapshot, and one generated under each corrector, to graphs.parquet"
    )


@dataclass(frozen=True)
class FreeRunSettings:
    windows: int = option(1, "how many windows to generate", "N", within=(1, 100_000))
    after: str | None = option(None, "first follow these later events, and start where they end", "DATA")

    def __post_init__(self) -> None:
        validate(self)
