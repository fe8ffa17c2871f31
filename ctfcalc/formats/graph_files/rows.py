"""Graphs saved as rows of cells: edge lists and adjacency matrices."""

import ast
import math
import re
import unicodedata
from collections.abc import Mapping
from typing import Any

from ctfcalc.errors import InputError
from ctfcalc.formats.attributes import ROLE_KEYS, ROLES, SPELLINGS, TEXT_KEY, WEIGHT_KEYS, plain, word_of
from ctfcalc.formats.delimited import NUMBER, SPACES, Row, find_separator, rows_of, usual_width
from ctfcalc.formats.draft import Draft
from ctfcalc.formats.matrices import graph_from_matrix, number
from ctfcalc.graphs.graph import Graph

COMMENT = re.compile(r'("[^"\n]*+")|(?:^|(?<=[ \t]))(?:#|//|%).*', re.MULTILINE)
CODING = re.compile(r"^#\s*coding:\s*([\w-]+)", re.MULTILINE | re.IGNORECASE)
NETWORKX_DATA = re.compile(r"[ ,;\t](\{[^{}\n]*+\})[ \t]*$", re.MULTILINE)  # as its write_edgelist ends a line
PRINTED_ARRAY = re.compile(r"\s*+(?:(?:np\.)?array\()?\[\s*+(\[.*\])[\s,]*\](?:, dtype=\w+)?\)?\s*", re.DOTALL)
NOT_A_NAME = re.compile(r"^[\[{*]|[~=|\]}]|:( |$)|^\W+$")  # signs of JSON, Pajek, formulas, or lists such as "A: B, C"
HEADINGS = [
    pair.split("/")
    for pair in (
        *("from/to", "source/target", "parent/child", "cause/effect", "tail/head", "src/dst", "src/dest", "start/end"),
        *("source/destination", "origin/destination", "node1/node2", "var1/var2", "variable1/variable2", "name/to"),
    )
]
HEADING_WORDS = {word for pair in HEADINGS for word in pair}
HEADING_WORDS |= {"predictor", "response", "outcome", "independent", "dependent", "regulator"}
STRENGTHS = (*WEIGHT_KEYS, "strength", "prob", "probability", "confidence")
NODE_HEADINGS = (*ROLES, *ROLE_KEYS, "x", "y", "label")  # in ggdag's table these are about the variable under `name`
ADD_HEADER = "An edge list starts with the header from,to. An adjacency matrix is square."


def read_cells(text: str, coding: str | None = None) -> Graph:
    """The graph of an adjacency matrix or, failing that, of an edge list."""
    if not coding and (stated := CODING.search(text)):
        coding = stated[1].lower()
    text = COMMENT.sub(r"\1", unicodedata.normalize("NFC", text))
    if printed := PRINTED_ARRAY.fullmatch(text):
        text = "\n".join(" ".join(row.replace(",", " ").split()) for row in re.findall(r"\[([^][]*)\]", printed[1]))
    lines = enumerate(text.split("\n"), 1) if "{" in text else ()
    data = {line: edge_data(found[1], line) for line, content in lines if (found := NETWORKX_DATA.search(content))}
    text = NETWORKX_DATA.sub("", text)
    separator = find_separator(text)
    rows = list(rows_of(text, separator))
    if not rows:
        raise InputError("the graph has no variables")
    if graph := read_matrix(rows, coding):
        return graph
    if coding:
        raise InputError("a coding is given, and this is no square matrix of numbers")
    graph = read_edge_list(rows, separator, data)
    spellings: dict[str, str] = {}
    for name in graph.variables:  # nothing declares the names, so a slip would split a variable in two
        key = unicodedata.normalize("NFKC", name).casefold().removesuffix(".")
        if len(key) > 1 and spellings.setdefault(key, name) != name:
            fix = "Spell them alike, or more differently if they are two variables."
            raise InputError(f"the edge list has both {spellings[key]} and {name}", fix)
    return graph


def edge_data(text: str, line: int) -> dict[str, Any]:
    """The attributes that networkx prints after an edge."""
    try:
        return dict(ast.literal_eval(re.sub(r"np\.\w+\(([^()]*)\)", r"\1", text)))
    except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
        raise InputError(f"line {line} is in no graph format that ctfcalc reads", ADD_HEADER) from None


def read_matrix(rows: list[Row], coding: str | None) -> Graph | None:
    """The graph, if the rows end in a square of numbers with a zero diagonal, and labels or nothing round it."""
    width = len(rows[-1].cells)
    if not any(row.cells[-1] for row in rows if len(row.cells) == width):  # each row ends in a separator
        trimmed = [Row(line, cells[:-1] if len(cells) == width else cells) for line, cells in rows]
        if graph := read_matrix(trimmed, coding) if any(row.cells[-1:] != [""] for row in trimmed) else None:
            return graph
    for labelled in (False, True):
        size = width - labelled
        if not 1 < size <= len(rows) or any(len(row.cells) != width for row in rows[-size:]):
            continue
        above, body = rows[:-size], [row.cells[labelled:] for row in rows[-size:]]
        if any(word_of(cell) and math.isnan(number(cell)) for cell in {cell for cells in body for cell in cells}):
            continue
        header = above[-1].cells[-size:] if above and len(above[-1].cells) in (size, width) else None
        if any(row.filled >= size for row in above[: -1 if header else None]) or (header and not all(header)):
            continue
        row_names = [row.cells[0] for row in rows[-size:]] if labelled else None
        if header and row_names and set(row_names).isdisjoint(header) and all(map(str.isdecimal, row_names)):
            row_names = None  # row numbers
        if size > 3 or not (row_names and header and set(header) == set(row_names)):
            # A short list of numbered nodes can be square by chance.
            zero_diagonal = not any(word_of(cells[index]) and number(cells[index]) for index, cells in enumerate(body))
            if size <= 3 and (not zero_diagonal or (header and named_ends(header))):
                continue
        if header and not labelled and all(map(NUMBER.fullmatch, header)) and len(set(header)) < size:
            continue
        if above and not header and above[-1].filled > 1:
            raise InputError(f"the header in line {above[-1].line} does not have {size} names, one for each column")
        return graph_from_matrix(body, header, row_names, coding)
    return None


def named_ends(cells: list[str]) -> tuple[int, int] | None:
    headings = list(map(plain, cells))
    pairs = ((headings.index(a), headings.index(b)) for a, b in HEADINGS if a in headings and b in headings)
    return next(pairs, None)


def read_edge_list(rows: list[Row], separator: str, data: Mapping[int, dict[str, Any]]) -> Graph:
    """`data` holds further attributes of the edge in some lines."""
    for position, (_, header) in enumerate(rows[:20]):
        if ends := named_ends(header):
            names = {cell for row in rows[position + 1 :] for cell in row.cells[: max(ends) + 1][min(ends) :]} - {""}
            for line, cells in rows[: position + 1]:  # a title or a header names no variable
                if sum(map(bool, cells)) in range(2, len(header) + 1) and names & {*cells[min(ends) : max(ends) + 1]}:
                    raise InputError(f"line {line} may be a header or an edge", ADD_HEADER)
            return read_headed_list(header, ends, rows[position + 1 :], data)
    width, _ = usual_width(rows)
    if width > 2 and {cell for row in rows[-2:] for cell in row.cells[-width + 1 :]} <= {"0", "1", "-1"}:
        raise InputError("this looks like an adjacency matrix, but is no square of numbers", ADD_HEADER)
    others = {cell for row in rows[1:] for cell in row.cells}
    titled = all(set(re.split(r"[\W_]+", cell.lower())) & HEADING_WORDS for cell in rows[0].cells[:2])
    if (titled or (separator != SPACES and len(rows) > 2)) and others.isdisjoint(filter(None, rows[0].cells[:2])):
        raise InputError(f"line {rows[0].line} may be a header or an edge", ADD_HEADER)
    return read_bare_list(rows, width, data)


def add_listed_edge(draft: Draft, line: int, left: str, right: str, attributes: Mapping[str, Any]) -> None:
    """A list that was made from a matrix also has the pairs with no edge, so a weight of 0 is ambiguous."""
    for heading, cell in attributes.items():
        if plain(heading) in STRENGTHS and cell != "" and number(cell) == 0:
            raise InputError(f"line {line} has the {heading} 0, so it may be no edge", "Remove the line, or the 0.")
    draft.add_edge(left, "->", right, attributes)


def speaks_of_edge(heading: str, cell: str) -> bool:
    return cell.lower() in SPELLINGS or (plain(heading) in WEIGHT_KEYS and bool(word_of(cell)))


def read_bare_list(rows: list[Row], width: int, data: Mapping[int, dict[str, Any]]) -> Graph:
    """With no header, nothing shows that the text is an edge list, so each line must look like nothing else."""
    draft = Draft()
    numbered = None
    for line, cells in rows:
        while not cells[-1]:
            cells.pop()
        if len(cells) == 3 and cells[1].lower() in SPELLINGS:
            cells = [cells[0], cells[2], cells[1]]
        ends, extra = cells[:2], cells[2:]
        weighted = len(extra) == 1 and width > 2 and NUMBER.fullmatch(extra[0])
        if not all(cells) or (extra and not (weighted or (len(extra) == 1 and extra[0].lower() in SPELLINGS))):
            raise InputError(f"line {line} is not an edge from one variable to another", ADD_HEADER)
        if any(map(NOT_A_NAME.search, ends)):
            raise InputError(f"line {line} is in no graph format that ctfcalc reads", ADD_HEADER)
        numbered = bool(NUMBER.fullmatch(ends[0])) if numbered is None else numbered
        if any(bool(NUMBER.fullmatch(end)) != numbered for end in ends):  # as in TGF, and in lists with counts
            raise InputError(f"line {line} mixes numbers and names, so this may be no edge list", ADD_HEADER)
        if len(ends) == 1:
            draft.add_node(ends[0])
        else:
            attributes = {"weight" if weighted else "kind": cell for cell in extra}
            add_listed_edge(draft, line, ends[0], ends[1], attributes | data.get(line, {}))
    return draft.finish()


def read_headed_list(
    header: list[str], ends: tuple[int, int], rows: list[Row], data: Mapping[int, dict[str, Any]]
) -> Graph:
    """Each further column is an attribute of the edges. A first one without a heading may number the rows."""
    draft = Draft()
    columns: dict[str, int] = {}
    numbered = all(row.cells[0].isdecimal() for row in rows)
    for index, heading in enumerate(header):
        heading = heading or ("index" if numbered and not index else f"column {index + 1}")
        if index not in ends and columns.setdefault(heading, index) != index:
            raise InputError(f"two columns are headed {heading}", "Keep one of them.")
    by_name = plain(header[ends[0]]) == "name"
    of_nodes = {
        heading: columns.pop(heading) for heading in list(columns) if by_name and plain(heading) in NODE_HEADINGS
    }
    # Where a column writes out even the plain arrow, an empty cell cannot stand for it.
    spelt_out = [
        heading
        for heading, index in columns.items()
        if any(SPELLINGS.get(cell.lower()) == "->" for row in rows for cell in row.cells[index : index + 1])
        and not TEXT_KEY.fullmatch(plain(heading))
    ]
    for line, cells in rows:
        if any(cells[len(header) :]):
            fix = "Put a name in quotes if it holds the separator. Give row numbers a heading, or leave them out."
            raise InputError(f"line {line} has more cells than the header", fix)
        cells = cells + [""] * len(header)
        left, right = cells[ends[0]], cells[ends[1]]
        attributes = {heading: cells[index] for heading, index in columns.items()}
        alone = right in ("", "NA")
        if not left or (alone and any(speaks_of_edge(heading, cell) for heading, cell in attributes.items())):
            raise InputError(f"line {line} has nothing under {header[ends[bool(left)]]}", "Name both ends of the edge.")
        for heading in () if alone else spelt_out:
            if not word_of(attributes[heading]):
                raise InputError(f"line {line} has nothing under {heading}", "Write the edge's kind, such as ->.")
        draft.add_node(left, {heading: cells[index] for heading, index in of_nodes.items()})
        if not alone:
            add_listed_edge(draft, line, left, right, attributes | data.get(line, {}))
        elif not by_name:  # the line has no edge, so it is about the variable
            draft.add_node(left, attributes)
    return draft.finish()
