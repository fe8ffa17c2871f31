"""Tests of a graph's fit, as documents and as JSON."""

from typing import Any

from ctfcalc.estimation.fit.result import ConstraintCheck, Fit
from ctfcalc.render.document import Block, Heading, Paragraph, Picture, Tabular, Text, section
from ctfcalc.terms.phrase import and_more, say

MOST_CHECKS = 50
MOST_EXAMPLES = 5


def _subject(checks: tuple[ConstraintCheck, ...]) -> str:
    return "independence" if all(each.kind == "independence" for each in checks) else "constraint"


def _check_table(checks: tuple[ConstraintCheck, ...]) -> list[Block]:
    rows = [(each.statement, each.test, f"{each.p_value:.2g}", f"{each.adjusted:.2g}") for each in checks[:MOST_CHECKS]]
    more = [Paragraph(f"JSON lists the other {len(checks) - MOST_CHECKS:,}.")] * (len(checks) > MOST_CHECKS)
    return [Tabular((_subject(checks), "test", "p", "adjusted p"), tuple(rows)), *more]


def blocks(fit: Fit) -> list[Block]:
    tested = tuple(check for check in fit.checks if check.p_value is not None)
    counted = f"{_subject(tested).capitalize()}s tested: {len(tested):,}. "
    counted += f"Failing at level {fit.alpha:g} after Holm's correction: "
    if fit.failures:
        shown: list[Block] = [
            Heading("The graph does not fit the data", 1),
            Paragraph(f"{counted}{len(fit.failures):,}."),
        ]
        shown += _check_table(fit.failures)
    elif tested:
        shown = [Heading("No test rejects the graph", 1), Paragraph(f"{counted}none. The smallest p-values:")]
        shown += [*_check_table(tested[:MOST_EXAMPLES]), Paragraph("Other graphs may fit as well as this one.")]
    else:
        reason = (
            f"The data cannot test the graph's {_subject(fit.checks)}s."
            if fit.checks
            else "The graph implies no independence."
        )
        shown = [Heading("Nothing was tested", 1), Paragraph(reason)]
    doubts: list[Text] = [say(check.statement, f": {check.doubt}.") for check in fit.checks if check.doubt]
    more = and_more(len(doubts) - MOST_EXAMPLES, ", which JSON lists")
    return [
        *shown,
        Picture(fit.graph),
        *section("Weak tests", [*doubts[:MOST_EXAMPLES], *more]),
        *section("Notes", fit.notes),
    ]


def record(fit: Fit) -> dict[str, Any]:
    failures = set(fit.failures)
    tests = [check._asdict() | {"statement": str(check.statement), "fails": check in failures} for check in fit.checks]
    return {"fits": bool(fit), "alpha": fit.alpha, "correction": "holm", "tests": tests, "notes": list(fit.notes)}
