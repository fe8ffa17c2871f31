"""Slips in a formula or in one line of a derivation, and whether the kernel notices."""

from ctfcalc.calculus.kernel.form import InvalidStep
from ctfcalc.terms.events import Event
from ctfcalc.terms.explicit import explicit
from ctfcalc.terms.formula import ONE, Term, map_children, term, terms_in
from tests.support import generators


def _slip(subject, variables, rng):
    sides = [list(subject.events), list(subject.given)]
    side = rng.choice([each for each in sides if each])
    event = side.pop(rng.randrange(len(side)))
    other = Event(rng.choice(variables), (), rng.choice("01"))
    kept = [setting for setting in event.world if setting.variable != other.variable]
    match rng.choice(["value", "set", "unset", "observe", "forget", "term"]):
        case "value" if event.value:
            side.append(event._replace(value="0" if event.value == "1" else "1"))
        case "set":
            side.append(event._replace(world=tuple(sorted([*kept, other]))))
        case "unset" if event.world:
            side.append(event._replace(world=event.world[1:]))
        case "forget" if side or side is sides[1]:
            pass
        case "term":
            return ONE
        case _:
            side.append(event)
            sides[1].append(other)
    return term(*sides)


def with_slip(formula, variables, rng):
    """The formula with one term changed, which may happen to keep its value."""
    place, count = rng.randrange(len(terms_in(formula))), iter(range(10**9))

    def change(inner):
        if isinstance(inner, Term):
            return _slip(inner, variables, rng) if next(count) == place else inner
        return map_children(inner, change)

    return change(formula)


def file_with_slip(text, report, rng):
    """The file with a slip in one line, and that line's number, old formula and new formula. None without a term."""
    lines = [line for each in report.derivations for line in each.lines if terms_in(line.formula)]
    if not lines:
        return None
    line, rows = rng.choice(lines), text.split("\n")
    changed = with_slip(line.formula, report.graph.diagram.variables, rng)
    rows[line.number - 1] = f"  = {explicit(changed)}"
    return "\n".join(rows), line.number, line.formula, changed


def accepts(check, *arguments):
    try:
        check(*arguments)
    except InvalidStep:
        return False
    return True


def damaged_event(rng, event, names):
    variable, world, value = event
    kind = rng.choice(["value", "drop", "add", "inside"])
    if kind == "value" and value:
        return event._replace(value=rng.choice("01"))
    if kind == "add" or not world:
        extra = Event(rng.choice(names), (), rng.choice("01"))
        return Event(variable, tuple(sorted({s.variable: s for s in (*world, extra)}.values())), value)
    chosen = rng.choice(world)
    changed = chosen._replace(value=rng.choice("01")) if chosen.value else damaged_event(rng, chosen, names)
    return Event(variable, tuple(changed if s == chosen else s for s in world if kind != "drop" or s != chosen), value)


def damaged(rng, formula, names):
    """The formula with one value, subscript or condition of one term changed."""
    if not terms_in(formula):
        return formula
    victim = rng.choice(terms_in(formula))
    chosen = rng.choice(victim.events + victim.given)
    changed = damaged_event(rng, chosen, names)
    new = term(*([changed if event == chosen else event for event in side] for side in victim))
    if rng.random() < 0.3:
        new = term(victim.events, [*victim.given[1:], *generators.events(rng, names, [0, 1])])

    def swap(current):
        return new if current == victim else map_children(current, swap)

    return swap(formula)
