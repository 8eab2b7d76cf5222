"""The shape of tokens and pools."""

from dataclasses import dataclass

from driftsim.streams.options import option, validate


@dataclass(frozen=True)
class TokenSettings:
    nodes: int = option(16, "places in a token, the centre's included", "N", within=(2, 64))
    history: int = option(8, "earlier snapshots behind each pool and history", "L", within=(1, 16))
    pool: int = option(1500, "most centres in a window", "P", within=(1, 20_000))
    roster: str = option("recency", "order of a centre's contacts in its token", choices=("recency", "id"))

    def __post_init__(self) -> None:
        validate(self)
