"""The experiments, as workers run them: (data, plan, case, the user's options) to plain figures."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch

from driftsim.models.generator.diffusion import Diffusion
from driftsim.models.generator.examples import Examples
from driftsim.models.generator.sampler import WindowSampler
from driftsim.models.generator.settings import GeneratorTraining, SamplerSettings
from driftsim.models.generator.training import descend, new_generator
from driftsim.simulator.analysis.errors import busiest_slots, score
from driftsim.simulator.engine.compute import computing
from driftsim.simulator.engine.deployment import Deployment
from driftsim.simulator.engine.inputs import prepare
from driftsim.simulator.engine.training import fit
from driftsim.simulator.settings import Settings
from driftsim.simulator.studies.increments import increments
from driftsim.simulator.studies.periods import Periods
from driftsim.simulator.studies.plan import ARMS, Plan
from driftsim.streams.errors import DriftsimError

LOSS_TOKENS = 6000
POOL = 1500
"""The paper's number of held-out sequences."""


def conduct(experiment: str, data: str, plan: dict[str, Any], case: dict[str, Any], **options: Any) -> Any:
    shaping = {name: case[name] for name in ("nodes", "roster") if name in case} | ARMS.get(
        case.get("arm", ""), {}
    )
    settings, planned = Settings.of(**options | shaping, quiet=True), Plan(**plan)
    with computing():
        if experiment == "training":
            return training(data, settings, planned, case["family"], case["repeat"])
        run = {"sampling": sampling, "correction": correction, "increments": increments}[experiment]
        return run(data, settings, planned)


def _start(family: str, examples: Examples, steps: int, seed: int) -> tuple[Any, Iterator[int]]:
    """An untrained generator and its steps. As in the paper: loss (1) alone, and no early stopping."""
    if family == "diffusion":
        diffusion = Diffusion(steps=steps, seed=seed)
        diffusion.begin(examples)
        return diffusion, diffusion.descend(examples)
    settings = GeneratorTraining(steps, objective="any-order")
    generator = new_generator(examples, settings, seed)
    return generator, descend(generator, examples, settings, seed)


def training(data: Any, settings: Settings, plan: Plan, family: str, repeat: int) -> dict[str, list[float]]:
    """Loss at each checkpoint, always on the same tokens with the same masks or noise."""
    periods, seed = Periods.of(data, settings), settings.common.seed + repeat
    generator, steps = _start(family, periods.training, max(plan.checkpoints), seed)
    losses: dict[str, list[float]] = {name: [] for name in vars(periods)}
    for step in steps:
        if step not in plan.checkpoints:
            continue
        for name, examples in vars(periods).items():
            # A short period is gone through several times, since one mask says little about a token.
            some = examples[np.arange(LOSS_TOKENS) % len(examples)]
            with torch.no_grad():
                loss = generator.loss(some.context, some.tokens, np.random.default_rng(seed))
            losses[name].append(loss.item())
    return losses


def sampling(data: Any, settings: Settings, plan: Plan) -> dict[str, dict[str, list[float]]]:
    """Errors for each number of sampling steps. As in the paper, a period's tokens form one pool."""
    periods, seed = Periods.of(data, settings), settings.common.seed
    generator, steps = _start("masked", periods.training, plan.fitted[1], seed)
    list(steps)
    layout, joint = generator.layout, busiest_slots(periods.training.tokens)
    # Pools of one size, or the smaller would have the higher floor by chance alone.
    size, found = min(POOL, len(periods.source), len(periods.target)), {}
    for name in ("source", "target"):
        examples, errors = getattr(periods, name), []
        for count in plan.sampling_steps:
            for draw in range(plan.draws):
                pool = examples[np.arange(draw * size, (draw + 1) * size) % len(examples)]
                sampler = WindowSampler(pool.context, layout, SamplerSettings("free", count), seed, draw)
                (sample,) = sampler.draw([(generator, None)])
                errors += score(pool.tokens, [sample.tokens], [None], layout, joint)[1]
        found[name] = {
            key: np.reshape([getattr(e, key) for e in errors], (-1, plan.draws)).mean(1).tolist()
            for key in ("marginal_error", "joint_error")
        }
    return found


def correction(data: Any, settings: Settings, plan: Plan) -> dict[str, Any]:
    """One replay with every corrector, scored window by window as in `driftsim run`."""
    tta = f"tta(steps={plan.tta_steps},reset=True)"
    lineup = {name: name for name in ("anchor", "auto")} | {"tta": tta, "tta+anchor": f"{tta}+anchor"}
    lineup |= {f"oracle {strength}": f"oracle(strength={strength})" for strength in plan.strengths}
    lineup |= {f"anchor {k}": f"anchor(k={k})" for k in plan.histories}
    settings = Settings.of(**{"steps": plan.fitted[1], **settings.given, "correctors": lineup})
    prepared, tasks = prepare(data, settings), ["generation"]
    with Deployment.of(fit(prepared, settings, tasks=tasks), settings, tasks=tasks) as deployment:
        for snapshot in prepared.snapshots(deployment.window.index):
            deployment.feed(snapshot)
            if deployment.summary()["windows"] == plan.most_windows:
                break
    summary = deployment.result().summary
    if failures := summary["failures"]:
        raise DriftsimError("; ".join(f"{name} failed at {failure}" for name, failure in failures.items()))
    if not summary["windows"]:
        raise DriftsimError("no target window could be scored: try a larger --every")
    return {"windows": summary["windows"], "correctors": summary["correctors"]}
