"""Adjacency matrices, in the codings that other tools use."""

import math
from collections.abc import Sequence

from ctfcalc.errors import InputError, suggestion
from ctfcalc.formats.attributes import KINDS, word_of
from ctfcalc.formats.draft import Draft, names_for
from ctfcalc.graphs.graph import Graph
from ctfcalc.graphs.pattern import ARROW, CIRCLE, TAIL

CODINGS = {
    "rows": "the row causes the column, as in networkx, igraph and bnlearn",
    "columns": "the column causes the row, as in LiNGAM and pcalg's CPDAGs",
    "causal-learn": "the mark at the row's variable: -1 tail, 1 arrowhead, 2 circle",
    "pcalg-pag": "the mark at the column's variable: 1 circle, 2 arrowhead, 3 tail",
}
# causal-learn's 4 and 5 are a tail and an arrowhead, each beside a bidirected edge.
MARKS = {
    "causal-learn": {-1: TAIL, 1: ARROW, 2: CIRCLE, 4: TAIL, 5: ARROW},
    "pcalg-pag": {1: CIRCLE, 2: ARROW, 3: TAIL},
}
MISSING = (
    "LiNGAM's methods leave such a gap where they find a hidden cause, or no order."
    ' Write 0 for no edge, and add a hidden common cause with --edge "A <-> B".'
)

Entries = dict[tuple[int, int], float]  # those that are not zero


def graph_from_matrix(
    rows: Sequence[Sequence[object]],
    names: Sequence[str] | None = None,
    row_names: Sequence[str] | None = None,
    coding: str | None = None,
) -> Graph:
    """`names` label the columns, or else they are X1, X2, ... The rows may be labelled in another order."""
    names = names or row_names or [f"X{number}" for number in range(1, len(rows) + 1)]
    if len(rows) != len(names) or any(len(row) != len(names) for row in rows):
        raise InputError("the adjacency matrix is not square", "Give each variable one row and one column.")
    if row_names:
        by_name = dict(zip(row_names, rows, strict=True))
        for name in names:
            if name not in by_name:
                raise InputError(f"the adjacency matrix has a column {name} and no such row", suggestion(name, by_name))
        rows = [by_name[name] for name in names]
    draft = Draft()
    for name in names_for(dict(enumerate(names)), prefer_labels=True).values():
        draft.add_node(name)
    add_matrix(draft, rows, coding)
    draft.take_as_learned()
    return draft.finish()


def add_matrix(draft: Draft, rows: Sequence[Sequence[object]], coding: str | None) -> None:
    """Add the edges of a matrix over the draft's variables."""
    names = list(draft.variables)
    entries = nonzero_entries(rows, names)
    coding = coding or evident_coding(entries)
    if coding not in CODINGS:
        raise InputError(f"there is no coding {coding}", suggestion(coding, CODINGS))
    if coding in ("columns", "pcalg-pag"):
        entries = {(j, i): value for (i, j), value in entries.items()}
    if coding == "pcalg-pag":
        draft.learned = "pag"
    for (i, j), value in entries.items():
        if coding not in MARKS:
            if (j, i) in entries and (entries[j, i] != value or (value != 1 and value.is_integer())):
                cause = f"the entries for {names[i]} and {names[j]} may be a cycle, or a code for another kind of edge"
                raise InputError(cause, "Write 1 both ways for an edge of unknown direction, or name another coding.")
            draft.add_edge(names[i], "--" if (j, i) in entries else "->", names[j])
            continue
        marks: dict[float, str] = dict(MARKS[coding].items())
        if value not in marks or (other := entries.get((j, i), 0)) not in marks:
            cause = f"the entries for {names[i]} and {names[j]} are no edge in the coding {coding}"
            raise InputError(cause, f"It gives {CODINGS[coding]}.")
        draft.add_edge(names[i], KINDS[marks[value] + marks[other]], names[j])
        if value > 3:
            draft.add_edge(names[i], "<->", names[j])


def nonzero_entries(rows: Sequence[Sequence[object]], names: Sequence[str]) -> Entries:
    """An empty cell is a zero only in a matrix that writes no zeros, or on the diagonal."""
    entries: Entries = {}
    writes_zeros = any(cell != "" and number(cell) == 0 for row in rows for cell in row)
    for i, row in enumerate(rows):
        for j, cell in enumerate(row):
            if cell in (0, "0") or (cell == "" and not writes_zeros) or (i == j and not word_of(cell)):
                continue
            place = f"in row {names[i]}, column {names[j]}"
            if not word_of(cell):
                raise InputError(f"the matrix has a cell that is empty or not a number {place}", MISSING)
            if value := number(cell):
                if not math.isfinite(value) or i == j:
                    fault = "on the diagonal" if math.isfinite(value) else "which is not a number"
                    raise InputError(f"the matrix has {cell} {place}, {fault}")
                entries[i, j] = value
    return entries


def number(cell: object) -> float:
    """The cell's value, or NaN."""
    text = str(cell).lower().replace(",", ".")
    try:
        return float({"true": "1", "false": "0", "": "0"}.get(text, text))
    except ValueError:
        return math.nan


def evident_coding(entries: Entries) -> str:
    """The one coding that fits. Zeros and ones fit two, with every edge reversed between them."""
    values = set(entries.values())
    paired = sum((j, i) in entries for i, j in entries)
    if not entries:
        return "rows"
    for coding, own_mark in (("causal-learn", -1), ("pcalg-pag", 3)):
        if paired == len(entries) and own_mark in values and values <= MARKS[coding].keys():
            return coding
    raise InputError(
        "tools code such an adjacency matrix in different ways",
        'Name the coding in a first line such as "# coding: rows", with convert --coding, or with coding= in Python:\n'
        + "\n".join(f"  {name}: {meaning}" for name, meaning in CODINGS.items())
        + "\nUnder rows and columns, an entry both ways is an edge of unknown direction.",
    )
