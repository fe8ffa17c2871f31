"""Random effects with other populations, selection and gaps."""

from dataclasses import replace

from tests.support import generators


def fused_problem(rng):
    """A graph with statements, an effect in it, and data."""
    graph = generators.graph(rng, 3, 4)
    names = list(graph.diagram.variables)
    x, y = graph.diagram.in_order(rng.sample(names, 2))
    available, edges, marks = [rng.choice(["obs", "obs", f"P({rng.choice(names)})"])], [], {}
    for kind in rng.sample(["differs", "selected", "missing"], rng.choice([1, 1, 2])):
        if kind == "differs":
            marks[kind] = {"far": frozenset(rng.sample(names, 1))}
            available.append(rng.choice(["obs@far", f"do({x})@far"]))
            continue
        flag = f"Has_{kind}"
        edges.append((rng.choice(names), rng.choice(["->", "->", "<->"]), flag))
        marks[kind] = frozenset([flag]) if kind == "selected" else {rng.choice(names): flag}
        available.append(rng.choice(["obs", f"do({x})", f"P({', '.join(rng.sample(names, 2))})"]))
    query = rng.choice([f"P({y}[{x}=1]=1)", f"ATE({x}, {y})", f"ETT({x}, {y})"])
    return replace(graph, edges=(*graph.edges, *edges), **marks), query, available
