"""The yardstick above."""

from driftsim.correctors.contract import Corrector, Marginal, Window


class Oracle(Corrector):
    """q[t] itself. The only corrector that is handed the present, so it cannot be deployed."""

    def __init__(self, strength: float = 1.0) -> None:
        if not 0 <= strength <= 1:
            raise ValueError("strength must be between 0 and 1")
        self.strength = strength

    def peek(self, window: Window, marginal: Marginal) -> Marginal:
        return self.strength * marginal + (1 - self.strength) * window.forecast
