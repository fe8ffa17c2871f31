"""The problem file that a prompt builds. It keeps the user's own text, so a loaded file is saved as it was written."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from ctfcalc.errors import InputError
from ctfcalc.grammar.expressions import Query, parse_query
from ctfcalc.grammar.parsing import BRACKET
from ctfcalc.grammar.problem_file import KEYWORDS, Passage, ProblemFile, WrittenChain, parse_problem_file, passages
from ctfcalc.grammar.vocabulary import with_values
from ctfcalc.graphs.graph import Graph
from ctfcalc.inputs import as_domains, premises_for
from ctfcalc.terms.explicit import value_text, variable_text

ASSUMPTIONS = ("available", "domain", "binary", "monotonic", "define")
QUESTION, NOTE = "question", "note"
LONGEST_LINE = 100
COMMENT_BESIDE = re.compile(r"([ \t;]*#.*)?")


def without_comments(text: str) -> str:
    return BRACKET.sub(lambda found: "" if found[0][0] == "#" else found[0], text)


def one_line(text: str) -> str:
    return re.sub(r"\s*\n\s*", " ", without_comments(text)).strip()


def commented_out(text: str) -> str:
    return "\n".join(f"# {line}" for line in text.split("\n"))


class Item(NamedTuple):
    """Some whole lines of the file. `kind` is a keyword, QUESTION or NOTE."""

    kind: str
    text: str
    holds_with: ProblemFile | None = None  # the settings with which a derivation is known to be right
    loaded_with: ProblemFile | None = None  # those with which a question came from a file, until it is changed

    @property
    def bodies(self) -> list[str]:
        """What follows the keyword, or else the question and each later line of its derivation."""
        return [self.text[each.body : each.end] for each in passages(self.text)]

    @property
    def title(self) -> str:
        return one_line(self.bodies[0])

    def with_line(self, text: str, relation: str = "=") -> Item:
        return Item(self.kind, f"{self.text.rstrip('; ')}\n  {relation} {text}")

    def cut(self, count: int) -> tuple[Item, str]:
        """The first lines of a derivation, and the text of the others."""
        end = list(passages(self.text))[count - 1].end
        end += len(COMMENT_BESIDE.match(self.text, end)[0])  # type: ignore[index]
        return Item(self.kind, self.text[:end]), self.text[end:].removeprefix("\n")

    def remarks(self) -> list[Item]:
        """The lines that have comments, to be kept when the item goes."""
        lines = (line.strip() for line in self.text.split("\n") if line != without_comments(line))
        return [Item(NOTE, line if line.startswith("#") else commented_out(line)) for line in lines]


def equations_in(text: str) -> list[Passage]:
    """The passages of a text that has no inequality. The prompt's derivations lead to an estimand."""
    for each in (found := list(passages(text))):
        if each.follows not in ("", "="):
            fix = 'Type "bounds QUERY", or judge a file with "ctfcalc check".'
            raise InputError(f"the prompt takes no line with {each.follows}", fix)
    return found


def items_of(text: str) -> Iterator[Item]:
    """The text cut into settings, questions with their derivations, and the comments between them."""
    spans: list[tuple[str, int, int]] = []
    for each in passages(text):
        kind, start, _ = spans.pop() if each.follows else (each.keyword or QUESTION, each.start, 0)
        spans.append((kind, start, each.end))
    bounds = [(NOTE, 0, 0), *spans, (NOTE, len(text), 0)]
    for (kind, start, end), (_, following, _) in pairwise(bounds):
        beside, _, below = text[end:following].partition("\n") if end else ("", "", text[:following])
        if end:
            yield Item(kind, text[start:end] + beside.rstrip())
        if "\n" in below or below.strip():
            yield Item(NOTE, below.rstrip(" \t").removesuffix("\n"))


def _joined(items: Iterable[Item]) -> str:
    """A line that starts with + would carry on the one above, so it gets a semicolon."""
    return "".join(f"{'; ' * item.text.startswith('+')}{item.text}\n" for item in items)


def domain_item(variable: str, values: Iterable[str]) -> Item:
    return Item("domain", f"domain {variable_text(variable)} = {', '.join(value_text(variable, v) for v in values)}")


def graph_text(graph: Graph) -> str:
    lines = str(graph).split("\n")
    if len(short := f"graph {{ {'; '.join(lines)} }}") <= LONGEST_LINE:
        return short
    return "\n".join(["graph {", *(f"  {line}" for line in lines), "}"])


@dataclass(frozen=True)
class Sheet:
    graph: Graph = field(default_factory=Graph)
    items: tuple[Item, ...] = ()

    def of_kind(self, *kinds: str) -> list[Item]:
        return [item for item in self.items if item.kind in kinds]

    @cached_property
    def questions(self) -> list[Item]:
        return self.of_kind(QUESTION)

    def read(self, *items: Item) -> ProblemFile:
        """What the items mean on this graph."""
        asks = any(item.kind == QUESTION for item in items)
        context = [each for each in self.of_kind("define") if asks and each not in items]
        return parse_problem_file(_joined([*context, *items]), graph=self.reading_graph if asks else self.graph)

    def query(self, text: str, after: Item | None = None) -> Query:
        """What an expression means on this sheet, perhaps as a later line of a derivation."""
        definitions, chosen = self.settings.premises.definitions, dict[str, str]()
        if after is not None:
            parse_query(after.bodies[0], self.reading_graph, (), definitions, chosen)
        return parse_query(text, self.reading_graph, (), definitions, chosen)

    @cached_property
    def settings(self) -> ProblemFile:
        """The graph and the assumptions."""
        return self.read(*self.of_kind(*ASSUMPTIONS))

    @cached_property
    def reading_graph(self) -> Graph:
        """The graph to read a question against, which knows the declared values."""
        return with_values(self.graph, self.settings.premises.domains)

    def misfit(self, item: Item) -> str:
        """Why an assumption or a question has no meaning on this sheet, if it has none."""
        try:
            for entry in self.read(item).entries:
                if isinstance(entry, WrittenChain):
                    premises_for(entry.lines[0].formula, self.graph, self.settings.premises)
        except InputError as error:
            return error.cause
        return ""

    def text(self) -> str:
        return _joined(self.items)

    def with_item(self, item: Item) -> Sheet:
        """The sheet with a setting after the other settings, or with anything else at its end."""
        last = max((place for place, each in enumerate(self.items) if each.kind in KEYWORDS), default=-1)
        place = last + 1 if item.kind in KEYWORDS and self.of_kind(QUESTION) else len(self.items)
        opens_paragraph = item.kind not in KEYWORDS and self.items and self.items[-1].kind != NOTE
        gap = [Item(NOTE, "")] if opens_paragraph else []
        return replace(self, items=(*self.items[:place], *gap, item, *self.items[place:]))

    def with_question(self, number: int, item: Item) -> Sheet:
        """The sheet with the item in place of one of `questions`."""
        place = [place for place, each in enumerate(self.items) if each.kind == QUESTION][number]
        return replace(self, items=(*self.items[:place], item, *self.items[place + 1 :]))

    def rewritten(self, change: Callable[[Item], list[Item]]) -> Sheet:
        """The sheet with each setting replaced by what `change` gives. The comments on those that go are kept."""
        items = []
        for item in self.items:
            changed = change(item) if item.kind in KEYWORDS else [item]
            items += changed if item in changed else [*item.remarks(), *changed]
        return replace(self, items=tuple(items))

    def _singly(self, item: Item) -> list[Item]:
        """An assumption, as one line for each thing that it says."""
        said = self.read(item).premises
        if item.kind == "available":
            return [Item("available", f"available {label}") for label in said.available.labels()]
        return [domain_item(*each) for each in said.domains.items()] if item.kind == "binary" else [item]

    def with_graph(self, graph: Graph) -> tuple[Sheet, list[str]]:
        """The sheet on another graph, and a sentence for each assumption that no longer fits and is dropped."""
        drawn, sheet, dropped = Item("graph", graph_text(graph)), replace(self, graph=graph), list[str]()

        def fitting(item: Item) -> list[Item]:
            if item.kind == "graph" or not sheet.misfit(item):
                return [drawn if item.kind == "graph" else item]
            misfits = {each: sheet.misfit(each) for each in self._singly(item)}
            dropped.extend(f'Dropped "{one_line(each.text)}": {why}.' for each, why in misfits.items() if why)
            return [each for each, why in misfits.items() if not why]

        changed = sheet.rewritten(fitting)
        if self.of_kind("available") and not changed.of_kind("available"):
            dropped.append("The available data are now the default, obs.")
        return changed if self.of_kind("graph") else changed.with_item(drawn), dropped

    def with_available(self, text: str) -> Sheet:
        others = self.rewritten(lambda item: [] if item.kind == "available" else [item])
        return others.with_item(Item("available", f"available {text}"))

    def without_domain(self, variable: str) -> Sheet:
        """The sheet without the variable's own domain. A bare `binary` stays."""

        def change(item: Item) -> list[Item]:
            declared = (
                self.read(item).premises.domains if item.kind in ("domain", "binary") and any(item.bodies) else {}
            )
            if variable not in declared:
                return [item]
            return [domain_item(other, values) for other, values in declared.items() if other != variable]

        return self.rewritten(change)

    def with_domain(self, variable: str, values: tuple[str, ...]) -> Sheet:
        as_domains({variable: values}, self.graph)
        return self.without_domain(variable).with_item(domain_item(variable, values))
