"""A graph file's marks of where the data come from: other populations, selection and gaps."""

from __future__ import annotations

import re
import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ctfcalc.errors import InputError
from ctfcalc.formats.attributes import FLAGS, Attributes, plain, word_of
from ctfcalc.graphs.graph import Graph
from ctfcalc.terms.explicit import variable_text

SOURCE = "source"  # the population of a file that names none
CYTOSCAPE_KEYS = {"suid", "sharedname"}


def _names(value: Any) -> list[str]:
    """From a list, or from text that lists them."""
    items = value if isinstance(value, list | tuple | set | frozenset) else re.split("[,;]", str(value))
    return list(filter(None, (str(item).strip("[]\"' ") for item in items)))


class Origins:
    """Collects the marks. Most stand on the variable that they are about, but a difference may be a node of its own."""

    def __init__(self) -> None:
        self.populations: list[str] = []  # those that the file declares
        self._marks: dict[str, dict[str, Any]] = {"differs": {}, "missing": {}}
        self._from_cytoscape = False

    def declare(self, populations: Any) -> None:
        self.populations += _names(populations)

    def note(self, variable: str, attributes: Attributes) -> None:
        for key, value in attributes.items():
            self._from_cytoscape |= plain(key) in CYTOSCAPE_KEYS
            if plain(key) in self._marks and value is not None:
                self._marks[plain(key)][variable] = value

    def _differs(self) -> dict[str, set[str]]:
        differs: dict[str, set[str]] = {name: set() for name in self.populations}
        for variable, value in self._marks["differs"].items():
            for name in _names(value):
                answer = "" if name in self.populations else FLAGS.get(word_of(name) or "no", "")
                if answer != "no":
                    differs.setdefault(SOURCE if answer else name, set()).add(variable)
        return differs

    def _missing(self, graph: Graph) -> dict[str, str]:
        missing, known = {}, set(graph.variables)
        for variable, value in self._marks["missing"].items():
            if (flag := str(value) if str(value) in known else str(value).strip('" ')) in known:
                missing[variable] = flag
            elif FLAGS.get(word_of(value) or "no") != "no":
                cause = f"the variable {variable_text(variable)} has missing={flag[:40]}, which names no variable"
                raise InputError(cause, "Name its indicator: the variable that is 1 when it is seen.")
        return missing

    def marked(self, graph: Graph, roles: Mapping[str, Mapping[str, None]]) -> Graph:
        """The graph with the statements that the marks stand for."""
        for name in roles["selection"]:
            cause = f"{variable_text(name)} is marked as selection, which may be of units or of a population"
            raise InputError(cause, "Give it selected=true, or remove it and give its children differs=NAME.")
        for name in roles["selected"] if self._from_cytoscape else ():
            cause = f"the variable {variable_text(name)} is marked for selection, which in Cytoscape means highlighted"
            raise InputError(cause, "Deselect it there. If the sample was selected on it, give it description=S.")
        diagram, selected, differs = graph.settled_part, set(roles["selected"]), self._differs()
        caused = {end for left, kind, right in graph.edges for end in ((right,) if kind == "->" else (left, right))}
        pointers = dict(roles["population"])  # nodes that only point to differences
        for name in roles["selected or population"]:  # causaleffect's S: a source in `transport`, a sink in `recover`
            if name not in caused and diagram.children[name]:
                pointers[name] = None
            else:
                selected.add(name)
        for name in pointers:
            if name in caused:
                cause = f"{variable_text(name)} marks a difference between populations, yet it has a cause"
                raise InputError(cause, "Keep only its arrows to the variables that may differ.")
            differs.setdefault(SOURCE, set()).update(diagram.children[name])
        if pointers:
            listed = ", ".join(map(variable_text, pointers))
            warnings.warn(f'read as marks of where the population "{SOURCE}" differs: {listed}', stacklevel=4)
        missing = self._missing(graph)
        if not (differs or selected or missing):
            return graph
        return replace(
            graph,
            variables=tuple(name for name in graph.variables if name not in pointers),
            edges=tuple(each for each in graph.edges if each.left not in pointers),
            latent=graph.latent.difference(pointers),
            positions={name: place for name, place in graph.positions.items() if name not in pointers},
            differs={name: frozenset(variables) for name, variables in differs.items()},
            selected=frozenset(selected),
            missing=missing,
        )
