"""Reading a graph from text in any format. Only the reader that the text calls for is imported."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from importlib import import_module

from ctfcalc.errors import InputError
from ctfcalc.formats.files import ZIP_SIGNATURE, content_of, decoded, located, name_of, plain_lines
from ctfcalc.graphs.graph import Graph

# Text that opens with an edge or a `learned` line is ours. Most is, and then no other pattern is compiled.
OWN = re.compile(r"\s*+(\w++ *(->|<-)|learned )")
COMMENTS = r"(?:\s++|#.*+|//.*+|/\*(?s:.*?)\*/)*+"
GRAPH_NAME = r'(?:"[^"]*+"|[\w.]++)?'
OPENINGS = (
    (rf"(strict\s+)?(dag|pdag|mag|pag)\b{COMMENTS}{GRAPH_NAME}{COMMENTS}\{{", "dot", "read_dagitty"),
    (rf"(strict\s+)?(di)?graph\b{COMMENTS}{GRAPH_NAME}{COMMENTS}\{{", "dot", "read_dot"),
    (r"(\S++ ++([EOAU]+|\d+) *+\n)*+\S++ ++([EOAU]+|\d+) ++@", "dot", "read_old_dagitty"),
    (r"graph\s+nodes\s*:", "lines", "read_tetrad"),
    (r"<nodes>", "lines", "read_fusion"),
    (r"<(\?xml|!--|!doctype|graphml)", "markup", "read_graphml"),
    (rf"((creator|version)\s.*+{COMMENTS})*+graph\s*+\[", "markup", "read_gml"),
    (r"(network|variable)\b[^{};<>]*+\{", "bif", "read_bif"),
)
# Text that is not read, though it may pass for an edge list: how it opens, what it is, and the way on.
UNREAD = (
    (
        r"([\w.]++\s*(<-|=)\s*)?(ggdag::)?dagify\(",
        "this is R code that calls ggdag's dagify",
        'Save its result in R with writeLines(dag, "graph.dagitty"), and give that file.',
    ),
    (
        r"""([\w.]++\s*(<-|=)\s*('|"[ \t]*+\n)\s*+(#.*\s*)*+)?[\w.]++([ \t]*\+[ \t]*[\w.]++)*+[ \t]*[=<]?~""",
        "these are model formulas, as for lavaan, which may imply covariances that they do not list",
        "Write y ~ x as x -> y, each covariance as x <-> y, and f =~ x as f -> x; latent f.",
    ),
    (
        r"""(\[1\] )?"?(\[[^][|\n]++\])++\[[^][|\n]++\|""",
        "this is a model string of bnlearn",
        'Save the network in R with write.csv(arcs(network), "arcs.csv"), and give that file.',
    ),
    (
        r"((?!(?i:latent) )\d*+[^\s\d]\S*+ ++([EOAU]+|\d) *+\n){2,}+\s*\n\S",
        "this may be an edge list, or DAGitty's old model code without positions",
        'For an edge list, add the first line "from to". For DAGitty, end the first line with a position: @0,0',
    ),
)
R_CALL = r"""(?s)\s*+(?:[\w.]++\s*(?:<-|=)\s*)?(?:dagitty::)?dagitty\(\s*+(['"])(.*)\1\s*+\)\s*+"""
TABLE_EXTENSIONS = (".csv", ".tsv")

named_latent: ContextVar[frozenset[str]] = ContextVar("named_latent", default=frozenset())


@contextmanager
def knowing_latent(texts: Iterable[str]) -> Iterator[None]:
    """Surrounds the reading of a graph whose caller will make these variables latent, so it is not asked if they are.

    Each text is a name, or a list of names.
    """
    names = (name.strip().strip('"') for text in texts for name in (text, *re.findall(r'\s*"[^"]*"|[^,]+', text)))
    token = named_latent.set(frozenset(names))
    try:
        yield
    finally:
        named_latent.reset(token)


def read_graph(path: str | os.PathLike[str], coding: str | None = None) -> Graph:
    """The graph in a file, whose format is recognised from its content: see docs/reference/graph-files.md.

    `coding` says how to read an adjacency matrix: `rows`, `columns`, `causal-learn` or `pcalg-pag`.

    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = pathlib.Path(folder, "matrix.csv").write_text("X,Y\\n0,1\\n0,0")
    ...     read_graph(f"{folder}/matrix.csv", coding="rows")
    <Graph X -> Y>
    """
    source = name_of(path)
    with located(source):
        content = content_of(path)
        if content.startswith(ZIP_SIGNATURE):
            from ctfcalc.formats.graph_files.rows import read_cells
            from ctfcalc.formats.tables.workbooks import workbook_text

            return read_cells(workbook_text(content, None), coding)
        if not (text := decoded(content)).strip():
            raise InputError("the file is empty")
        return graph_from_text(text, source, coding)


def graph_from_text(text: str, source: str = "", coding: str | None = None) -> Graph:
    """The graph in text of any format that we read. `source` names the text in errors.

    >>> graph_from_text("dag { X -> Y  U [latent] }")
    <Graph X -> Y; latent U>
    """
    text = plain_lines(text)
    if coding or not OWN.match(text) or "dagitty(" in text or "~" in text:
        with located(source):
            if graph := foreign_graph(text, source, coding):
                return graph
    from ctfcalc.grammar.graphs import parse_graph

    return parse_graph(text, source)


def foreign_graph(text: str, source: str, coding: str | None) -> Graph | None:
    """The graph, if the text is in another tool's format and not in our own."""
    if "dagitty(" in text and (call := re.fullmatch(R_CALL, text)):
        text = re.sub(r"[^\n]", " ", text[: call.start(2)]) + call[2].replace(f"\\{call[1]}", call[1])
    if text.startswith("sep="):  # a line for Excel
        text = re.sub(r"sep=.*", "", text, count=1)
    comments = re.match(COMMENTS, text)
    start = comments.end() if comments else 0
    if not coding and any(sign in text for sign in "{[<:@"):
        for opening, module, reader in OPENINGS:
            if re.compile(opening, re.IGNORECASE).match(text, start):
                graph: Graph = getattr(import_module(f"ctfcalc.formats.graph_files.{module}"), reader)(text)
                return graph
    if source.lower().endswith(".lgl"):  # its parents look like comments, and the rest like our own text
        raise InputError("igraph's LGL format is not read", "Save the graph as GraphML.")
    for opening, cause, fix in UNREAD:
        if re.compile(opening).match(text, start):
            raise InputError(cause, fix)
    if coding or text.startswith(("[[", "array("), start) or holds_cells(text, source):
        from ctfcalc.formats.graph_files.rows import read_cells

        return read_cells(text, coding)
    return None


def holds_cells(text: str, source: str) -> bool:
    """Whether the text is an edge list or a matrix, which our own format would refuse or read as bare variables."""
    bare = re.sub(r'(?<!\\)"(?:[^"\\\n]|\\.)*+"|#.*', lambda found: "name" * (found[0][0] == '"'), text)
    header = re.match(r"(?i)\s*+(?:from|source)([,;\t])(?:to|target)\b", bare)
    if header and header[1] != ";":
        return True
    if re.search(r"(?m)\w[ ,;\t]\{'\w+': .*\}$", bare):  # as networkx writes an edge's attributes
        return True
    named_table = source.lower().endswith(TABLE_EXTENSIONS)
    if re.search(r"->|<-|--|\bo-o\b|[=→←↔]", bare):
        # Only a cell of its own, beside a header or commas, makes an arrow part of an edge list.
        arrow_cell = r"(?m)[,;\t] ?(<->|--?>|<--?|---?|o-[>o]|<-o)([,;\t]|$)"
        return bool(re.search(arrow_cell, bare)) and (named_table or "\t" not in bare)
    lines = [line.strip() for line in bare.split("\n") if line.strip()]
    if named_table or header or not lines:
        return bool(lines)
    if re.search(r"(?m)(^|;)[ \t]*(latent|learned|unsure|differs|selected|missing) ", bare) or (
        len(lines) < 2 and not source
    ):
        return False
    if all(";" in line.rstrip(";") for line in lines):
        cells = [cell.strip() for line in text.split("\n") for cell in line.split(";") if cell.strip()]
        return len(set(cells)) < len(cells)
    return any(re.search(r"[^\s;][ \t]*+,|[^\s;][ \t]++[^\s;]", line) for line in lines)
