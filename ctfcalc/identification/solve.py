"""Answering a query on one diagram."""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import islice

from ctfcalc.calculus.derivation import Derivation, Step
from ctfcalc.calculus.problem import Problem
from ctfcalc.calculus.replay import State
from ctfcalc.graphs.graph import Graph
from ctfcalc.identification import proving
from ctfcalc.identification.answer import IDENTIFIED, NOT_IDENTIFIABLE, UNDEFINED, UNKNOWN, Answer, Witness
from ctfcalc.identification.assumptions import assumptions
from ctfcalc.identification.decision import Decision, is_identified
from ctfcalc.identification.definedness import why_undefined
from ctfcalc.identification.projection import quick_projection
from ctfcalc.identification.simplifying import simplify
from ctfcalc.terms.algebra import key, spread
from ctfcalc.terms.formula import Formula, Term, free_values, operands_of, terms_in
from ctfcalc.terms.phrase import say, variable_list
from ctfcalc.terms.substitution import rename_sums


@dataclass(frozen=True)
class Options:
    derive: bool = True
    effort: int = 1  # of the search for a short proof; 0 takes the constructed one
    avoid: frozenset[str] = frozenset()
    alternatives: int = 0  # how many more estimands to look for
    countermodels: bool = False
    remedies: bool = False
    try_binary: bool = True


def solve(problem: Problem, graph: Graph, options: Options) -> Answer:
    """The verdict on the problem's query, with its evidence. `graph` is only passed on, to be shown."""
    if not proving.bound_names(problem.query).isdisjoint(problem.named_values):
        problem = replace(problem, query=rename_sums(problem.query, problem.named_values))
    answer = _verdict(problem, Answer(UNKNOWN, problem.query, graph, problem.available), options)
    if answer.verdict in (NOT_IDENTIFIABLE, UNKNOWN) and options.remedies:
        from ctfcalc.identification.remedies import find_remedies

        answer = replace(answer, remedies=find_remedies(problem, is_identified))
    return replace(answer, assumptions=assumptions(problem, answer))


def _verdict(problem: Problem, blank: Answer, options: Options) -> Answer:
    if reason := why_undefined(problem):
        return replace(blank, verdict=UNDEFINED, notes=(reason,))
    formula, opening = problem.query, list[Step]()
    decisions = {term: quick_projection(problem, term) for term in terms_in(formula)}
    if not isinstance(formula, Term) and any(made.verdict != IDENTIFIED for _, made in decisions.values()):
        (formula, _), opening = simplify(State(formula), problem)
        decisions = {term: decisions.get(term) or quick_projection(problem, term) for term in terms_in(formula)}
    failures = {term: made for term, (_, made) in decisions.items() if made.verdict != IDENTIFIED}
    if failures:
        return _refuted(problem, blank, formula, failures, options)
    if not (options.derive or options.avoid or options.alternatives):
        estimand, parts = proving.estimand(problem, formula, decisions)
        return replace(blank, verdict=IDENTIFIED, formula=estimand, parts=parts)
    return _proved(problem, blank, opening, list(decisions), options)


def identified(blank: Answer, derivation: Derivation, options: Options) -> Answer:
    shown = derivation if options.derive else None
    return replace(blank, verdict=IDENTIFIED, formula=derivation.estimand, parts=derivation.parts, derivation=shown)


def _proved(problem: Problem, blank: Answer, opening: list[Step], terms: list[Term], options: Options) -> Answer:
    prover = proving.Prover(problem, options.effort)
    subjects = prover.subjects(terms)
    proofs = [prover.best(term, options.avoid) for term in subjects]
    chosen = [prover.best(term) or [] if steps is None else steps for term, steps in zip(subjects, proofs, strict=True)]

    def concluded(proofs: list[list[Step]]) -> Derivation:
        return proving.conclude(problem, [*opening, *(step for steps in proofs for step in steps)])

    derivation = concluded(chosen)
    answer = identified(blank, derivation, options)
    used = {variable for term in terms_in(derivation.estimand) for variable, _ in free_values(term)}
    if unavoided := used & options.avoid:
        note = say("No estimand was found that avoids ", variable_list(unavoided), ".")
        answer = replace(answer, notes=(note,))
    if not options.alternatives:
        return answer
    others = {key(derivation.estimand): derivation}
    for index, term in enumerate(subjects):
        for _, steps in islice(prover.proofs(term, options.avoid), options.alternatives + 1):
            other = concluded([*chosen[:index], steps, *chosen[index + 1 :]])
            others.setdefault(key(other.estimand), other)
    found = [identified(blank, other, options) for other in list(others.values())[1 : options.alternatives + 1]]
    if not found:
        return replace(answer, notes=(*answer.notes, say("No other estimand was found.")))
    return replace(answer, alternatives=tuple(replace(a, assumptions=assumptions(problem, a)) for a in found))


def _fails_alone(formula: Formula, failures: dict[Term, Decision]) -> bool:
    """Whether the only failure is one term, added to or subtracted from the rest."""
    failing = [spread(operand) for operand in operands_of(formula) if not failures.keys().isdisjoint(terms_in(operand))]
    (_, names, tops, bottoms), *others = failing
    alone = not (others or names or bottoms) and len(tops) == 1 and isinstance(tops[0], Term)
    return alone and all(made.verdict == NOT_IDENTIFIABLE for made in failures.values())


def _refuted(
    problem: Problem, blank: Answer, formula: Formula, failures: dict[Term, Decision], options: Options
) -> Answer:
    """`not_identifiable` where the decision procedure is complete, or counter-models show it. Otherwise `unknown`."""
    term, decision = next(iter(failures.items()))
    witness = decision.witness
    if witness and term != problem.query:
        witness = replace(witness, description=say(term, " fails. ", witness.description))
    is_settled = _fails_alone(formula, failures) and not (problem.domains or problem.monotonic)
    if is_settled and not options.countermodels:
        return replace(blank, verdict=NOT_IDENTIFIABLE, witness=witness)
    from ctfcalc.identification.countermodels import find_countermodels

    pair = find_countermodels(problem)
    if pair or is_settled:
        witness = witness or Witness("counter-models", say("Two models agree on the data and differ on the query."))
        notes = () if pair else (say("The search for small counter-models found none within its budget."),)
        shown = pair if options.countermodels else None
        return replace(blank, verdict=NOT_IDENTIFIABLE, witness=witness, countermodels=shown, notes=notes)
    reason = say(
        "No proof was found for ", term, ", but its failure may cancel or the declared assumptions may remove it, ",
        "and the search for counter-models found none within its budget.",
    )  # fmt: skip
    return replace(blank, notes=(reason, *([witness.description] if witness else [])))
