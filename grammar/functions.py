"""The names of rules, distributions and coefficients in a text, and the definitions that they have."""

import re
from collections.abc import Sequence

from lark import Token

from ctfcalc.errors import InputError
from ctfcalc.grammar.parsing import fault, spelling
from ctfcalc.terms.events import Pair
from ctfcalc.terms.formula import Formula, known
from ctfcalc.terms.greek import GREEK
from ctfcalc.terms.known import Body, Definitions, Function, Kind, NoValue

# Words that mean something else, or that a reader would take to.
TAKEN = re.compile(
    r"p|e|pr|prob\w*|do|sum(_.*)?|value|mean|max|min|abs|log|ln|exp|sqrt|var|cov|inf|nan|and|or|not|given"
)
SPELLED_OUT = {letter: name for name, letter in GREEK.items()}


def function_name(word: str) -> str:
    """The one spelling of a name: `π_1` is `pi_1`."""
    return SPELLED_OUT.get(word[0], word[0]) + word[1:] if word[1:2] in ("", "_") or word[1:].isdigit() else word


def is_function_name(word: str) -> bool:
    return word[0].islower() and word.isidentifier() and not TAKEN.fullmatch(word)


def is_greek(word: str) -> bool:
    return is_function_name(word) and function_name(word).partition("_")[0].rstrip("0123456789") in GREEK


def places_read(body: Body) -> set[int] | None:
    """The inputs that a definition mentions, or None for a Python function."""
    if body[0] in ("python", "input"):
        return None if body[0] == "python" else {body[1]}
    return set().union(*(places_read(each) or () for each in body[1:] if isinstance(each, tuple)))


def _renumbered(body: Body, places: Sequence[int]) -> Body:
    if body[0] == "input":
        return "input", places.index(body[1])
    return tuple(_renumbered(each, places) if isinstance(each, tuple) else each for each in body)


def defined(function: Function, count: int, definitions: Definitions) -> Function:
    """The function with its definition, if it has one. It is used with `count` inputs."""
    if function.body or not (found := definitions.get(function.name)):
        return function
    if found.arity != count and len(read := sorted(places_read(found.body) or ())) == count and found.text:
        found = found._replace(arity=count, body=_renumbered(found.body, read))  # as printed, without idle inputs
    if found.arity not in (None, count):
        cause = f"{function.name} is defined with {found.arity} input{'s' * (found.arity != 1)}, and used with {count}"
        raise InputError(cause, "Give it the same inputs in both places.")
    function = function._replace(body=found.body, text=found.text)
    try:
        _ = count or (function.choices(()) if function.is_policy else function.weight(()))
    except NoValue as error:
        raise InputError(f"{function.name} is no {function.kind}: {error}", "Change its definition.") from None
    return function


class Functions:
    """The functions of one text. `chosen` gives the variable that each policy sets, or "" if it sets several."""

    def __init__(self, definitions: Definitions | None, chosen: dict[str, str] | None) -> None:
        self.definitions, self.chosen = definitions or {}, {} if chosen is None else chosen
        self._uses: dict[str, tuple[Kind, int]] = {}

    def use(self, token: Token, kind: Kind, count: int) -> Function:
        if not is_function_name(word := spelling(token)):
            fix = "Use a word of your own that starts in lower case, such as g or pi."
            raise fault(token, f"{word} cannot name a {kind}", fix)
        name = function_name(word)
        if self._uses.setdefault(name, (kind, count)) != (kind, count):
            raise fault(token, f"{word} is used as two different functions", "Give each a name of its own.")
        try:
            return defined(Function(kind, name), count, self.definitions)
        except InputError as error:
            raise fault(token, error.cause, error.fix) from None

    def narrowed(self, token: Token, kind: Kind, variable: str, count: int) -> tuple[Function, list[int]]:
        """A policy for the variable, without the inputs that its definition ignores, and the places of the others."""
        function = self.use(token, kind, count)
        if variable and self.chosen.setdefault(function.name, variable) != variable:
            self.chosen[function.name] = ""
        if not function.body or (read := places_read(function.body)) is None:
            return function, list(range(count))
        return function._replace(body=_renumbered(function.body, sorted(read))), sorted(read)

    def policy(self, token: Token, kind: Kind, arguments: Sequence[Pair]) -> Formula:
        """A policy's factor, at the value that it chooses and those of its inputs."""
        chosen, *inputs = arguments
        function, places = self.narrowed(token, kind, chosen[0], len(inputs))
        return known(function, [chosen, *(inputs[place] for place in places)])

    def variable_of(self, token: Token) -> str:
        if variable := self.chosen.get(function_name(spelling(token))):
            return variable
        raise fault(token, f"it is unclear which variable {token} sets", f"Name it, as in Y[X={token}(z)].")
