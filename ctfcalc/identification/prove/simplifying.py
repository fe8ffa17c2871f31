"""Making an estimand as small as the laws of probability allow."""

from collections.abc import Iterator
from fractions import Fraction

from ctfcalc.calculus.kernel import domain_laws, laws
from ctfcalc.calculus.kernel.definedness import stays_defined
from ctfcalc.calculus.kernel.problem import Problem
from ctfcalc.calculus.kernel.replay import State
from ctfcalc.calculus.kernel.rules import Rule
from ctfcalc.calculus.kernel.steps import Step
from ctfcalc.identification.prove.factoring import lay_out
from ctfcalc.terms.algebra import Monomial, expand, spread, tidy
from ctfcalc.terms.events import Pair
from ctfcalc.terms.formula import (
    ONE,
    Addition,
    Formula,
    Number,
    Product,
    Ratio,
    Sum,
    Term,
    Value,
    addition,
    children,
    free_values,
    negative,
    operands_of,
    probability,
    product,
    subformulas,
    term,
    terms_in,
)
from ctfcalc.terms.substitution import rename_sums, substitute


def _are_linked(one: Term, other: Term) -> bool:
    return len(one.given) == sum(map(len, other)) or len(other.given) == sum(map(len, one))


def _sum_steps(monomial: Monomial, problem: Problem) -> Iterator[Step]:
    users: dict[Pair, list[Formula]] = {name: [] for name in monomial.names}
    for factor in monomial.tops + monomial.bottoms if users else ():
        for name in free_values(factor):
            users.get(name, []).append(factor)
    for name, factors in users.items():
        if monomial.bottoms and not set(monomial.bottoms).isdisjoint(factors):
            continue
        total = Sum((name,), product(factors))
        terms = [factor for factor in factors if isinstance(factor, Term)]
        if problem.members(name[0]) and not any(map(terms_in, factors)):
            yield Step(Rule.CASE_SPLIT, total, domain_laws.cases_of(total, name, problem))
        is_chain = len(terms) == 1 or (len(terms) == 2 and _are_linked(*terms))
        if len(terms) == len(factors) and is_chain and (marginal := laws.marginal(total)) is not None:
            yield Step(Rule.MARGINALISATION if len(terms) == 1 else Rule.CONDITIONING, total, marginal)
        if len(factors) == 1 and not terms and laws.marginalisation(total, ONE, problem):
            yield Step(Rule.MARGINALISATION, total, ONE)
        if len(factors) == 2 and Value(*name) in factors and len(terms) == 1:
            mean = Term((terms[0].events[0].counterfactual,), terms[0].given)
            if laws.expectation(total, mean, problem):
                yield Step(Rule.EXPECTATION, total, mean)
        for value in (value for factor in factors for value in laws.forced_values(factor, name)):
            yield Step(Rule.MERGING, total, substitute(total.body, {name: value}, problem.named_values))


def _product_steps(monomial: Monomial, problem: Problem) -> Iterator[Step]:
    tops = [factor for factor in monomial.tops if isinstance(factor, Term) and not factor.is_expectation]
    outcomes = {factor[0] for factor in monomial.names if Value(*factor) in monomial.tops}
    for bottom in monomial.bottoms:
        for top in tops if isinstance(bottom, Term) else ():
            assert isinstance(bottom, Term)
            if top.given == bottom.given and set(bottom.events) < set(top.events):
                yield Step(
                    Rule.CONDITIONAL,
                    Ratio(top, bottom),
                    term(set(top.events) - set(bottom.events), bottom.events + top.given),
                )
            elif len(bottom.given) > len(top.given) and {*bottom.events, *bottom.given} == {*top.events, *top.given}:
                rest = term(set(top.events) - set(bottom.events), top.given)
                if rest.events and laws.conditional(Ratio(top, bottom), rest, problem):
                    yield Step(Rule.CONDITIONAL, Ratio(top, bottom), rest)
    by_scope = {frozenset(top.events + top.given): top for top in tops}
    for top in sorted(tops, key=lambda top: -len(top.given)):
        links = [top]
        while (earlier := by_scope.get(frozenset(links[-1].given))) and len(earlier.given) < len(links[-1].given):
            links.append(earlier)
        if len(links) > 1 and outcomes.isdisjoint(event.variable for event in top.events):
            joint = term([event for link in links for event in link.events], links[-1].given)
            yield Step(Rule.CHAIN_RULE, product(links), joint)


def addition_steps(formula: Formula, problem: Problem) -> Iterator[Step]:
    """Uses of P(a) = P(a, Z=0) + P(a, Z=1), for a declared Z, that leave fewer operands."""
    for operand in formula.operands if isinstance(formula, Addition) and problem.domains else ():
        weight, subject = domain_laws.weighted_term(operand) or (0, None)
        for event in subject.events if subject else ():
            if subject and event.value in (members := problem.members(event.variable)):
                others = set(subject.events) - {event}
                cases = addition(term([*others, event._replace(value=value)], subject.given) for value in members)
                nothing = [probability(others, subject.given), *map(negative, operands_of(cases))]
                after = tidy(addition([formula, *(product([Number(Fraction(weight)), each]) for each in nothing)]))
                if len(operands_of(after)) < len(operands_of(formula)):
                    yield Step(Rule.COMPLEMENT, formula, after)


def _distribution_steps(total: Sum, problem: Problem) -> Iterator[Step]:
    """Multiplying out a sum of differences, where each of the sums that result can then be worked out."""
    if any(isinstance(factor, Addition) for factor in spread(total).tops):
        after = rename_sums(expand(total), problem.named_values)
        monomials = [spread(operand) for operand in operands_of(after)]
        if all(any(_sum_steps(each, problem)) for each in monomials) and laws.algebra(total, after, problem):
            yield Step(Rule.ALGEBRA, total, after)


def folding_steps(formula: Formula, problem: Problem) -> Iterator[Step]:
    """Steps that would each make some part of the formula smaller. The formula must be tidy."""
    pending = [formula]
    for inner in pending:
        if isinstance(inner, Term):
            continue
        if isinstance(inner, Sum | Product | Ratio):
            monomial = spread(inner)
            yield from _sum_steps(monomial, problem)
            yield from _product_steps(monomial, problem)
            pending += [factor for factor in monomial.tops + monomial.bottoms if factor is not inner]
            pending += children(inner) if monomial.tops == [inner] else ()
        else:
            yield from addition_steps(inner, problem)
            pending += children(inner)
        if isinstance(inner, Ratio) and any(isinstance(each, Addition) for each in subformulas(inner)):
            laid_out = lay_out(inner)
            if len(terms_in(tidy(laid_out))) < len(terms_in(laid_out)) and stays_defined(inner, laid_out, problem):
                yield Step(Rule.ALGEBRA, inner, laid_out)
    for total in subformulas(formula) if any(isinstance(inner, Addition) for inner in pending) else ():
        yield from _distribution_steps(total, problem) if isinstance(total, Sum) else ()


def _joins_sources(step: Step, problem: Problem) -> bool:
    """Whether the step turns terms of partial distributions into one that none of them has."""
    has = problem.available.has
    return problem.available.is_partial and all(map(has, terms_in(step.before))) > all(map(has, terms_in(step.after)))


def simplify(state: State, problem: Problem) -> tuple[State, list[Step]]:
    """The state once no sum or factor cancels, and the steps that lead there."""
    steps: list[Step] = []
    while True:
        state = state.settled(problem)
        for step in (step for formula in state.formulas() for step in folding_steps(formula, problem)):
            if not _joins_sources(step, problem) and (changed := state.replaced(step)) != state:
                steps.append(step)
                state = changed
                break
        else:
            return state, steps
