"""A derivation as chains of lines, and as JSON."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from ctfcalc.calculus.derivation import Derivation
from ctfcalc.calculus.kernel.inequality import Inequality
from ctfcalc.calculus.kernel.problem import Problem
from ctfcalc.calculus.kernel.steps import Step
from ctfcalc.render.document import (
    Abridgement,
    AlignedLines,
    Block,
    Equation,
    Heading,
    Items,
    Paragraph,
    Text,
    justification,
)
from ctfcalc.render.worlds import with_named_worlds
from ctfcalc.terms.events import Pair
from ctfcalc.terms.explicit import explicit, value_text
from ctfcalc.terms.formula import Definition, Part, Term, terms_in
from ctfcalc.terms.phrase import Phrase, abridged, and_more, say
from ctfcalc.terms.populations import TRANSPORT, is_transport

if TYPE_CHECKING:
    from ctfcalc.calculus.explain.outline import Line

MOST_LISTED = 6
MOST_REASONS, LONGEST_REASON = 12, 200  # in a shortened derivation: lines of the main chain, and characters of each


def part_blocks(parts: Iterable[Definition]) -> list[Block]:
    equations = [Equation((Part(name, for_all), value)) for name, for_all, value in parts]
    return [Paragraph("where:"), *equations] if equations else []


def unfinished(pending: Sequence[Term]) -> Phrase:
    return say("The last line is not available data yet: it has ", abridged(pending, MOST_LISTED), ".")


def blocks(derivation: Derivation, is_stated: bool = False) -> list[Block]:
    """If the query and the estimand stand above already, a chain that has only those two is not repeated."""
    from ctfcalc.calculus.explain.outline import outline

    problem = derivation.problem
    pending = [each for each in dict.fromkeys(terms_in(derivation.estimand)) if not problem.available.has(each)]
    if not len(derivation) and not pending:
        if derivation.estimand == problem.query:
            return [Paragraph("The query can be read from the data as it stands.")]
        return [Paragraph("Algebra alone turns the query into the estimand.")]
    shown: list[Block] = []
    for lemma in (lemmas := outline(derivation, brief=True)):
        if is_stated and not lemma.title and len(lemma.lines) == 1 and lemma.lines[0].cites:
            shown.append(Paragraph(say("Term by term: ", lemma.lines[0].because, ".")))
            continue
        shown += [Heading(lemma.title, 3)] if lemma.title else []
        shown.append(
            AlignedLines(lemma.start, lemma.lines, problem.diagram) if lemma.lines else Equation((lemma.start,))
        )
    shown = with_named_worlds(shown)
    shown.insert(0, Abridgement(len(shown), partial(_in_short, derivation, lemmas[0].lines)))
    return [*shown, Paragraph(unfinished(pending))] if pending else shown


def _in_short(derivation: Derivation, main_chain: Sequence[Line]) -> list[Block]:
    """The reasons of the main chain without its formulas, and how often the whole proof uses each rule."""

    def reason(line: Line) -> Text:
        if line.cites:
            return "Lemmas, which rewrite its parts one by one"
        if len(str(whole := justification(line))) <= LONGEST_REASON:
            return whole
        return line.rule.heading if line.rule else "Several steps"

    reasons = [*map(reason, main_chain[:MOST_REASONS]), *and_more(len(main_chain) - MOST_REASONS)]
    uses = ", ".join(f"{rule} ({count:,})" for rule, count in Counter(s.rule.heading for s in derivation).most_common())
    return [
        Paragraph("It is long, so this is only its outline:"),
        Items(tuple(reasons)),
        Paragraph(f"The kernel checked all {len(derivation):,} steps: {uses}. Add --full to print it whole."),
    ]


def omissible(proofs: list[Block], count: int) -> list[Block]:
    """So many proofs, which a terminal leaves out together if they are long."""
    whole: list[Block] = [block for block in proofs if not isinstance(block, Abridgement)]
    remark = Paragraph(f"The proofs are long, and the kernel checked all {count:,}. Add --full to print them.")
    return [Abridgement(len(whole), lambda: [remark]), *whole] if whole else []


def _names(pairs: Iterable[Pair]) -> list[str]:
    return [value_text(*pair) for pair in pairs]


def part_records(parts: Iterable[Definition]) -> list[dict[str, Any]]:
    return [{"name": name, "for_all": _names(for_all), "value": explicit(value)} for name, for_all, value in parts]


def step_records(steps: Iterable[Step], problem: Problem) -> list[dict[str, Any]]:
    from ctfcalc.calculus.explain.reasons import because

    return [
        {
            "rule": TRANSPORT if is_transport(step.before, step.after) else step.rule,
            "before": explicit(step.before),
            "after": explicit(step.after),
            "for_all": _names(step.for_all(problem)),
            "because": str(because(step, problem)),
        }
        for step in steps
    ]


def proof_record(fact: Inequality) -> dict[str, Any]:
    from ctfcalc.proofs.checking.links import steps_of

    return {
        "larger": explicit(fact.larger),
        "smaller": explicit(fact.smaller),
        "difference": explicit(fact.proof.start),
        "slack": explicit(fact.proof.estimand),
        "steps": step_records(steps_of(fact.proof), fact.proof.problem),
    }


def record(derivation: Derivation) -> dict[str, Any]:
    parts = {"parts": part_records(derivation.parts)} if derivation.parts else {}
    query, estimand = explicit(derivation.problem.query), explicit(derivation.estimand)
    return {"query": query, "estimand": estimand, **parts, "steps": step_records(derivation, derivation.problem)}
