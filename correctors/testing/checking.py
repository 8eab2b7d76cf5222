"""Search for a counterexample to each property, shrink it, and report."""

import textwrap
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import hypothesis
from hypothesis import HealthCheck, Phase, Verbosity
from hypothesis.errors import Flaky
from hypothesis.strategies import SearchStrategy

from driftsim.correctors.runtime.check_settings import CheckSettings
from driftsim.correctors.testing import properties
from driftsim.correctors.testing.properties import Violation
from driftsim.correctors.testing.strategies import LONGEST, forks, streams
from driftsim.correctors.testing.subject import Broke, Subject
from driftsim.streams.errors import DriftsimError

UNSEEN = (
    "Outside data was not checked: a plain class is only ever handed the past, so a file or a global that "
    "holds the answers would go unnoticed. Check a factory(stream) instead, and watch foresight in a run."
)


@dataclass(frozen=True)
class Finding:
    status: str
    """`passed`, `failed` or `skipped`."""
    text: str


@dataclass(frozen=True)
class Report:
    name: str
    findings: dict[str, Finding]
    notes: tuple[str, ...]

    @property
    def failed(self) -> list[str]:
        return [name for name, finding in self.findings.items() if finding.status == "failed"]

    def __str__(self) -> str:
        lines = [f"{self.name} fails: {', '.join(self.failed)}" if self.failed else f"{self.name} passes"]
        for name, finding in self.findings.items():
            status = finding.status.upper() if name in self.failed else finding.status
            lines.append(
                textwrap.fill(f"  {status:7}  {name}: {finding.text}", 100, subsequent_indent=" " * 11)
            )
        return "\n".join([*lines, *(textwrap.fill(note, 100) for note in self.notes)])


class CheckFailed(AssertionError):
    def __init__(self, report: Report) -> None:
        super().__init__(str(report))
        self.report = report


def check_corrector(corrector: Any, **options: Any) -> Report:
    """Raise `CheckFailed` unless every property holds. `options` are those of `driftsim check`."""
    __tracebackhide__ = True
    report = run_checks(corrector, **options)
    if report.failed:
        raise CheckFailed(report)
    print(report)
    return report


def run_checks(corrector: Any, **options: Any) -> Report:
    """Check a class, an object, a name, a `FILE.py:NAME`, or a factory that takes the stream."""
    settings = CheckSettings(**options)
    subject = Subject(corrector, settings.nodes, settings.covariates, settings.seed)
    # Gradient steps are slow, and a few adapted windows show the same faults as many.
    examples, most_target = (
        (max(4, settings.examples // 5), 3) if subject.adapts else (settings.examples, LONGEST)
    )
    base = streams(LONGEST, most_target, settings.nodes, settings.covariates)
    findings: dict[str, Finding] = {}
    for check in properties.ALL:
        nondeterministic = "determinism" in findings and findings["determinism"].status == "failed"
        broken = any(
            findings[c.__name__].status == "failed" for c in properties.BASIC if c.__name__ in findings
        )
        if nondeterministic:
            findings[check.__name__] = Finding("skipped", "runs cannot be compared until it is deterministic")
            continue
        strategy = forks(base) if check in properties.ON_FORKS else base
        count = examples * (3 if check is properties.measurability else 1)
        if violation := _search(check, subject, strategy, count, settings.seed, broken):
            findings[check.__name__] = Finding("failed", violation)
        elif broken and check not in properties.BASIC:
            findings[check.__name__] = Finding("skipped", "no fault on the streams that it got through")
        else:
            findings[check.__name__] = Finding("passed", check.__doc__ or "")
    shown = any("[" in finding.text for finding in findings.values() if finding.status == "failed")
    notes = ["A stream is shown as the share of active centres in each window."] * shown
    return Report(subject.name, findings, (*notes, *[UNSEEN] * (not subject.is_factory)))


def _search(
    check: Callable[[Subject, Any], None],
    subject: Subject,
    strategy: SearchStrategy,
    examples: int,
    seed: int,
    broken: bool,
) -> str | None:
    """The last violation is the shrunk one. A crash counts only if no earlier property has reported one."""
    found: list[str] = []

    @hypothesis.seed(seed)
    @hypothesis.settings(
        max_examples=examples,
        database=None,
        deadline=None,
        derandomize=False,
        phases=(Phase.generate, Phase.shrink),
        report_multiple_bugs=False,
        suppress_health_check=list(HealthCheck),
        verbosity=Verbosity.quiet,
    )
    @hypothesis.given(strategy)
    def search(example: Any) -> None:
        try:
            check(subject, example)
        except (Violation, Broke, DriftsimError) as error:
            if isinstance(error, Violation) or not broken:
                found.append(str(error) if isinstance(error, Violation) else f"It failed: {error}")
                raise Violation from None

    with suppress(Violation, Flaky):
        search()
    return found[-1] if found else None
