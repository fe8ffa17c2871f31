"""Bounds and their proofs, as a document and as JSON."""

from collections.abc import Iterable, Iterator
from typing import Any

from ctfcalc.bounding.formulas import Bounds
from ctfcalc.calculus.explain.outline import Line, line_of
from ctfcalc.calculus.kernel.inequality import Inequality
from ctfcalc.calculus.kernel.proof import Inference, Proof
from ctfcalc.calculus.kernel.rules import Rule
from ctfcalc.grammar.vocabulary import unambiguous
from ctfcalc.proofs.checking.links import steps_of
from ctfcalc.render.document import AlignedLines, Block, Equation, Heading, Items, Paragraph, Picture, section
from ctfcalc.render.results import answers, derivations
from ctfcalc.terms.explicit import explicit
from ctfcalc.terms.formula import Extreme, Formula, Maximum, Part, Term, free_values, map_children
from ctfcalc.terms.phrase import Phrase, Symbol, say

MOST_INLINE = 60  # characters of a maximum or minimum; the operands of a longer one are listed
MOST_SHOWN = 200  # proofs; JSON has them all


def _lines(proof: Proof) -> Iterator[Line]:
    for link in proof.premises:
        steps = steps_of(link)
        if any(premise.inference == Inference.CHAIN for premise in _leaves(link)):
            yield Line(link.estimand, None, say("Each term by its lemma"))
        elif steps and steps[0].rule == Rule.COMPLEMENT:
            yield Line(link.estimand, Rule.COMPLEMENT, say("both sides count each response function alike"))
        else:
            yield line_of(link.estimand, steps[0], link.problem) if steps else Line(link.estimand, Rule.ALGEBRA, say())


def _leaves(proof: Proof) -> Iterator[Proof]:
    if proof.inference == Inference.CONGRUENCE:
        yield from (leaf for premise in proof.premises for leaf in _leaves(premise))
    else:
        yield proof


def _chain(proof: Proof) -> list[Block]:
    is_idle = proof.start == proof.estimand
    return [] if is_idle else [AlignedLines(proof.start, tuple(_lines(proof)), proof.problem.diagram)]


def proof_blocks(facts: Iterable[tuple[str, Inequality]]) -> list[Block]:
    """The lemmas that write each term in cells, and then each inequality under its title."""
    titled = list(facts)
    links = (link for _, fact in titled[:MOST_SHOWN] for link in fact.proof.premises)
    leaves = {leaf.start: leaf for link in links for leaf in _leaves(link) if leaf.inference == Inference.CHAIN}
    lemmas = [block for start, leaf in leaves.items() if isinstance(start, Term) for block in _chain(leaf)]
    shown: list[Block] = [Heading("Lemmas", 3), *lemmas] if lemmas else []
    for title, fact in titled[:MOST_SHOWN]:
        added = "Monotonicity makes what is added to the difference 0, and no" if fact.uses_monotonicity else "No"
        ending = say(f"{added} probability is negative. So ", fact.larger, Symbol(">="), fact.smaller, ".")
        shown += [Heading(title, 3), *_chain(fact.proof), Paragraph(ending)]
    return shown + [Paragraph(f"JSON has the other {len(titled) - MOST_SHOWN:,} proofs.")] * (len(titled) > MOST_SHOWN)


def statement_blocks(bounds: Bounds) -> list[Block]:
    """The two bounds, and whether they are sharp. A long maximum or minimum gets a name, and a list."""
    names: dict[Extreme, Part] = {}

    def named(formula: Formula, side: Formula) -> Formula:
        if not isinstance(formula, Extreme) or len(explicit(formula)) <= MOST_INLINE:
            return map_children(formula, lambda child: named(child, side))
        letter, number = "L" if isinstance(formula, Maximum) else "U", sum(type(e) is type(formula) for e in names)
        summed = sorted(free_values(formula) - free_values(side))
        return names.setdefault(formula, Part(f"{letter}{number + 1 if number else ''}", tuple(summed)))

    pieces: list[Any] = [bounds.query]
    if (side := bounds.lower_formula) is not None:
        pieces = [named(side, side), Symbol("<="), *pieces]
    if (side := bounds.upper_formula) is not None:
        pieces += [Symbol("<="), named(side, side)]
    shown: list[Block] = [Equation((say(*pieces),))]
    for formula, part in names.items():
        size = "largest" if isinstance(formula, Maximum) else "smallest"
        shown += [Paragraph(say(part, f" is the {size} of:")), Items(formula.operands)]
    return [*shown, Paragraph(_sharpness(bounds))]


def _sharpness(bounds: Bounds) -> str:
    if bounds.sharp:
        return "The bounds are sharp: no narrower ones follow from the data and the assumptions."
    return f"The bounds are valid, but may not be sharp: {'; '.join(bounds.why_not_sharp)}."


def _opening(bounds: Bounds) -> Proof | None:
    return max((each.proof for each in bounds.proofs if each), key=lambda own: len(own.premises), default=None)


def _facts(bounds: Bounds) -> tuple[Inequality, ...]:
    return tuple(dict.fromkeys(fact for proof in bounds.proofs if proof for fact in proof.premises))


def _heading(bounds: Bounds) -> Phrase:
    subject = f" on {bounds.label}" if bounds.label else ""
    return say(
        "Sharp bounds" if bounds.sharp else "Bounds",
        subject,
        " from ",
        answers.data_in_words(bounds.premises.available),
    )


def blocks(bounds: Bounds) -> list[Block]:
    if bounds.answer:
        heading, *others = answers.blocks(bounds.answer)
        return [heading, Paragraph("Both bounds are the estimand:"), *others]
    shown: list[Block] = [Heading(_heading(bounds), 1), *statement_blocks(bounds), Picture(bounds.graph)]
    if opening := _opening(bounds):
        facts = [(f"Bound {number}", fact) for number, fact in enumerate(_facts(bounds), 1)]
        shown += [Heading("Derivation"), *derivations.omissible([*_chain(opening), *proof_blocks(facts)], len(facts))]
    return shown + section("Assumptions", bounds.assumptions)


def summary(bounds: Bounds) -> dict[str, Any]:
    sides = {"lower": bounds.lower_formula, "upper": bounds.upper_formula}
    found: dict[str, Any] = {
        key: None if side is None else unambiguous(explicit(side), bounds.graph) for key, side in sides.items()
    }
    return found | {"sharp": bounds.sharp} | ({} if bounds.sharp else {"why_not_sharp": list(bounds.why_not_sharp)})


def record(bounds: Bounds) -> dict[str, Any]:
    if bounds.answer:
        return answers.record(bounds.answer) | summary(bounds)
    found: dict[str, Any] = {"verdict": "bounded", "query": unambiguous(explicit(bounds.query), bounds.graph)}
    found |= {"label": bounds.label} if bounds.label else {}
    found |= summary(bounds) | {"assumptions": list(map(str, bounds.assumptions))}
    if not (opening := _opening(bounds)):
        return found
    steps = derivations.step_records(steps_of(opening), opening.problem)
    return found | {"steps": steps, "proofs": list(map(derivations.proof_record, _facts(bounds)))}
