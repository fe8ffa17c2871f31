"""Graphs saved as rows of cells: edge lists and adjacency matrices."""

import math
import re
import unicodedata

from ctfcalc.errors import InputError
from ctfcalc.formats.delimited import NUMBER, SPACES, Row, find_separator, rows_of, usual_width
from ctfcalc.formats.draft import ENDS, LAGS, SELECTION_EDGES, SPELLINGS, Draft
from ctfcalc.formats.matrices import graph_from_matrix, number
from ctfcalc.graphs.graph import Graph

COMMENT = re.compile(r'("[^"\n]*+")|(?:^|(?<=[ \t]))(?:#|//|%).*', re.MULTILINE)
CODING = re.compile(r"^#\s*coding:\s*([\w-]+)", re.MULTILINE | re.IGNORECASE)
NETWORKX_DATA = re.compile(r"[ ,\t]\{('weight': [^{},]+)?\}$", re.MULTILINE)
HEADINGS = [
    pair.split("/")
    for pair in (
        *("from/to", "source/target", "parent/child", "cause/effect", "tail/head", "src/dst", "src/dest", "start/end"),
        *("source/destination", "origin/destination", "node1/node2", "var1/var2", "variable1/variable2", "name/to"),
    )
]
KIND_HEADINGS = ("kind", "type", "edge", "edgetype", "direction", "interaction")
ADD_HEADER = "An edge list starts with the header from,to. An adjacency matrix is square."


def read_cells(text: str, coding: str | None = None) -> Graph:
    if not coding and (stated := CODING.search(text)):
        coding = stated[1].lower()
    text = NETWORKX_DATA.sub("", COMMENT.sub(r"\1", unicodedata.normalize("NFC", text)))
    separator = find_separator(text)
    rows = list(rows_of(text, separator))
    if not rows:
        raise InputError("the graph has no variables")
    if graph := read_matrix(rows, coding):
        return graph
    if coding:
        raise InputError("a coding is given, and this is no square matrix of numbers")
    graph = read_edge_list(rows, separator)
    spellings: dict[str, str] = {}
    for name in graph.variables:  # nothing declares the names, so a slip would split a variable in two
        key = unicodedata.normalize("NFKC", name).casefold().removesuffix(".")
        if len(key) > 1 and spellings.setdefault(key, name) != name:
            fix = "Spell them alike, or more differently if they are two variables."
            raise InputError(f"the edge list has both {spellings[key]} and {name}", fix)
    return graph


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
        if any(math.isnan(number(cell)) for cell in {cell for cells in body for cell in cells}):
            continue
        header = above[-1].cells[-size:] if above and len(above[-1].cells) in (size, width) else None
        if any(row.filled >= size for row in above[: -1 if header else None]) or (header and not all(header)):
            continue
        row_names = [row.cells[0] for row in rows[-size:]] if labelled else None
        if header and row_names and set(row_names).isdisjoint(header) and all(map(str.isdecimal, row_names)):
            row_names = None  # row numbers
        if size > 3 or not (row_names and header and set(header) == set(row_names)):
            # A short list of numbered nodes can be square by chance.
            zero_diagonal = not any(number(cells[index]) for index, cells in enumerate(body))
            if size <= 3 and (not zero_diagonal or (header and named_ends(header))):
                continue
        if header and not labelled and all(map(NUMBER.fullmatch, header)) and len(set(header)) < size:
            continue
        if above and not header and above[-1].filled > 1:
            raise InputError(f"the header in line {above[-1].line} does not have {size} names, one for each column")
        return graph_from_matrix(body, header, row_names, coding)
    return None


def plain(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading.lower())


def named_ends(cells: list[str]) -> tuple[int, int] | None:
    headings = list(map(plain, cells))
    pairs = ((headings.index(a), headings.index(b)) for a, b in HEADINGS if a in headings and b in headings)
    return next(pairs, None)


def is_kind(cell: str) -> bool:
    return cell.lower() in (*ENDS, *SPELLINGS, *SELECTION_EDGES)


def read_edge_list(rows: list[Row], separator: str) -> Graph:
    draft = Draft()
    for position, (_, header) in enumerate(rows[:20]):
        if ends := named_ends(header):
            for row in rows[position + 1 :]:
                add_named_row(draft, row, header, ends)
            return draft.finish()
    width, _ = usual_width(rows)
    if width > 2 and {cell for row in rows[-2:] for cell in row.cells[-width + 1 :]} <= {"0", "1", "-1"}:
        raise InputError("this looks like an adjacency matrix, but is no square of numbers", ADD_HEADER)
    others = {cell for row in rows[1:] for cell in row.cells}
    if separator != SPACES and len(rows) > 2 and others.isdisjoint(filter(None, rows[0].cells[:2])):
        raise InputError(f"line {rows[0].line} may be a header or an edge", ADD_HEADER)
    for line, cells in rows:
        while not cells[-1]:
            cells.pop()
        if len(cells) == 3 and is_kind(cells[1]):
            cells = [cells[0], cells[2], cells[1]]
        extra = cells[2:]
        weighted = len(extra) == 1 and width > 2 and NUMBER.fullmatch(extra[0])
        if not all(cells) or (extra and not (weighted or (len(extra) == 1 and is_kind(extra[0])))):
            raise InputError(f"line {line} is not an edge from one variable to another", ADD_HEADER)
        if re.search(r"^[\[{]|:( |$)", cells[0]):  # JSON, or lists such as "A: B, C"
            raise InputError(f"line {line} is in no graph format that ctfcalc reads", ADD_HEADER)
        if len(cells) == 1:
            draft.add_node(cells[0])
        else:
            draft.add_edge(cells[0], extra[0].lower() if extra and not weighted else "->", cells[1])
    return draft.finish()


def add_named_row(draft: Draft, row: Row, header: list[str], ends: tuple[int, int]) -> None:
    if any(row.cells[len(header) :]):
        fix = "Put a name in quotes if it holds the separator."
        raise InputError(f"line {row.line} has more cells than the header", fix)
    cells = row.cells + [""] * len(header)
    left, right = cells[ends[0]], cells[ends[1]]
    if not left:
        raise InputError(f"line {row.line} has nothing under {header[ends[0]]}", "Name the edge's first variable.")
    if right in ("", "NA"):
        draft.add_node(left)
        return
    given = dict(zip(map(plain, header), cells, strict=False))
    kind = next((given[heading].lower() for heading in KIND_HEADINGS if given.get(heading)), "->")
    draft.add_edge(left, kind, right, {key: given[key] for key in (*LAGS, "bidirected") if key in given})
