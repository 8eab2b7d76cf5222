"""The first paper's experiments, as workers run them: each cell trains a generator and measures it."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from driftsim.models.generator.diffusion import Diffusion
from driftsim.models.generator.examples import Examples
from driftsim.models.generator.network import MaskedGenerator
from driftsim.models.generator.sampler import WindowSampler
from driftsim.models.generator.settings import GeneratorTraining, SamplerSettings
from driftsim.models.generator.training import descend, new_generator
from driftsim.simulator.analysis.errors import busiest_slots, score
from driftsim.simulator.engine.compute import computing
from driftsim.simulator.engine.deployment import Deployment
from driftsim.simulator.engine.training import fit
from driftsim.simulator.settings import Settings
from driftsim.simulator.studies.findings import TOKENS
from driftsim.simulator.studies.increments import increments
from driftsim.simulator.studies.periods import Periods
from driftsim.simulator.studies.plan import Plan
from driftsim.streams.errors import DriftsimError

LOSS_TOKENS = 6000
POOL = 1500
"""The paper's number of held-out sequences."""
PAPER_LIKE = {"free_places": 0, "sampler": "free", "objective": "any-order", "quiet": True}


def conduct(data: str, plan: dict[str, Any], case: dict[str, Any], **options: Any) -> dict[str, Any]:
    """The result of each of the case's experiments."""
    settings = Settings.of(**options | PAPER_LIKE, roster=case["roster"], nodes=case["nodes"])
    planned, asked = Plan(**plan), case["experiments"]
    with computing():
        if "increments" in asked:
            return {"increments": increments(data, settings, planned)}
        periods, seed = Periods.of(data, settings, case["control"]), settings.common.seed + case["repeat"]
        generator, steps = _start(case["family"], periods.training, planned.checkpoints[-1], seed)
        watched = planned.checkpoints if "training" in asked else ()
        losses = [_losses(generator, periods, seed) for step in steps if step in watched]
        found: dict[str, Any] = {}
        if losses:
            found["training"] = dict(zip(TOKENS, np.transpose(losses).tolist(), strict=True))
            found["training"]["tokens"] = len(periods.training)
        if "sampling" in asked:
            found["sampling"] = sampling(generator, periods, planned, seed)
        if "correction" in asked:
            found["correction"] = correction(generator, periods, planned, settings)
        return found


def _start(family: str, examples: Examples, steps: int, seed: int) -> tuple[Any, Iterator[int]]:
    """An untrained generator and its steps. As in the paper: loss (1) alone, and no early stopping."""
    if family == "diffusion":
        diffusion = Diffusion(steps=steps, seed=seed)
        diffusion.begin(examples)
        return diffusion, diffusion.descend(examples)
    settings = GeneratorTraining(steps, objective="any-order")
    generator = new_generator(examples, settings, seed)
    return generator, descend(generator, examples, settings, seed)


@torch.no_grad()
def _losses(generator: Any, periods: Periods, seed: int) -> list[float]:
    """Always on the same tokens, with the same masks or noise."""
    losses = []
    for examples in (getattr(periods, name) for name in TOKENS):
        # A short period is gone through several times, since one mask says little about a token.
        some = examples[np.arange(LOSS_TOKENS) % len(examples)]
        losses.append(generator.loss(some.context, some.tokens, np.random.default_rng(seed)).item())
    return losses


def sampling(generator: MaskedGenerator, periods: Periods, plan: Plan, seed: int) -> dict[str, Any]:
    """The target's marginal error at each number of steps, and each period's joint error at the most.

    As in the paper, a period's tokens form one pool.
    """
    layout, joint = generator.layout, busiest_slots(periods.training.tokens)

    def mean_error(examples: Examples, size: int, steps: int, name: str) -> float:
        errors = []
        for draw in range(plan.draws):
            pool = examples[np.arange(draw * size, (draw + 1) * size) % len(examples)]
            sampler = WindowSampler(pool.context, layout, SamplerSettings("free", steps), seed, draw)
            (sample,) = sampler.draw([(generator, None)])
            errors += score(pool.tokens, [sample.tokens], [None], layout, joint)[1]
        return float(np.mean([getattr(error, name) for error in errors]))

    # The floors' pools have one size, or the smaller would have the higher floor by chance alone.
    shared, whole = min(POOL, len(periods.source), len(periods.target)), min(POOL, len(periods.target))
    return {
        "marginal_error": [
            mean_error(periods.target, whole, n, "marginal_error") for n in plan.sampling_steps
        ],
        "floors": {
            name: mean_error(getattr(periods, name), shared, plan.sampling_steps[-1], "joint_error")
            for name in TOKENS
        },
    }


def correction(
    generator: MaskedGenerator, periods: Periods, plan: Plan, settings: Settings
) -> dict[str, Any]:
    """One replay of this generator with every corrector, scored window by window as in `driftsim run`."""
    tta = f"tta(steps={plan.tta_steps},reset=True)"
    asked = {name: name for name in ("anchor", "auto")} | {"tta": tta, "tta+anchor": f"{tta}+anchor"}
    asked |= {f"oracle {strength}": f"oracle(strength={strength})" for strength in plan.strengths}
    asked |= {f"anchor {k}": f"anchor(k={k})" for k in plan.histories}
    settings = Settings.of(**settings.given, correctors=asked)
    first = periods.prepared.framing.period.target
    model = replace(
        fit(periods.prepared, settings, tasks=()),
        source=periods.snapshots[:first],
        generator=generator.to_arrays(),
        joint_slots=busiest_slots(periods.training.tokens),
    )
    with Deployment.of(model, settings, tasks=["generation"]) as deployment:
        busy = 0
        for snapshot in periods.snapshots[first:]:
            deployment.feed(snapshot)
            if (busy := busy + bool(len(snapshot.edges))) == plan.most_windows:
                break
    summary = deployment.result().summary
    if failures := summary["failures"]:
        raise DriftsimError("; ".join(f"{name} failed at {failure}" for name, failure in failures.items()))
    if not summary["windows"]:
        raise DriftsimError("no target window could be scored: try a larger --every")
    kept = ("marginal_error", "joint_error", "oracle_share")
    correctors = {name: {key: own[key] for key in kept} for name, own in summary["correctors"].items()}
    return {"windows": summary["windows"], "correctors": correctors}
