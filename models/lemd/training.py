"""The optimisation that the link and node models share."""

from collections.abc import Callable
from copy import deepcopy

import numpy as np
import torch
from torch import Tensor, nn
from tqdm import tqdm

MOST_WINDOWS = 400
"""Windows from which training samples are taken."""
LEARNING_RATE = 6e-3
WEIGHT_DECAY = 0.05
CHECK_EVERY = 50
PATIENCE = 5
REFIT = 0.5
"""Steps on both parts, for each step that the stopping part found useful."""


def share_out(sizes: list[int], budget: int) -> int:
    """The largest limit for each window that keeps their total within the budget."""
    for place, size in enumerate(sorted(sizes)):
        if size * (len(sizes) - place) > budget:
            return max(1, budget // (len(sizes) - place))
        budget -= size
    return max(sizes, default=1)


def fit(
    network: nn.Module,
    batch_loss: Callable[[bool], Tensor],
    stopping_loss: Callable[[], float] | None,
    steps: int,
    progress: bool,
) -> None:
    """Train until the stopping part stops improving, then go on with both parts at a falling rate.

    `batch_loss(both)` draws a batch from the training part, or from both parts.
    """
    parameters = list(network.parameters())
    optimiser = torch.optim.AdamW(parameters, LEARNING_RATE, weight_decay=WEIGHT_DECAY, fused=True)
    bar = tqdm(total=steps, desc="training LEMD", unit="step", disable=not progress, leave=False)

    def step(both: bool, rate: float) -> None:
        optimiser.param_groups[0]["lr"] = rate
        optimiser.zero_grad()
        batch_loss(both).backward()
        optimiser.step()
        bar.update()

    longest = int(steps / (1 + REFIT))
    useful, lowest, best = longest, np.inf, None
    for done in range(1, longest + 1):
        step(False, LEARNING_RATE)
        if stopping_loss and (done % CHECK_EVERY == 0 or done == longest):
            with torch.no_grad():
                loss = stopping_loss()
            if loss < lowest:
                useful, lowest, best = done, loss, deepcopy(network.state_dict())
            elif done - useful >= PATIENCE * CHECK_EVERY:
                break
    if best:
        network.load_state_dict(best)
    for share in np.linspace(1, 0, max(1, int(REFIT * useful)), endpoint=False):
        step(True, LEARNING_RATE * float(share))
    bar.close()
