"""The estimand of an identifiable term, and the proof that follows the decision. That proof always exists."""

from __future__ import annotations

from ctfcalc.calculus.kernel import laws
from ctfcalc.calculus.kernel.rules import Rule
from ctfcalc.calculus.kernel.steps import Step
from ctfcalc.calculus.rewrites import at_each_value, chained, placed_steps, weighted_sum
from ctfcalc.identification.decide.cells import Token
from ctfcalc.identification.decide.decision import ANY_OUTCOME, CFactor, Decider, Decision
from ctfcalc.identification.prove.c_factors import CFactorWriter, NamedConditional, cell
from ctfcalc.identification.prove.normalising import Chain, normalise
from ctfcalc.terms.events import Event, Pair, values_in
from ctfcalc.terms.explicit import explicit
from ctfcalc.terms.formula import (
    Definition,
    Formula,
    Part,
    Term,
    map_children,
    of_kind,
    product,
    ratio,
    summation,
    term,
)
from ctfcalc.terms.names import Names
from ctfcalc.terms.populations import placed, split_place
from ctfcalc.terms.substitution import substitute

LONGEST_ESTIMAND = 100_000  # characters; a longer one is given in named parts
WIDEST_SPLIT = 8  # factors in one use of the chain rule


class Construction:
    """Estimands for the terms of one query. With `proving`, `steps` collects their proofs."""

    def __init__(self, names: Names, proving: bool) -> None:
        self.names = names
        self.c_factors = CFactorWriter(names)
        self.steps: list[Step] | None = [] if proving else None

    def estimand(self, decider: Decider, subject: Term, decision: Decision) -> Formula:
        """The formula of a term that `decision` identifies. It may use the parts that `finish` resolves."""
        if not decider.home:
            return self._estimand(decider, subject, decision)
        (subject, place), earlier = split_place(subject), len(self.steps or ())
        formula = self._estimand(decider := decider.at(place), subject, decision)
        if self.steps:
            self.steps[earlier:] = placed_steps(self.steps[earlier:], decider.home)
        return formula

    def _estimand(self, decider: Decider, subject: Term, decision: Decision) -> Formula:
        if decision.constant is not None:
            if self.steps is not None:
                normalise_sides(decider, Chain(subject, self.steps))
            return decision.constant
        used = values_in(subject.events + subject.given)
        if not subject.is_expectation:
            return self._probability(decider, subject, decision, used, "")
        variable = subject.events[0].variable
        name = self.names.reusable(variable, used)
        at_value = at_each_value(subject, name)
        used.add((variable, name))
        if self.steps is not None:
            self.steps.append(Step(Rule.EXPECTATION, subject, weighted_sum(variable, name, at_value)))
        return weighted_sum(variable, name, self._probability(decider, at_value, decision, used, name))

    def _probability(
        self, decider: Decider, subject: Term, decision: Decision, used: set[Pair], outcome: str
    ) -> Formula:
        if self.steps is None:
            top = self._sum(decider, decision.numerator, used, outcome)
            return ratio(top, self._sum(decider, decision.denominator, used, outcome)) if decision.denominator else top
        chain = Chain(subject, self.steps)
        if decision.cancelled:
            drop_cancelled(decider, chain, decision)
        events, given = chain.term
        joints = [term(events + given), term(given)] if given else [chain.term]
        if given:
            chain.rewrite(Rule.CONDITIONAL, ratio(*joints))
        formulas = []
        for joint in joints:
            chain = Chain(joint, self.steps)
            factors = decider.decide(joint).numerator
            formulas.append(self._sum(decider, factors, used, "", chain) if _normalise(decider, chain) else chain.end)
        return ratio(*formulas) if given else formulas[0]

    def _sum(
        self, decider: Decider, factors: list[CFactor], used: set[Pair], outcome: str, chain: Chain | None = None
    ) -> Formula:
        """A conjunction's probability: the product of its c-factors, summed over the cells that have no value."""
        summed = self._summed(factors, used)
        values = self._named(factors, summed, outcome)
        if chain:
            groups = [[cell(decider.diagram, v, at) for v in f.district] for f, at in zip(factors, values, strict=True)]
            prove_factorisation(decider, chain, summed, groups)
            for factor, group in zip(factors, groups, strict=True):
                if factor.nested.place != decider.home:
                    Chain(term(group), chain.steps).rewrite(Rule.INDEPENDENCE, placed(term(group), factor.nested.place))
        return summation(summed.values(), product(self._written(decider, factors, values)))

    def _summed(self, factors: list[CFactor], used: set[Pair]) -> dict[Token, Pair]:
        """A name for each of the factors' cells that has no value."""
        summed: dict[Token, Pair] = {}
        used = set(used)
        for district, values, _ in factors:
            for variable in sorted(district):
                if type(token := values[variable]) is int:
                    summed[token] = name = variable, self.names.reusable(variable, used)
                    used.add(name)
        return summed

    @staticmethod
    def _named(factors: list[CFactor], summed: dict[Token, Pair], outcome: str) -> list[dict[str, str]]:
        """Each factor's values, with a name for each that is summed over."""
        named = []
        for factor in factors:
            values = {}
            for variable, token in factor.values.items():
                values[variable] = (
                    summed[token][1] if isinstance(token, int) else outcome if token == ANY_OUTCOME else token
                )
            named.append(values)
        return named

    def _written(self, decider: Decider, factors: list[CFactor], values: list[dict[str, str]]) -> list[Formula]:
        """The factors' formulas, from the last to the first."""
        formulas = []
        for index, (district, _, nested) in enumerate(factors):
            formulas.append(self.c_factors.factor(decider.diagram, district, values[index], nested, self.steps))
        return formulas[::-1]

    def finish(self, formula: Formula) -> tuple[Formula, tuple[Definition, ...]]:
        """The formula with its parts written out or, if that would be too long, the parts' definitions.

        When proving, the lemmas' steps are added, and replaying `steps` gives the estimand.
        """
        if not self.c_factors.lemmas:
            return formula, ()
        lemmas = sorted(self.c_factors.lemmas.values(), key=lambda lemma: -lemma.level)
        lengths: dict[str, int] = {}
        for lemma in reversed(lemmas):
            lengths[lemma.part.name] = _length(lemma.value, lengths)
        in_parts = _length(formula, lengths) > LONGEST_ESTIMAND
        for lemma in lemmas if self.steps is not None else ():
            assert self.steps is not None and lemma.steps is not None
            self.steps += [Step(Rule.NAMING, lemma.subject, lemma.part)] * in_parts + lemma.steps
        if in_parts:
            return formula, tuple(Definition(lemma.part.name, lemma.part.arguments, lemma.value) for lemma in lemmas)
        return _written_out(formula, {lemma.part.name: lemma for lemma in lemmas}), ()


def _length(formula: Formula, lengths: dict[str, int]) -> int:
    return len(explicit(formula)) + sum(lengths[each.name] for each in of_kind(formula, Part))


def _written_out(formula: Formula, lemmas: dict[str, NamedConditional]) -> Formula:
    if not isinstance(formula, Part):
        return map_children(formula, lambda child: _written_out(child, lemmas))
    lemma = lemmas[formula.name]
    values = {name: value for name, (_, value) in zip(lemma.part.arguments, formula.arguments, strict=True)}
    return _written_out(substitute(lemma.value, values), lemmas)


def _normalise(decider: Decider, chain: Chain) -> bool:
    return normalise(chain, decider.diagram, decider.problem)


def normalise_sides(decider: Decider, chain: Chain) -> bool:
    """Normalise the numerator and the denominator side by side, and drop the events that they share."""
    if not _normalise(decider, chain) or not chain.rewrite(Rule.REPETITION, laws.without_repeats(chain.term)):
        return False
    events, given = chain.term
    if not given or chain.term.is_expectation:
        return True
    trial = Chain(term(events + given, given), [])
    if _normalise(decider, trial):
        trial.rewrite(Rule.REPETITION, laws.without_repeats(trial.term))
    if trial.end != chain.end:
        chain.rewrite(Rule.REPETITION, term(events + given, given))
        for step in trial.steps:
            chain.rewrite(step.rule, step.after)
    return isinstance(chain.end, Term)


def drop_cancelled(decider: Decider, chain: Chain, decision: Decision) -> None:
    """Rule 2 drops the conditions whose c-factors cancel between the numerator and the denominator."""
    normalise_sides(decider, chain)
    variables = {decider.table.cells[cell][0] for piece in decision.cancelled for cell, _ in piece}
    chain.rewrite(
        Rule.INDEPENDENCE, term(chain.term.events, [e for e in chain.term.given if e.variable not in variables])
    )


def prove_factorisation(decider: Decider, chain: Chain, summed: dict[Token, Pair], groups: list[list[Event]]) -> None:
    """From a normalised conjunction to a sum of products, with one term for each group of cells."""
    cells = decider.cells(chain.term.events)
    added = [cells.label(int(token))._replace(value=name) for token, (_, name) in summed.items()]
    whole = Chain(term([*chain.term.events, *added]), chain.steps)
    chain.rewrite(Rule.MARGINALISATION, summation(summed.values(), whole.end))
    _normalise(decider, whole)
    prove_independent(groups, chain.steps)


def prove_independent(groups: list[list[Event]], steps: list[Step]) -> None:
    """From the conjunction of independent groups of events to the product of their probabilities."""
    pending = [groups]
    for current in pending:
        size = -(-len(current) // WIDEST_SPLIT)
        chunks = [current[start : start + size] for start in range(0, len(current), size)]
        events = [[event for group in chunk for event in group] for chunk in chunks]
        links = chained(events)
        Chain(term(event for own in events for event in own), steps).rewrite(Rule.CHAIN_RULE, product(links))
        for link in links:
            Chain(link, steps).rewrite(Rule.INDEPENDENCE, Term(link.events))
        pending += [chunk for chunk in chunks if len(chunk) > 1]
