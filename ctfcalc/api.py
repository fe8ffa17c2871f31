"""The public functions on graphs and queries. Each takes text wherever it takes a query or a graph.

Those that need data or a model, such as `estimate`, stand in their own packages. `ctfcalc` exports them all.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from ctfcalc.errors import InputError
from ctfcalc.graphs.graph import Graph
from ctfcalc.identification.answer import NOT_IDENTIFIABLE, UNKNOWN, Answer, Separation, Witness
from ctfcalc.identification.request import answer_query, answer_statement
from ctfcalc.identification.solve import Options
from ctfcalc.identification.undefined import why_undefined
from ctfcalc.inputs import (
    as_definitions,
    as_graph,
    as_premises,
    as_problem,
    as_query,
    as_statement,
    as_variables,
    refuse_functions,
    with_binary,
)
from ctfcalc.terms.algebra import is_single_valued
from ctfcalc.terms.formula import Formula, knowns_in, terms_in
from ctfcalc.terms.known import Kind
from ctfcalc.terms.premises import Premises

if TYPE_CHECKING:
    from ctfcalc.bounding.constraints import ConstraintList
    from ctfcalc.bounding.formulas import Bounds
    from ctfcalc.identification.adjustment.sets import Adjustment
    from ctfcalc.render.pictures.drawing import Drawing


def parse_graph(text: str) -> Graph:
    """The causal diagram that the text describes, in ctfcalc's own syntax or in another tool's.

    `X -> Y` is a direct cause, and `X <-> Y` a hidden common cause (Pearl 2009, Causality, sections 1.4 and 3.2).

    >>> parse_graph("Z -> X -> Y; X <-> Y").variables
    ('Z', 'X', 'Y')
    """
    return as_graph(text)


def read_graph(path: str | os.PathLike[str], coding: str | None = None) -> Graph:
    """The graph in a file, whose format is recognised from its content. `coding` is that of an adjacency matrix.

    The manual's page on graph files lists the formats, and the tool that defines each.

    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = (path := pathlib.Path(folder, "study.dot")).write_text("digraph { X -> Y }")
    ...     print(read_graph(path))
    X -> Y
    """
    from ctfcalc.formats import graph_files

    return graph_files.read_graph(path, coding)


def as_formula(query: Any, graph: Any) -> Formula:
    return as_query(query, as_graph(graph)).formula


def parse(text: str, graph: Any = None, *, define: Any = None) -> Any:
    """The query as a sympy expression. `Y[X=x]` is the value that Y would take if X were set to x.

    That is the potential response of Pearl (2009, Causality, Definition 7.1.4). Only the explicit form can be read
    without a graph. A query that has no value, such as `u - u` where u conditions on an impossible event, is left
    unevaluated.

    >>> parse("P(y_x | x')", "X -> Y")
    P(Y[X=x]=y | X=x')
    """
    from ctfcalc.grammar.expressions import parse_query
    from ctfcalc.terms.symbolic import Unevaluated, to_sympy

    graph = None if graph is None else as_graph(graph)
    formula = parse_query(text, graph, definitions=as_definitions(define)).formula
    terms = terms_in(formula)
    if graph is None or graph.is_class or (graph.learned and graph.differs):
        at_risk = not all(is_single_valued(each.given) for each in terms)
    else:
        at_risk = why_undefined(as_problem(formula, graph)) is not None
    return Unevaluated(formula) if at_risk and terms != [formula] else to_sympy(formula)


def identify(
    query: Any,
    graph: Any,
    available: Any = None,
    domains: Any = None,
    *,
    monotonic: Any = None,
    define: Any = None,
    premises: Premises | None = None,
    derive: bool = True,
    effort: int = 1,
    avoid: Any = (),
    alternatives: int = 0,
    countermodels: bool = False,
    remedies: bool = False,
    try_binary: bool | None = None,
    on_verdict: Callable[[Answer], object] | None = None,
) -> Answer:
    """Decide whether the query is identifiable and, if it is, derive its estimand.

    A query is identifiable if all models of the graph that agree on the available data agree on its value. The three
    rules of the counterfactual calculus derive every such probability (Correa & Bareinboim 2025, Theorem 3.2).

    `available` is "obs" unless given. `premises` takes data, domains and monotonicity at once, as in
    `premises=answer.premises`. `derive=False` gives only the verdict and an estimand, at top speed. `effort` scales
    the search for a short proof. `try_binary`, which follows `derive` by default, also tries binary variables when
    the answer is no. `define` gives rules their definitions, as in `"g(L) = L > 200"` or `{"g": lambda l: l > 200}`.
    `on_verdict` is called once with the unfinished answer, if the verdict is known before its proof or remedies.

    >>> identify("P(y_x | x')", "Z -> X -> Y; Z -> Y").estimand
    sum[z](P(Y=y | X=x, Z=z) * P(Z=z | X=x'))
    """
    graph = as_graph(graph)
    premises = as_premises(graph, available, domains, monotonic, premises, define)
    asked = as_query(query, graph, premises)
    if not (isinstance(effort, int) and isinstance(alternatives, int) and effort >= 0 and alternatives >= 0):
        raise InputError("effort and alternatives must be whole numbers from 0 up")
    avoided = frozenset(as_variables(avoid, graph) if avoid else ())
    try_binary = derive if try_binary is None else try_binary
    options = Options(derive, effort, avoided, alternatives, countermodels, remedies, try_binary, on_verdict)
    answer = answer_query(asked, graph, premises, options)
    is_open = answer.verdict in (NOT_IDENTIFIABLE, UNKNOWN) and not graph.is_class and graph.learned != "pag"
    if remedies and is_open and answer.premises.domains:
        from ctfcalc.bounding.formulas import cheap_bounds

        return replace(answer, bounds=cheap_bounds(as_problem(asked.formula, graph, premises), graph))
    return answer


def bounds(
    query: Any,
    graph: Any,
    available: Any = None,
    domains: Any = None,
    *,
    monotonic: Any = None,
    premises: Premises | None = None,
    derive: bool = True,
) -> Bounds:
    """The least and the greatest value that the query can have, as formulas in the available data, with proofs.

    They solve a linear program over response functions (Balke & Pearl 1997) for all data at once. The arguments are
    those of `identify`. With `derive=False` the proofs are checked, but not kept.

    >>> print(bounds("P(Y[X=1]=1)", "X -> Y; X <-> Y", domains="binary").upper_formula)
    1 - P(X=1, Y=0)
    """
    from ctfcalc.bounding.formulas import answer_bounds

    graph = as_graph(graph)
    premises = as_premises(graph, available, domains, monotonic, premises)
    asked = as_query(query, graph, premises)
    for known in (each for each in knowns_in(asked.formula) if each.function.kind != Kind.COMPARISON):
        refuse_functions(known, "bounds")
    return answer_bounds(asked, graph, with_binary(premises, asked, graph), derive)


def constraints(
    graph: Any,
    available: Any = None,
    domains: Any = None,
    *,
    monotonic: Any = None,
    premises: Premises | None = None,
    derive: bool = True,
) -> ConstraintList:
    """What every model of the graph implies for the data, each equality and inequality with its proof.

    That is a basis of its independences (Richardson 2003), Verma's equalities (Tian & Pearl 2002) and, for declared
    domains, inequalities such as the instrumental ones (Pearl 1995). The arguments are those of `bounds`.

    >>> [each.kind for each in constraints("A -> B -> C -> D; B <-> D")]
    ['independence', 'equality']
    """
    from ctfcalc.bounding.constraints import list_constraints

    graph = as_graph(graph)
    return list_constraints(graph, as_premises(graph, available, domains, monotonic, premises), derive)


def separated(statement: Any, graph: Any, network: str = "amwn") -> Separation:
    """Whether the graph implies an independence among counterfactuals: whether it holds in every model of the graph.

    The test is d-separation in the ancestral multi-world network (Correa & Bareinboim 2025, Theorem 2.5), unless
    `network` names another construction.

    >>> bool(separated("Y[X=x] _||_ X | Z", "Z -> X -> Y; Z -> Y"))
    True
    """
    graph = as_graph(graph)
    return answer_statement(as_statement(statement, graph), graph, network)


def adjust(
    query: Any, graph: Any, covariates: Any = None, *, available: Any = None, avoid: Any = (), limit: int = 100
) -> Adjustment:
    """The verdict on an adjustment set, with a proof or the reason, or else up to `limit` minimal sets.

    Z is an adjustment set if P(y | do(x)) is the sum of P(y | x, z) P(z) in every model of the graph. The test is the
    adjustment criterion (Shpitser, VanderWeele & Robins 2010).

    `covariates=None` stands for the set that the graph marks as adjusted, if any. Listed sets leave out `avoid`.
    With selection, gaps, other populations or other `available` data, the formula is one that this data allows.

    >>> adjust("P(y | do(x))", "A -> X -> Y; A -> B -> Y").sets
    (('A',), ('B',))
    """
    from ctfcalc.identification.adjustment.sets import find_adjustment_sets

    return find_adjustment_sets(query, graph, covariates, avoid, limit, available)


def run(source: Any, graph: Any = None, **options: Any) -> list[Answer | Separation]:
    """What `separated` says of each statement of a problem file, and `identify` of each derivation's first line.

    `source` is a path or the file's text, in the form that the manual's page on the language defines. A `graph` that
    is given replaces the file's own. `options` are the keywords of `identify`, such as `effort`.

    >>> [answer.verdict for answer in run("graph { X -> Y; X <-> Y }; P(y | do(x)); Y[X=x] _||_ X")]
    ['not_identifiable', 'not_separated']
    """
    return list(run_lazily(source, graph, **options))


def run_lazily(source: Any, graph: Any = None, **options: Any) -> Iterator[Answer | Separation]:
    """The answers of `run`, each as soon as it is found."""
    from ctfcalc.grammar.problem_file import StatementLine
    from ctfcalc.identification.problem_files import on_line, read_problem

    file = read_problem(source, graph)
    if not file.entries and not (file.graph.exposures and file.graph.outcomes):
        raise InputError("the problem file asks nothing", "Add a line with a query, such as P(Y | do(X)).")
    options = {"premises": file.premises, **options}
    for entry in file.entries:
        line = entry if isinstance(entry, StatementLine) else entry.lines[0]
        try:
            if isinstance(line, StatementLine):
                yield separated(line.statement, file.graph)
            else:
                yield identify(line.query, file.graph, **options)
        except InputError as error:
            raise on_line(error, line) from None
    if not file.entries:
        yield identify(None, file.graph, **options)


def draw(
    graph: Any, statement: Any = None, network: str = "amwn", obstacle: Witness | None = None, **style: Any
) -> Drawing:
    """A picture of the graph or, with a separation statement, of the network on which that statement is tested.

    That is its ancestral multi-world network (Correa & Bareinboim 2025), unless `network` names another construction.
    `obstacle`, an answer's `witness`, is marked on the graph.

    >>> "<svg" in draw("Z -> X -> Y; Z -> Y", "Y[X=x] _||_ X | Z").svg()
    True
    """
    from ctfcalc.render.pictures import drawing

    return drawing.draw(as_graph(graph), statement, network, obstacle, **style)
