"""The items between commas, as events, counterfactuals and settings."""

import re
from collections.abc import Callable, Iterable

from lark import Token

from ctfcalc.errors import InputError
from ctfcalc.grammar.parsing import fault, spelling
from ctfcalc.grammar.syntax import PLAIN_ITEMS, Call, EquationNode, Item, Related, Response, Sourced
from ctfcalc.grammar.vocabulary import vocabulary_of
from ctfcalc.graphs.graph import Graph
from ctfcalc.terms.events import Event, World
from ctfcalc.terms.explicit import variable_text
from ctfcalc.terms.names import is_named_after, numbered_name
from ctfcalc.terms.populations import TARGET
from ctfcalc.terms.values import normal_value

MARKS_FIRST = re.compile(r"^([^\W\d_]+)('+)(_[0-9]+)$")  # y_0' is printed as y'_0


def value_of(response: Response) -> str:
    """The value that follows `=`."""
    if response.subscript is not None:
        fix = "Two responses can be compared only in an event or a condition, as in P(Y[X=0] = Y[X=1])."
        raise fault(response.head, "a value takes no subscript", fix)
    if not (value := normal_value(spelling(response.head))):
        raise fault(response.head, "there is nothing between the quotes", "Write a value between them.")
    return MARKS_FIRST.sub(r"\1\3\2", value) if "'" in value and response.head.type == "WORD" else value


def is_do(item: Item) -> bool:
    return isinstance(item, Call) and item.head.lower() == "do"


class EventReader:
    """Reads items against a graph, and notes the variables to which each value is attached."""

    def __init__(self, graph: Graph | None) -> None:
        self.graph, self.vocabulary = graph, vocabulary_of(graph)
        self.owners: dict[str, set[str]] = {}

    def population(self, token: Token) -> str:
        """The source population that follows the token's @."""
        start, _, name = token.value.partition("@")
        try:
            if self.graph is not None:
                self.graph.require_population(name)
        except InputError as error:
            raise InputError(error.cause, error.fix, offset=(token.start_pos or 0) + len(start)) from None
        return name

    def split_population(self, call: Call) -> tuple[Call, str]:
        """`P(...)` and "trial", from `P@trial(...)`."""
        if call.head.type == "STRING" or "@" not in call.head:
            return call, TARGET
        return call._replace(head=call.head.update(value=call.head.partition("@")[0])), self.population(call.head)

    def attach(self, variable: str, value: str = "") -> str:
        """The value, or else the one named after the variable."""
        value = value or numbered_name(variable, 0)
        self.owners.setdefault(value, set()).add(variable)
        return value

    def variable(self, item: Item, by_value: bool = False) -> str:
        """A variable on its own, in any letter case. With `by_value`, a value such as x' may stand for it."""
        if isinstance(item, Response) and item.subscript is None:
            return self.named(item.head, by_value)
        raise fault(item.head, "only a variable's name can stand here", "Leave out values, subscripts and brackets.")

    def named(self, token: Token, by_value: bool = False) -> str:
        variable, value = self.vocabulary.read(token, may_split=False)[0]
        if not by_value and value not in ("", numbered_name(variable, 0)):
            name = variable_text(variable)
            cause = f"{token} is one value of {name}, and a variable's name belongs here"
            raise fault(token, cause, f"Write {name} if you mean the variable, with all its values.")
        return variable

    def value(self, variable: str, response: Response) -> str:
        """A value of the variable. Another variable's name must be in quotes, or in this one's domain."""
        value = value_of(response)
        if not (self.graph and response.head.type == "WORD" and self.vocabulary.looks_like_a_variable(value)):
            return value
        if is_named_after(variable, value) or value in self.graph.domains.get(variable, ()):
            return value
        name = variable_text(variable)
        cause = f"{value} is spelled like a variable, so it is unclear what it means as a value of {name}"
        fix = f'For a constant of that name write "{value}" in quotes, or declare the domain of {name}.'
        raise fault(response.head, cause, f"{fix} {name} can be set only to a response of its own: {name}={name}[...].")

    def is_rule(self, side: Item) -> bool:
        """Whether the side is a call such as `g(Z)`, and not a response such as `W(x)`."""
        return isinstance(side, Call) and not self.vocabulary.is_variable(spelling(side.head))

    def unbracketed(self, item: Item) -> Item:
        """The item with `Y(X=x)` read as `Y[X=x]`."""
        if isinstance(item, Call) and not (is_do(item) or item.given) and item.items:
            word = spelling(item.head)
            if self.vocabulary.knows(word) or self.vocabulary.is_variable(word):
                return Response(item.head, item.items)
        if isinstance(item, Related) and item.relations == ["="] and not self.is_rule(item.sides[1]):
            left, right = map(self.unbracketed, item.sides)
            if isinstance(left, Response) and isinstance(right, Response):
                return EquationNode(*left, right)
        return item

    def written(self, item: Item) -> Event:
        """The event as it is written: a bare variable has no value yet."""
        if not isinstance(item, PLAIN_ITEMS) and not isinstance(item := self.unbracketed(item), PLAIN_ITEMS):
            raise _misplaced(item)
        (variable, value), subscript = self.vocabulary.read(item.head, item.subscript is None)
        if subscript:
            world: World = (Event(subscript.variable, (), self.attach(*subscript)),)
        else:
            world = self.world(item.subscript) if item.subscript else ()
        if isinstance(item, EquationNode):
            if value and value != numbered_name(variable, 0):
                name = variable_text(variable)
                fix = f"Write {name} before the equals sign. For a potential outcome write {name}[X=1]."
                raise fault(item.head, f"{item.head} is a value of {name}, not a variable", fix)
            value = self._assigned(variable, item.value)
        return tuple.__new__(Event, (variable, world, value))

    def _assigned(self, variable: str, response: Response) -> str:
        if response.head.type == "NUMBER" and response.subscript is None:
            return normal_value(response.head.value)
        if response.head.type == "WORD" and response.head.value == variable and response.subscript is None:
            name, value = variable_text(variable), numbered_name(variable, 0)
            fix = f"For a value write {name}={value}. In a subscript, {name}={name}[] is the natural {name}."
            raise fault(response.head, f"{name}={name} gives {name} no value", fix)
        return self.value(variable, response)

    def event(self, item: Item) -> Event:
        return self._attached(self.written(item))

    def _attached(self, event: Event) -> Event:
        value = self.attach(event.variable, event.value)
        return event if event.value else Event(event.variable, event.world, value)

    def counterfactual(self, item: Item) -> Event:
        return self.written(item).counterfactual

    def setting(self, item: Item) -> Event:
        item = item if isinstance(item, PLAIN_ITEMS) else self.unbracketed(item)
        if isinstance(item, EquationNode) and item.subscript is None and item.value.subscript is not None:
            variable, inner = self.named(item.head), self.named(item.value.head)
            if inner != variable:
                name = variable_text(variable)
                cause = f"{name} can be set to its own response, but not to one of {variable_text(inner)}"
                raise fault(item.value.head, cause, f"Write {name}={name}[...].")
            return Event(variable, self.world(item.value.subscript))
        variable, world, value = event = self.written(item)
        if not world and not (isinstance(item, PLAIN_ITEMS) and item.subscript is not None):
            return self._attached(event)
        if value:
            name = variable_text(variable)
            fix = f"Write {name}={numbered_name(variable, 0)} for a value, or {name}={name}[...] for a response."
            raise fault(item.head, f"{name} is set to both a value and a response", fix)
        return Event(variable, world)

    def world(self, items: Iterable[Item]) -> World:
        settings: dict[str, Event] = {}
        for item in items:
            setting = self.setting(item)
            if setting.variable in settings:
                raise fault(item.head, f"{variable_text(setting.variable)} is set twice", "Keep one of the settings.")
            settings[setting.variable] = setting
        return tuple(sorted(settings.values()))

    def split_condition(self, given: list[Item]) -> tuple[World, list[Item]]:
        """The world that `do(...)` sets, and the other conditions."""
        settings, others = [], []
        for item in given:
            if not (isinstance(item, Call) and is_do(item)):
                others.append(item)
            elif item.given or not item.items:
                raise fault(item.head, "do takes a list of settings", "Write do(X=x), or do(X=x, Z=z).")
            else:
                settings += item.items
        return self.world(settings) if settings else (), others

    def under(self, world: World, items: list[Item], read: Callable[[Item], Event]) -> list[Event]:
        """The items, each with the settings of `do(...)` added to its own."""
        events = list(map(read, items))
        for index, (variable, own, value) in enumerate(events) if world else ():
            if own and (twice := {each.variable for each in own} & {each.variable for each in world}):
                cause = f"{variable_text(min(twice))} is set twice, in a subscript and by do"
                raise fault(items[index].head, cause, "Keep one of the settings.")
            events[index] = Event(variable, tuple(sorted(own + world)) if own else world, value)
        return events


def _misplaced(item: Item) -> Exception:
    if is_do(item):
        return fault(item.head, "do(...) belongs after the bar", "Write it as in P(Y=y | do(X=x)).")
    if isinstance(item, Sourced):
        return fault(item.population, "a population belongs to a whole term", f"Write P{item.population}(...).")
    if isinstance(item, Related):
        fix = "Compare in an event or a condition, and put a rule in a subscript: P(Y[X=g(Z)] > 0)."
        return fault(item.relations[0], "a comparison or a rule cannot stand here", fix)
    if isinstance(item, Call):
        fix = f"Settings go in square brackets and name their variable, as in {item.head}[X=1]."
        return fault(item.head, f"{item.head}(...) is not an event", fix)
    return fault(item.head, "an arrow belongs in a named effect", "Write an event, as in Y[X=x]=y.")
