"""How hard a plug-in is checked. It stands apart from the kit, so that `--help` need not load that."""

from dataclasses import dataclass

from driftsim.streams.options import option, validate
from driftsim.streams.tokens.settings import TokenSettings


@dataclass(frozen=True)
class CheckSettings:
    examples: int = option(
        25, "streams tried for each property; thrice that for measurability", "N", within=(1, 10**6)
    )
    nodes: int = option(TokenSettings.nodes, "places in a token", "N", within=(2, 64))
    covariates: int = option(0, "covariate columns to hand the corrector", "C", within=(0, 32))
    links: bool = option(False, "hand the corrector a link predictor's segments instead of tokens")
    seed: int = option(0, "fixes the search", "SEED", within=(0, 2**32 - 1))

    def __post_init__(self) -> None:
        validate(self)
