"""Reading DOT and DAGitty. One grammar serves both, since DAGitty's is DOT's with more kinds of edge."""

import re
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from lark import Lark, Token, Tree, UnexpectedInput

from ctfcalc.errors import InputError
from ctfcalc.formats.draft import MOST_EDGES, Draft
from ctfcalc.graphs.graph import Graph

DEEPEST = 100
# Both dialects escape a quotation mark and a line end. Only DOT escapes the backslash itself.
ESCAPES = {True: r'\\(["\n])', False: r'\\(["\n\\])'}
DAGITTY_FLAGS = {"e": "exposure", "source": "exposure", "o": "outcome", "target": "outcome", "a": "adjusted"}
DAGITTY_FLAGS |= {"l": "latent", "u": "latent", "s": "selected"}
LAGS = re.compile(r"\(?[0, ]*+[1-9][\d, ]*+\)?")  # as DoWhy labels an edge: 3, or (1, 2)

Settings = dict[str, str]


@cache
def parser(dagitty: bool) -> Lark:
    quoted = r'/"([\\]"|[^"])*+"/' if dagitty else r'/"(\\[\s\S]|[^"\\])*+"/'
    grammar = Path(__file__).with_name("dot.lark").read_text(encoding="utf-8")
    return Lark(f"{grammar}\nQUOTED: {quoted}", parser="lalr")


def read_dot(text: str) -> Graph:
    return DotReader(text, dagitty=False).read()


def read_dagitty(text: str) -> Graph:
    return DotReader(text, dagitty=True).read()


class DotReader:
    def __init__(self, text: str, dagitty: bool) -> None:
        self.text, self.dagitty = text, dagitty
        self.nodes: dict[str, Settings] = {}
        self.edges: list[tuple[str, str, str, Settings]] = []
        self.settings: Settings = {}

    def read(self) -> Graph:
        try:
            *heading, body = parser(self.dagitty).parse(self.text).children
        except UnexpectedInput as error:
            ended = getattr(error, "token", None) == ""
            fault = "ends too early" if ended else "cannot be read here"
            if self.text.startswith("'", error.pos_in_stream or 0) and not ended:
                fault = "has a name in single quotes"
            raise InputError(
                f"this {'DAGitty' if self.dagitty else 'DOT'} text {fault}",
                "Close each bracket and quotation mark, and put a name in double quotes if it holds a space or a sign.",
                self.text,
                len(self.text.rstrip()) if ended else error.pos_in_stream,
            ) from None
        self.group(body, {}, {}, 0)
        kind = next(word for word in (self.name(each).lower() for each in heading) if word != "strict")
        draft = Draft(y_grows_up=not self.dagitty)
        draft.learned = "pag" if kind in ("mag", "pag") else None
        draft.describe(self.settings)
        draft.add_network(self.nodes, self.edges)
        for left, link, right, attributes in self.edges:
            if LAGS.fullmatch(label := attributes.get("label", "")) and {"weight", "lag"}.isdisjoint(attributes):
                raise InputError(
                    f"the edge {left} {link} {right} has the label {label}, which may be a time lag",
                    "For lags, give each variable a node for each time, as in X_0 -> Y_1. "
                    "If the numbers are something else, add the first statement: edge [lag=0]",
                )
        if kind == "pdag":
            draft.take_as_learned()
        return draft.finish()

    def name(self, tree: Any) -> str:
        if isinstance(tree, Token):  # an HTML label, or an arrow that pydot took for one and left unquoted
            return str(tree) if tree == "<->" else re.sub(r"<[^<>]*>", "", tree[1:-1])
        if tree.children[0].type == "WORD":
            return str(tree.children[0])
        pieces = (re.sub(ESCAPES[self.dagitty], lambda m: m[1].strip("\n"), each[1:-1]) for each in tree.children)
        return "".join(pieces)

    def group(self, tree: Any, node_defaults: Settings, edge_defaults: Settings, depth: int) -> dict[str, None]:
        """Read the statements in braces, and return the nodes that they mention."""
        opening, *statements = tree.children
        if depth > DEEPEST:
            raise InputError(f"braces are nested more than {DEEPEST} deep", "", self.text, opening.start_pos)
        settings = {} if depth else self.settings
        defaults = {"graph": settings, "node": dict(node_defaults), "edge": dict(edge_defaults)}
        mentioned: dict[str, None] = {}
        for statement in statements:
            if statement.data == "setting":
                settings[self.name(statement.children[0])] = self.name(statement.children[1])
                continue
            *chain, listed = statement.children
            attributes = dict(map(self.attribute, listed.children))
            if (keyword := self.keyword(chain)) in defaults:
                defaults[keyword].update(attributes)
                continue
            ends = [self.ends(each, defaults, depth, len(chain) > 1) for each in chain[::2]]
            mentioned.update(dict.fromkeys(node for nodes in ends for node in nodes))
            for node in ends[0] if len(chain) == 1 else ():
                self.nodes[node].update(attributes)
            attributes = defaults["edge"] | attributes
            for lefts, link, rights in zip(ends, chain[1::2], ends[1:], strict=False):
                if len(self.edges) + len(lefts) * len(rights) > MOST_EDGES:
                    raise InputError(f"the graph has more than {MOST_EDGES:,} edges", "", self.text, link.start_pos)
                self.edges += [(left, str(link), right, attributes) for left, right in product(lefts, rights)]
        if depth:  # a box round some nodes, whose name or label may say what they are
            caption = settings.get("label") or re.sub(r"(?i)subgraph|cluster|[\W_]", " ", opening).strip()
            for node in mentioned if caption else ():
                self.nodes[node][f"note on cluster {depth}"] = caption
        return mentioned

    def keyword(self, chain: list[Any]) -> str:
        """The bare word that is all of a statement, as in DOT's `node [shape=box]`."""
        if self.dagitty or len(chain) > 1 or chain[0].data != "nodes":
            return ""
        return str(chain[0].children[0].children[0]).lower()

    def attribute(self, tree: Tree[Token]) -> tuple[str, str]:
        key, *value = map(self.name, tree.children)
        return (key.lower(), value[0]) if value else (DAGITTY_FLAGS.get(key.lower(), key.lower()), "true")

    def ends(self, tree: Any, defaults: dict[str, Settings], depth: int, linked: bool) -> dict[str, None]:
        if tree.data == "group":
            return self.group(tree, defaults["node"], defaults["edge"], depth + 1)
        if self.dagitty and len(tree.children) > 1 and (linked or any(each.data == "port" for each in tree.children)):
            offset = tree.children[0].children[0].start_pos
            fix = "End a statement with ; and group names with braces. Put a name with a comma or colon in quotes."
            raise InputError("DAGitty has no comma or colon here", fix, self.text, offset)
        nodes = dict.fromkeys(self.name(each) for each in tree.children if each.data == "name")
        for node in nodes:
            self.nodes.setdefault(node, dict(defaults["node"]))
        return nodes


def read_old_dagitty(text: str) -> Graph:
    """DAGitty's model code before version 3: lines `name status @x,y`, an empty line, then `parent child child`."""
    variables, *lists = re.split(r"\n\s*\n", text.strip())
    draft = Draft()
    for line in variables.split("\n"):
        if not (found := re.fullmatch(r"\s*(\S+)\s+([EOAU]+|\d+)(?:\s+@(\S+))?\s*", line)):
            raise InputError("expected a name, a status and a position", "Write it as X E @0,1.", text, text.find(line))
        marks = {DAGITTY_FLAGS[letter]: True for letter in found[2].lower() if letter.isalpha()}
        draft.add_node(unquote(found[1]), marks | {"pos": found[3]})
    rows = [[unquote(word) for word in line.split() if word[0] != "@"] for part in lists for line in part.split("\n")]
    pairs = dict.fromkeys((row[0], child) for row in rows for child in row[1:])
    for parent, child in pairs:
        draft.add_edge(parent, "<->" if (child, parent) in pairs else "->", child)
    return draft.finish()
