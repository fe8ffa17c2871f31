"""Available data, declared domains and monotonicity, from text."""

import re
from collections.abc import Iterable
from functools import lru_cache

from ctfcalc.errors import InputError
from ctfcalc.grammar.events import EventReader, is_do, value_of
from ctfcalc.grammar.formulas import PROBABILITY
from ctfcalc.grammar.parsing import Reading, fault
from ctfcalc.grammar.syntax import Call, EquationNode, Item, Response, Route, Sourced, item_list
from ctfcalc.graphs.graph import Graph
from ctfcalc.terms.available import Available, Distribution
from ctfcalc.terms.events import Pair
from ctfcalc.terms.explicit import variable_text
from ctfcalc.terms.names import is_named_after
from ctfcalc.terms.populations import TARGET, place_of
from ctfcalc.terms.premises import Falling

KINDS_OF_DATA = "Write obs, do(X), all, or a distribution such as P(Y | do(Z), W)."

WAY = re.compile(r"[^\s>→]\s+(falls|rises)\s*$", re.IGNORECASE)


def _variables(
    items: list[Item], reader: EventReader, seen: set[str], fixed: set[Pair] | None = None
) -> frozenset[str]:
    """The variables that are listed. The values that some are given go into `fixed`; with None, none may have one."""
    variables = []
    for item in items:
        if isinstance(item, EquationNode) and item.subscript is None:
            variable = reader.named(item.head)
            name, value = variable_text(variable), reader.value(variable, item.value)
            if fixed is None:
                fix = f"Write {name} alone. Only a condition or a setting may have a value, as in P(Y | S=1)."
                raise fault(item.value.head, f"the outcome {name} has a value", fix)
            if is_named_after(variable, value):
                fix = f"Write {name} alone for every value, or name one, as in {name}=1."
                raise fault(item.value.head, f"{value} stands for no particular value of {name}", fix)
            fixed.add((variable, value))
        else:
            variable = reader.variable(item)
        if variable in seen:
            raise fault(item.head, f"{variable_text(variable)} is named twice", "Remove one.")
        seen.add(variable)
        variables.append(variable)
    return frozenset(variables)


def _distribution(item: Item, graph: Graph) -> Distribution:
    if isinstance(item, Response) and item.subscript is None and item.head.lower() == "obs":
        return Distribution()
    reader, seen, fixed = EventReader(graph), set[str](), set[Pair]()
    if isinstance(item, Call) and is_do(item) and not item.given:
        return Distribution(_variables(item.items, reader, seen, fixed), fixed=frozenset(fixed))
    if not (isinstance(item, Call) and item.head.value in PROBABILITY and item.items):
        raise fault(item.head, f"{item.head} is not a kind of data", KINDS_OF_DATA)
    calls = [each for each in item.given if isinstance(each, Call) and is_do(each) and not each.given]
    variables = _variables(item.items, reader, seen)
    held = _variables([inner for call in calls for inner in call.items], reader, seen, fixed)
    given = _variables([each for each in item.given if not any(each is call for call in calls)], reader, seen, fixed)
    is_joint = not (given or graph.indicators) and len(seen) == len(graph.measured)
    return Distribution(held, None if is_joint else variables, given, frozenset(fixed))


def _sourced(item: Item, graph: Graph) -> Distribution:
    """A distribution in its population."""
    reader, population = EventReader(graph), TARGET
    if isinstance(item, Sourced):
        population, item = reader.population(item.population), item.item
        if isinstance(item, Response) and item.subscript is None and item.head.lower() == "all":
            return Distribution(stands_for_all=True).at(place_of(population, graph.differs))
    elif isinstance(item, Call):
        item, population = reader.split_population(item)
    return _distribution(item, graph).at(place_of(population, graph.differs))


@lru_cache(maxsize=256)
def _sources(text: str) -> tuple[Item, ...]:
    """The lines of a batch mostly name the same few, whatever their graphs."""
    return tuple(item_list(text))


def parse_available(texts: str | Iterable[str], graph: Graph) -> Available:
    """The data that the texts name. Each text is a comma-separated list.

    >>> parse_available(["obs, do(x)", "P(Y | do(Z))"], Graph(("X", "Y", "Z"))).labels()
    ['obs', 'do(X)', 'P(Y | do(Z))']
    """
    distributions, every_experiment = [], False
    for text in [texts] if isinstance(texts, str) else texts:
        with Reading(text):
            for item in _sources(text):
                if isinstance(item, Response) and item.subscript is None and item.head.lower() == "all":
                    every_experiment = True
                else:
                    distributions.append(_sourced(item, graph))
    if every_experiment:
        others = [source for source in distributions if source.population]
        for source in (source for source in others if not source.is_whole):
            raise InputError(f"all cannot be combined with {source}", "List the target's experiments.")
        return Available(tuple(dict.fromkeys([Distribution(), *others])), every_experiment=True)
    if not distributions:
        raise InputError("no data are available", KINDS_OF_DATA)
    return Available(tuple(dict.fromkeys(distributions)))


def parse_domain(text: str, graph: Graph | None) -> tuple[str, tuple[str, ...]]:
    """A variable and its values, in the order given.

    >>> parse_domain("X = 0, 1.0, high", None)
    ('X', ('0', '1', 'high'))
    """
    with Reading(text):
        first, *others = item_list(text)
        example = "Write one variable and its values, as in X=0,1."
        if not isinstance(first, EquationNode) or first.subscript is not None:
            raise fault(first.head, "this is not a domain", example)
        variable = EventReader(graph).named(first.head)
        values: dict[str, None] = {}
        for item in [first.value, *others]:
            if not isinstance(item, Response):
                raise fault(item.head, "this is not a value", example)
            if (value := value_of(item)) in values:
                raise fault(item.head, f"the value {value} is listed twice", "Remove one.")
            values[value] = None
        return variable, tuple(values)


def parse_monotonic(text: str, graph: Graph | None) -> tuple[str, str]:
    """The cause and the outcome of `X -> Y`: raising X never lowers Y. With `falls`, it never raises Y."""
    with Reading(text):
        way = WAY.search(without_comments := re.sub(r'#[^"\n]*$', "", text))
        first, *others = item_list(without_comments[: way.start(1)] if way else text)
        example = "Write one cause and one outcome, as in X -> Y, or X -> Y falls."
        if not isinstance(first, Route) or len(first.rest) > 1 or others:
            raise fault(first.head, "this is not a monotonicity assumption", example)
        cause, outcome = map(EventReader(graph).named, [first.head, *first.rest])
        if cause == outcome:
            raise fault(first.rest[0], f"{first.head} is both the cause and the outcome", example)
        if graph and cause in graph.settled_part.descendants([outcome]):
            reverse = f"{variable_text(outcome)} -> {variable_text(cause)}"
            raise fault(first.head, f"in the graph, {first.rest[0]} causes {first.head}", f"Did you mean {reverse}?")
        return Falling((cause, outcome)) if way and way[1].lower() == "falls" else (cause, outcome)
