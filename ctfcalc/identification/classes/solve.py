"""Queries and separation statements on a graph that stands for a class of diagrams: a CPDAG or a PAG."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

from ctfcalc.calculus.derivation import Derivation
from ctfcalc.calculus.kernel import check
from ctfcalc.calculus.kernel.problem import Problem
from ctfcalc.calculus.kernel.steps import Certificate
from ctfcalc.graphs.branches import Branch, whole_class
from ctfcalc.graphs.covers import Cover
from ctfcalc.graphs.diagram import Diagram
from ctfcalc.graphs.graph import Graph
from ctfcalc.graphs.mag import SearchTooLong
from ctfcalc.graphs.separation.paths import open_path
from ctfcalc.identification.answer import (
    IDENTIFIED,
    NOT_IDENTIFIABLE,
    UNKNOWN,
    Answer,
    Remedy,
    RemedyKind,
    Separation,
    Verdict,
)
from ctfcalc.identification.assumptions import assumptions
from ctfcalc.identification.classes import notes
from ctfcalc.identification.classes.adjustment import find_adjustment
from ctfcalc.identification.classes.answers import Answerer
from ctfcalc.identification.classes.search import BranchSearch, Outcome, Question
from ctfcalc.identification.decide.decision import is_identified
from ctfcalc.identification.solve import Options, identified, solve
from ctfcalc.inputs import as_problem, premises_for
from ctfcalc.parallel import stage
from ctfcalc.terms.available import Available, Distribution
from ctfcalc.terms.events import Event, Statement, variables_in, walk
from ctfcalc.terms.formula import Formula, events_in, terms_in
from ctfcalc.terms.phrase import listing, say, variable_list
from ctfcalc.terms.premises import Premises


def _without_branching(problem: Problem, root: Branch, options: Options) -> Answer | None:
    """The answer if the graph is one diagram, if the query is data already, or if adjustment gives it in a PAG."""
    query, graph, available = problem.query, root.graph, problem.available
    if not graph.is_class:
        return solve(problem, graph, options)
    if any(event.world for event in events_in(query)) and all(map(available.has, terms_in(query))):
        derivation = Derivation(check(Certificate(problem, (), query)))
        answer = identified(Answer(UNKNOWN, query, graph, problem.premises), derivation, options)
        return replace(answer, assumptions=assumptions(problem, answer))
    is_observed = available.every_experiment or Distribution() in available.distributions
    if not is_observed or not (adjustment := find_adjustment(root, query)):
        return None
    cover = Cover(root, variables_in(events_in(query)))
    if not cover.doubtful_path(events_in(query)) and is_identified(Problem(query, cover.diagram)):
        return None  # the first diagram of the search will do, and may give other estimands
    answer = solve(Problem(query, adjustment.diagram), graph, options._replace(remedies=False, on_verdict=None))
    if answer.verdict != IDENTIFIED:
        return None
    return replace(
        answer, premises=problem.premises, notes=(*answer.notes, notes.adjustment_note(adjustment.variables))
    )


def _remedies(problem: Problem, root: Branch) -> Iterator[Remedy]:
    """The query's own experiments, if with them one estimand serves the whole class."""
    worlds = {frozenset(setting.variable for setting in event.world) for event in walk(events_in(problem.query))}
    known = problem.available.distributions
    added = sorted({Distribution(held) for held in worlds if held}.difference(known), key=str)
    wider = problem.assuming(available=Available((*known, *added)))
    if added and not problem.available.every_experiment:
        quick = Options(derive=False, try_binary=False)
        if (_without_branching(wider, root, quick) or Answerer(wider, root, quick).answer()).verdict == IDENTIFIED:
            experiments = listing([say("do(", variable_list(each.held), ")") for each in added], " and ")
            yield Remedy(RemedyKind.EXPERIMENTS, tuple(map(str, added)), say("Data from ", experiments, "."))


def solve_class(query: Formula, graph: Graph, premises: Premises, options: Options) -> Answer:
    """One answer that is right in every diagram of the class, or else each answer with the marks that lead to it."""
    try:
        root = whole_class(graph)
    except SearchTooLong:
        return Answer(
            UNKNOWN,
            query,
            graph,
            premises_for(query, graph, premises),
            notes=(notes.NO_MEMBER,),
            assumptions=notes.class_assumptions(graph),
        )
    problem = as_problem(query, graph, premises, root.member_diagram())
    if answer := _without_branching(problem, root, options):
        said = notes.nil_notes([root], events_in(query)) if answer.verdict == IDENTIFIED else ()
        return notes.restated(replace(answer, notes=(*answer.notes, *said)), graph)
    on_verdict, options = options.on_verdict, options._replace(on_verdict=None)  # a member's verdict is not the class's
    with stage("searching the class"):
        answerer = Answerer(problem, root, options)
        if on_verdict:
            on_verdict(Answer(answerer.verdict(), query, graph, problem.premises))
        answer = answerer.answer()
    if options.try_binary and not problem.domains and not answerer.search.unexplored and answerer.binary_may_help():
        binary = dict.fromkeys(graph.measured, ("0", "1"))
        other = Answerer(problem.assuming(domains=binary), root, options).answer()
        answer = replace(answer, if_binary=other if other.verdict == IDENTIFIED else None)
    if options.remedies and answer.verdict in (NOT_IDENTIFIABLE, UNKNOWN):
        answer = replace(answer, remedies=tuple(_remedies(problem, root)))
    return notes.restated(replace(answer, premises=problem.premises), graph)


def separated_in_class(statement: Statement, graph: Graph) -> Separation:
    """Separated if every diagram of the class implies the statement. Otherwise the path is open in one of them."""
    stated, events = notes.class_assumptions(graph), statement.left + statement.right + statement.given
    try:
        root = whole_class(graph)
    except SearchTooLong:
        return Separation(UNKNOWN, statement, graph, None, stated, (notes.NO_MEMBER,))
    variables = variables_in(events)
    if not any(event.world for event in events) and root.shares_independences(root.possible_ancestors(variables)):
        path = open_path(root.member_diagram(), statement)
        remarks = (say("Every diagram of the class has an open path."),) if path and graph.is_class else ()
        return Separation(Verdict.NOT_SEPARATED if path else Verdict.SEPARATED, statement, graph, path, stated, remarks)

    def judge(diagram: Diagram) -> Outcome[None]:
        path = open_path(diagram, statement)
        passed = [node.variable for node in path.nodes if isinstance(node, Event)] if path else []
        return Outcome(path is None, None, obstacle=passed)

    search = BranchSearch(root, Question(judge, events, variables)).run(stop=lambda leaf: not leaf.outcome.holds)
    for leaf in chain(search.leaves, search.probes()):
        if not leaf.outcome.holds:
            edges = root.edges_of(leaf.branch.choices)
            said = [say("The path is open if ", notes.edge_list(edges), ".")] if edges else []
            said += notes.confounding_note(leaf)
            return Separation(
                Verdict.NOT_SEPARATED, statement, graph, open_path(leaf.diagram, statement), stated, tuple(said)
            )
    if search.unexplored:
        return Separation(UNKNOWN, statement, graph, None, stated, (notes.budget_note(search),))
    return Separation(Verdict.SEPARATED, statement, graph, None, stated)
