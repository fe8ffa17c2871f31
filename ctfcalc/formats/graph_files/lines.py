"""Reading the formats that list nodes and edges under headings: Tetrad's, and `<NODES>`/`<EDGES>` text."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from ctfcalc.errors import InputError, suggestion
from ctfcalc.formats.draft import Draft
from ctfcalc.graphs.graph import Graph

NAME = r'(?<!\\)"(?:[^"\\]|\\.)*+"'
COMMENT = re.compile(rf"({NAME})|(?:^|(?<=\s))(?:#|//).*")
TETRAD_HEADING = re.compile(r"(graph\s[\w\s]++|(?:dotted\s+)?\w+\s+triples)\s*+(?:\(.*\))?\s*:(.*)", re.IGNORECASE)
TETRAD_LINK = re.compile(r"(?<=\s)([-<o]-[->o]|\.\.\.)(?=\s)")
PROPERTIES = r"(?:\b(?:dd|nl|pd|pl)\b\s*+){1,4}"  # which only a PAG's edges have
TETRAD_REMARKS = re.compile(rf"(?<=\S)\s++({PROPERTIES})?(\[.*?({PROPERTIES})?)?$")  # the brackets hold frequencies
TETRAD_IDLE_SECTIONS = ("graph attributes", "graph node attributes", "underline triples")  # scores, and non-colliders
FUSION_HEADING = re.compile(r"<(\w+)>()")
FUSION_LINK = re.compile(rf"({NAME}|[^\s\"<>]+?)\s*(<->|->|<-|--)\s*({NAME}|[^\s\"<>]+)(?:\s+(?:{NAME}|[-.\d]+))*")
FUSION_WORD = re.compile(rf"{NAME}|[-.\d]+,\s*[-.\d]+|\S+")


class SectionLine(NamedTuple):
    """A line, with the heading that it stands under and its place in the text."""

    section: str
    content: str
    text: str
    offset: int

    def error(self, cause: str, fix: str = "") -> InputError:
        return InputError(cause, fix, self.text, self.offset)

    def declared(self, name: str, draft: Draft) -> str:
        if (name := unquoted(name.strip())) not in draft.variables:
            raise self.error(f"{name} is not among the nodes", suggestion(name, draft.variables))
        return name


def lines_under(heading: re.Pattern[str], text: str, required: str) -> Iterator[SectionLine]:
    section, sections = "", set()
    for found in re.finditer(r"\S.*", text):
        content = COMMENT.sub(r"\1", found[0]).strip()
        if opened := heading.fullmatch(content):
            section, content = " ".join(opened[1].lower().split()), opened[2].strip()
            sections.add(section)
        if content:
            yield SectionLine(section, content, text, found.start())
    if required not in sections:
        raise InputError("the heading of the edges is absent", "Check that the file is complete.")


def unquoted(name: str) -> str:
    return re.sub(r'\\(["\\])', r"\1", name[1:-1]) if re.fullmatch(NAME, name) else name


def read_tetrad(text: str) -> Graph:
    draft = Draft()
    for line in lines_under(TETRAD_HEADING, text, "graph edges"):
        if line.section == "graph nodes":
            separator = ";" if ";" in line.content else "," if "," in line.content else r"\s"
            for name in filter(None, map(str.strip, re.findall(rf"(?:{NAME}|[^{separator}])+", line.content))):
                mark = {"()": "latent", "[]": "selected"}.get(name[0] + name[-1])
                draft.add_node(unquoted(name[1:-1] if mark else name), {mark: True} if mark else {})
        elif line.section == "graph edges":
            left, *rest = TETRAD_LINK.split(re.sub(r"^\d+\.\s+", "", line.content), maxsplit=1)
            if not rest:
                raise line.error("this is not an edge", "Write it as in: 1. X --> Y")
            kind, right = rest
            if remarks := TETRAD_REMARKS.search(right):
                right = right[: remarks.start()]
                draft.learned = "pag" if remarks[1] or remarks[3] else draft.learned
            left, right = line.declared(left, draft), line.declared(right, draft)
            if kind != "...":  # a pair that most resamples left without an edge
                draft.add_edge(left, kind, right)
        elif line.section == "ambiguous triples":
            triple = re.findall(rf"(?:{NAME}|[^,])+", line.content.strip("<>"))
            if len(triple) != 3:
                raise line.error("this is not a triple", "Write it as in: <A, B, C>")
            draft.add_unsure(*(line.declared(name, draft) for name in triple))
        elif stated := re.fullmatch(r"learned\s*:\s*(\w+)", line.content, re.IGNORECASE):
            draft.describe({"learned": stated[1]})
        elif line.section not in TETRAD_IDLE_SECTIONS:
            raise line.error(f"the section {line.section} is not modelled", "Remove it if it does not matter.")
    draft.take_as_learned()
    graph = draft.finish()
    if draft.learned is None and not graph.learned and may_be_ancestral(graph):
        raise InputError(
            "this may be a diagram, or an ancestral graph whose arrows allow further hidden causes",
            'Under the heading "Graph Attributes:" add the line "learned: no" for a diagram, or "learned: pag".',
        )
    return graph


def may_be_ancestral(graph: Graph) -> bool:
    """Whether a graph with `<->` is also a MAG, and one with an arrow that is not visible (Zhang 2008)."""
    hidden = [each for each in graph.edges if each.kind == "<->"]
    if not hidden or graph.latent:
        return False
    ancestors = graph.settled_part.ancestors
    if any(left in ancestors([right]) or right in ancestors([left]) for left, _, right in hidden):
        return False
    from ctfcalc.graphs.pag import visible_edges

    return len(visible_edges(replace(graph, learned="pag"))) < len(graph.edges) - len(hidden)


def read_fusion(text: str) -> Graph:
    """In this format `--` is a bidirected edge, as `<->` is."""
    draft = Draft()
    for line in lines_under(FUSION_HEADING, text, "edges"):
        if line.section == "nodes":
            name, *words = FUSION_WORD.findall(line.content)
            draft.add_node(name := unquoted(name))
            for word in words:
                if word.lower() in ("latent", "selection", "selected", "sb"):  # the last is selection bias
                    draft.add_node(name, {"selected" if word.lower() == "sb" else word: True})
                elif re.match(r"[-.\d]+,", word):
                    draft.place(name, word)
                elif word.startswith('"'):
                    draft.add_node(name, {"label": unquoted(word)})
                elif word.lower() != "basic":
                    raise line.error(f"the mark {word} is not modelled", "Put a name with spaces in quotes.")
        elif line.section == "edges":
            if not (found := FUSION_LINK.fullmatch(line.content)):
                raise line.error("this is not an edge", "Write X -> Y, or X <-> Y for a hidden common cause.")
            kind = "<->" if found[2] == "--" else found[2]
            draft.add_edge(line.declared(found[1], draft), kind, line.declared(found[3], draft))
        elif line.section == "task" and (task := re.match(r"(treatment|outcome|adjusted)\s*:", line.content.lower())):
            for name in filter(str.strip, line.content[task.end() :].split(",")):
                draft.add_node(line.declared(name, draft), {task[1]: True})
        else:
            raise line.error(
                f"this part of <{line.section.upper()}> is not modelled", "Remove it if it does not matter."
            )
    return draft.finish()
