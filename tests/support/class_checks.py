"""Checks of one random problem each, against brute force and against the semantics of structural models."""

import itertools
from dataclasses import replace

from ctfcalc import identify, separated
from ctfcalc.discovery import Knowledge, fci, pc
from ctfcalc.graphs.editing import with_edge, with_latent
from ctfcalc.graphs.graph import Edge, Graph, edge, graph_of
from ctfcalc.graphs.pag import visible_edges
from ctfcalc.models.random import random_model
from ctfcalc.terms.events import Event, world_of
from ctfcalc.terms.formula import free_values, term
from tests.support import brute_classes

DENSITIES = [(0.35, 0.2), (0.45, 0.05), (0.25, 0.3), (0.3, 0.1)]


def hidden_diagram(rng, sizes=(4, 5, 6)):
    return brute_classes.random_diagram(rng, rng.choice(sizes), *rng.choice(DENSITIES))


def is_right(answer, model):
    """Whether the estimand equals the query in the model, for some value of each name that stands for any."""
    any_values = {pair: "0" for pair in free_values(answer.formula) if not pair[1].isdigit()}
    return model.evaluate(answer.formula, any_values, answer.parts) == model.evaluate(answer.query)


def outcomes(answer, edges):
    """The answers of the cases that a DAG or MAG with these edges falls under."""
    arrows = brute_classes.heads(edges)

    def has(each):
        return each[::2] in arrows if each.kind == "o->" else each in edges

    cases = [case for case in answer.cases if any(all(map(has, way)) for way in case.orientations)]
    return [case.answer for case in cases] if answer.cases else [answer]


def check_countermodels(answer, members, experiments):
    """Each model belongs to a member, and they agree on the data and differ on the query."""
    one, other = models = answer.countermodels.models
    for model in models:
        assert any(set(model.graph.edges) <= set(graph_of(member.diagram).edges) for member in members)
    assert one.evaluate(answer.query, answer.countermodels.names) != other.evaluate(
        answer.query, answer.countermodels.names
    )
    relevant = answer.countermodels.relevant
    for held, values in itertools.product(experiments, itertools.product(*(one.domains[name] for name in relevant))):
        cell = dict(zip(relevant, values, strict=True))
        world = world_of({name: value for name, value in cell.items() if name in held})
        joint = term(Event(name, world, value) for name, value in cell.items() if name not in held)
        assert not joint.events or one.evaluate(joint) == other.evaluate(joint) > 0


def edited_cpdag(rng):
    """A learned CPDAG, mostly with a user's change, and the experiments beside the observational data."""
    dag = brute_classes.random_diagram(rng, rng.randint(4, 5), rng.choice([0.4, 0.6]), 0)
    graph = Graph(dag.variables, pc(dag).edges, learned="cpdag")
    a, b = rng.sample(dag.variables, 2)
    match change := rng.randrange(7):
        case 1 if dag.edges:
            graph = with_edge(graph, rng.choice(dag.edges))
        case 2:
            graph = with_edge(graph, edge(a, "<->", b))
        case 3:
            graph = with_latent(graph, a)
        case 4:
            triples = frozenset(each for each in brute_classes.unshielded(dag.edges) if rng.random() < 0.6)
            graph = replace(graph, edges=tuple(edge(x, "--", y) for x, _, y in dag.edges))
            graph = replace(
                graph, unsure=triples | brute_classes.colliders(dag.edges, brute_classes.unshielded(dag.edges))
            )
    return graph, [(a,)] if change == 5 else []


def cpdag_problem(rng):
    graph, experiments = edited_cpdag(rng)
    return graph, brute_classes.random_query(rng, graph.measured), experiments


def check_cpdag(graph, query, experiments, rng):
    """The grouped answers are those of the member DAGs. It returns the answer."""
    seed, available = rng.randrange(1000), ["obs", *(f"do({held})" for (held,) in experiments)]
    answer = identify(query, graph, available, countermodels=True, try_binary=False)
    members = list(brute_classes.member_dags(graph))
    models = {}
    for member in members:
        [found] = outcomes(answer, member.edges)
        assert found.verdict == identify(query, member, available, derive=False).verdict
        if found.verdict == "identified":
            model = random_model(member, 3, seed)
            assert is_right(found, model)
            models.setdefault(id(found), []).append(model)
    if answer.cases:
        identified = [case.answer for case in answer.cases if case.answer.verdict == "identified"]
        assert len(identified) == len(models)
        for one, other in itertools.permutations(identified, 2):
            assert not all(is_right(one, model) for model in models[id(one)] + models[id(other)]), "a split group"
    if answer.verdict == "not_identifiable":
        check_countermodels(answer, members, [(), *experiments])
    return answer


def possibly_causal_paths(graph, x, y):
    """The paths from x to y with no arrowhead pointing back from a later variable to an earlier one."""
    arrows, adjacent = brute_classes.heads(graph.edges), {frozenset(each[::2]) for each in graph.edges}
    pending = [(x,)]
    for path in pending:
        onward = (name for name in graph.variables if name not in path and {path[-1], name} in adjacent)
        pending += [(*path, name) for name in onward if not any((name, earlier) in arrows for earlier in path)]
    return [path for path in pending if path[-1] == y]


def cpdag_with_knowledge(rng):
    dag = brute_classes.random_diagram(rng, rng.randint(5, 7), 0.45, 0)
    graph = pc(dag, knowledge=Knowledge(required=[each[::2] for each in dag.edges if rng.random() < 0.15]))
    return graph, *rng.sample(dag.variables, 2)


def check_perkovic(graph, x, y, rng):
    """P(y | do(x)) is identified exactly when no possibly causal path starts undirected (Perković 2020)."""
    is_identified = all(Edge(x, "->", path[1]) in graph.edges for path in possibly_causal_paths(graph, x, y))
    verdict = identify(f"P({y} | do({x}))", graph, derive=False).verdict
    assert verdict == ("identified" if is_identified else "not_identifiable")
    return is_identified


def has_adjustment_set(pag, mag, x, y):
    """The generalised adjustment criterion (Perković and others 2018), with its separation tested in a MAG."""
    paths, visible = possibly_causal_paths(pag, x, y), visible_edges(pag)
    if not all(Edge(x, "->", path[1]) in visible for path in paths):
        return False
    between = {name for path in paths for name in path[1:]}
    forbidden = {name for name in pag.variables if any(possibly_causal_paths(pag, each, name) for each in between)}
    back_door = replace(mag, edges=tuple(set(mag.edges) - {Edge(x, "->", path[1]) for path in paths})).diagram
    allowed = sorted(set(pag.variables) - forbidden - {x, y})
    return any(brute_classes.separates(back_door, x, y, given) for given in brute_classes.subsets(allowed))


def hidden_problem(rng, sizes=(4, 5, 6)):
    truth = hidden_diagram(rng, sizes)
    return truth, brute_classes.random_query(rng, truth.variables)


def check_pag(truth, query, rng):
    """Every estimand is right in the true diagram, and every adjustable effect is identified."""
    pag, mag, model = fci(truth), brute_classes.true_mag(truth.diagram), random_model(truth, 2, rng.randrange(1000))
    answers = [identify(query, pag, try_binary=False)]
    for x, y in itertools.permutations(truth.variables, 2):
        if possibly_causal_paths(pag, x, y) and has_adjustment_set(pag, mag, x, y):
            answers.append(identify(f"P({y}=1 | do({x}=1))", pag, derive=False))
            assert answers[-1].verdict == "identified"
    for failed in (case.answer for case in answers[0].cases if case.answer.verdict == "not_identifiable"):
        assert fci(failed.graph) == pag, "the failing diagram is not in the class"
    for answer in answers:
        found = outcomes(answer, mag.edges)
        assert found
        if {each.verdict for each in found} == {"identified"}:
            assert any(is_right(each, model) for each in found)
    return answers


def check_pag_members(truth, query, rng):
    """Each MAG of the class, also after the user has settled an edge, falls under a case that is right for it."""
    seed, mag = rng.randrange(1000), brute_classes.true_mag(truth.diagram)
    pag, members = Graph(mag.variables, fci(mag).edges, learned="pag"), brute_classes.equivalent_mags(mag)
    for settled in rng.sample(mag.edges, min(rng.randrange(3), len(mag.edges))):
        pag, members = with_edge(pag, settled), [each for each in members if settled in each.edges]
    answer = identify(query, pag, try_binary=False)
    for member in rng.sample(members, min(len(members), 12)):
        [found] = outcomes(answer, member.edges)
        invisible = {each for each in member.edges if each.kind == "->"} - visible_edges(replace(member, learned="pag"))
        hidden = [edge(a, "<->", b) for a, _, b in sorted(invisible)]
        diagrams = (replace(member, edges=member.edges + some) for some in brute_classes.subsets(hidden)[:40])
        diagrams = [each for each in diagrams if brute_classes.true_mag(each.diagram) == member]
        if found.verdict == "identified":
            assert all(is_right(found, random_model(each, 2, seed)) for each in diagrams[-2:])
        elif len(hidden) < 6:
            assert any(identify(answer.query, each, derive=False).verdict == found.verdict for each in diagrams)
    return answer


def cpdag_statement(rng):
    graph, _ = edited_cpdag(rng)
    x, y, *others = rng.sample(graph.measured, len(graph.measured))
    statement, given = f"{y}[{x}=1] _||_ {x}" if rng.randrange(3) else f"{y} _||_ {x}", others[: rng.randrange(5)]
    return graph, f"{statement} | {', '.join(given)}" if given else statement


def check_separation(graph, statement, rng):
    found = separated(statement, graph)
    assert found.verdict != "unknown"
    assert bool(found) == all(separated(statement, member) for member in brute_classes.member_dags(graph))
    return found.verdict
