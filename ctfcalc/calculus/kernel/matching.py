"""Finding the instances of a step's left side."""

from collections import Counter
from collections.abc import Iterator

from ctfcalc.calculus.kernel.problem import Problem
from ctfcalc.terms.algebra import Monomial, spread
from ctfcalc.terms.events import Event, Pair
from ctfcalc.terms.formula import Formula, Term, free_values, map_children, product
from ctfcalc.terms.substitution import substitute

Shape = tuple[tuple[str, ...], tuple[str, ...], int]


def shape(term: Term) -> Shape:
    """What a term shares with its instances."""
    events, given = term
    settings = sum([len(event.world) for event in events + given])
    return tuple([event.variable for event in events]), tuple([event.variable for event in given]), settings


def _bind(pattern: Event, event: Event, values: dict[Pair, str], problem: Problem) -> bool:
    variable, world, value = pattern
    if variable != event.variable or len(world) != len(event.world) or bool(value) != bool(event.value):
        return False
    if value and not problem.is_fixed(variable, value):
        value = values.setdefault((variable, value), event.value)
    return value == event.value and all(_bind(a, b, values, problem) for a, b in zip(world, event.world, strict=True))


def match(pattern: Term, term: Term, problem: Problem) -> dict[Pair, str] | None:
    """Values for the pattern's free-ranging names that turn it into the term."""
    choices = []
    for patterns, events in zip(pattern, term, strict=True):
        by_variable: dict[str, list[Event]] = {}
        for event in events:
            by_variable.setdefault(event.variable, []).append(event)
        choices += [(each, by_variable.get(each.variable, [])) for each in patterns]
    pending: list[tuple[int, dict[Pair, str]]] = [(0, {})]
    while pending:
        index, values = pending.pop()
        if index == len(choices):
            if substitute(pattern, values) == term:
                return values
            continue
        each, candidates = choices[index]
        for event in candidates:
            extended = dict(values) if len(candidates) > 1 else values
            if _bind(each, event, extended, problem):
                pending.append((index + 1, extended))
    return None


def _without(items: list[Formula], unwanted: list[Formula]) -> Iterator[Formula]:
    left = Counter(unwanted)
    for item in items:
        left[item] -= 1
        if left[item] < 0:
            yield item


def replace_part(formula: Formula, before: Formula, after: Formula) -> Formula:
    """The formula with `after` for `before`, which may be some of the names and factors of a larger sum or product."""
    wanted = spread(before)
    unwanted, sizes = set(wanted.names), (len(wanted.names), len(wanted.tops), len(wanted.bottoms))
    is_plain = any(sizes) and wanted.coefficient == 1

    def visit(current: Formula) -> Formula:
        if current == before:
            return after
        if isinstance(current, Term) and sizes != (0, 1, 0):
            return current
        whole = spread(current)
        tops, bottoms = list(_without(whole.tops, wanted.tops)), list(_without(whole.bottoms, wanted.bottoms))
        names = [name for name in whole.names if name not in unwanted]
        rest = Monomial(whole.coefficient, names, tops, bottoms)
        found = (len(whole.names) - len(names), len(whole.tops) - len(tops), len(whole.bottoms) - len(bottoms))
        if found == sizes and is_plain and free_values(product(tops + bottoms)).isdisjoint(unwanted):
            position = whole.tops.index(wanted.tops[0]) if wanted.tops else 0
            others = [[visit(factor) for factor in side] for side in (tops, bottoms)]
            others[0].insert(position, after)
            return rest._replace(tops=others[0], bottoms=others[1]).formula()
        return map_children(current, visit)

    return visit(formula)
