"""Proofs, and the only functions that make one. Each raises InvalidStep unless its side conditions hold."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import InitVar, dataclass, replace
from enum import Enum, auto
from itertools import combinations

from ctfcalc.calculus.kernel import laws
from ctfcalc.calculus.kernel.definedness import Definedness, stays_defined, stays_possible
from ctfcalc.calculus.kernel.form import Headings, InvalidStep, check_form
from ctfcalc.calculus.kernel.fractions import cleared
from ctfcalc.calculus.kernel.matching import replace_part
from ctfcalc.calculus.kernel.problem import Problem
from ctfcalc.calculus.kernel.replay import State, replay
from ctfcalc.calculus.kernel.rules import Rule
from ctfcalc.calculus.kernel.steps import Certificate, Step
from ctfcalc.terms.algebra import equal
from ctfcalc.terms.events import Pair
from ctfcalc.terms.formula import Definition, Formula, Part, Ratio, Term, children, map_children, subformulas, terms_in
from ctfcalc.terms.names import is_number
from ctfcalc.terms.substitution import rename_sums, substitute

_RULES = {rule: rule for rule in Rule}  # also by name
_KERNEL = object()  # Python cannot hide a constructor, but no caller has this by accident


class Inference(Enum):
    STEPS = auto()
    CHAIN = auto()
    CONGRUENCE = auto()
    MEETING = auto()
    INSTANCE = auto()


@dataclass(frozen=True, repr=False)
class Proof:
    """The theorem `start = estimand`, for all values of the names that the problem does not fix.

    It holds in every model of the problem in which the query and both sides have a value. Unless it
    `uses_monotonicity`, it holds in every full model in which the query and `start` have one.
    """

    maker: InitVar[object]
    problem: Problem
    start: Formula
    estimand: Formula
    inference: Inference
    premises: tuple[Proof, ...] = ()
    steps: tuple[Step, ...] = ()
    parts: tuple[Definition, ...] = ()
    uses_monotonicity: bool = False
    keeps_possible: bool = True  # under monotonicity it brings in no condition or divisor that could be impossible
    title: object = None  # what a reader is told in place of the steps; the kernel never looks at it

    def __post_init__(self, maker: object) -> None:
        if maker is not _KERNEL:
            raise TypeError("only the kernel makes a Proof")

    def titled(self, title: object) -> Proof:
        return replace(self, maker=_KERNEL, title=title)


def _require(condition: object, *fault: object) -> None:
    if not condition:
        raise InvalidStep(*fault)


def _inferred(
    inference: Inference, premises: Sequence[Proof], start: Formula, end: Formula, keeps_possible: bool
) -> Proof:
    problem = premises[0].problem
    for premise in premises:
        _require(isinstance(premise, Proof) and premise.problem == problem, "a premise is no proof in this problem")
        _require(not premise.parts, "a premise has named parts")
    monotone = any(premise.uses_monotonicity for premise in premises)
    keeps_possible = keeps_possible or _keeps_possible(start, end, problem)
    return Proof(_KERNEL, problem, start, end, inference, tuple(premises), (), (), monotone, keeps_possible)


def _keeps_possible(before: Formula, after: Formula, problem: Problem) -> bool:
    return not problem.monotonic or Definedness(problem, monotone=True).stays_defined(before, after)


def step_keeps_possible(step: Step, problem: Problem) -> bool:
    """Whether monotonicity may still be used after a valid step."""
    rule, before, after = step
    if not problem.monotonic or rule not in (Rule.INDEPENDENCE, Rule.CONDITIONAL, Rule.ALGEBRA, Rule.NAMING):
        return True
    sure = Definedness(problem, monotone=True)
    if rule == Rule.INDEPENDENCE and isinstance(before, Term) and isinstance(after, Term):
        return stays_possible(problem.diagram, before.given, after.given, sure.tied) or sure.is_possible(after.given)
    if rule == Rule.CONDITIONAL:
        return not isinstance(after, Ratio) or sure.is_nonzero(after.denominator)
    return rule == Rule.ALGEBRA and sure.stays_defined(before, after)


def first_doubt(steps: Sequence[Step], problem: Problem) -> Step | None:
    """The first step that brings in what monotonicity may make impossible, if a later step uses monotonicity."""
    last = max((index for index, step in enumerate(steps) if step.rule == Rule.MONOTONICITY), default=0)
    return next((step for step in steps[:last] if not step_keeps_possible(step, problem)), None)


def check_step(step: Step, problem: Problem, parts: Headings | None = None) -> None:
    """Raise InvalidStep unless the equation follows from the rule that it cites."""
    rule, before, after = step
    _require(rule in _RULES, "there is no rule named ", repr(rule))
    check_form(before, problem, parts)
    check_form(after, problem, parts)
    try:
        _require(_RULES[rule].holds(before, after, problem), before, " = ", after, " does not follow by ", rule)
    except ZeroDivisionError:
        raise InvalidStep("the step divides by zero") from None


def by_step(step: Step, problem: Problem) -> Proof:
    """The equation of one step."""
    check_step(step, problem)
    monotone, keeps = step.rule == Rule.MONOTONICITY, step_keeps_possible(step, problem)
    return Proof(_KERNEL, problem, step.before, step.after, Inference.STEPS, (), (step,), (), monotone, keeps)


def by_steps(
    problem: Problem, start: Formula, steps: Sequence[Step], end: Formula, parts: tuple[Definition, ...] = ()
) -> Proof:
    """`start = end`, where the steps rewrite `start` in turn and algebra does the rest."""
    named = [step.after for step in steps if step.rule == Rule.NAMING and isinstance(step.after, Part)]
    headings = {part.name: [variable for variable, _ in part.arguments] for part in named}
    _require(len(headings) == len(named), "two parts have one name")
    check_form(start, problem)
    claimed = State(end, parts)
    for formula in claimed.formulas():
        check_form(formula, problem, headings)
    for number, step in enumerate(steps, 1):
        try:
            check_step(step, problem, headings)
        except InvalidStep as fault:
            raise InvalidStep("step ", number, ": ", *fault.args) from None
    if doubt := first_doubt(steps, problem):
        raise InvalidStep("monotonicity may leave ", doubt.after, " without a value, so it must be used before that")
    try:
        reached, used = replay(steps, problem, start)
        _require(len(used) == len(steps), "a step applies to nothing")
        is_defined = [part[:2] for part in reached.parts] == [part[:2] for part in parts]
        _require(is_defined, "the named parts are not those that the steps define")
        for one, other in zip(reached.formulas(), claimed.formulas(), strict=True):
            _require(laws.algebra(one, other, problem), "the steps end in ", one, ", not ", other)
    except ZeroDivisionError:
        raise InvalidStep("the derivation divides by zero") from None
    monotone = any(step.rule == Rule.MONOTONICITY for step in steps)
    keeps = all(step_keeps_possible(step, problem) for step in [*steps, Step(Rule.ALGEBRA, reached.formula, end)])
    keeps = keeps or _keeps_possible(start, end, problem)
    return Proof(_KERNEL, problem, start, end, Inference.STEPS, (), tuple(steps), parts, monotone, keeps)


def check(claim: Certificate | Proof, complete: bool = True) -> Proof:
    """The proof that the steps lead from the query to the estimand and, if `complete`, that this is available data."""
    problem = claim.problem
    proof = by_steps(problem, problem.query, claim.steps, claim.estimand, claim.parts)
    for formula in State(proof.estimand, proof.parts).formulas() if complete else ():
        for term in terms_in(formula):
            _require(problem.available.has(term), term, " is not available data")
    return proof


def chain(*links: Proof) -> Proof:
    """Transitivity: a = b and b = c give a = c."""
    first, *others = links
    end, keeps = first.estimand, first.keeps_possible
    for link in others:
        _require(link.start == end, "a link starts at ", link.start, ", not at ", end)
        if link.uses_monotonicity and not keeps:
            keeps = _keeps_possible(first.start, end, first.problem)
            _require(keeps, "monotonicity may leave ", end, " without a value, so it must be used before that")
        end, keeps = link.estimand, keeps and link.keeps_possible
    return _inferred(Inference.CHAIN, links, first.start, end, keeps)


def congruence(operation: Formula, operands: Sequence[Proof]) -> Proof:
    """The outermost operation of a formula, on the left sides of the proofs and on their right sides."""
    _require(operands and len(operands) == len(children(operation)), "each operand needs one proof")
    starts, ends = iter([each.start for each in operands]), iter([each.estimand for each in operands])
    start, end = map_children(operation, lambda _: next(starts)), map_children(operation, lambda _: next(ends))
    check_form(start, operands[0].problem)
    return _inferred(Inference.CONGRUENCE, operands, start, end, all(each.keeps_possible for each in operands))


def within(formula: Formula, part: Proof) -> Proof:
    """Congruence for a part wherever it stands, even as some of the names and factors of a larger sum or product."""
    check_form(formula, part.problem)
    end = replace_part(formula, part.start, part.estimand)
    return _inferred(Inference.CONGRUENCE, [part], formula, end, part.keeps_possible)


def meeting(forward: Proof, backward: Proof, onward: tuple[Proof, Proof] | None = None) -> Proof:
    """Symmetry: a = c and b = c give a = b, if b is sure to have a value where a has one.

    The two ends need only be equal by algebra. With `onward`, they are multiplied by their common denominator,
    and those proofs lead on from there.
    """
    problem, start, end = forward.problem, forward.start, backward.start
    ends, premises = (forward.estimand, backward.estimand), [forward, *(onward or ()), backward]
    try:
        _require(stays_defined(start, end, problem), end, " may have no value")
        if onward:
            _require(cleared(*ends, problem) == (onward[0].start, onward[1].start), "these are not the cleared sides")
            ends = (onward[0].estimand, onward[1].estimand)
        _require(equal(*ends), ends[0], " is not ", ends[1])
    except ZeroDivisionError:
        raise InvalidStep("the derivation divides by zero") from None
    proof = _inferred(Inference.MEETING, premises, start, end, keeps_possible=False)
    if onward and proof.uses_monotonicity:  # the common denominator must not be 0 in a monotone model either
        _require(forward.keeps_possible and backward.keeps_possible, "monotonicity may make a denominator 0")
    if backward.uses_monotonicity or (onward and proof.uses_monotonicity):
        _require(proof.keeps_possible, "monotonicity may leave ", end, " without a value")
    return proof


def instance(lemma: Proof, values: Mapping[Pair, str], problem: Problem) -> Proof:
    """An earlier proof about one term, at other values of its names, in a problem with the same diagram and premises.

    Values that the lemma took to differ must differ here.
    """
    _require(isinstance(lemma, Proof), "a lemma is no proof")
    own = lemma.problem
    _require((own.diagram, own.premises) == (problem.diagram, problem.premises), "the lemma has other assumptions")
    _require(isinstance(lemma.start, Term) and lemma.start == own.query, "a lemma is about its query, a single term")
    _require(not lemma.parts, "a lemma has named parts")
    _require(not own.nonzero, "the lemma assumes a divisor not to be 0, which at other values it may be")
    for variable, name in values:
        _require(not is_number(name) and name not in own.domains.get(variable, ()), name, " is a particular value")
    for one, other in combinations(sorted(own.query_values), 2):
        if one[0] == other[0]:
            images = (values.get(pair, pair[1]) for pair in (one, other))
            _require(problem.differ(one[0], *images), "the lemma needs ", one[1], " and ", other[1], " to differ")
    start, end = (substitute(side, values) for side in (lemma.start, lemma.estimand))
    end = rename_sums(end, problem.named_values)
    check_form(start, problem)
    check_form(end, problem)
    keeps = _keeps_possible(start, end, problem)
    if lemma.uses_monotonicity and any(isinstance(inner, Ratio) for inner in subformulas(end)):
        assert isinstance(start, Term)  # the lemma took its condition to be possible
        _require(Definedness(problem, True).is_possible(start.given), "monotonicity may leave ", start, " no value")
    return Proof(_KERNEL, problem, start, end, Inference.INSTANCE, (lemma,), (), (), lemma.uses_monotonicity, keeps)
