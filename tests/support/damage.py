"""Slips in one line of a derivation."""

from ctfcalc.terms.events import Event
from ctfcalc.terms.explicit import explicit
from ctfcalc.terms.formula import ONE, Term, map_children, term, terms_in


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


def damaged(text, report, rng):
    """The file with a slip in one line, and that line's number, old formula and new formula. None without a term."""
    lines = [line for each in report.derivations for line in each.lines if terms_in(line.formula)]
    if not lines:
        return None
    line, rows = rng.choice(lines), text.split("\n")
    changed = with_slip(line.formula, report.graph.diagram.variables, rng)
    rows[line.number - 1] = f"  = {explicit(changed)}"
    return "\n".join(rows), line.number, line.formula, changed
