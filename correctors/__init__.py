"""Online correctors: the contract, the built-in ones, and a kit that property-tests any of them."""

from driftsim.correctors.contract import Corrector, Observation, Window

__all__ = ["Corrector", "Observation", "Window"]
