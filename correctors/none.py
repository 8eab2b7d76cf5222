"""The yardstick below."""

from driftsim.correctors.contract import Corrector


class Uncorrected(Corrector):
    """The generator as it was trained."""

    reaims = False
