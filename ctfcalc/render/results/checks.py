"""The report on a user's derivations, as a document and as JSON."""

from __future__ import annotations

from collections.abc import Iterator
from fractions import Fraction
from typing import Any

from ctfcalc.calculus.explain.outline import Line, line_of
from ctfcalc.calculus.kernel.problem import Problem
from ctfcalc.proofs.checking.links import links_of, steps_of
from ctfcalc.proofs.checking.report import CORRECT, NOT_JUSTIFIED, WRONG, Checked, Judgement, Report
from ctfcalc.render.document import AlignedLines, Block, Heading, Paragraph, Picture, justification, section
from ctfcalc.render.results.derivations import MOST_LISTED, proof_record, step_records, unfinished
from ctfcalc.terms.events import Event
from ctfcalc.terms.explicit import explicit
from ctfcalc.terms.phrase import Phrase, listing, say

MOST_REASONS = 8  # beside one line; beyond that only the rules are named
VERDICTS = {WRONG: "is wrong", NOT_JUSTIFIED: "could not be justified"}


def annotated(judgement: Judgement, above: int, problem: Problem) -> Line:
    """The line with its rules and their reasons. `above` is the number of the line above it."""
    formula = judgement.formula
    if theorem := judgement.inequality:
        assumed = ", with monotonicity" * theorem.uses_monotonicity
        because = say(f"No probability is negative{assumed}" if theorem.premises else "Algebra")
        return Line(formula, None, because, relation=judgement.relation)
    if judgement.proof is None:
        because = say(f"Line {judgement.number} {VERDICTS[judgement.verdict]}")
        return Line(formula, None, because, relation=judgement.relation)
    steps, links = steps_of(judgement.proof), links_of(judgement.proof)
    titles = [link.title for link in links if link.title]
    source = "" if judgement.against == above else f"From line {judgement.against}. "
    if len(steps) == 1 and not titles and not source:
        return line_of(formula, steps[0], problem)
    if len(steps) > MOST_REASONS and not titles:
        rules = ", ".join(dict.fromkeys(step.rule.heading for step in steps))
        return Line(formula, None, say(f"{source}{rules} ({len(steps)} steps)"))
    reasons: list[Phrase] = []
    for link in links:
        own = (justification(line_of(formula, step, problem)) for step in link.steps)
        reasons += [link.title] if link.title else own
    return Line(formula, None, say(source, listing(dict.fromkeys(reasons), "; ") if reasons else "Algebra"))


def chain_of(checked: Checked) -> AlignedLines:
    numbers = [checked.number, *(line.number for line in checked.lines)]
    lines = (annotated(line, above, checked.problem) for line, above in zip(checked.lines, numbers, strict=False))
    return AlignedLines(checked.problem.query, tuple(lines), checked.problem.diagram)


def _decimals(first: Fraction, second: Fraction) -> list[str]:
    """With enough digits to tell the two apart, as far as a float can."""
    digits = next((n for n in range(4, 17) if f"{float(first):.{n}g}" != f"{float(second):.{n}g}"), 17)
    return [f"{float(value):.{digits}g}" for value in (first, second)]


def explanation(fault: Judgement) -> Phrase:
    said = [say(f"Line {fault.number} {VERDICTS[fault.verdict]}."), *filter(None, [fault.reason])]
    above = "the expression before it" if fault.against == fault.number else f"line {fault.against}"
    if fault.counterexample is None:
        failure = "the two differ" if fault.relation == "=" else "the inequality fails"
        unsure = f"No steps were found that lead to it from {above}, and no model in which {failure}."
        return listing([*said, f"{unsure} Try smaller steps."], " ")
    _, names, (first, second) = fault.counterexample
    values = [
        say(Event(variable, (), name) if variable else name, " is ", value)
        for (variable, name), value in sorted(names.items())
    ]
    where = say(" where ", listing(values)) if 0 < len(values) <= MOST_LISTED else say()
    if second is None:
        outcome = f"{above} has a value, but this one has an impossible condition or divides by zero."
    else:
        outcome = "{} is {} but this one is {}.".format(above, *_decimals(first, second))
    return listing([*said, say("In a random model of the graph", where, ", ", outcome)], " ")


def ending(checked: Checked) -> Phrase:
    """Whether the last line is available data."""
    if checked.pending:
        return unfinished(checked.pending)
    if checked.derived:
        return say("Each term of the last line is available data, or an earlier derivation leads from it to data.")
    return say("The last line is available data.")


def _verdict(report: Report) -> str:
    faults = report.faults
    if not faults:
        return "Every step is correct" if report.derivations else "There is no step to check"
    said = []
    for verdict, words in ((WRONG, "are wrong"), (NOT_JUSTIFIED, VERDICTS[NOT_JUSTIFIED])):
        numbers = list(dict.fromkeys(str(fault.number) for fault in faults if fault.verdict == verdict))
        if len(numbers) == 1:
            said.append(f"line {numbers[0]} {VERDICTS[verdict]}")
        elif numbers:
            said.append(
                f"{len(numbers)} lines {words}" if numbers[MOST_LISTED:] else f"lines {', '.join(numbers)} {words}"
            )
    return ", and ".join(said).capitalize()


def _assumptions(report: Report) -> Iterator[Phrase]:
    yield from dict.fromkeys(each for checked in report.derivations for each in checked.assumptions)


def blocks(report: Report) -> list[Block]:
    shown: list[Block] = [Heading(_verdict(report), 1), Picture(report.graph)]
    if not report.derivations:
        shown.append(Paragraph("A derivation is an expression, followed by lines that start with an equals sign."))
    for checked in report.derivations:
        if report.derivations[1:] or not report:  # only then does anything refer to a line
            shown.append(Heading(f"Derivation on line {checked.number}"))
        shown.append(chain_of(checked))
        shown += [Paragraph(explanation(line)) for line in checked.lines if line.verdict != CORRECT]
        shown.append(Paragraph(ending(checked)))
    return shown + section("Assumptions", _assumptions(report))


def _line_record(judgement: Judgement, line: Line, problem: Problem) -> dict[str, Any]:
    found = {
        "line": judgement.number,
        "formula": explicit(judgement.formula),
        "verdict": judgement.verdict,
        "against": judgement.against,
        "because": str(justification(line) if judgement.verdict == CORRECT else explanation(judgement)),
        "steps": step_records(steps_of(judgement.proof) if judgement.proof else (), problem),
    }
    if judgement.relation != "=":
        facts = judgement.inequality.premises if judgement.inequality else ()
        found |= {"relation": judgement.relation, "proofs": list(map(proof_record, facts))}
    if example := judgement.counterexample:
        names = [
            {"variable": variable, "name": name, "value": value} for (variable, name), value in example.names.items()
        ]
        values = [None if value is None else float(value) for value in example.values]
        found["counterexample"] = {"names": names, "values": values}
    return found


def record(report: Report) -> dict[str, Any]:
    derivations = [
        {
            "line": checked.number,
            "query": explicit(checked.problem.query),
            "verdict": checked.verdict,
            "is_data": not checked.pending,
            "pending": list(map(explicit, checked.pending)),
            "lines": [
                _line_record(judgement, line, checked.problem)
                for judgement, line in zip(checked.lines, chain_of(checked).lines, strict=True)
            ],
        }
        for checked in report.derivations
    ]
    return {"verdict": report.verdict, "derivations": derivations, "assumptions": list(map(str, _assumptions(report)))}
