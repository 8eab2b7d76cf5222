"""The correctors that can be asked for by name."""

from importlib.metadata import entry_points

ENTRY_POINTS = "driftsim.correctors"
BUILT_IN = {
    "none": "driftsim.correctors.none:Uncorrected",
    "persistence": "driftsim.correctors.persistence:Persistence",
    "extrapolation": "driftsim.correctors.extrapolation:Extrapolation",
    "anchor": "driftsim.correctors.anchor:Anchor",
    "tta": "driftsim.correctors.tta:TTA",
    "auto": "driftsim.correctors.auto:Auto",
    "seasonal": "driftsim.correctors.seasonal:Seasonal",
    "ewma": "driftsim.correctors.ewma:Ewma",
    "river": "driftsim.correctors.river:River",
    "retrain": "driftsim.correctors.retrain:Retrain",
    "oracle": "driftsim.correctors.oracle:Oracle",
}
DEFAULT = ("persistence", "extrapolation", "anchor", "tta", "tta+anchor", "auto")


def registered() -> dict[str, str]:
    """Name to `module:Class`. Other packages add theirs by entry point, but cannot replace ours."""
    others = {point.name: point.value for point in entry_points(group=ENTRY_POINTS)}
    return BUILT_IN | {name: value for name, value in others.items() if name not in BUILT_IN}
