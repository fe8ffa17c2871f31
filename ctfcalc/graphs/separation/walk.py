"""d-separation among counterfactuals, by a walk from node to node of their ancestral multi-world network."""

from collections.abc import Collection, Iterable

from ctfcalc.graphs.network import Network
from ctfcalc.terms.events import Event, Statement

Hop = tuple[str, int]  # a node, and how a walk came to it: `->`, `<-`, or `<->` through a latent


def _nodes(network: Network, counterfactuals: Iterable[Event]) -> set[int]:
    return {node for node in map(network.node, counterfactuals) if isinstance(node, int)}


def connection(network: Network, left: Collection[int], right: Collection[int], given: Collection[int]) -> list[Hop]:
    """A shortest open walk from `left` to `right`, which is empty if there is none.

    It takes time linear in the network. The walk passes a collider by going down to a given descendant and back.
    """
    variable, sources, siblings = network.variable, network.sources, network.diagram.siblings
    children: list[list[int]] = [[] for _ in variable]
    copies: dict[str, list[int]] = {}
    for node, name in enumerate(variable):
        copies.setdefault(name, []).append(node)
        for source in sources[node]:
            if isinstance(source, int):
                children[source].append(node)
    # A state is 2 * node, plus 1 if the walk came in along an arrowhead.
    previous = {2 * node: -1 for node in sorted(left) if node not in given}
    pending, left_upwards = list(previous), set()
    for state in pending:
        node, by_arrowhead = divmod(state, 2)
        is_given = node in given
        if node in right and not is_given:
            return _trace(network, previous, state, given)
        steps = [] if is_given else [2 * child + 1 for child in children[node]]
        if is_given == by_arrowhead:
            steps += [2 * source for source in sources[node] if isinstance(source, int)]
            if (name := variable[node]) not in left_upwards:
                left_upwards.add(name)
                for other in (name, *sorted(siblings[name])):
                    steps += [2 * copy + 1 for copy in copies.pop(other, ())]
        for step in steps:
            if step not in previous:
                previous[step] = state
                pending.append(step)
    return []


def _trace(network: Network, previous: dict[int, int], state: int, given: Collection[int]) -> list[Hop]:
    walk = []
    while state >= 0:
        node, last = state // 2, previous[state] // 2
        from_parent = last in network.sources[node] and last not in given
        walk.append((("->" if from_parent else "<->") if state % 2 else "<-", node))
        state = previous[state]
    return walk[::-1]


def open_walk(network: Network, statement: Statement) -> list[Hop]:
    """An open walk between the two sides. It is empty if the statement holds. Values are ignored."""
    left, right, given = (_nodes(network, side) for side in (statement.left, statement.right, statement.given))
    return connection(network, left, right, given) if left and right else []
