"""Line breaking for any markup that can say how wide a box is.

A box stays whole if a line can hold it. Otherwise it is opened, one level at a time: a fraction becomes `[a] / [b]`,
a subscript becomes `[...]`, and brackets become signs that may stand on different lines.
"""

import re
from collections.abc import Callable, Iterable, Sequence

from ctfcalc.render.boxes import Box, Fenced, FractionBox, Name, RowBox, Scripted, Sign, SumSign, Words, row
from ctfcalc.render.document import Tabular, Text
from ctfcalc.terms.phrase import listing, say

Measure = Callable[[Box], float]

BREAK_AFTER = {",", "|", "break"}
BREAK_BEFORE = {"+", "-", "/", "times", "dot", "=", "!=", "<=", ">=", "_||_"}
BREAK_BEFORE |= {"->", "<-", "<->", "--", "o->", "<-o", "o-o"}
REASONS_SHARE = 0.27  # of a line, the least that a column of reasons needs
MOST_REASON_ROWS = 3
CHUNK = 4  # the characters in each piece of a word that no line can hold
WORD_AND_SPACE = re.compile(r"[^ ]+ *| +")


def on_one_line(quotient: FractionBox) -> Box:
    def side(box: Box) -> Box:
        compound = isinstance(box, FractionBox) or (
            isinstance(box, RowBox) and any(isinstance(i, Sign) for i in box.items)
        )
        return Fenced(box, "[]", tall=True) if compound else box

    line = row(side(quotient.numerator), Sign("/"), side(quotient.denominator))
    return Fenced(line, tall=True) if quotient.is_factor else line


def _opened(box: Box, split_names: bool) -> Sequence[Box]:
    """The same mathematics in smaller boxes, or nothing if there is no such way."""
    match box:
        case RowBox(items):
            return items
        case Fenced(inner, brackets, tall):
            opening, closing = (Sign(f"tall {bracket}" if tall else bracket) for bracket in brackets)
            return (opening, inner, closing)
        case FractionBox():
            return (on_one_line(box),)
        case SumSign(names):
            return (Sign("sum"), Fenced(names, "[]"))
        case Scripted(Fenced() | RowBox((_, *_)) as base, None, Name() as exponent):
            return (base, Scripted(RowBox(()), None, exponent))
        case Scripted(base, below, above, marks) if base != RowBox(()):
            lower: list[Box] = [Fenced(below, "[]")] if below else []
            upper: list[Box] = [Sign("^"), Fenced(above, "[]")] if above else []
            return (base, *map(Sign, marks), *lower, *upper)
        case Name(text) | Words(text) if split_names and len(text) > CHUNK:
            chunks = (type(box)(text[start : start + CHUNK]) for start in range(0, len(text), CHUNK))
            return [piece for chunk in chunks for piece in (Sign("break"), chunk)][1:]
    return ()


def _is_bare_sum(group: Sequence[Box]) -> bool:
    """Whether the boxes end in the sign of a sum and one value, which no line should end in."""
    return len(group) > 2 and group[-2] == Sign("over") and isinstance(group[-1], Name | Scripted)


def _groups(boxes: Iterable[Box]) -> list[list[Box]]:
    """The boxes, cut at each place where a line may end."""
    groups: list[list[Box]] = [[]]
    for box in boxes:
        if isinstance(box, Words):
            for word in WORD_AND_SPACE.findall(box.text):
                groups[-1].append(Words(word))
                if word.endswith(" "):
                    groups.append([])
        elif isinstance(box, Sign) and box.key in BREAK_BEFORE and not _is_bare_sum(groups[-1]):
            groups.append([box])
        else:
            groups[-1].append(box)
            if isinstance(box, Sign) and box.key in BREAK_AFTER:
                groups.append([])
    return [group for group in groups if group]


def wrap(boxes: Sequence[Box], room: float, measure: Measure, split_names: bool = False) -> list[list[Box]]:
    """The boxes in lines no wider than `room`. Only a name can be wider, unless names may be split."""
    if sum(map(measure, boxes)) <= room:
        return [list(boxes)]
    lines: list[list[Box]] = [[]]
    used = 0.0
    pending = _groups(boxes)[::-1]
    while pending:
        group = pending.pop()
        if not lines[-1] and group[0] == Sign("times"):
            group[0] = Sign("dot")  # a product that continues on a new line shows its sign
        widths = list(map(measure, group))
        width = sum(widths)
        # Rather than leave a line nearly empty, as with a lone "=", a wide group is opened where it stands.
        if width > room or (used + width > room and used < room / 8):
            # Scripts and fractions lose their shape when opened, so that is the last resort.
            places = [i for i, box in enumerate(group) if widths[i] > room or isinstance(box, RowBox | Fenced)]
            if not places and width > room and Sign("over") in group:  # a line never ends in the sign of a sum
                places = [i for i, box in enumerate(group) if isinstance(box, FractionBox | Scripted)]
            place = max(places, key=widths.__getitem__, default=None)
            if place is not None and (inner := _opened(group[place], split_names)):
                pending += _groups([*group[:place], *inner, *group[place + 1 :]])[::-1]
                continue
            if width > room and len(group) > 1 and (split_names or max(widths) <= room):
                pending += [[box] for box in reversed(group)]
                continue
        if lines[-1] and used + width > room:
            lines.append([])
            used = 0.0
            pending.append(group)
            continue
        lines[-1] += group
        used += width
    return lines


def reason_column(formulas: Sequence[float], reasons: Sequence[float], room: float, least: float = 0) -> float:
    """The width of the widest formula that leaves enough of `room` for reasons beside it, or 0."""
    needed = min(max(reasons, default=0), max(least, REASONS_SHARE * room))
    return max((width for width in formulas if width + needed <= room), default=0)


def fits_beside(reason: Sequence[Box], room: float, measure: Measure) -> bool:
    """Whether a column can hold the reason in a few rows, with each piece of mathematics whole."""
    is_whole = all(isinstance(run, Words) or measure(run) <= 0.9 * room for run in reason)
    return is_whole and sum(map(measure, reason)) <= MOST_REASON_ROWS * room


def rows_as_items(table: Tabular) -> list[Text]:
    """A table that is too wide for the page, with each row as a sentence."""
    return [
        listing(
            (say(title, ": ", cell) if str(title) else cell for title, cell in zip(table.header, cells, strict=True)),
            "; ",
        )
        for cells in table.rows
    ]
