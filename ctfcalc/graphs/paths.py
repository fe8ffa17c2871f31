"""Shortest paths, by breadth-first search."""

from collections.abc import Container, Iterable, Mapping


def search_tree(
    starts: Iterable[str],
    neighbours: Mapping[str, Iterable[str]],
    avoiding: Container[str] = (),
    stops: Container[str] = (),
) -> dict[str, str | None]:
    """Each variable that a path from `starts` reaches, nearest first, with the one before it on a shortest such path.

    Paths never enter `avoiding`, and do not go on from `stops`.

    >>> tree = search_tree("A", {"A": "BC", "B": "CD", "C": "D", "D": ""}, avoiding="B")
    >>> path_back(tree, "D")
    ['D', 'C', 'A']
    """
    tree: dict[str, str | None] = dict.fromkeys(starts)
    pending = list(tree)
    for variable in pending:
        for other in () if variable in stops else neighbours[variable]:
            if other not in tree and other not in avoiding:
                tree[other] = variable
                pending.append(other)
    return tree


def path_back(tree: Mapping[str, str | None], end: str) -> list[str]:
    """The path from `end` back to the start from which `search_tree` reached it."""
    path = [end]
    while (earlier := tree.get(path[-1])) is not None:
        path.append(earlier)
    return path
