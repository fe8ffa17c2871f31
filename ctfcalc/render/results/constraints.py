"""A graph's constraints, as a document and as JSON."""

from typing import Any

from ctfcalc.bounding.constraints import EQUALITY, INDEPENDENCE, INEQUALITY, Constraint, ConstraintList
from ctfcalc.grammar.vocabulary import unambiguous
from ctfcalc.render.document import Block, Equation, Heading, Paragraph, Picture, section
from ctfcalc.render.results import bounds, derivations

PLURALS = {INDEPENDENCE: "independences", EQUALITY: "equalities", INEQUALITY: "inequalities"}


def blocks(result: ConstraintList) -> list[Block]:
    own = {kind: [each for each in result if each.kind == kind] for kind in PLURALS}
    counts = [f"{len(each):,} {PLURALS[kind] if each[1:] else kind}" for kind, each in own.items() if each]
    shown: list[Block] = [Heading(f"The graph implies {', '.join(counts)}" if counts else "No constraint was found", 1)]
    shown += [Picture(result.graph), *section("Independences", (each.statement for each in own[INDEPENDENCE]))]
    shown += [Heading("Equalities")] * bool(own[EQUALITY]) + [Equation(each.sides) for each in own[EQUALITY]]
    shown += [*section("Inequalities", (each.statement for each in own[INEQUALITY])), *map(Paragraph, result.notes)]
    proofs: list[Block] = []
    for number, each in enumerate(own[EQUALITY], 1):
        if each.derivation:
            proofs += [Heading(f"Derivation of equality {number}"), *derivations.blocks(each.derivation)]
            proofs.append(Paragraph("The first line lacks the values in which the two sides differ, so both equal it."))
    if facts := [(f"Inequality {number}", each.proof) for number, each in enumerate(own[INEQUALITY], 1) if each.proof]:
        proofs += [Heading("Derivation of the inequalities"), *bounds.proof_blocks(facts)]
    shown += derivations.omissible(proofs, len(own[EQUALITY]) + len(facts))
    return shown + section("Assumptions", result.assumptions)


def _record(constraint: Constraint, result: ConstraintList) -> dict[str, Any]:
    found: dict[str, Any] = {"kind": constraint.kind, "statement": unambiguous(str(constraint), result.graph)}
    if constraint.derivation:
        found |= derivations.record(constraint.derivation)
    return found | (derivations.proof_record(constraint.proof) if constraint.proof else {})


def record(result: ConstraintList) -> dict[str, Any]:
    found: dict[str, Any] = {"constraints": [_record(each, result) for each in result]}
    found |= {"notes": list(map(str, result.notes))} if result.notes else {}
    return found | {"assumptions": list(map(str, result.assumptions))}
