"""The optimisation that the link and node models share."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils import parameters_to_vector, vector_to_parameters

from driftsim.streams.progress import progress_bar

MOST_WINDOWS = 400
"""Windows from which training samples are taken."""
LEARNING_RATE = 6e-3
WEIGHT_DECAY = 0.3
AVERAGING = 0.04
"""The stopping part judges a moving average of the weights, which is far less noisy than the last step's."""
CHECK_EVERY = 50
PATIENCE = 4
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
    stopping_loss: Callable[[], float],
    steps: int,
    progress: bool,
    least_refit: int = 1,
) -> None:
    """Train until the stopping part stops improving, then go on with both parts at a falling rate.

    `batch_loss(both)` draws a batch from the training part, or from both parts.
    """
    parameters = list(network.parameters())
    optimiser = torch.optim.AdamW(parameters, LEARNING_RATE, weight_decay=WEIGHT_DECAY, fused=True)
    # The parameters become views of one vector, so that averaging them is one operation.
    weights = parameters_to_vector(parameters).detach()
    vector_to_parameters(weights, parameters)
    average, best = weights.clone(), weights.clone()

    def step(both: bool, rate: float) -> None:
        optimiser.param_groups[0]["lr"] = rate
        optimiser.zero_grad()
        batch_loss(both).backward()
        optimiser.step()
        bar.update()

    @torch.no_grad()
    def loss_of_average() -> float:
        latest = weights.clone()
        weights.copy_(average)
        loss = stopping_loss()
        weights.copy_(latest)
        return loss

    longest = int(steps / (1 + REFIT))
    useful, lowest = 0, np.inf
    with progress_bar(None, "LEMD", steps, progress) as bar:
        for done in range(1, longest + 1):
            step(False, LEARNING_RATE)
            average.lerp_(weights, max(AVERAGING, 1 / done))
            if done % CHECK_EVERY == 0 or done == longest:
                if (loss := loss_of_average()) < lowest:
                    useful, lowest, best = done, loss, average.clone()
                elif done - useful >= PATIENCE * CHECK_EVERY:
                    break
        weights.copy_(best)
        for share in np.linspace(
            1, 0, max(1, int(REFIT * useful), min(least_refit, steps - longest)), endpoint=False
        ):
            step(True, LEARNING_RATE * float(share))
