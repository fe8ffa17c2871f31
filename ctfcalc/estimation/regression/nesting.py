"""An estimand made ready for regressions: its chains, and the rows that they read."""

from __future__ import annotations

from collections.abc import Callable

from ctfcalc.estimation.data.coded import Data
from ctfcalc.estimation.data.usage import columns_used
from ctfcalc.estimation.estimator import Estimand, arbitrary_notes
from ctfcalc.estimation.regression.chains import NestedMeans, NotNested, is_summed
from ctfcalc.terms.events import Statement
from ctfcalc.terms.substitution import substitute


class Nesting:
    """`formula` is arithmetic on the named `chains`. `separated` tells which independences the graph implies.

    A variable that the query fixes is a category, unless it is continuous or, `with_slopes`, has many numbers.
    """

    def __init__(
        self, estimand: Estimand, data: Data, separated: Callable[[Statement], bool], with_slopes: bool = False
    ) -> None:
        arbitrary = estimand.arbitrary(data)
        if estimand.parts or any(data.is_continuous(variable) for variable, _ in arbitrary):
            raise NotNested("it is no adjustment or mediation formula")
        choice = {pair: data.commonest(pair[0]) for pair in arbitrary}
        means = NestedMeans(data, estimand.available, separated)
        self.formula = means.rewritten(substitute(estimand.formula, {**estimand.values, **choice}))
        self.chains, self.notes = means.chains, arbitrary_notes([choice])
        used = columns_used([estimand.formula], estimand.available)
        stages = [stage for chain in self.chains.values() for stage in chain]
        for stage in stages:
            if with_slopes and len(dict(stage.conditions)) < len(stage.conditions):
                raise NotNested("it reads a continuous variable at two values, as only the robust estimator can")
            used[stage.source].update(dict(stage.conditions))
        exactly = {pair[0] for stage in stages for pair in stage.events if not is_summed(pair)}
        data.require_discrete(exactly, "the query needs the probability of one of its values")
        self.fixed = {pair[0] for stage in stages for pair in stage.conditions if not is_summed(pair)}
        variables = set().union(*used.values())
        is_line = data.is_quantity if with_slopes else data.is_continuous
        quantities = {
            name for name in variables if (is_line(name) if name in self.fixed else not data.is_categorical(name))
        }
        self.scales = data.scales(variables, quantities)
        self.columns = {source: data.scales(names, quantities) for source, names in used.items()}
