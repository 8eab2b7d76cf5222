"""A claim, and when it counts as reproduced."""

from dataclasses import dataclass, field
from typing import Any

YES, NO, PARTLY, UNTESTABLE = "reproduced", "not reproduced", "partly reproduced", "not testable here"
CONTROL_TOO = "passes without drift too"
FIRST, SECOND, OURS = "first", "second", "ours"
OUR_WORDS = {YES: "holds", NO: "does not hold", PARTLY: "holds in part"}

Cells = list[tuple[dict[str, Any], Any]]
"""An experiment's finished cells: each one's case and result."""
Outcome = tuple[str, bool]
"""A figure in words, and whether it passes. An undefined one holds "nan", and neither passes nor fails."""
Words = tuple[str, str, str]
"""The statement, the paper's figure and our test."""


@dataclass(frozen=True)
class Claim:
    whose: str
    """FIRST or SECOND for a paper's, or OURS."""
    experiment: str
    statement: str
    paper: str
    test: str
    measured: dict[str, str]
    """For each condition."""
    status: str
    control: dict[str, str] = field(default_factory=dict)
    passes: list[str] = field(default_factory=list)
    """The conditions in which the stream passes, whatever the control does."""
    control_passes: list[str] = field(default_factory=list)

    @classmethod
    def of(
        cls,
        whose: str,
        experiment: str,
        words: Words,
        stream: dict[str, Outcome],
        control: dict[str, Outcome] | None = None,
    ) -> "Claim":
        """A condition counts for a claim only if its control, where it has one, fails."""
        known = {name: own for name, own in stream.items() if "nan" not in own[0]}
        controls = {name: own for name, own in (control or {}).items() if name in known}
        if control is not None:
            known = {name: known[name] for name in known if name in controls}
        passes, too = ([name for name in own if own[name][1]] for own in (known, controls))
        alone = set(passes) - set(too)
        if alone:
            status = YES if len(alone) == len(known) else PARTLY
        else:
            status = CONTROL_TOO if passes else NO if known else UNTESTABLE
        status = OUR_WORDS.get(status, status) if whose == OURS else status
        measured, shown = ({n: own[n][0].replace("nan", "-") for n in own} for own in (known, controls))
        return cls(whose, experiment, *words, measured, status, shown, passes, too)
