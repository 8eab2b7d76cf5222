"""Which of the second paper's experiments a data set can support."""

from collections import Counter

import numpy as np

from driftsim.simulator.engine.inputs import Prepared
from driftsim.simulator.settings import Settings
from driftsim.simulator.tasks.node_tables import read_labels
from driftsim.streams.snapshots import Snapshot

MOST_FEATURE_ROWS = 300_000
"""A planted feature has a row for every node in every window."""
FEWEST_LINKS = 50
FEWEST_LABELLED = 100
BEFORE_FLIP, AFTER_FLIP = 6, 10
"""Target windows with edges on either side of the flip from which TTA has to recover."""


def first_windows(prepared: Prepared, count: int) -> list[Snapshot]:
    """The source period, and the target period as far as this many windows with edges."""
    filled, target = prepared.stream.filled, prepared.framing.period.target
    return list(prepared.snapshots(0, int(filled[filled >= target][:count][-1]) + 1))


def category_to_hold_out(prepared: Prepared, settings: Settings) -> str | None:
    """The user's choice, or else the source period's second commonest, which leaves most to train on."""
    events, framing = prepared.stream.events, prepared.framing
    if framing.hold_out.name is not None or events.category is None:
        return framing.hold_out.name
    source = events.category[events.time < framing.timeline.start(framing.period.target)]
    common = [name for name, _ in Counter(source.tolist()).most_common(3) if name]
    return common[1] if len(common) > 1 else None


def reasons_to_skip(prepared: Prepared, settings: Settings, most_windows: int) -> dict[str, str]:
    """By experiment."""
    period, reasons = prepared.framing.period, {}
    snapshots = first_windows(prepared, max(most_windows, BEFORE_FLIP + AFTER_FLIP))
    target = [snapshot.index for snapshot in snapshots[period.target :] if len(snapshot.edges)]
    seen: set[str] = set()
    links, arrivals = np.zeros(len(snapshots), int), []
    for snapshot in snapshots:
        known = np.array([node in seen for node in snapshot.nodes], bool)
        links[snapshot.index] = known[snapshot.edges].all(axis=1).sum()
        arrivals.append(snapshot.nodes[~known])
        seen.update(arrivals[-1])
    parts = slice(period.calibration), slice(period.target, target[:most_windows][-1] + 1)

    if len(target) < BEFORE_FLIP + AFTER_FLIP:
        reasons["recovery"] = (
            f"it needs {BEFORE_FLIP + AFTER_FLIP} target windows with edges, not {len(target)}"
        )
    if (rows := len(seen) * len(snapshots)) > MOST_FEATURE_ROWS:
        reasons["spurious"] = reasons["recovery"] = (
            f"a feature for every node in every window would take {rows:,} rows, over the limit of "
            f"{MOST_FEATURE_ROWS:,}: try a larger --every"
        )
    if category_to_hold_out(prepared, settings) is None:
        reasons["categories"] = "the events do not have two categories: see --category-column and --hold-out"
    edges = [sum(len(snapshot.edges) for snapshot in snapshots[part]) for part in parts]
    if any(
        links[part].sum() < max(FEWEST_LINKS, count / 20) for part, count in zip(parts, edges, strict=True)
    ):
        reasons |= dict.fromkeys(
            ("spurious", "categories", "recovery"), "too few edges join nodes seen before"
        )
    if settings.prediction.labels is None:
        reasons["classes"] = "it needs --labels"
    else:
        labels = read_labels(settings.prediction.labels, settings.read)
        counts = [int((labels(np.concatenate(arrivals[part])) != "").sum()) for part in parts]
        if min(counts) < FEWEST_LABELLED:
            reasons["classes"] = (
                f"{counts[0]:,} labelled nodes arrive in training and {counts[1]:,} in the target windows, "
                f"and it needs {FEWEST_LABELLED} of each"
            )
    return reasons
