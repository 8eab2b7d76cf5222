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

from driftsim.correctors.contract import Corrector
from driftsim.correctors.runtime.building import maker, pieces
from driftsim.correctors.runtime.check_settings import CheckSettings
from driftsim.correctors.runtime.isolation import Isolation, behind
from driftsim.correctors.runtime.plugins import label_of
from driftsim.correctors.testing import properties
from driftsim.correctors.testing.corrector_subject import CorrectorSubject
from driftsim.correctors.testing.predictor_subject import BASELINES, PredictorSubject
from driftsim.correctors.testing.properties import Violation
from driftsim.correctors.testing.strategies import LONGEST, OPENING, Stream, forks, sample_stream, streams
from driftsim.correctors.testing.subject import Broke, Subject, make_for
from driftsim.models.links import Predictor
from driftsim.streams.errors import DriftsimError

UNSEEN = (
    "Outside data was not checked: a plain class is only ever handed the past, so a file or a global that "
    "holds the answers would go unnoticed. Check a factory(stream) instead, and heed a run's warnings."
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
    kind: str

    @property
    def failed(self) -> list[str]:
        return [name for name, finding in self.findings.items() if finding.status == "failed"]

    def __str__(self) -> str:
        lines = [f"{self.name} fails: {', '.join(self.failed)}" if self.failed else f"{self.name} passes"]
        lines.append(f"It was checked as a {self.kind}.")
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
    return _demand(_subject(corrector, CheckSettings(**options), CorrectorSubject))


def check_predictor(predictor: Any, **options: Any) -> Report:
    """The same for a link predictor."""
    __tracebackhide__ = True
    return _demand(_subject(predictor, CheckSettings(**options), PredictorSubject))


def run_checks(plug_in: Any, **options: Any) -> Report:
    """Check either kind of plug-in: a class, an object, a name, a `FILE.py:NAME`, or a factory(stream)."""
    return _report(_subject(plug_in, CheckSettings(**options)))


def _demand(subject: Subject) -> Report:
    __tracebackhide__ = True
    report = _report(subject)
    if report.failed:
        raise CheckFailed(report)
    print(report)
    return report


def _subject(spec: Any, settings: CheckSettings, wanted: type[Subject] | None = None) -> Subject:
    """Make one, and see which kind it is."""
    name = "+".join(map(label_of, pieces(spec)))
    makers = [(isinstance(piece, str) and BASELINES.get(piece)) or maker(piece) for piece in pieces(spec)]
    with Isolation(list(map(behind, makers)))():
        made = [make_for(sample_stream(settings), make, name) for make in makers]
    subject: Subject
    if all(isinstance(part, Corrector) for part in made):
        subject = CorrectorSubject(name, makers, settings, made[0])
    elif len(made) == 1 and isinstance(made[0], Predictor):
        subject = PredictorSubject(name, makers, settings, made[0])
    else:
        raise DriftsimError(
            f"{name} is not a subclass of driftsim.correctors.Corrector, "
            "nor a link predictor, which has observe(snapshot) and score(pairs)"
        )
    if wanted and not isinstance(subject, wanted):
        raise DriftsimError(f"{name} is a {subject.kind}, not a {wanted.kind}")
    return subject


def _report(subject: Subject) -> Report:
    settings, predicts = subject.settings, isinstance(subject, PredictorSubject)
    # Fitting and gradient steps are slow, and a few windows after them show the same faults as many.
    examples, most_target = (
        (max(min(4, settings.examples), settings.examples // 5), 3)
        if subject.slow
        else (settings.examples, LONGEST)
    )
    base = streams(LONGEST - predicts * len(OPENING), most_target, settings.nodes, settings.covariates)
    base = base.map(Stream.opened) if predicts else base
    findings: dict[str, Finding] = {}
    for check in properties.OF_PREDICTORS if predicts else properties.OF_CORRECTORS:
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
    notes = [subject.legend] * shown
    return Report(subject.name, findings, (*notes, *[UNSEEN] * (not subject.is_factory)), subject.kind)


def _search(
    check: Callable[[Any, Any], None],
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
                found.append(str(error) if isinstance(error, Violation) else _failure(error))
                raise Violation from None

    with suppress(Violation, Flaky):
        search()
    return found[-1] if found else None


def _failure(error: Exception) -> str:
    return (
        f"It failed at {error}. {error.cure}".strip() if isinstance(error, Broke) else f"It failed: {error}"
    )
