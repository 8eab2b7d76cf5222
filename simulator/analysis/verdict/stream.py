"""Whether the stream has changed, and for whom, in words. They hold no node id."""

from collections.abc import Mapping, Sequence
from itertools import groupby, islice
from operator import itemgetter
from typing import Any

from driftsim.simulator.analysis.change.signals import COUNTS, NEEDED, signal
from driftsim.streams.timeline import Timeline

Summary = Mapping[str, Any]
MOST_SAID, SAME_DATE = 3, 5
MEASURES = {"activity": "events a window", "error": "link error"}
PLURALS = {"node": "nodes", "category": "categories", "group": "groups"}


def date(summary: Summary, window: int) -> str:
    timeline = Timeline.from_json(summary["timeline"])
    label = timeline.label(timeline.start(window))
    return f"time {label}" if timeline.axis == "numbers" else label


def on(summary: Summary, window: int) -> str:
    return (
        f"{ {'dates': 'on', 'years': 'in'}.get(summary['timeline']['axis'], 'at') } {date(summary, window)}"
    )


def listed(items: Sequence[str], most: int = 4) -> str:
    """
    >>> listed(["a"]), listed(["a", "b", "c"]), listed(list("abcdef"))
    ('a', 'a, b and c', 'a, b, c, d and 2 more')
    """
    shown = [*items[:most], f"{len(items) - most} more"] if len(items) > most + 1 else items
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def leading(change: Summary) -> list[str]:
    """The signals to speak of first. Edges stand for events and nodes, if they moved too."""
    names = [
        "edges" if name in COUNTS and "edges" in change["signals"] else name for name in change["signals"]
    ]
    return list(dict.fromkeys(names))


def change(summary: Summary) -> list[str]:
    found = summary["change"]
    if found["status"] != "changed":
        return [_steady(found) if found["status"] == "steady" else _unknown(summary)]
    early, names = summary["period"]["target"] - found["at"], leading(found)
    moves = [_move(summary, name) for name in names[:MOST_SAID]]
    if others := names[MOST_SAID:]:
        moves.append(f"and {len(others)} more signal{'s' * bool(others[1:])} moved")
    where = f"window {found['at']}" + f", {early} before the split" * (early > 0)
    alarms = [date(summary, window) for window in summary["alarms"]]
    raised = "Alarms were raised:" if alarms[1:] else "An alarm was raised:"
    lead = f"The stream changed {on(summary, found['at'])} ({where})"
    return [f"{lead}: {'; '.join(moves)}. {raised} {listed(alarms)}."]


def _move(summary: Summary, name: str) -> str:
    kind, found = signal(name), summary["change"]["signals"][name]
    said = f"{kind.subject} went from {kind.written(found['before'])} to {kind.written(found['after'])}"
    if abs(found["at"] - summary["change"]["at"]) > SAME_DATE:
        said += f" {on(summary, found['at'])}"
    if kind.remembers:
        return said
    lately, step = found["lately"], found["after"] - found["before"]
    moved_on = lately is not None and abs(lately - found["after"]) > min(
        abs(step) / 2, abs(found["after"]) / 3
    )
    return f"{said} (lately {kind.written(lately)})" if moved_on else said


def _range(name: str, found: Summary) -> str:
    low, before, high = (signal(name).written(found[key]) for key in ("low", "before", "high"))
    return f"{signal(name).subject}, {low} to {high} ({before} before the split)"


def _steady(change: Summary) -> str:
    ranges = "; ".join(_range(name, change["signals"][name]) for name in ("edges", "new_pairs"))
    return f"The stream is steady, with no alarm. Moves beyond these 99% ranges are ruled out: {ranges}."


def _unknown(summary: Summary) -> str:
    lead, signals = "It is unknown whether the stream is as it was", summary["change"]["signals"]
    if suspects := [signal(name).subject for name, found in signals.items() if found["suspect"]]:
        return f"{lead}: {listed(suspects, 2)} may have moved, but not clearly enough for an alarm."
    for name in NEEDED:
        if name in signals and signals[name]["low"] is not None and signals[name]["status"] != "steady":
            wide = _range(name, signals[name])
            return f"{lead}. No alarm was raised, but the 99% range for the target period is wide: {wide}."
    return (
        f"{lead}: the test needs about 20 windows with events before the split, and 5 after it. "
        "A smaller --every gives more."
    )


def largest(movers: Summary, most: int) -> list[Summary]:
    """The first few of each kind and measure."""
    lists = groupby(movers["largest"], itemgetter("kind", "measure"))
    return [mover for _, own in lists for mover in islice(own, most)]


def amount(mover: Summary, key: str) -> str:
    return signal("events").written(mover[key]) if mover["measure"] == "activity" else f"{mover[key]:.2f}"


def whom(summary: Summary) -> list[str]:
    movers = summary["movers"]
    said = [] if movers["segments_matched"] else ["No id in --segments is a node of this stream."]
    counts = [f"{n:,} {PLURALS[kind] if n > 1 else kind}" for kind, n in movers["counts"].items() if n]
    if not counts:
        return ["No node, category or group stands out from the rest.", *said]
    lead = f"Since {date(summary, movers['since'])}, {listed(counts)} moved unlike the rest."
    for mover in [mover for mover in largest(movers, 1) if mover["kind"] != "node"][:MOST_SAID]:
        name, move = (
            f"{mover['kind']} “{mover['name']}”",
            f"from {amount(mover, 'before')} to {amount(mover, 'after')}",
        )
        if mover["measure"] == "activity":
            lead += f" The {name} went {move} events a window."
        else:
            lead += f" The link error of the {name} went {move}."
    return [lead, *said]
