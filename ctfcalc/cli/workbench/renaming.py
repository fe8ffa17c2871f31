"""Renaming a variable throughout a problem: in the graph, the assumptions, the questions and the derivations."""

import re
from contextlib import suppress
from dataclasses import replace

from ctfcalc.cli.prompt.sheet import NOTE, QUESTION, Item, Sheet, graph_text
from ctfcalc.errors import InputError
from ctfcalc.grammar.expressions import is_statement, parse_statement
from ctfcalc.grammar.problem_file import passages
from ctfcalc.grammar.vocabulary import unambiguous
from ctfcalc.graphs.graph import Edge, Graph
from ctfcalc.terms.explicit import explicit, quoted, variable_text
from ctfcalc.terms.names import is_named_after, numbered_name, stem

# A comment, a population or a function's name, which all stay; or else a word, which is a value if = precedes it.
WORD = re.compile(r"""#.*|@\w+|\w++(?=[(@])|\bsum\[|(?P<equals>=\s*)?(?P<word>"(?:[^"\\]|\\.)*+"|\w[\w.']*+)""")
VARIABLES_AT_THE_START = {"domain": 1, "monotonic": 2}  # values, or the word falls, come after them
WITHOUT_VARIABLES = (NOTE, "define")  # a definition's inputs are its own names


def _graph_with(graph: Graph, old: str, new: str) -> Graph:
    def named(variable: str) -> str:
        return new if variable == old else variable

    triples = (tuple(map(named, triple)) for triple in graph.unsure)
    return Graph(
        tuple(map(named, graph.variables)),
        tuple(Edge(named(left), kind, named(right)) for left, kind, right in graph.edges),
        frozenset(map(named, graph.latent)),
        graph.learned,
        frozenset((min(a, c), b, max(a, c)) for a, b, c in triples),
        differs={population: frozenset(map(named, each)) for population, each in graph.differs.items()},
        selected=frozenset(map(named, graph.selected)),
        missing={named(variable): named(shows) for variable, shows in graph.missing.items()},
    )


def _meaning(text: str, sheet: Sheet) -> str:
    """In the explicit form, where each variable is written out."""
    graph = sheet.reading_graph
    written = str(parse_statement(text, graph)) if is_statement(text) else explicit(sheet.query(text).formula)
    return unambiguous(written, graph)


def renamed(sheet: Sheet, old: str, new: str) -> Sheet:
    """A line keeps the user's shorthand if it then means the same, and is else written in the explicit form."""
    declared = sheet.settings.premises.domains.get(old, ())

    def symbol(word: str) -> str:
        if word in declared or not is_named_after(old, word):
            return word
        decoration = word[len(stem(old)) :]
        return stem(new) + decoration if decoration.strip("_") else numbered_name(new, 0)

    def respelled(text: str, splits: bool = False) -> str:
        def replacement(found: re.Match[str]) -> str:
            word, equals = found["word"], found["equals"] or ""
            if word in (variable_text(old), quoted(old)) and (not equals or text.startswith("[", found.end())):
                return equals + variable_text(new)
            if not word or word in sheet.graph.variables:
                return found[0]
            if splits and symbol(word) == word:
                return equals + "_".join(
                    variable_text(new) if each == old else symbol(each) for each in word.split("_")
                )
            return equals + symbol(word)

        return WORD.sub(replacement, text)

    def line(text: str) -> str:
        try:
            meant = respelled(_meaning(text, sheet))
        except InputError:  # it had no meaning to keep
            return respelled(text, splits=True)
        with suppress(InputError):
            if _meaning(short := respelled(text, splits=True), after) == _meaning(meant, after):
                return short
        return meant

    def item_with(item: Item) -> Item:
        text = item.text
        for each in reversed(list(passages(text))):
            body = text[each.body : each.end]
            if item.kind in VARIABLES_AT_THE_START:
                body = WORD.sub(lambda found: respelled(found[0]), body, count=VARIABLES_AT_THE_START[item.kind])
            else:
                body = line(body) if item.kind == QUESTION else respelled(body)
            text = text[: each.body] + body + text[each.end :]
        return Item(item.kind, text)

    drawn = _graph_with(sheet.graph, old, new)
    settings = replace(sheet, graph=drawn).rewritten(
        lambda item: [Item("graph", graph_text(drawn))] if item.kind == "graph" else [item]
    )
    items = [
        each if each.kind in ("graph", QUESTION, *WITHOUT_VARIABLES) else item_with(each) for each in settings.items
    ]
    after = Sheet(drawn, tuple(items))
    return Sheet(drawn, tuple(item_with(each) if each.kind == QUESTION else each for each in items))
