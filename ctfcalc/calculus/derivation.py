"""A proof of a problem's query, as users get it."""

from collections.abc import Iterator
from functools import cached_property

from ctfcalc.calculus.kernel.domain_laws import one_way_to
from ctfcalc.calculus.kernel.proof import Inference, Proof
from ctfcalc.calculus.kernel.rules import Rule, statement_of
from ctfcalc.calculus.kernel.steps import Step
from ctfcalc.calculus.worlds import any_spans_worlds, is_cross_world
from ctfcalc.display import Displayable
from ctfcalc.terms.events import Statement
from ctfcalc.terms.formula import Term, terms_in
from ctfcalc.terms.populations import is_transport


class Derivation(Displayable, Proof):
    """A `Proof` that prints. It can be made only from one whose steps lead from the query to `estimand`."""

    def __init__(self, proof: Proof) -> None:
        if not isinstance(proof, Proof) or proof.inference != Inference.STEPS or proof.start != proof.problem.query:
            raise TypeError("a derivation is made from the Proof that kernel.check returns")
        vars(self).update(vars(proof))

    def __iter__(self) -> Iterator[Step]:
        """The steps that apply a rule."""
        return (step for step in self.steps if step.rule != Rule.NAMING)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    @cached_property
    def independences(self) -> dict[Statement, bool]:
        """Each statement that a step rests on, in order, and whether it is used across worlds."""
        used: dict[Statement, bool] = {}
        for step in self.steps:
            if step.rule == Rule.INDEPENDENCE and isinstance(step.before, Term) and isinstance(step.after, Term):
                if is_transport(step.before, step.after):  # it rests on where the populations differ
                    continue
                statement = statement_of(step.before, step.after)
                statement = Statement(*statement.shown())
                used[statement] = used.get(statement) or is_cross_world(step, self.problem.diagram)
            elif step.rule == Rule.MONOTONICITY and (relayed := one_way_to(step.before, step.after, self.problem)):
                used[Statement(*relayed.statement.shown())] = True
        return used

    @property
    def cross_world(self) -> bool:
        """Whether the result rests on an independence that no experiment can test.

        If experiments measure each term of the query, they can test the result itself, whatever steps led to it.
        """
        diagram = self.problem.diagram
        is_relayed = (one_way_to(*step[1:], self.problem) for step in self if step.rule == Rule.MONOTONICITY)
        return any_spans_worlds(terms_in(self.start), diagram) and (
            any(is_cross_world(step, diagram) for step in self) or any(is_relayed)
        )
