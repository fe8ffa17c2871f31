"""What each variable and value is called in one document, so that no two things look the same."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import NamedTuple

from ctfcalc.errors import InputError
from ctfcalc.render.boxes import Box, Name, Scripted, Words
from ctfcalc.render.style import symbol_parts
from ctfcalc.terms.events import Event, Pair, Root, Statement, walk
from ctfcalc.terms.explicit import VALUE_NAME
from ctfcalc.terms.formula import Known, Part, Sum, Term, Value, subformulas
from ctfcalc.terms.names import is_named_after, stem
from ctfcalc.terms.phrase import Latent, Piece, Symbol

LATENT_LETTERS = ("U", "H", "hidden")
INDEXED = re.compile(r"([^\W\d_])_([^\W_]+)|([^\W\d_]+)_?([0-9]+)")  # A_t, A_0, A0 and Dose2, but not blood_type
WORLD_LETTERS = ("s", "t", "r", "q")


class Spelling(NamedTuple):
    base: str
    below: str = ""
    marks: str = ""


def _mentioned(pieces: Iterable[Piece]) -> set[Pair]:
    """Each (variable, value) in the pieces. A variable alone has the empty value."""
    events: set[Event] = set()
    pairs: set[Pair] = set()
    for piece in pieces:
        if isinstance(piece, Event):
            events.add(piece)
        elif isinstance(piece, Statement):
            events.update(piece.left, piece.right, piece.given)
        elif isinstance(piece, Latent):
            events.update(map(Event, piece.variables))
        elif not isinstance(piece, str | Symbol):
            for inner in subformulas(piece):
                match inner:
                    case Term(left, given):
                        events.update(left, given)
                    case Sum(names, _) | Part(_, names) | Known(_, names):
                        pairs.update(names)
                    case Value(variable, name):
                        pairs.add((variable, name))
    settings = {setting for world in {event.world for event in events} for setting in world}
    named = (event for each in (events, walk(settings)) for event in each if event.variable)
    return pairs | {(event.variable, event.value) for event in named}


def _literal(value: str) -> Spelling:
    base = value.rstrip("'*") if VALUE_NAME.fullmatch(value) else value
    return Spelling(base, "", value[len(base) :])


def _with_subscripts(variables: Collection[str], symbols: Mapping[str, Spelling]) -> dict[str, Spelling]:
    """The variables whose names end in an index. Of two that would look alike, `A_0` has the subscript and `A0` not."""
    taken, found = set(symbols.values()), {}
    for variable in sorted(variables, key=lambda name: ("_" not in name, name)):
        if variable not in symbols and (match := INDEXED.fullmatch(variable)):
            spelling = Spelling(match[1] or match[3], match[2] or match[4])
            # Y_x must stay Y's response to x.
            is_response = not spelling.below.isdigit() and spelling.base in variables
            if spelling not in taken and not is_response and variable.isascii():
                taken.add(spelling)
                found[variable] = spelling
    return found


class Naming:
    """A value stands alone, as `x'` does for `X = x'`, if it is named after its variable and after no other."""

    def __init__(
        self, symbols: Mapping[str, str], pieces: Iterable[Piece], respell: Callable[[str], str], indexed: bool
    ) -> None:
        pairs = _mentioned(pieces)
        variables = {variable for variable, _ in pairs}
        self._respell = respell
        for name in sorted({name for pair in pairs for name in pair}, key=lambda name: (not name.isascii(), name)):
            respell(name)  # names that need no change claim their spelling first
        self._symbols = {name: Spelling(*symbol_parts(symbol)) for name, symbol in symbols.items() if name in variables}
        for name, symbol in self._symbols.items():
            for other in {symbol.base + (symbol.below and f"_{symbol.below}")} & variables - self._symbols.keys():
                raise InputError(f"the symbol for {name} is the name of the variable {other}", "Choose another.")
        self._stems = Counter(map(stem, variables - self._symbols.keys()))
        self._symbols |= _with_subscripts(variables, self._symbols) if indexed else {}
        self._heads = Counter(map(self._head, variables))
        short = {pair: spelling for pair in pairs if pair[1] and (spelling := self._short(*pair))}
        uses = Counter([*short.values(), *{_literal(pair[1]) for pair in pairs - short.keys()}])
        self._alone = {pair: spelling for pair, spelling in short.items() if uses[spelling] == 1}
        taken = variables | {symbol.base for symbol in self._symbols.values()}
        self.latent = Name(next((letter for letter in LATENT_LETTERS if letter not in taken), "hidden cause"))
        lettered = {name.lower().rstrip("0123456789_'*") for name in taken | {value for _, value in pairs}}
        self._world_letter = next((letter for letter in WORLD_LETTERS if letter not in lettered), "world")

    def world(self, number: str) -> Box:
        return self._box(Spelling(self._world_letter, number))

    def _head(self, variable: str) -> Spelling:
        """What the variable's values are named after."""
        symbol = self._symbols.get(variable)
        return Spelling(symbol.base.lower(), symbol.below) if symbol else Spelling(stem(variable))

    def _short(self, variable: str, value: str) -> Spelling | None:
        head, word = self._head(variable), stem(variable)
        if not is_named_after(variable, value) or self._heads[head] > 1:
            return None
        base, _, marks = _literal(value)
        digits = base[len(word) :].strip("_")
        if digits and variable not in self._symbols:
            rivals = {f"{word}{gap}{digits[:end]}" for gap in ("", "_") for end in range(1, len(digits) + 1)}
            if not rivals.isdisjoint(self._stems):  # x1 is a value of X, unless there is a variable X1
                return None
        return None if digits and head.below else Spelling(head.base, head.below or digits, marks)

    def _box(self, spelling: Spelling) -> Box:
        base, below, marks = spelling
        name = Name(self._respell(base))
        return Scripted(name, Name(below) if below else None, None, marks) if below or marks else name

    def variable(self, variable: str) -> Box:
        if isinstance(variable, Root):
            return Words(f"population {self._respell(variable[1:])}")
        return self._box(self._symbols.get(variable) or Spelling(variable))

    def value(self, variable: str, value: str) -> Box:
        return self._box(self._alone.get((variable, value)) or _literal(value))

    def has_subscript(self, variable: str) -> bool:
        return bool(self._head(variable).below)

    def stands_alone(self, variable: str, value: str) -> bool:
        return (variable, value) in self._alone

    def looks_like_a_value(self, variable: str) -> bool:
        """Whether the variable is in lower case, as its first value is."""
        return self._head(variable) == (self._symbols.get(variable) or Spelling(variable))
