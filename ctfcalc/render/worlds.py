"""Short names for the long worlds that a derivation repeats, or builds one on another."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from ctfcalc.render.document import AlignedLines, Block, Paragraph, pieces_in
from ctfcalc.terms.events import Event, Statement, World
from ctfcalc.terms.formula import Formula, Term, events_in, map_children
from ctfcalc.terms.phrase import Latent, Piece, Symbol, listing, say

SHORTEST_NAMED = 4  # settings


def world_name(number: int) -> Event:
    """The setting that stands for a whole world. It has no variable, and `Naming` chooses its letter."""
    return Event("", (), str(number))


def _events_of(piece: Piece) -> Sequence[Event]:
    if isinstance(piece, Statement):
        return piece.left + piece.right + piece.given
    if isinstance(piece, str | Symbol | Latent):
        return ()
    return [piece] if isinstance(piece, Event) else events_in(piece)


def with_named_worlds(blocks: list[Block]) -> list[Block]:
    """The blocks with a name for each long world of their chains, after the names' definitions."""
    chains = [block for block in blocks if isinstance(block, AlignedLines)]
    worlds = (event.world for piece in pieces_in(chains) for event in _events_of(piece))
    uses = Counter(world for world in worlds if len(world) >= SHORTEST_NAMED)
    by_length = sorted(uses, key=len)
    extends = {long: short for short, long in pairwise(by_length) if set(short) < set(long)}
    bases = set(extends.values())
    repeated = [world for world in by_length if uses[world] > 1 or world in extends or world in bases]
    if not repeated:
        return blocks
    names: dict[World, World] = {world: (world_name(number),) for number, world in enumerate(repeated, 1)}

    def short(events: tuple[Event, ...]) -> tuple[Event, ...]:
        return tuple([Event(variable, names.get(world, world), value) for variable, world, value in events])

    def formula(whole: Formula) -> Formula:
        return Term(*map(short, whole)) if isinstance(whole, Term) else map_children(whole, formula)

    def piece(whole: Piece) -> Piece:
        if isinstance(whole, Statement):
            return Statement(short(whole.left), short(whole.right), short(whole.given))
        if isinstance(whole, str | Symbol | Latent):
            return whole
        return short((whole,))[0] if isinstance(whole, Event) else formula(whole)

    def block(whole: Block) -> Block:
        if not isinstance(whole, AlignedLines):
            return whole
        lines = (
            line._replace(formula=formula(line.formula), because=say(*map(piece, line.because.pieces)))
            for line in whole.lines
        )
        return replace(whole, start=formula(whole.start), lines=tuple(lines))

    definitions = []
    for world in repeated:
        base = extends.get(world)
        settings = (*names[base], *sorted(set(world).difference(base))) if base else world
        definitions.append(say(*names[world], " for ", Event("", settings)))
    return [Paragraph(say("In subscripts, write ", listing(definitions, "; "), ".")), *map(block, blocks)]
