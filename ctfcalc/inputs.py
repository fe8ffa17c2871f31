"""From what a user passes, as text, objects or a problem file, to graphs, queries, premises and a `Problem`."""

from __future__ import annotations

import os
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import Any

from ctfcalc.calculus.kernel.problem import Problem
from ctfcalc.errors import InputError, suggestion
from ctfcalc.grammar.expressions import Query, parse_query, parse_statement, parse_variables
from ctfcalc.grammar.vocabulary import with_values
from ctfcalc.graphs.diagram import Diagram
from ctfcalc.graphs.graph import Graph, with_roots
from ctfcalc.terms.available import OBSERVATIONS, SEEN, Available, Distribution
from ctfcalc.terms.events import Event, Statement, variables_in, walk, world_of
from ctfcalc.terms.explicit import monotonic_text, value_text, variable_text
from ctfcalc.terms.formula import Formula, Term, events_in, free_values, knowns_in, term, terms_in
from ctfcalc.terms.known import Definitions
from ctfcalc.terms.names import is_named_after, is_number, numbered_name
from ctfcalc.terms.populations import among, place_of, population_of, without_roots
from ctfcalc.terms.premises import Premises
from ctfcalc.terms.substitution import without_clashes
from ctfcalc.terms.values import normal_value

Domains = dict[str, tuple[str, ...]]
BINARY = ("0", "1")


def as_graph(graph: Any) -> Graph:
    """A Graph, from graph text in any format that we read, a path object, or another library's graph."""
    if isinstance(graph, Graph):
        return graph
    if isinstance(graph, str | os.PathLike):
        from ctfcalc.formats.graph_files import graph_from_text, read_graph

        return graph_from_text(graph) if isinstance(graph, str) else read_graph(graph)
    from ctfcalc.formats.graph_objects import graph_from_object

    return graph_from_object(graph)


def _require_measured(variables: Iterable[str], graph: Graph) -> None:
    for variable in variables:
        if variable in graph.latent:
            raise InputError(f"{variable_text(variable)} is latent", "Name only measured variables.")
        if variable not in graph.settled_part:
            graph.require([variable])


def _marked_effect(graph: Graph) -> Formula:
    if not graph.exposures or not graph.outcomes:
        raise InputError("there is no query, and the graph marks no exposure and outcome", 'Give one: "P(Y | do(X))".')
    world = world_of({variable: numbered_name(variable, 0) for variable in graph.exposures})
    return term(Event(variable, world, numbered_name(variable, 0)) for variable in graph.outcomes)


def as_query(query: Any, graph: Graph, premises: Premises | None = None) -> Query:
    """A query, from text, a sympy expression or a formula. None stands for the graph's marked effect."""
    if isinstance(query, str):
        stated = premises or Premises()
        return parse_query(query, with_values(graph, stated.domains), (), stated.definitions)
    if isinstance(query, Query):
        return query
    if query is None:
        query = _marked_effect(graph)
    elif not isinstance(query, Formula):
        from ctfcalc.terms.symbolic import from_sympy

        query = from_sympy(query)
    if premises and premises.definitions:
        from ctfcalc.grammar.definitions import with_definitions

        query = with_definitions(query, premises.definitions)
    _require_measured(variables_in(without_roots(events_in(query))), graph)
    return Query(_about_populations(query, graph), "", ())


def as_statement(statement: Any, graph: Graph) -> Statement:
    if isinstance(statement, str):
        return parse_statement(statement, graph)
    if not isinstance(statement, Statement):
        raise InputError(
            f"expected a separation statement, not {type(statement).__name__}", 'Write "Y[X=x] _||_ X | Z".'
        )
    _require_measured(variables_in(statement.left + statement.right + statement.given), graph)
    return statement


def _texts(items: Any, what: str) -> list[str]:
    listed = [items] if isinstance(items, str) or not isinstance(items, Iterable) else list(items)
    if not all(isinstance(item, str) for item in listed):
        raise InputError(f"{what} must be text, or a list of texts, not {items!r}")
    return listed


def as_variables(variables: Any, graph: Graph) -> tuple[str, ...]:
    """Measured variables, from names or from text that lists them."""
    texts = _texts(variables, "variables")
    names = [
        name for text in texts for name in ([text] if text in graph.settled_part else parse_variables(text, graph))
    ]
    _require_measured(names, graph)
    return tuple(dict.fromkeys(names))


def as_available(available: Any, graph: Graph) -> Available:
    if isinstance(available, Available):
        return available
    if available is None or (texts := _texts(available, "available data")) == ["obs"]:
        return OBSERVATIONS
    from ctfcalc.grammar.assumptions import parse_available

    return parse_available(texts, graph)


def _written_domains(texts: list[str], graph: Graph) -> Domains:
    """From texts such as "X=0,1". The word "binary" covers the variables that have no domain of their own."""
    declared: Domains = {}
    for text in (each for each in texts if each != "binary"):
        from ctfcalc.grammar.assumptions import parse_domain

        variable, values = parse_domain(text, graph)
        if declared.setdefault(variable, values) != values:
            raise InputError(f"{variable_text(variable)} has two domains", "List all its values in one.")
    return dict.fromkeys(graph.measured, BINARY) | declared if "binary" in texts else declared


def as_domains(domains: Any, graph: Graph, ordered: Container[str] = ()) -> Domains:
    """Declared domains, from a mapping, the word "binary" or a list of texts.

    Numbers are put in increasing order. The variables whose order matters, the `ordered` ones, must list them so.
    """
    if isinstance(domains, str) and domains == "binary":
        return dict.fromkeys(graph.measured, BINARY)
    if isinstance(domains, list) and all(isinstance(text, str) for text in domains):
        domains = _written_domains(domains, graph)
    if domains is not None and not isinstance(domains, Mapping):
        raise InputError(f"cannot read the domains {domains!r}", 'Give a mapping such as {"X": [0, 1]}, or "binary".')
    declared = {}
    for variable, values in (domains or {}).items():
        _require_measured([str(variable)], graph)
        listed = [] if isinstance(values, str) or not isinstance(values, Iterable) else list(map(normal_value, values))
        if len(listed) < 2 or len(set(listed)) < len(listed) or "" in listed:
            raise InputError(f"the domain of {variable_text(str(variable))} must list two or more different values")
        increasing = sorted(listed, key=Fraction) if all(map(is_number, listed)) else listed
        if variable in ordered and isinstance(values, set | frozenset):
            if not all(map(is_number, listed)):
                raise unknown_order(variable, sorted(listed))
        elif variable in ordered and increasing != listed:
            cause = (
                f"monotonicity needs one order for {variable_text(variable)}, and its domain is not in numeric order"
            )
            fix = f"List it as {','.join(increasing)}. For another order, give the values names, such as low,high."
            raise InputError(cause, fix)
        declared[str(variable)] = tuple(increasing)
    return declared


def as_monotonic(monotonic: Any, graph: Graph) -> frozenset[tuple[str, str]]:
    """Pairs (X, Y), from such pairs or from texts such as "X -> Y"."""
    if not monotonic:
        return frozenset()
    from ctfcalc.grammar.assumptions import parse_monotonic

    items = [monotonic] if isinstance(monotonic, str) or not isinstance(monotonic, Iterable) else monotonic
    texts = [monotonic_text(item) if isinstance(item, tuple) else item for item in items]
    return frozenset(parse_monotonic(text, graph) for text in _texts(texts, "monotonic"))


def as_definitions(define: Any) -> Definitions:
    """Definitions, from texts such as "g(L) = L > 200", from Python functions, or from a mapping of names to them."""
    if not define:
        return {}
    from ctfcalc.grammar.definitions import read_definitions

    return read_definitions(define)


def refuse_functions(formula: Formula, command: str) -> None:
    """Refuse a query with a known function, for a command that cannot work with one."""
    for known in knowns_in(formula):
        kind, name = known.function[:2]
        raise InputError(f"{command} cannot work with the {kind} {name}", "Use identify, or ask about plain values.")


def _file_domains(formula: Formula, graph: Graph) -> Domains:
    """The domains that came with the graph, for the variables that the query depends on."""
    relevant = graph.settled_part.ancestors(variables_in(without_roots(events_in(formula)))) - graph.latent
    return as_domains({v: values for v, values in graph.domains.items() if v in relevant and len(values) > 1}, graph)


def unknown_order(variable: str, values: Sequence[str]) -> InputError:
    """The error for monotonicity in text values whose order the user has not declared. A file lists them in any."""
    name = variable_text(variable)
    fix = f'List them from low to high, as in --domain "{name}={",".join(values[:3])}".'
    return InputError(f"monotonicity needs the order of the values of {name}, which are text", fix)


def check_values(formula: Formula, domains: Mapping[str, tuple[str, ...]]) -> None:
    """Refuse a value outside its declared domain. A symbol such as x' stands for a member that the query lacks."""
    values: dict[str, list[str]] = {}
    for variable, value in sorted(free_values(formula)):
        values.setdefault(variable, []).append(value)
    for variable in values.keys() & domains.keys():
        domain, name = domains[variable], variable_text(variable)
        listed = ", ".join(value_text(variable, value) for value in domain)
        for value in values[variable]:
            if value not in domain and not is_named_after(variable, value):
                cause = f"{value_text(variable, value)} is not in the domain of {name}, which is {listed}"
                raise InputError(cause, fix if (fix := suggestion(value, domain)).startswith("Did") else "")
        if len(values[variable]) > len(domain):
            raise InputError(f"the query names {len(values[variable])} values of {name}, whose domain is {listed}")
    for variable in (each.events[0].variable for each in terms_in(formula) if each.is_expectation):
        for value in domains.get(variable, ()):
            if not is_number(value) and not is_named_after(variable, value):
                name = variable_text(variable)
                fix = f"Ask for a probability: write {name}={value_text(variable, value)} in place of {name}."
                raise InputError(f"{name} has no mean, because its values are not numbers", fix)


def _changed(premises: Premises, **parts: Any) -> Premises:
    """The premises with these parts. If they have them already they stay, with what they have worked out."""
    for name, part in parts.items():
        if (own := getattr(premises, name)) is not part and (own or part):
            return replace(premises, **parts)
    return premises


def check_functions(formula: Formula, domains: Mapping[str, tuple[str, ...]]) -> None:
    """Refuse a definition or a comparison that does not fit the declared domains."""
    if not isinstance(formula, Term) and any(known.function.body for known in knowns_in(formula)):
        from ctfcalc.models.policies import check_definitions

        check_definitions(formula, domains)


def as_premises(
    graph: Graph,
    available: Any = None,
    domains: Any = None,
    monotonic: Any = None,
    stated: Premises | None = None,
    define: Any = None,
) -> Premises:
    """The premises that the arguments of `identify` state. Each that is given replaces its part of `stated`."""
    stated = stated or Premises()
    is_unsaid = available is None and domains is None and monotonic is None and not define
    if is_unsaid and not (stated.domains or stated.monotonic or graph.indicators):
        return stated
    rising = stated.monotonic if monotonic is None else as_monotonic(monotonic, graph)
    ordered = {variable for pair in rising for variable in pair}
    declared = as_domains(stated.domains if domains is None else domains, graph, ordered)
    for variable in sorted(graph.indicators):
        if (values := declared.get(variable, graph.domains.get(variable, BINARY))) != BINARY:
            cause = f"{variable_text(variable)} is an indicator, and its domain is {', '.join(values)}"
            raise InputError(cause, "An indicator has the values 0 and 1, where 1 means seen.")
    for variable in sorted(ordered.difference(declared)):
        if not all(map(is_number, values := graph.domains.get(variable, ()))):
            raise unknown_order(variable, values)
    return _changed(
        stated,
        available=stated.available if available is None else as_available(available, graph),
        domains=declared,
        monotonic=rising,
        definitions={**stated.definitions, **as_definitions(define)},
    )


def with_binary(premises: Premises, query: Query, graph: Graph) -> Premises:
    """The premises with the two values that a named effect takes some variables to have."""
    for variable, values in query.binary:
        declared = premises.domains.get(variable) or graph.domains.get(variable) or values
        if set(declared) != set(values):
            cause = f"LATE needs {variable_text(variable)} to have just the values {' and '.join(values)}"
            raise InputError(
                cause, f"Its domain is {', '.join(declared)}. Write the effect out, or name the two values."
            )
        if variable not in premises.domains:
            if not all(map(is_number, values)) and any(variable in pair for pair in premises.monotonic):
                raise unknown_order(variable, values)
            premises = replace(premises, domains={**premises.domains, **as_domains({variable: values}, graph)})
    return premises


def _as_seen(available: Available, graph: Graph) -> Available:
    """The data with the graph's selection and gaps in each `obs` and `do(...)`. One that is written out stays."""
    if available.every_experiment or available.open_places:
        fix = "List the experiments that you have, as in obs, do(X)."
        raise InputError("all cannot be used with selection or gaps", fix)

    def seen(source: Distribution) -> Distribution:
        if source.variables is not None:
            return source
        fixed = source.fixed | {(variable, SEEN) for variable in graph.selected}
        if len(dict(fixed)) < len(fixed):
            raise InputError(f"{source} holds no unit that is selected", "Write it out, as in P(Y | do(S=0)).")
        gaps = frozenset(pair for pair in graph.missing.items() if pair[0] not in source.held)
        return replace(source, given=source.given | graph.selected - source.held, fixed=fixed, gaps=gaps)

    return replace(available, distributions=tuple(dict.fromkeys(map(seen, available.distributions))))


def _in_populations(available: Available, graph: Graph) -> Available:
    """The data with a condition on the root of each of the graph's populations."""
    if not graph.differs and not any(source.place for source in available.distributions):
        return available
    if graph.learned or graph.is_class:
        graph.refuse_statements("identification on a learned graph or a class of diagrams", "differs")
    for population in filter(None, (source.population for source in available.distributions)):
        graph.require_population(population)
    sources = available.distributions or (Distribution(),) * available.every_experiment
    return replace(available, distributions=tuple(d.at(place_of(d.population, graph.differs)) for d in sources))


def _about_populations(formula: Formula, graph: Graph) -> Formula:
    """The formula with each term's condition on all the graph's roots."""
    for population in filter(None, (population_of(each.given) for each in terms_in(formula))):
        graph.require_population(population)
    return among(formula, graph.differs)


def _with_named_experiments(available: Available, formula: Formula) -> Available:
    """The data with those experiments of each `all@trial` that the query names. Partial data is searched by list."""
    if not available.open_places or not available.is_partial:
        return available
    worlds = sorted({event.world for event in walk(events_in(formula)) if event.world})
    named = [Distribution(frozenset(setting.variable for setting in world)) for world in worlds]
    added = (source.at(place) for place in available.open_places for source in named)
    return replace(available, distributions=tuple(dict.fromkeys((*available.distributions, *added))))


def premises_for(formula: Formula, graph: Graph, premises: Premises) -> Premises:
    """The premises with what the graph itself declares. A query that does not fit them is refused."""
    if graph.differs or premises.available is not OBSERVATIONS:
        available = _with_named_experiments(_in_populations(premises.available, graph), formula)
        premises = _changed(premises, available=available)
    if graph.indicators:
        domains = {**premises.domains, **dict.fromkeys(sorted(graph.indicators), BINARY)}
        premises = replace(premises, available=_as_seen(premises.available, graph), domains=domains)
    if graph.domains:
        premises = replace(premises, domains={**_file_domains(formula, graph), **premises.domains})
    if premises.domains:
        check_values(formula, premises.domains)
        for variable, value in sorted(premises.available.values):
            check_values(term([Event(variable, (), value)]), premises.domains)
    check_functions(formula, premises.domains)
    return premises


def as_problem(
    formula: Formula, graph: Graph, premises: Premises | None = None, diagram: Diagram | None = None
) -> Problem:
    """The problem that solvers and the kernel get. For a graph that stands for many diagrams, give one of them."""
    premises = premises_for(formula, graph, as_premises(graph, stated=premises))
    if graph.differs:
        formula, diagram = _about_populations(formula, graph), with_roots(graph)
    problem = Problem(formula, graph.diagram if diagram is None else diagram, premises)
    renamed = formula if isinstance(formula, Term) else without_clashes(formula, problem.named_values)
    return problem if renamed is formula else replace(problem, query=renamed)
