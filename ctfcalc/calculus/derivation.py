"""A proof of a problem's query, as users get it."""

from collections.abc import Iterator

from ctfcalc.calculus.kernel.proof import Inference, Proof
from ctfcalc.calculus.kernel.rules import Rule
from ctfcalc.calculus.kernel.steps import Step
from ctfcalc.display import Displayable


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
