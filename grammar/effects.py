"""Named effects, expanded to expressions."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from lark import Token

from ctfcalc.errors import InputError, suggestion
from ctfcalc.grammar.events import EventReader, is_do
from ctfcalc.grammar.parsing import fault
from ctfcalc.grammar.paths import mediators_between, read_path, response_along
from ctfcalc.grammar.regimes import RegimeReader
from ctfcalc.grammar.syntax import Call, Contrast, EquationNode, Item, Route
from ctfcalc.graphs.graph import Edge
from ctfcalc.terms.events import Event, World
from ctfcalc.terms.explicit import variable_text
from ctfcalc.terms.formula import ONE, Formula, difference, probability, product, ratio, summation, term


@dataclass
class Arguments:
    """The cause before and after the change, the outcome, and what else an effect was given."""

    before: Event
    after: Event
    outcome: Event
    outcome_before: Event  # the other value of the outcome, in a probability of causation
    given: list[Event]
    mediators: tuple[Event, ...] = ()
    along: World = ()
    compliance: tuple[Event, ...] = ()  # the cause follows an instrument
    covariates: tuple[Event, ...] = ()  # with summed values, as the mediators of an interventional effect have

    def response(self, settings: Iterable[Event], outcome: Event | None = None) -> Event:
        return (outcome or self.outcome)._replace(world=tuple(sorted(settings)))

    def mean(self, *settings: Event, given: Iterable[Event] = ()) -> Formula:
        return term([self.response(settings)], [*self.given, *given])

    def natural(self, cause: Event) -> list[Event]:
        """The mediators, as they respond to the cause."""
        return [Event(mediator.variable, (cause,)) for mediator in self.mediators]

    def change(self, *settings: Event, given: Iterable[Event] = ()) -> Formula:
        """How far the settings move the outcome from where the cause's first value puts it."""
        return difference(self.mean(*settings, given=given), self.mean(self.before, given=given))

    def group(self) -> list[Event]:
        """The cause's first value, unless the user's condition picks one."""
        return [] if any(event.counterfactual == self.before.counterfactual for event in self.given) else [self.before]

    def odds(self, cause: Event) -> Formula:
        return ratio(self.mean(cause), difference(ONE, self.mean(cause)))

    def at_mediators(self, cause: Event) -> Formula:
        return self.mean(cause, *self.mediators, given=self.covariates)

    def drawn(self, cause: Event) -> Formula:
        """The distribution of the mediators under the cause, within the covariates."""
        return term([self.response([cause], each) for each in self.mediators], [*self.given, *self.covariates])

    def averaged(self, *factors: Formula) -> Formula:
        names = [(event.variable, event.value) for event in (*self.covariates, *self.mediators)]
        return summation(names, product([*factors, probability(self.covariates, self.given)]))

    def happens(self) -> Event:
        return self.response([self.after])

    def would_not(self) -> Event:
        return self.response([self.before], self.outcome_before)


class Effect(NamedTuple):
    name: str
    takes: str  # what follows the outcome: "mediators", "values", "draws", "paths", "instrument" or nothing
    expand: Callable[[Arguments], Formula]
    of_causation: bool = False  # whether it needs two values of the outcome


# CtfDE, CtfIE and CtfSE: Zhang & Bareinboim 2018. PN, PS and PNS: Tian & Pearl 2000.
# LATE: Imbens & Angrist 1994. IDE and IIE: VanderWeele, Vansteelandt & Robins 2014.
EFFECTS = {
    effect.name.lower(): effect
    for effect in [
        Effect("ATE", "", lambda a: a.change(a.after)),
        Effect("ETT", "", lambda a: a.change(a.after, given=[a.after])),
        Effect("NDE", "mediators", lambda a: a.change(a.after, *a.natural(a.before))),
        Effect("NIE", "mediators", lambda a: a.change(a.before, *a.natural(a.after))),
        Effect("TIE", "mediators", lambda a: difference(a.mean(a.after), a.mean(a.after, *a.natural(a.before)))),
        Effect("CDE", "values", lambda a: difference(a.mean(a.after, *a.mediators), a.mean(a.before, *a.mediators))),
        Effect("CtfDE", "mediators", lambda a: a.change(a.after, *a.natural(a.before), given=a.group())),
        Effect("CtfIE", "mediators", lambda a: a.change(a.before, *a.natural(a.after), given=a.group())),
        Effect("CtfSE", "", lambda a: difference(a.mean(a.before, given=[a.after]), a.mean(given=[a.before]))),
        Effect("PSE", "paths", lambda a: a.change(*a.along)),
        Effect("LATE", "instrument", lambda a: a.change(a.after, given=a.compliance)),
        Effect("RR", "", lambda a: ratio(a.mean(a.after), a.mean(a.before))),
        Effect("OR", "", lambda a: ratio(a.odds(a.after), a.odds(a.before))),
        Effect("TV", "", lambda a: difference(a.mean(given=[a.after]), a.mean(given=[a.before]))),
        Effect(
            "IDE",
            "draws",
            lambda a: a.averaged(difference(a.at_mediators(a.after), a.at_mediators(a.before)), a.drawn(a.before)),
        ),
        Effect(
            "IIE",
            "draws",
            lambda a: a.averaged(a.at_mediators(a.after), difference(a.drawn(a.after), a.drawn(a.before))),
        ),
        Effect("PN", "", lambda a: term([a.would_not()], [a.after, a.outcome, *a.given]), True),
        Effect("PS", "", lambda a: term([a.happens()], [a.before, a.outcome_before, *a.given]), True),
        Effect("PNS", "", lambda a: term([a.happens(), a.would_not()], a.given), True),
    ]
}
EXAMPLES = {"": "X, Y", "mediators": "X, Y, W", "values": "X, Y, W=0", "paths": "X, Y, X -> W -> Y"}
EXAMPLES |= {"draws": "X, Y, W", "instrument": "X, Y, Z"}
WANTED = {"paths": "a path", "instrument": "an instrument"}


def effect_named(name: str) -> Effect | None:
    """The effect, in any letter case. `Ctf-DE` is `CtfDE`."""
    return EFFECTS.get(name.lower().replace("-", ""))


def _usage(effect: Effect, token: Token, cause: str) -> InputError:
    return fault(token, cause, f"Write it as in {effect.name}({EXAMPLES[effect.takes]}).")


def _change(item: Item, reader: EventReader) -> tuple[Event, Event]:
    """The two values of `X: a -> b`, which are 0 and 1 for a bare X."""
    if isinstance(item, Contrast):
        variable = reader.named(item.head)
        values = reader.value(variable, item.before), reader.value(variable, item.after)
        if values[0] == values[1]:
            raise fault(item.after.head, f"{item.head} does not change", "Give two different values.")
    else:
        try:
            variable, values = reader.variable(item), ("0", "1")
        except InputError as error:
            if isinstance(item, EquationNode | Route):
                error.fix = f"To choose its values write {item.head}: a -> b."
            raise
    before, after = (Event(variable, (), reader.attach(variable, value)) for value in values)
    return before, after


def _plain_event(item: Item, reader: EventReader) -> Event:
    """A variable, with its value if `=` gives it one."""
    if not isinstance(item, EquationNode):
        return Event(reader.variable(item))
    event = reader.event(item)
    if event.world:
        raise fault(item.head, "a named effect makes its own subscripts", f"Write {variable_text(event.variable)}.")
    return event


def _outcomes(effect: Effect, item: Item, reader: EventReader) -> tuple[Event, Event]:
    if not effect.of_causation:
        outcome = _plain_event(item, reader)
        return outcome, outcome
    if not isinstance(item, EquationNode):
        return _change(item, reader)
    outcome = _plain_event(item, reader)
    if outcome.value in ("0", "1"):
        return outcome._replace(value=str(1 - int(outcome.value))), outcome
    fix = f"Name the other one first, as in {item.head}: other -> {item.value.head}."
    raise fault(item.head, f"{effect.name} needs two values of the outcome", fix)


def _mediators(effect: Effect, items: list[Item], cause: str, outcome: str, reader: EventReader) -> tuple[Event, ...]:
    between = mediators_between(reader.graph, cause, outcome) if reader.graph else None
    found: dict[str, Event] = {}
    for item in items:
        variable, _, value = _plain_event(item, reader)
        name, ends = variable_text(variable), f"{variable_text(cause)} and {variable_text(outcome)}"
        if variable in (cause, outcome) or (between is not None and variable not in between):
            fix = _choices(between or ()) or f"No variable is between {ends}: check the graph, or ask for the ATE."
            raise fault(item.head, f"{name} is no mediator: it is not on a directed path between {ends}", fix)
        if variable in found:
            raise fault(item.head, f"{name} is named twice", "Remove one.")
        if value and effect.takes != "values":
            raise fault(item.head, f"{effect.name} takes no value for {name}", "Remove it, or ask for the CDE.")
        found[variable] = Event(variable, (), reader.attach(variable, value) if effect.takes == "values" else "")
    return tuple(found.values())


def _choices(mediators: Iterable[str]) -> str:
    return suggestion("", map(variable_text, sorted(mediators)))


def _name_draws(arguments: Arguments, call: Call, reader: RegimeReader) -> None:
    """Give summed values to the mediators, and to their and the outcome's ancestors that the cause does not affect."""
    if reader.graph is None or reader.graph.is_class:
        raise fault(
            call.head, f"{call.head} needs a graph with no unknown directions", "Give one, or write the sum out."
        )
    if not reader.are_plain(call.given):
        raise fault(call.head, f"{call.head} takes only plain conditions", "Give each variable one value.")
    diagram, known = reader.graph.diagram, {event.variable for event in arguments.given if not event.world}
    earlier = diagram.ancestors([arguments.outcome.variable]) - diagram.descendants([arguments.before.variable])
    arguments.covariates = tuple(Event(variable, (), reader.fresh()) for variable in sorted(earlier - known))
    arguments.mediators = tuple(mediator._replace(value=reader.fresh()) for mediator in arguments.mediators)


def expand(effect: Effect, call: Call, reader: RegimeReader) -> tuple[Formula, list[Edge]]:
    """The effect's expression, and the edges of the paths that it follows if it names any."""
    if len(call.items) < 2:
        raise _usage(effect, call.head, f"{effect.name} needs a cause and an outcome")
    first, second, *others = call.items
    if bool(others) != bool(effect.takes):
        wanted = WANTED.get(effect.takes, "a mediator")
        if others:
            raise _usage(effect, others[0].head, f"{effect.name} takes only a cause and an outcome")
        raise _usage(effect, call.head, f"{effect.name} needs {wanted} after the outcome")
    before, after = _change(first, reader)
    outcome_before, outcome = _outcomes(effect, second, reader)
    if outcome.variable == before.variable:
        raise _usage(effect, second.head, f"{second.head} is both the cause and the outcome")
    for item in call.given:
        if is_do(item):
            raise fault(item.head, "a named effect takes no do(...)", "Write the effect out with P or E.")
    arguments = Arguments(before, after, outcome, outcome_before, reader.conditions(call.given))
    paths = []
    if effect.takes == "paths":
        paths = [read_path(item, before.variable, outcome.variable, reader) for item in others]
        arguments.along = response_along(paths, before, after, reader)
    elif effect.takes == "instrument":
        low, high = _change(others[0], reader)
        if others[1:] or low.variable in (before.variable, outcome.variable):
            raise _usage(effect, others[-1].head, f"{effect.name} takes one instrument, which is a third variable")
        arguments.compliance = (after._replace(world=(high,)), before._replace(world=(low,)))
        reader.binary += [(one.variable, (one.value, other.value)) for one, other in ((before, after), (low, high))]
    elif others:
        arguments.mediators = _mediators(effect, others, before.variable, outcome.variable, reader)
    if effect.takes == "draws":
        _name_draws(arguments, call, reader)
    return effect.expand(arguments), [Edge(a, "->", b) for path in paths for a, b in pairwise(path)]
