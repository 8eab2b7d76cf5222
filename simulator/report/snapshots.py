"""A real and a generated snapshot, laid out alike."""

from collections.abc import Mapping
from typing import Any

import numpy as np

ROUNDS, RADIUS = 150, 47


def places(pictures: list[Mapping[str, Any]]) -> list[list[float]]:
    """Each node's place within RADIUS of the origin, by Fruchterman and Reingold's springs."""
    edges = np.array([edge for picture in pictures for edge in picture["shown"]], int).reshape(-1, 2)
    if not len(edges):
        return []
    count = edges.max() + 1
    linked = np.zeros((count, count))
    linked[edges[:, 0], edges[:, 1]] = linked[edges[:, 1], edges[:, 0]] = 1
    points, spacing = np.random.default_rng(0).normal(0, 0.3, (count, 2)) @ [1, 1j], count**-0.5
    for heat in np.linspace(0.15, 0.002, ROUNDS):
        gaps = points[:, None] - points
        distances = np.abs(gaps).clip(0.01)
        # The pull to the middle keeps separate groups from flying apart.
        forces = (gaps * (spacing**2 / distances**2 - 0.5 * linked * distances / spacing)).sum(
            1
        ) - 1.5 * points
        points += forces / np.maximum(np.abs(forces), 1) * heat
    points -= points.mean()
    # Evenly over the disc, or a few outliers would squeeze all the others into its middle.
    points = (
        RADIUS * np.exp(1j * np.angle(points)) * np.sqrt((np.abs(points).argsort().argsort() + 0.5) / count)
    )
    return np.column_stack([points.real, points.imag]).round(1).tolist()
