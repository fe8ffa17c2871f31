"""Which formulas are well formed. The rules and the algebra are sound only for these."""

from collections.abc import Mapping
from fractions import Fraction

from ctfcalc.calculus.kernel.problem import Problem
from ctfcalc.terms.events import walk
from ctfcalc.terms.formula import (
    Addition,
    Extreme,
    Formula,
    Known,
    Number,
    Part,
    Power,
    Product,
    Ratio,
    Sum,
    Term,
    Value,
    subformulas,
)
from ctfcalc.terms.names import is_number
from ctfcalc.terms.populations import is_placed
from ctfcalc.terms.values import is_normal

Headings = Mapping[str, list[str]]  # the variables of each named part's arguments


class InvalidStep(ValueError):
    """The kernel's refusal. Its arguments are words and formulas, which are printed only if someone reads it."""

    def __str__(self) -> str:
        return "".join(map(str, self.args))


def _check_value(variable: str, value: str, problem: Problem) -> None:
    if variable not in problem.diagram:
        raise InvalidStep("there is no variable ", variable)
    if not is_normal(value):
        raise InvalidStep("the value ", repr(value), " of ", variable, " is empty, or not in its shortest spelling")
    if variable in problem.domains and is_number(value) and value not in problem.domains[variable]:
        raise InvalidStep(variable, " has the value ", value, ", which is outside its declared domain")


def _check_term(term: Term, problem: Problem) -> None:
    valued = term.given if term.is_expectation else term.events + term.given
    if not term.events or not all(event.value for event in valued):
        raise InvalidStep("a term has no event, or an event with no value")
    if (roots := problem.diagram.roots) and not is_placed(term, roots):
        raise InvalidStep("a term is not about one population")
    for variable, world, value in walk(term.events + term.given):
        _check_value(variable, value or "unset", problem)
        if world and (len({s.variable for s in world}) < len(world) or any(s.world and s.value for s in world)):
            raise InvalidStep("a subscript of ", variable, " sets one variable twice")


def _check_domains(problem: Problem) -> None:
    for variable, values in problem.domains.items():
        if len(set(values)) != len(values) or len(values) < 2 or not all(map(is_normal, values)):
            raise InvalidStep("the domain of ", variable, " does not list two or more different values")


def check_form(formula: Formula, problem: Problem, parts: Headings | None = None) -> None:
    """Raise InvalidStep unless the formula is well formed. It may use the named `parts`."""
    if not problem.well_formed:
        _check_domains(problem)
    for inner in subformulas(formula):
        match inner:
            case Term():
                if inner not in problem.well_formed:
                    _check_term(inner, problem)
                    problem.well_formed.add(inner)
            case Sum(names) if names and len(set(names)) == len(names):
                for variable, name in names:
                    _check_value(variable, name, problem)
                    if problem.is_fixed(variable, name):
                        raise InvalidStep("a sum is over ", name, ", which stands for a particular value")
            case Value(variable, name):
                _check_value(variable, name, problem)
            case Part(name, arguments) if parts and parts.get(name) == [variable for variable, _ in arguments]:
                for variable, value in arguments:
                    _check_value(variable, value, problem)
            case Known(function, arguments) if arguments or not function.is_policy:
                for variable, value in arguments:
                    _check_value(variable, value, problem)
            case Power(_, int(exponent)) if exponent >= 2:
                pass
            case Number(Fraction()) | Ratio() | Product((_, *_)) | Addition((_, *_)) | Extreme((_, *_)):
                pass
            case _:
                raise InvalidStep("a formula has an ill-formed ", type(inner).__name__)
