"""The bounds on a query as formulas in the available data, with their proofs."""

from __future__ import annotations

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any

from ctfcalc.bounding.cells import NoFormula, Rewriting, SplitCells, written
from ctfcalc.bounding.facets import Facets
from ctfcalc.bounding.layout import split_for
from ctfcalc.bounding.linear import Linear
from ctfcalc.bounding.parts import Parts
from ctfcalc.bounding.splitting import added_freedom, set_variables
from ctfcalc.calculus.kernel import inequality
from ctfcalc.calculus.kernel.form import InvalidStep
from ctfcalc.calculus.kernel.inequality import Inequality
from ctfcalc.calculus.kernel.problem import Problem
from ctfcalc.display import Displayable
from ctfcalc.errors import InputError
from ctfcalc.grammar.expressions import Query
from ctfcalc.graphs.graph import Graph
from ctfcalc.identification.answer import IDENTIFIED, UNDEFINED, Answer
from ctfcalc.identification.assumptions import assumptions
from ctfcalc.identification.request import answer_query
from ctfcalc.identification.solve import Options
from ctfcalc.inputs import as_problem
from ctfcalc.terms.events import Pair, variables_in
from ctfcalc.terms.formula import (
    ONE,
    ZERO,
    Addition,
    Formula,
    Maximum,
    Minimum,
    Number,
    Product,
    Ratio,
    Term,
    events_in,
    of_kind,
    terms_in,
    with_children,
)
from ctfcalc.terms.names import unused_name
from ctfcalc.terms.phrase import Phrase, abridged, say
from ctfcalc.terms.premises import Premises

KINDS = frozenset(
    {"domains", "monotonic", "variables", "given", "fixed"}
)  # of the premises that are taken into account
MOST_LISTED = 8
MOST_PROOFS = 1000
MOST_CASES = 100_000  # of the truth tables of all proofs together
NO_VALUE = say("Where a bound divides by 0, the data do not bound the query on that side.")
MOST_CHEAP, MOST_CHEAP_TERMS = 64, 24  # response functions, and terms of both bounds


@dataclass(frozen=True, repr=False)
class Bounds(Displayable):
    """`lower_formula <= query <= upper_formula`. A side is None if no formula was found for it.

    `proofs` holds the kernel's theorem for each side. If the query is identified, both are the estimand of `answer`.
    """

    query: Formula
    graph: Graph
    premises: Premises
    lower_formula: Formula | None
    upper_formula: Formula | None
    why_not_sharp: tuple[str, ...] = ()
    proofs: tuple[Inequality | None, Inequality | None] = (None, None)
    assumptions: tuple[Phrase, ...] = ()
    label: str = ""
    answer: Answer | None = None

    @property
    def sharp(self) -> bool:
        """Whether models that give the data come as close to each bound as one likes."""
        return not self.why_not_sharp

    @cached_property
    def lower(self) -> Any:
        """The lower bound as a sympy expression, or None."""
        return _symbolic(self.lower_formula)

    @cached_property
    def upper(self) -> Any:
        """The upper bound as a sympy expression, or None."""
        return _symbolic(self.upper_formula)


def _symbolic(formula: Formula | None) -> Any:
    from ctfcalc.terms.symbolic import to_sympy

    return None if formula is None else to_sympy(formula)


def require_plain(graph: Graph, premises: Premises, task: str) -> None:
    """Refuse what the program would misread."""
    for line in graph.statements():
        raise InputError(f'{task} cannot take "{line}" into account', "Remove it only if it does not hold.")
    if others := premises.kinds - KINDS:
        raise InputError(f"{task} cannot take this kind of premise into account: {', '.join(sorted(others))}")


def with_all_names(problem: Problem, taken: Collection[Pair] = ()) -> Problem:
    """The problem with a name for every value of each declared variable that the query calls by symbols such as x."""
    fixed = set(problem.query_values)
    for variable, domain in problem.domains.items():
        own = {value for name, value in fixed if name == variable}
        while not own <= set(domain) and len(own) < len(domain):
            own.add(name := unused_name(variable, own | {*domain, *(value for _, value in taken)}))
            fixed.add((variable, name))
    return problem.about(problem.query, fixed)


class Bounder:
    """The program of one query, with the `hidden` variables taken as unmeasured, and its facets."""

    def __init__(self, problem: Problem, hidden: Collection[str], most: int = MOST_PROOFS) -> None:
        self.problem = problem
        self.split = split_for(problem, [events + given for events, given in terms_in(problem.query)], hidden)
        self.cells = SplitCells(self.split, problem)
        self.parts = Parts(problem.query, self.cells, lambda each: not problem.available.has(each))
        self.parts.work.rearrange(shape := self.parts.grouped(self.parts.work.end))
        self.shape, self.opening = shape, self.parts.work.proof()
        most = min(most, MOST_CASES // self.cells.functions.count)
        self.facets = cache(lambda strata: Facets(self.cells, strata, most))
        self.forms = {
            (part, is_lower): self.facets(strata).lower(linear, 1 if is_lower else -1)
            for part, (linear, strata) in self.parts.parts.items()
            for is_lower in (True, False)
        }
        if sum(map(len, self.forms.values())) > most:
            raise NoFormula(f"the bounds are too large for formulas: they have over {most:,} terms")
        self.sides = {key: [written(form) for form in forms] for key, forms in self.forms.items()}

    @cached_property
    def facts(self) -> list[Inequality]:
        found = []
        for (part, is_lower), forms in self.forms.items():
            linear, strata = self.parts.parts[part]
            found += [self.cells.at_least(*((linear, f) if is_lower else (f, linear)), strata) for f in forms]
        return list(filter(None, found))

    def _bounded(self, formula: Formula, is_lower: bool) -> Formula:
        """The formula with each part at the end that moves it this way, if its other factors are not negative."""
        if (formula, is_lower) in self.sides:
            return _extreme(self.sides[formula, is_lower], is_lower)
        match formula:
            case Ratio(top, bottom) if (top, is_lower) in self.sides and self._bounded(bottom, True) == bottom:
                return _extreme([Ratio(each, bottom) for each in self.sides[top, is_lower]], is_lower)
            case Ratio(top, bottom):
                top = self._bounded(top, is_lower)
                return ZERO if is_lower and top == ZERO else Ratio(top, self._bounded(bottom, not is_lower))
            case Product(factors):
                is_lower ^= isinstance(factors[0], Number) and factors[0].value < 0
        return with_children(formula, lambda each: self._bounded(each, is_lower))

    def side(self, is_lower: bool) -> Inequality | None:
        bound = self._bounded(self.shape, is_lower)
        if lacking := [each for each in terms_in(bound) if not self.problem.available.has(each)]:
            raise NoFormula(f"the formulas need {lacking[0]}, which is not available data")
        facts = self.facts
        try:
            return inequality.by_parts(self.opening, facts, bound, is_lower, tidied=True)
        except InvalidStep:
            query = self.problem.query
            return (
                _trivial(query, is_lower, self.problem)
                if isinstance(query, Term) and not query.is_expectation
                else None
            )

    def pooled(self) -> list[Linear] | None:
        """The two bounds summed over the strata, if each is one form, given only strata that the query lacks."""
        strata = set(self.split.strata)
        if len(self.forms) != 2 or not strata.isdisjoint(variables_in(events_in(self.problem.query))):
            return None
        forms = [form for own in self.forms.values() for form in own]
        terms = [each for form in (*forms, *(linear for linear, _ in self.parts.parts.values())) for each in form]
        if len(forms) > 2 or any(event.variable not in strata for each in terms for event in each.given):
            return None
        return [{Term(each.events): k for each, k in form.items()} for form in forms]

    def why_not_sharp(self, graph: Graph, hidden: Collection[str]) -> list[str]:
        split, problem = self.split, self.problem
        moving = [part for part in self.parts.parts if self.sides[part, True] != self.sides[part, False]]
        uses = sum(terms_in(self.shape).count(each) for part in moving for each in terms_in(part)[:1])
        unused = {source for _, strata in self.parts.parts.values() for source in self.facets(strata).unused}
        ignored = problem.monotonic.difference(self.cells.reversals)
        left_out = {*hidden, *problem.diagram.district(split.members)} - split.members
        observed = any(source.is_whole and not source.held for source in problem.available.distributions)
        reasons = {
            f"the program leaves out {_listed(left_out)}": left_out,
            f"the program is split by {_listed(split.loses_ties(observed))}": split.loses_ties(observed),
            f"the program cannot use that {_listed([f'{a} -> {b}' for a, b in ignored])} is monotonic": ignored,
            f"the program cannot use all of {_listed(list(map(str, unused)))}": unused,
            "the parts of the query are bounded one by one": len(moving) > 1 or uses > 1,
        }
        return [
            *added_freedom(graph, split.diagram, split.members),
            *(why for why, applies in reasons.items() if applies),
        ]


def _trivial(query: Term, is_lower: bool, problem: Problem) -> Inequality:
    """That a probability is at least 0, or at most 1."""
    sides: tuple[Formula, Formula] = (query, ZERO) if is_lower else (ONE, query)
    fact = inequality.by_slack(Rewriting(inequality.gap(*sides), problem).proof(), *sides)
    return inequality.by_parts(Rewriting(query, problem).proof(), [fact], sides[is_lower], is_lower, tidied=False)


def _at_most_one(upper: Inequality, problem: Problem) -> Formula:
    """The upper bound, kept to 1 for a probability: a ratio of bounds may be above that."""
    if isinstance(query := problem.query, Term) and not query.is_expectation and terms_in(upper.larger):
        lines, facts = (query, Minimum((ONE, upper.larger))), [upper, _trivial(query, False, problem)]
        with suppress(InvalidStep):
            return inequality.by_lines(problem, lines, facts, is_lower=False).larger
    return upper.larger


def _extreme(operands: list[Formula], is_lower: bool) -> Formula:
    return operands[0] if len(operands) == 1 else (Maximum if is_lower else Minimum)(tuple(operands))


def _listed(names: Collection[str]) -> str:
    return str(abridged(sorted(names), MOST_LISTED))


def _bounds(problem: Problem, graph: Graph, hidden: Collection[str], most: int = MOST_PROOFS) -> Bounds:
    bounder = Bounder(problem, hidden, most)
    reasons = bounder.why_not_sharp(graph, hidden)
    if bounder.split.strata and (pooled := bounder.pooled()):
        with suppress(InputError):  # the strata add nothing if the bounds without them are the same
            if (plainer := Bounder(problem, {*hidden, *bounder.split.strata}, most)).pooled() == pooled:
                bounder = plainer
    lower, upper = bounder.side(True), bounder.side(False)
    is_whole = all(side and side.proof is bounder.opening for side in (lower, upper))
    if problem.monotonic and not is_whole:
        with suppress(NoFormula):  # it may be monotonicity that leaves a step without a value
            plain = _bounds(problem.assuming(monotonic=frozenset()), graph, hidden, most)
            if all(plain.proofs):
                return replace(plain, why_not_sharp=(*plain.why_not_sharp, "the proofs cannot use monotonicity"))
    if not (lower or upper):
        raise NoFormula("no formula was found, because the query may rise or fall with one of its terms")
    reasons += ["the program gives no formula for one side"] * (not is_whole)
    formulas = lower.smaller if lower else None, upper.larger if upper else None
    divisors = (each.denominator for each in of_kind(bounder.shape, Ratio))
    may_vanish = not all(problem.available.has(each) for divisor in divisors for each in terms_in(divisor))
    if may_vanish and reasons and upper:
        formulas = formulas[0], _at_most_one(upper, problem)
    answer = Answer(
        IDENTIFIED, problem.query, graph, problem.premises, Addition(tuple(each for each in formulas if each))
    )
    stated = (*assumptions(problem, answer), *[NO_VALUE] * may_vanish)
    return Bounds(problem.query, graph, problem.premises, *formulas, tuple(reasons), (lower, upper), stated)


def derive_bounds(problem: Problem, graph: Graph) -> Bounds:
    """The bounds of the fullest program that gives formulas.

    If one does not, the mediators that the query does not name become latent, and then the covariates too.
    """
    problem, diagram = with_all_names(problem), problem.diagram
    try:
        return _bounds(problem, graph, ())
    except NoFormula:
        events = tuple(events_in(problem.query))
        asked, causes = variables_in(events), set_variables([events])
        unnamed = diagram.ancestors(asked).difference(asked, *(each.held for each in problem.available.distributions))
        mediators, covariates = (
            unnamed & diagram.descendants(causes),
            unnamed & diagram.ancestors(asked - causes, avoiding=causes),
        )
        for hidden in filter(None, dict.fromkeys(map(frozenset, (mediators, mediators | covariates)))):
            with suppress(NoFormula):
                return _bounds(problem, graph, hidden)
        raise


def answer_bounds(query: Query, graph: Graph, premises: Premises, derive: bool) -> Bounds:
    """What `ctfcalc.bounds` returns, once its arguments are read."""
    answer = answer_query(query, graph, premises, Options(derive, try_binary=False))
    if answer.verdict == IDENTIFIED:
        same = Bounds(answer.query, graph, answer.premises, answer.formula, answer.formula)
        return replace(same, assumptions=answer.assumptions, label=answer.label, answer=answer)
    if answer.verdict == UNDEFINED:
        raise InputError(f"the query is undefined, so it has no bounds. {answer.notes[0]}")
    if graph.is_class or graph.learned == "pag":
        cause = "formulas for the bounds need one diagram, and this graph stands for many"
        raise InputError(cause, 'Settle its edges, as with --edge "A -> B". "ctfcalc estimate" bounds a whole class.')
    require_plain(graph, premises, "bounds")
    found = replace(derive_bounds(as_problem(query.formula, graph, premises), graph), label=query.label)
    return found if derive else replace(found, proofs=(None, None))


def cheap_bounds(problem: Problem, graph: Graph) -> Bounds | None:
    """The bounds without their proofs, if the program is so small that they take no time to speak of."""
    with suppress(InputError):
        require_plain(graph, problem.premises, "bounds")
        split = split_for(problem, [events + given for events, given in terms_in(problem.query)])
        if SplitCells(split, with_all_names(problem)).functions.count <= MOST_CHEAP:
            return replace(_bounds(with_all_names(problem), graph, (), MOST_CHEAP_TERMS), proofs=(None, None))
    return None
