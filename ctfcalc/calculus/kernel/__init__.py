"""The checker. It trusts `rules`, `laws` and `replay`, and nothing that searches.

Each step is shown to hold, wherever its left side is defined, in every model that gives every response a
positive probability. Such models are dense, so the estimand equals the query wherever both are defined.
"""

from ctfcalc.calculus.kernel import laws
from ctfcalc.calculus.kernel.derivation import NAMING, Derivation, InvalidStep, Step
from ctfcalc.calculus.kernel.problem import Problem
from ctfcalc.calculus.kernel.replay import State, replay
from ctfcalc.calculus.kernel.rules import RULES
from ctfcalc.terms.algebra import is_positive
from ctfcalc.terms.events import walk
from ctfcalc.terms.formula import Formula, Part, Sum, Term, free_values, subformulas, terms_in
from ctfcalc.terms.names import is_number


def _check_form(formula: Formula, problem: Problem) -> None:
    for inner in subformulas(formula):
        if isinstance(inner, Sum) and any(problem.is_fixed(*name) for name in inner.names):
            raise InvalidStep(f"{inner} sums over a name that stands for a particular value")
        if isinstance(inner, Sum) and len({name for name in inner.names if name[1]}) < len(inner.names):
            raise InvalidStep(f"{inner} sums over an empty name, or over one name twice")
        if isinstance(inner, Term):
            valued = inner.given if inner.is_expectation else inner.events + inner.given
            if not inner.events or not all(event.value for event in valued):
                raise InvalidStep(f"an event of {inner} has no value")
            for variable, world, value in walk(inner.events + inner.given):
                if variable not in problem.diagram or (world and len({s.variable for s in world}) < len(world)):
                    raise InvalidStep(f"{inner} has an unknown variable, or sets one twice")
                if variable in problem.domains and is_number(value) and value not in problem.domains[variable]:
                    raise InvalidStep(f"{inner} has a value outside its declared domain")


def check_step(step: Step, problem: Problem) -> None:
    """Raise InvalidStep unless the equation follows from the rule that it cites."""
    rule, before, after = step
    _check_form(before, problem)
    _check_form(after, problem)
    if rule == NAMING:
        ranging = {pair for pair in free_values(before) if not problem.is_fixed(*pair)}
        valid = isinstance(before, Term) and is_positive(before) and isinstance(after, Part)
        valid = valid and free_values(after) == ranging
    elif rule in RULES:
        valid = RULES[rule].holds(before, after, problem)
    else:
        raise InvalidStep(f"there is no rule named {rule!r}")
    if not valid:
        raise InvalidStep(f"{before} = {after} does not follow by {rule}")


def check(derivation: Derivation, complete: bool = True) -> None:
    """Raise InvalidStep unless the steps prove query = estimand and, if `complete`, the estimand is available data."""
    problem, steps = derivation.problem, derivation.steps
    _check_form(problem.query, problem)
    claimed = State(derivation.estimand, derivation.parts)
    for formula in claimed.formulas():
        _check_form(formula, problem)
    try:
        for number, step in enumerate(steps, 1):
            try:
                check_step(step, problem)
            except InvalidStep as fault:
                raise InvalidStep(f"step {number}: {fault}") from None
        reached, used = replay(steps, problem)
        if len(used) < len(steps):
            raise InvalidStep("a step applies to nothing")
        headings = [[part[:2] for part in state.parts] for state in (reached, claimed)]
        if headings[0] != headings[1] or len(dict(headings[0])) < len(headings[0]):
            raise InvalidStep("the named parts are not those that the steps define")
        for end, claim in zip(reached.formulas(), claimed.formulas(), strict=True):
            if not laws.algebra(end, claim, problem):
                raise InvalidStep(f"the steps end in {end}, not {claim}")
    except ZeroDivisionError:
        raise InvalidStep("the derivation divides by zero") from None
    for formula in claimed.formulas() if complete else ():
        for term in terms_in(formula):
            if not problem.available.has(term):
                raise InvalidStep(f"{term} is not available data")
