"""Structural models with finite domains, in response-function form and with exact weights."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ctfcalc.errors import InputError, suggestion
from ctfcalc.graphs.diagram import Diagram
from ctfcalc.graphs.graph import Graph, graph_of
from ctfcalc.models.evaluation import ExactEvaluator
from ctfcalc.models.sampling import Settings, draw, frame, held_values, tabulate
from ctfcalc.models.tables import require_room
from ctfcalc.terms.events import Pair, variables_in
from ctfcalc.terms.explicit import value_text, variable_text
from ctfcalc.terms.formula import Definition, Formula, events_in
from ctfcalc.terms.populations import among
from ctfcalc.terms.values import normal_value

if TYPE_CHECKING:
    import pandas


class HiddenCause(NamedTuple):
    """A latent that some variables share. The probabilities of its values are proportional to the whole `weights`."""

    between: tuple[str, ...]
    weights: np.ndarray


class Mechanism(NamedTuple):
    """A variable's response functions, and their distribution given its latents.

    `responses[r, *values of the parents]` is the index of the variable's value. `weights[*values of the latents, r]`
    is a whole number, and the weights have the same total for all values of the latents.
    """

    parents: tuple[str, ...]
    latents: tuple[int, ...]
    responses: np.ndarray
    weights: np.ndarray

    @property
    def rows(self) -> np.ndarray:
        """The weights, with a row for each combination of the latents' values."""
        return self.weights.reshape(-1, len(self.responses))

    @property
    def total(self) -> int:
        return int(self.rows[0].sum())


def _fractions(weights: np.ndarray) -> list[str]:
    total = int(weights.sum())
    return [str(Fraction(weight, total)) for weight in weights.tolist()]


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """A structural model. `mechanisms` lists the variables in a topological order."""

    domains: Mapping[str, tuple[str, ...]]
    latents: tuple[HiddenCause, ...]
    mechanisms: Mapping[str, Mechanism]

    @cached_property
    def diagram(self) -> Diagram:
        siblings: dict[str, set[str]] = {variable: set() for variable in self.mechanisms}
        for latent in self.latents:
            for variable in latent.between:
                siblings[variable].update(other for other in latent.between if other != variable)
        return Diagram({variable: mechanism.parents for variable, mechanism in self.mechanisms.items()}, siblings)

    @cached_property
    def graph(self) -> Graph:
        return graph_of(self.diagram)

    def index(self, variable: str, value: str) -> int:
        """The value's place in the variable's domain."""
        if variable not in self.domains:
            self.graph.require([variable])
        if value not in self.domains[variable]:
            raise InputError(
                f"{variable_text(variable)} has no value {value_text(variable, value)} in this model",
                suggestion(value, self.domains[variable]),
            )
        return self.domains[variable].index(value)

    def kernel(self, variable: str) -> np.ndarray:
        """The weight of each value (the last axis), for each row of weights and each combination of parents' values."""
        mechanism = self.mechanisms[variable]
        responses = mechanism.responses.reshape(len(mechanism.responses), -1)
        lengths = [len(mechanism.rows), responses.shape[1], len(self.domains[variable])]
        require_room(lengths, f"the mechanism of {variable_text(variable)}")
        return np.stack([mechanism.rows @ (responses == value) for value in range(len(self.domains[variable]))], -1)

    def evaluate(
        self, formula: Formula | str, values: Mapping[Pair, Any] | None = None, parts: Iterable[Definition] = ()
    ) -> Fraction:
        """The exact value of any expression: text, a formula, or a sympy expression such as an estimand.

        Each free (variable, name) in `values` stands for the given value. A product with a zero factor is 0.
        Otherwise an impossible condition raises ZeroDivisionError.
        """
        if isinstance(formula, str):
            from ctfcalc.grammar.expressions import parse_query
            from ctfcalc.grammar.vocabulary import with_values

            formula = parse_query(formula, with_values(self.graph, self.domains)).formula
        elif not isinstance(formula, Formula):
            from ctfcalc.terms.symbolic import from_sympy

            formula = among(from_sympy(formula), self.graph.differs)  # sympy leaves the target unsaid
        if lacking := variables_in(events_in(formula)).difference(self.domains):
            self.graph.require(sorted(lacking))
        named = {pair: normal_value(value) for pair, value in (values or {}).items()}
        return ExactEvaluator(self, named, parts).value(formula)

    def sample(self, n: int, do: Settings | None = None, seed: int = 0) -> pandas.DataFrame:
        """`n` independent rows, under the intervention `do`, such as `{"X": 1}` or `"X=1, Z=0"`."""
        return frame(self, draw(self, n, held_values(self, do), seed))

    def distribution(
        self, variables: Iterable[str] | None = None, do: Settings | None = None, counts: str = "count"
    ) -> pandas.DataFrame:
        """A row for each possible combination of values, with a whole count in exact proportion to its probability."""
        chosen = [variables] if isinstance(variables, str) else list(dict.fromkeys(variables or self.domains))
        self.graph.require(set(chosen).difference(self.domains))
        if counts in chosen:
            raise InputError(f"{counts} is a variable's name", 'Name the column of counts, as in counts="n".')
        columns, numbers = tabulate(self, chosen, held_values(self, do))
        return frame(self, columns).assign(**{counts: numbers})

    def record(self) -> dict[str, Any]:
        """The model as JSON data."""
        return {
            "domains": {variable: list(domain) for variable, domain in self.domains.items()},
            "latents": [
                {"between": list(between), "weights": _fractions(weights)} for between, weights in self.latents
            ],
            "mechanisms": {
                variable: {
                    "parents": list(mechanism.parents),
                    "latents": list(mechanism.latents),
                    "responses": mechanism.responses.reshape(len(mechanism.responses), -1).tolist(),
                    "weights": list(map(_fractions, mechanism.rows)),
                }
                for variable, mechanism in self.mechanisms.items()
            },
        }

    def __repr__(self) -> str:
        return f"<Model {'; '.join(str(self.graph).splitlines())}>"
