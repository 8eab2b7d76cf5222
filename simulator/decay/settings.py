"""Where `decay` trains."""

from dataclasses import dataclass

from driftsim.streams.options import option, validate


@dataclass(frozen=True)
class DecaySettings:
    points: int = option(
        8, "most evenly spaced points at which to train, from the split on", "N", within=(2, 64)
    )

    def __post_init__(self) -> None:
        validate(self)
