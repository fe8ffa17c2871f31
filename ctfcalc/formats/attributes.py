"""What an attribute of a node, an edge or a graph says, in any format. A column of an edge list is one too.

One rule holds. An attribute is a mark, which is read; or it is known to be harmless; or it is refused by name.
Free text and drawing are harmless, except where they hint at something hidden: then the file must say what it means.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from ctfcalc.errors import InputError
from ctfcalc.graphs.pattern import ARROW, CIRCLE, TAIL

Attributes = Mapping[str, Any]


def by_word(groups: Mapping[str, str]) -> dict[str, str]:
    return {word: meaning for meaning, words in groups.items() for word in words.split()}


# Each kind of edge, by the marks at its left and right ends. The last two arise only under selection.
KINDS = {"->": "->", ">-": "<-", ">>": "<->", "--": "--", "o>": "o->", ">o": "<-o", "oo": "o-o"}
KINDS |= {"-o": "--o", "o-": "o--"}
SPELLINGS = {kind: kind for kind in KINDS.values()} | by_word(
    {
        "->": "--> → directed causes causal",
        "<-": "<-- ←",
        "<->": "<--> ↔ bidirected bidirectional",
        "--": "--- undirected",
        "o->": "@->",
        "<-o": "<-@",
        "o-o": "@-@",
        "--o": "-o --@",
        "o--": "o- @--",
    }
)
ARROWHEADS = by_word(  # as Graphviz and yEd name them
    {
        TAIL: "none",
        CIRCLE: "odot transparent_circle",
        ARROW: "normal onormal vee open empty halfopen lnormal rnormal lvee rvee tee "
        "standard delta white_delta plain short concave convex t_shape",
    }
)
DIRECTIONS = {"forward": (False, True), "back": (True, False), "both": (True, True), "none": (False, False)}
ROLES = by_word(
    {
        "latent": "latent latents hidden unobserved unmeasured error",
        "measured": "measured observed manifest",
        "exposures": "exposure exposures treatment",
        "outcomes": "outcome outcomes",
        "adjusted": "adjusted adjustment",
        "selected": "selected",
        "selection": "selection",  # a word for two things: see origins.py
    }
)
OPPOSITES = {"latent": "measured", "measured": "latent", "selected": "unselected", "selection": "unselected"}
ROLE_KEYS = ("role", "roles", "type", "nodetype", "kind", "status")
KIND_KEYS = ("kind", "type", "edge", "edgetype", "direction", "interaction")
LAG_KEYS = ("lag", "timelag", "tau", "delay")
WEIGHT_KEYS = ("weight", "value", "freq", "beta", "coef", "coefficient", "effect", "estimate")
BLANK = ("", "na", "nan", "none", "null", "set()", "[]")
FLAGS = by_word({"yes": "1 1.0 true t yes y adjusted", "no": "0 0.0 false f no n unadjusted"})

# Roles that the edges already imply, and kinds of value.
PLAIN_ROLE = re.compile(
    "covariate|confounder|mediator|collider|instrument|exogenous|endogenous|variable|node|other|default"
    "|continuous|discrete|binary|categorical|ordinal|numeric"
)
TEXT_KEY = re.compile(
    r"(x|head|tail|edge|node)?label|(shared|long|full)?name|note.*|desc(ription)?|comments?|remarks?|.*tooltip|title"
    "|text|texlbl|definition|units?|ref(erence)?s?|citations?|sources?|evidence|reason|rationale|class|group|key"
)
HARMLESS_KEY = re.compile(
    # drawing: Graphviz's attributes, then those of yEd, Gephi, igraph, DAGitty and ggdag
    r".*(colou?r(scheme)?|size|width|height|margin|url|href)|font.*|label.+|image.*|rank.*|cluster(rank)?|overlap.*"
    r"|(head|tail)(port|clip|lp|target)|same(head|tail)|l(head|tail|p)|xlp|x?(sep|dotversion)|(node|e)sep|.*draw"
    "|style(sheet)?|shape(file|type)?|pos|pin|bb|rects|area|sides|skew|distortion|regular|peripheries|orientation"
    "|gradientangle|constraint|(min)?len|decorate|nojustify|layer.*|layout|splines|concentrate|compound|newrank"
    "|ordering|outputorder|ratio|rotat(e|ion)|landscape|center|dpi|resolution|pad|page(dir)?|pack(mode)?|charset"
    "|forcelabels|start|mode|model|epsilon|maxiter|mindist|normalize|root|scale|k|viewport|truecolor"
    "|(mc|ns)limit1?|remincross|quantum|smoothing|damping|sortv|vertices|samplepoints|background"
    "|[xyzrgbwh]|[xy]end|position|fill|outline|alpha|curved|circular|hierarchic|edgeanchor|timeset"
    # numbering, strengths, statistics of the network, and DoWhy's fitted mechanisms
    r"|(edge|node|su)?id|(igraph)?index|unnamed\d+|sign|strength|score|confidence|prob(ability)?|p(val(ue)?)?|se|eps"
    "|(weighted)?(in|out)?degree|.*centrality|betweenness|closeness|eccentricity|pageranks?|modularityclass"
    "|community|(strong)?comp(onent)?num(ber)?|clustering|triangles|causalmechanism|parentsduringfit"
    "|creator|version|author|date"
)
SAYS_HIDDEN = re.compile(
    r"^un(observed|measured)|_un(observed|measured)$|[(\[](unobserved|unmeasured|latent|hidden)[)\]]"
    r"|^(latent|hidden)[\W_]*(confound|variable|common|cause|\d*$)",
    re.IGNORECASE,
)
HIDDEN_WORDS = r"latent|hidden|unobserv|unmeasur|not (observed|measured)"
NODE_HINT = re.compile(rf"{HIDDEN_WORDS}|selection (node|variable|indicator)")
EDGE_HINT = re.compile(
    rf"{HIDDEN_WORDS}|[bu][in]-?direct|<-+>|↔|\blag(s|ged)?(\b|\d)|\bt ?- ?\d"
    r"|^(u|confound\w*|correlat\w*|covar\w*|common cause|no edge)$"
)
FRACTION = re.compile(r"[+-]?(\d*+[.,]0*+[1-9]\d*+|[\d.,]++e-\d++)")
BROKEN_LINE = re.compile("dash|dot")


def plain(key: object) -> str:
    """A key or a heading without its case, spaces and signs."""
    return _plain(str(key))


@lru_cache(maxsize=1024)
def _plain(key: str) -> str:
    return re.sub(r"^is(?=latent|hidden|(un)?(obs|meas)|sel|(bi|un)?dir)", "", re.sub(r"[\W_]", "", key.lower()))


def word_of(value: object) -> str:
    """A value as lower-case text, which is empty if the value is missing. pydot leaves quotes round it."""
    word = str(value).strip().strip('"').lower()
    return "" if word in BLANK else word


def flag(key: str, word: str, subject: str) -> bool:
    if word not in FLAGS:
        raise InputError(f"{subject} has {key}={word}, which is neither yes nor no", "Write true or false.")
    return FLAGS[word] == "yes"


def require_harmless(key: object, word: str, subject: str, fix: str) -> None:
    """Refuse an unknown attribute. A fraction passes, since it measures something and is no flag, code or lag."""
    measures = FRACTION.fullmatch(word) and not EDGE_HINT.search(str(key).lower().replace("_", " "))
    if not measures and not HARMLESS_KEY.fullmatch(plain(key)):
        raise InputError(
            f"{subject} has {key}={word[:40]}, which ctfcalc does not know and which may change the graph",
            f"{fix} If it is only a remark, remove it or rename it note_{plain(key)}.",
        )


@dataclass
class NodeMeaning:
    roles: set[str] = field(default_factory=set)
    said_hidden: bool = False  # in words, which a mark overrules
    hint: str = ""  # why the variable may be hidden, though nothing says that it is


def node_meaning(attributes: Attributes, subject: str) -> NodeMeaning:
    """What a node's attributes say, apart from its position and domain. `subject` names it in errors."""
    meaning = NodeMeaning()
    fix = "The marks of a variable are latent, measured, exposure, outcome, adjusted, selected, differs and missing."
    for given, value in attributes.items():
        key, word = plain(given), word_of(value)
        if not word or key in ("domain", "differs", "missing", *WEIGHT_KEYS):
            continue
        if key in ROLES:
            meaning.roles.add(ROLES[key] if flag(given, word, subject) else OPPOSITES.get(ROLES[key], ""))
        elif key in ROLE_KEYS:
            for each in re.findall(r"\w+", word):
                if each not in ROLES and not PLAIN_ROLE.fullmatch(each):
                    require_harmless(given, word, subject, fix)
                meaning.roles.add(ROLES.get(each, ""))
        elif key == "description" and word in ("s", "t", "u"):  # the codes of R's causaleffect
            meaning.roles.add({"s": "selected or population", "t": "population", "u": "latent"}[word])
        elif TEXT_KEY.fullmatch(key):
            if ROLES.get(word) in OPPOSITES and word != "error":
                meaning.roles.add(ROLES[word])
            elif SAYS_HIDDEN.search(word):
                meaning.said_hidden = True
            elif NODE_HINT.search(word):
                meaning.hint = f'has the {given} "{word[:40]}"'
        elif (key == "style" and (BROKEN_LINE.search(word) or "invis" in word)) or (key, word) == ("shape", "point"):
            meaning.hint = f"is drawn with the {key} {word}"
        else:
            require_harmless(given, word, subject, fix)
    if {"latent", "measured"} <= meaning.roles:
        raise InputError(f"{subject} is marked both as latent and as measured", "Remove one of the marks.")
    meaning.roles -= {"", "unselected"} | ({"selected", "selection"} if "unselected" in meaning.roles else set())
    return meaning


def edge_meaning(link: str, attributes: Attributes, subject: str) -> tuple[str, str]:
    """The edge's kind, and why it may be of another kind, if anything hints so. `link` is the kind as it is written."""
    stated: set[str] = set()
    hint = ""
    fix = "State an edge's kind under the name kind: ->, <->, --, o-> or o-o."
    for given, value in attributes.items():
        key, word = plain(given), word_of(value)
        if not word or key in ("dir", "arrowhead", "arrowtail"):
            continue
        if word in ("--", "---") and key != "label" and (TEXT_KEY.fullmatch(key) or HARMLESS_KEY.fullmatch(key)):
            hint = f'has the {given} "{word}"'  # which may only fill an empty cell
        elif word in SPELLINGS and (key in KIND_KEYS or not word.startswith("caus")):
            stated.add(SPELLINGS[word])
        elif key in ("directed", "undirected", "bidirected"):
            if flag(given, word, subject):
                stated.add(SPELLINGS[key])
            elif key == "directed":
                link = "--"
        elif key in LAG_KEYS:
            if FLAGS.get(word.strip("(,)[]")) != "no":
                fix = "Give each variable a node for each time, as in X_0 -> Y_1."
                raise InputError(f"{subject} has a time lag, which is not modelled", fix)
        elif (key, word) == ("description", "u"):  # R's causaleffect lists a bidirected edge so, once each way
            stated.add("<->")
        elif TEXT_KEY.fullmatch(key):
            hint = f'has the {given} "{word[:40]}"' if EDGE_HINT.search(word) else hint
        elif key == "style":
            hint = f"is drawn with the style {word}" if BROKEN_LINE.search(word) else hint
        elif key in KIND_KEYS:
            raise InputError(f"{subject} has {given}={word[:40]}, which is no kind of edge", fix)
        elif key not in WEIGHT_KEYS:
            require_harmless(given, word, subject, fix)
    drawn = drawn_kind(link, attributes, subject)
    if len(kinds := stated | {drawn} - {"->", "--"}) > 1:
        raise InputError(f"{subject} is given as {' and as '.join(sorted(kinds))}", "Keep one of them.")
    return (stated.pop(), "") if stated else (drawn, "" if drawn == "<->" else hint)


def drawn_kind(link: str, attributes: Attributes, subject: str) -> str:
    """The kind of edge that Graphviz draws for `dir`, `arrowtail` and `arrowhead`."""
    drawing = {key: str(attributes.get(key, "")).strip('"').lower() for key in ("dir", "arrowtail", "arrowhead")}
    if link not in ("->", "--") or not any(drawing.values()):
        return link
    direction = drawing["dir"] or ("forward" if link == "->" else "none")
    if direction not in DIRECTIONS:
        raise InputError(f"{subject} has dir={direction}", f"Write one of {', '.join(DIRECTIONS)}.")
    marks = ""
    for end, shown in zip(("arrowtail", "arrowhead"), DIRECTIONS[direction], strict=True):
        shape = drawing[end] or ("normal" if shown else "none")
        if shown and shape not in ARROWHEADS:
            raise InputError(f"{subject} ends in the shape {shape}", "Draw an arrow, an open circle or nothing.")
        if not shown and shape != "none" and not drawing["dir"]:
            raise InputError(f"{subject} has an {end} that is not drawn", "Add dir=both, or remove it.")
        marks += ARROWHEADS[shape] if shown else TAIL
    return KINDS[marks]


def require_harmless_for_graph(attributes: Attributes) -> None:
    for key, value in attributes.items():
        if (word := word_of(value)) and not TEXT_KEY.fullmatch(plain(key)):
            require_harmless(key, word, "the graph", "Put a mark on the variable or edge that it is about.")
