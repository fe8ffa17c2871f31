"""Syntax errors in the user's words: a table of common mistakes, then unmatched brackets, then the rest."""

import re
import unicodedata
from typing import NamedTuple

from lark import Token

from ctfcalc.errors import InputError
from ctfcalc.grammar.parsing import BRACKET

HERE = "‸"  # marks where the parser stopped, in the patterns and in their examples
WINDOW = 120  # characters on each side that a pattern sees
CLOSERS = {"(": ")", "[": "]", "{": "}"}
ARROW = r"(?:<-+[>o]?|o?-+>|o-o|--|[→←↔])"
NAME = r"(?<![\w.'])[\w.']+"


class Mistake(NamedTuple):
    """`cause` and `fix` may use the pattern's named groups. The example shows where the caret goes."""

    example: str
    pattern: str
    cause: str
    fix: str


QUOTES = [
    Mistake('‸"blood pressure', '‸"', "this quote is not closed", 'Add " at the end of the name.'),
    Mistake("X -> ‸“a b”", "‸[“”„«‘’'`]", "a name is quoted with other quotes", 'Use plain double quotes: "a b".'),
]
IN_GRAPHS = [
    *QUOTES,
    Mistake("X <- ‸> Y", r"- ‸>", "an arrow has a space in it", "Write -> or <->."),
    Mistake("X ‸=> Y", r"‸(?P<a><?=+>|<=|- >|< -|<>|[>~]>?|<(?!-)|[–—−]>|[⟶⇒➔])", "{a} is not an arrow", "Write ->."),
    Mistake(
        "blood‸-pressure -> Y",
        rf"(?P<a>{NAME})‸(?P<b>[-/+%&][\w/+%&-]*\w)",
        "{a}{b} is not a plain name",
        'Put it in quotes, "{a}{b}", or write an arrow between two names.',
    ),
    Mistake(
        "X ‸- Y", "‸[-–—−](?![->])", "a dash is not an edge", "Write -> for a cause, or -- if the direction is unknown."
    ),
    Mistake(
        "latent U ‸-> X",
        rf"(?i)latent\s+(?P<a>{NAME})[^;\n]*‸\s*{ARROW}",
        "latent takes only names",
        "Draw the edges in a statement of their own, as in latent {a}; {a} -> X.",
    ),
    Mistake(
        "latent‸: U", r"(?i)(?P<a>latent|learned|unsure)\s*‸[:=(]", "{a} takes no sign", "Write it as in latent U."
    ),
    Mistake(
        "differs‸: Z",
        r"(?i)(?P<a>differs|selected|missing)\b[^;\n‸]*‸\s*(?:[:=(@]|->)",
        "{a} takes only names here",
        "Write it as in differs trial: Z, W; selected S; missing Y: RY. Edges go in statements of their own.",
    ),
    Mistake(
        "latent U ‸V",
        r"(?i)(?:latent|unsure|selected|(?:differs|missing)(?=[^;\n‸]*:))\s[^;\n]*‸[\w\"]",
        "a comma is missing",
        "Put commas between names.",
    ),
    Mistake(
        "differs trial ‸Z",
        r"(?i)(?P<a>differs|missing)\s[^;\n]*‸[\w\"]",
        "{a} needs a colon",
        "Write it as in differs trial: Z, or missing Y: RY.",
    ),
    Mistake(
        "blood pressure ‸-> Y",
        rf"(?P<a>{NAME} +{NAME})\s*‸\s*{ARROW}",
        "nothing joins the two names in {a}",
        'Put an arrow or a semicolon between them, or quote a name that has spaces: "{a}".',
    ),
    Mistake("X -> Y‸, Z -> Y", "‸,", "a comma does not separate edges", "Write each in full, as in X -> Y; Z -> Y."),
    Mistake("X -> ‸{Y Z}", "‸[{}]", "graph text has no braces", "Write each edge in full, as in X -> Y; X -> Z."),
    Mistake(
        "X -> ‸; Y",
        rf"(?P<a>{ARROW})\s*(?:#.*)?‸(?:[;\r\n]|$|\s*{ARROW})",
        "a variable is missing after {a}",
        "Add its name, on the same line.",
    ),
    Mistake("‸-> Y", rf"‸\s*(?P<a>{ARROW})", "a variable is missing before {a}", "Add its name, on the same line."),
    Mistake("X -> Y‸\\nY -> Z", r"‸\\n", "\\n is not a new line here", "Put ; between statements."),
    Mistake("X -> Y ‸// why", "‸(?://|/\\*|%)", "this is not how a comment starts", "Start it with #."),
    Mistake(
        "X -> Y ‸Z -> Y",
        r"‸(?P<a>\w+|\"[^\"]*\")",
        "nothing joins {a} to the name before it",
        "Put an arrow or a semicolon between them, or put a name that has spaces in double quotes.",
    ),
    Mistake("latent U,‸", r",\s*‸", "a name is missing after the comma", "Add it, or remove the comma."),
]
IN_EXPRESSIONS = [
    *QUOTES[:1],
    Mistake("P(X=‸'a b')", r"(?:[=,(\[|:>]\s*‸['’]|‸[“”„«‘`])", *QUOTES[1][2:]),
    Mistake("P(y)‸@trial", r"‸(?P<a>@\w+)", "a population cannot stand here", "Write P{a}(...) or E{a}(...)."),
    Mistake(
        "P‸@ trial(y)", "‸@", "a population's name must follow the @", "Write P@trial(...), or obs@trial for data."
    ),
    Mistake("Y _‸|_ X", r"_‸\|_", "the sign of independence has two bars", "Write _||_."),
    Mistake("P(‸¬y)", "‸[¬~]", "an event cannot be negated", "Name another value, as in y', or write 1 - P(y)."),
    Mistake("‸'P(y)'", "^‸'", "the text is inside quotes", 'Remove them. Some shells need "double quotes".'),
    Mistake(
        "E(Y - Y‸=1)",
        r"\bE\s*[(\[][^()|]*[-−+*][^()|]*‸[<>=!]",
        "a comparison among arithmetic needs brackets",
        "Write it as in E(Y * (X=1)).",
    ),
    Mistake("P(Y=‸=1)", "=‸=", "an event has one equals sign", "Write it as in Y=1."),
    Mistake(
        "P(Y=1 ‸& X=1)", r"‸(?P<a>&+|;|∧|∩|and\b)(?=.*\))", "{a} does not join events", "Put a comma between them."
    ),
    Mistake("P(Y ‸given X)", r"‸(?:given\b|/(?=[^(]*\)))", "a condition follows a bar", "Write it as in P(Y | X)."),
    Mistake(
        "P(Y |‸| X)",
        r"\|‸\||‸\|\|",
        "two bars mean nothing",
        "Write one bar before a condition, or _||_ for independence.",
    ),
    Mistake(
        "P(Y | X ‸| Z)", r"\|[^()|]*(?:\([^()]*\))?\s*‸\|", "there is a second bar", "Put commas between conditions."
    ),
    Mistake(
        "E(Y_x* ‸- Y_x)",
        r"\b(?P<a>[^\W_]+)_(?P<b>\w+\*)\s*‸[-−+]",
        "this star could be a multiplication",
        "Put the subscript in braces: {a}_{{{b}}}.",
    ),
    Mistake(
        "P(y_x ‸- y)",
        r"\bP\s*\([^()|]*[\s\]}]‸[-−+*][^()]*\)",
        "P takes events, not arithmetic",
        "Do the arithmetic outside, as in P(y_x) - P(y), or ask for a mean, as in E(Y_x - Y).",
    ),
    Mistake(
        "P(Age=18‸-25)",
        r"=\s*(?P<a>[\w.]+)‸(?P<b>[-/+%][\w/+%.-]*)",
        "{a}{b} is not a plain value",
        'Put it in quotes: "{a}{b}".',
    ),
    Mistake("P(Y‸{x})", r"(?P<a>\w+)\^?‸\^?\{", "braces follow an underscore", "Write {a}_{{x}} or {a}[X=x]."),
    Mistake("P(y | do ‸x)", r"\bdo\s+‸\w", "do needs brackets", "Write do(X=x)."),
    Mistake("P(Y=‸)", r"=\s*‸(?:[,)\]}|]|$)", "a value is missing after =", "Add one, as in Y=1 or Y=y."),
    Mistake(
        "P(Y | ‸)", r"(?<!_\|)\|\s*‸(?:[)\]]|$)", "a condition is missing after the bar", "Add one, or remove the bar."
    ),
    Mistake("P(‸| X)", r"[(\[]\s*‸\|", "an event is missing before the bar", "Write it as in P(Y | X)."),
    Mistake("P(X, ‸)", r",\s*‸(?:[,)\]}|_]|$)|[(\[{|]\s*‸,", "there is a comma too many", "Remove it."),
    Mistake("P(y) +‸", r"(?P<a>[-+*/^])\s*‸(?:[-+*/)]|$)", "something is missing after {a}", "Add it, or remove {a}."),
    Mistake("P(y)**2‸**3", r"‸(?:\*\*|\^)", "a power needs brackets here", "Write it as in (P(y)**2)**3."),
    Mistake("Y _||_‸", r"(?:_\|\|_|[⊥⟂⫫])\s*‸|^\s*‸(?:_\|\|_|[⊥⟂⫫])", "one side is empty", "Write Y[X=x] _||_ X | Z."),
    Mistake(
        "Y ‸_||_ X",
        r"‸(?:_\|\|_|[⊥⟂⫫])",
        "a separation statement cannot stand here",
        "Ask it on its own with separated, as in Y[X=x] _||_ X | Z.",
    ),
    Mistake("P(y) ‸= P(x)", r"\)\s*‸=", "a query is not an equation", "Ask one side. To test an equation, use check."),
]


def diagnose(text: str, token: Token, start: str) -> InputError:
    """The error for a parser that began with the rule `start` and could not take `token`."""
    at_end = token.type == "$END"
    offset = len(text.rstrip()) if at_end else (token.start_pos or 0) + len(token) - len(token.lstrip(" \t"))
    is_graph = start == "start"
    if open_quote := _quote_over_lines(text, offset):
        return InputError(QUOTES[0].cause, QUOTES[0].fix, offset=open_quote.start())
    before, after = (side.replace(HERE, " ") for side in (text[:offset][-WINDOW:], text[offset : offset + WINDOW]))
    window = before + HERE + ("" if at_end else after)
    for mistake in IN_GRAPHS if is_graph else IN_EXPRESSIONS:
        if found := re.search(mistake.pattern, window):
            words = found.groupdict()
            return InputError(mistake.cause.format(**words), mistake.fix.format(**words), offset=offset)
    cause, fix = (not is_graph and _in_brackets(text, offset, token)) or _stray(token, start)
    return InputError(cause, fix, offset=offset)


def _quote_over_lines(text: str, offset: int) -> re.Match[str] | None:
    """A quoted name that runs over a line's end to near the fault, and so probably lacks its closing quote."""
    for match in BRACKET.finditer(text):
        if match.start() >= offset:
            break
        if match[0][0] == '"' and "\n" in match[0] and "\n" not in text[match.end() : offset]:
            return match
    return None


def _in_brackets(text: str, offset: int, token: Token) -> tuple[str, str] | None:
    opened: list[re.Match[str]] = []
    for match in BRACKET.finditer(text, 0, offset):
        if match.lastgroup == "opens":
            opened.append(match)
        elif match.lastgroup == "closes":
            opened.pop()
    closes = token.value in CLOSERS.values()
    if not opened:
        return (f"this {token} closes nothing", "Remove it, or add the bracket that opens it.") if closes else None
    bracket, closer = opened[-1][0], CLOSERS[opened[-1][0]]
    if token.value == closer:
        return f"something is missing before {closer}", "Add it, or remove the brackets."
    owner = re.search(r'("[^"]*"|\w*?)_?$', text[: opened[-1].start()][-WINDOW:])
    name = owner[1] if owner else ""
    lacking = {"opens": 1, "closes": -1}
    unbalanced = sum(lacking.get(match.lastgroup or "", 0) for match in BRACKET.finditer(text)) > 0
    if token.type == "STRAY" or not (closes or unbalanced):
        if name and token.type in ("WORD", "NUMBER", "STRING"):
            return f"a comma is missing before {token}", "Add it, or put a name that has spaces in double quotes."
        return None
    if bracket != "(" and name and name != "sum" and (len(opened) > 1 or name != "E"):
        return f"the subscript of {name} is not closed", f'Add "{closer}" and a value, as in P({name}[X=x]=y).'
    return f"the bracket of {name}{bracket}... is not closed", f'Add "{closer}".'


def _stray(token: Token, start: str) -> tuple[str, str]:
    example = {"start": "Z -> X -> Y; X <-> Y", "expression": "P(Y[X=x]=y | Z=z)"}.get(start)
    fix = f"Write it as in {example}." if example else "Write names with commas between them."
    if token.type == "$END":
        return "something is missing here", fix
    if token.type != "STRAY":
        return f"{token[:40]} cannot stand here", fix
    shown = token.value if token.isprintable() else f"U+{ord(token):04X} {unicodedata.name(token, '')}".strip()
    return f"the character {shown} has no meaning here", "Remove it, or put the name that holds it in double quotes."
