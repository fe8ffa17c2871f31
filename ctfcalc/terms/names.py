"""Names of values: which are numbers, which are named after their variable, and fresh ones."""

import re
from collections.abc import Container, Hashable, Iterable
from functools import lru_cache

from ctfcalc.terms.events import Pair

NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?")
DECORATION = re.compile(r"_?[0-9]*_?['*]*")  # what may follow the stem: x0, x_0, x', x*
MOST_PRIMES = 2


@lru_cache(maxsize=4096)
def is_number(value: str) -> bool:
    """Whether the value is a number. Numbers are kept in their shortest spelling: `1`, never `1.0` or `01`."""
    return NUMBER.fullmatch(value) is not None


@lru_cache(maxsize=65536)
def stem(variable: str) -> str:
    """The word after which the variable's values are named.

    >>> stem("X"), stem("blood pressure"), stem("7")
    ('x', 'blood_pressure', 'v7')
    """
    word = re.sub(r"\W+", "_", variable.lower()).strip("_")
    return word if word[:1].isalpha() else f"v{word}"


def is_named_after(variable: str, value: str) -> bool:
    """Whether the value is a symbol such as `x`, `x'` or `x_0` for X, which papers write without its variable."""
    word = stem(variable)
    return value.startswith(word) and DECORATION.fullmatch(value, len(word)) is not None


def numbered_name(variable: str, index: int) -> str:
    """The variable's names in order: `x`, `x'`, `x''`, `x_3`, ... A lower-case variable `age` starts at `age_`."""
    word = stem(variable)
    if index > MOST_PRIMES:
        return f"{word}_{index}"
    return word + "'" * index if index or word != variable else f"{word}_"


def unused_name(variable: str, taken: Container[str]) -> str:
    index = 0
    while (name := numbered_name(variable, index)) in taken:
        index += 1
    return name


def linked_groups(mentions: Iterable[Iterable[Hashable]]) -> list[list[int]]:
    """The indexes of some items, in the smallest groups such that no two groups mention the same name.

    Groups, and the indexes in each, are in the items' order.

    >>> linked_groups([["a"], [], ["b"], ["a", "b"]])
    [[0, 2, 3], [1]]
    """
    group_of: list[list[int]] = []
    first_user: dict[Hashable, int] = {}
    for index, names in enumerate(mentions):
        group_of.append(own := [index])
        for name in names:
            if (other := group_of[first_user.setdefault(name, index)]) is not own:
                if len(own) <= len(other):
                    own, other = other, own
                own += other
                for member in other:
                    group_of[member] = own
    if group_of and len(group_of[0]) == len(group_of):
        return [sorted(group_of[0])]
    return sorted([sorted(group) for index, group in enumerate(group_of) if group[0] == index])


class Names:
    """Hands out names that no two variables share and that differ from the `taken` values."""

    def __init__(self, taken: Iterable[Pair] = ()) -> None:
        self._taken = {value for _, value in taken}
        self._issued: dict[str, list[str]] = {}
        self._arbitrary: dict[str, str] = {}
        self._parts = 0

    def fresh(self, variable: str) -> str:
        """A name that is never handed out again."""
        name = unused_name(variable, self._taken)
        self._taken.add(name)
        return name

    def part(self) -> str:
        """A new name for a part of an estimand."""
        self._parts += 1
        return f"Q{self._parts}"

    def arbitrary(self, variable: str) -> str:
        """The name that stands for any one value of the variable. It is never summed."""
        if variable not in self._arbitrary:
            self._arbitrary[variable] = self.fresh(variable)
        return self._arbitrary[variable]

    def arbitrary_values(self) -> set[Pair]:
        return set(self._arbitrary.items())

    def reusable(self, variable: str, avoiding: Container[Pair] = ()) -> str:
        """The variable's first name that is not in `avoiding`. Other calls may return it too."""
        issued = self._issued.setdefault(variable, [])
        for name in issued:
            if (variable, name) not in avoiding:
                return name
        while True:
            issued.append(self.fresh(variable))
            if (variable, issued[-1]) not in avoiding:
                return issued[-1]
