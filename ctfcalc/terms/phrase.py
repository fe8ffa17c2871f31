"""Sentences with mathematics in them, which each renderer writes in its own way."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from ctfcalc.terms.events import Event, Root, Statement
from ctfcalc.terms.formula import Formula


@dataclass(frozen=True, slots=True)
class Symbol:
    """One of `->`, `<-`, `<->`, `--`, `o->`, `<-o`, `o-o`, `=`, `!=`, `<=`, `>=`. It brings its own spaces."""

    text: str

    def __str__(self) -> str:
        return f" {self.text} "


@dataclass(frozen=True, slots=True)
class Latent:
    """The hidden cause that one variable's copies share, or the two ends of a bidirected edge."""

    variables: tuple[str, ...]

    def __str__(self) -> str:
        return f"U({', '.join(self.variables)})"


Piece = str | Event | Statement | Symbol | Latent | Formula


@dataclass(frozen=True, slots=True)
class Phrase:
    """Prose and mathematics in turn. A `str` is plain text, and `Event("X")` is the variable X."""

    pieces: tuple[Piece, ...]

    def __str__(self) -> str:
        return "".join(map(str, self.pieces))


def say(*pieces: Piece | Phrase) -> Phrase:
    """The pieces and phrases, one after another."""
    flat: list[Piece] = []
    for piece in pieces:
        flat += piece.pieces if isinstance(piece, Phrase) else (piece,)
    return Phrase(tuple(flat))


def listing(items: Iterable[Piece | Phrase], separator: Piece = ", ") -> Phrase:
    """The items with separators. A condition on a population's root is no part of what a reader is told."""
    shown = (item for item in items if not (isinstance(item, Event) and item.value and isinstance(item.variable, Root)))
    return say(*[piece for item in shown for piece in (separator, item)][1:])


def variable_list(variables: Iterable[str], most: int | None = None) -> Phrase:
    """The variables in alphabetical order: all of them, or the first `most` and a count of the others."""
    events = list(map(Event, sorted(variables)))
    return abridged(events, most or len(events))


def and_more(count: int, remark: str = "") -> list[str]:
    """The last item of a list that leaves out `count` items, or nothing if it leaves out none."""
    return [f"and {count:,} more{remark}"] if count > 0 else []


def abridged(items: Sequence[Piece | Phrase], most: int, separator: Piece = ", ") -> Phrase:
    """The first `most` items, and how many others there are.

    >>> print(abridged(["A", "B", "C", "D"], 2))
    A, B and 2 more
    """
    return listing([listing(items[:most], separator), *and_more(len(items) - most)], " ")
