"""How the generator is trained and sampled."""

from dataclasses import dataclass

from driftsim.streams.options import option, validate


@dataclass(frozen=True)
class GeneratorTraining:
    steps: int = option(1200, "most gradient steps for the generator", "STEPS", within=(1, 10**6))
    hidden: int = option(128, "width of the generator's layers", "WIDTH", within=(4, 2048))
    objective: str = option(
        "both",
        "train on the any-order loss alone, or on the sampler's own reveal order as well",
        choices=("both", "any-order"),
    )

    def __post_init__(self) -> None:
        validate(self)


@dataclass(frozen=True)
class SamplerSettings:
    sampler: str = option(
        "ordered",
        "ordered: valid tokens, exact re-aiming; free: any order and a fixed shift, as in the paper",
        choices=("ordered", "free"),
    )
    sampling_steps: int = option(6, "blocks in which a token's slots are revealed", "STEPS", within=(1, 2080))
    entropy_floor: float = option(
        0.0, "keep each of the generator's probabilities this far from 0 and 1", "P", within=(0, 0.5)
    )

    def __post_init__(self) -> None:
        validate(self)
