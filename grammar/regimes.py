"""Rules in subscripts and comparisons in events, as sums of plain terms with known functions for weights.

A rule reads its inputs in the world of the other settings that may affect them. So a plan's later rules see what
its earlier ones did, and a rule that reads its own variable sees the natural value (Richardson & Robins 2013).
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, partial
from itertools import count, pairwise
from typing import Any

from lark import Token

from ctfcalc.grammar.events import EventReader, is_do, value_of
from ctfcalc.grammar.frames import Frame
from ctfcalc.grammar.functions import Functions
from ctfcalc.grammar.parsing import fault, spelling
from ctfcalc.grammar.paths import possible_arrows
from ctfcalc.grammar.syntax import Call, EquationNode, Item, Related, Response
from ctfcalc.graphs.diagram import reach
from ctfcalc.graphs.graph import Graph
from ctfcalc.terms.events import Event, Pair, World
from ctfcalc.terms.explicit import variable_text
from ctfcalc.terms.formula import Formula, known
from ctfcalc.terms.known import Definitions, Kind, comparison
from ctfcalc.terms.names import is_number

RELATIONS = {"≤": "<=", "≥": ">=", "≠": "!="}
MIRRORED = {"<": ">", ">": "<", "<=": ">=", ">=": "<="}
MOST_STAGES = 100  # rules in one subscript
Stage = tuple[Kind, Call]


def compared(one: Pair | str, relation: str, other: Pair | str, token: Token) -> Formula:
    """The indicator of a comparison between values, of which one may be a constant."""
    if isinstance(one, str):
        one, relation, other = other, MIRRORED.get(relation, relation), one
    if isinstance(one, str):
        raise fault(token, "this compares no variable", "Write it as in Age > 50.")
    return (
        known(comparison(relation, other), [one])
        if isinstance(other, str)
        else known(comparison(relation), [one, other])
    )


class RegimeReader(EventReader):
    """Reads the items of terms. What they sum over goes into the open `frame`."""

    def __init__(self, graph: Graph | None, definitions: Definitions | None, chosen: dict[str, str] | None) -> None:
        super().__init__(graph)
        self.functions = Functions(definitions, chosen)
        self._frames: list[Frame] = []
        self._numbers = count()
        self.binary: list[tuple[str, tuple[str, str]]] = []
        self.made_names = False  # they are not fit to print

    @property
    def frame(self) -> Frame:
        return self._frames[-1]

    @property
    def is_nested(self) -> bool:
        return bool(self._frames)

    def fresh(self) -> str:
        self.made_names = True
        return f"\0{next(self._numbers):09}"

    @contextmanager
    def framed(self, given: Sequence[Item] = ()) -> Iterator[Frame]:
        """The block that reads one term, or one named effect, with the `do(...)` that is among its conditions."""
        calls = [item for item in given if isinstance(item, Call) and is_do(item)]
        for call in (call for call in calls if call.given or not call.items):
            raise fault(call.head, "do takes a list of settings", "Write do(X=x), or do(X=x, Z=z).")
        self._frames.append(Frame(self.fresh, [item for call in calls for item in call.items]))
        yield self.frame
        self._frames.pop()

    def are_plain(self, items: Iterable[Any], in_subscript: bool = False) -> bool:
        """Whether the items hold no rule, comparison, round subscript or arithmetic."""
        for item in items:
            if isinstance(item, EquationNode):
                _, inner, (_, nested) = item
                is_compared = not in_subscript and (nested is not None or (inner and self._is_other_variable(item)))
                if is_compared or (nested and not self.are_plain(nested, True)):
                    return False
            elif isinstance(item, Response) or is_do(item):
                inner = item[1]
            else:
                return False
            if inner and not self.are_plain(inner, True):
                return False
        return True

    def _is_other_variable(self, item: EquationNode) -> bool:
        """Whether the equation is `Y[X=1] = Y`, which compares a response with the variable itself."""
        return bool(item.subscript) and item.value.head.type == "WORD" and item.value.head.value == item.head.value

    def held(self, item: Item) -> Item:
        """The item, with the settings of the term's `do(...)` added to its own."""
        item = self.unbracketed(item)
        if self.frame.held and isinstance(item, Response | EquationNode):
            return item._replace(subscript=[*(item.subscript or ()), *self.frame.held])
        return item

    def conditions(self, items: Sequence[Item]) -> list[Event]:
        """The plain conditions. Inside another E, a bare variable takes each value with its probability."""
        events = self.happenings(items, self._frames[-2] if self._frames[1:] else None)
        self.frame.end_conditions()
        return events

    def happenings(self, items: Sequence[Item], outer: Frame | None = None) -> list[Event]:
        """The plain events among the items. The comparisons go into the frame."""
        events = []
        for item in map(self.unbracketed, items):
            if isinstance(item, Related) and item.relations == ["="] and self.is_rule(rule := item.sides[1]):
                variable, world, _ = self.written(self.held(item.sides[0]))
                assert isinstance(rule, Call)
                events.append(
                    Event(variable, world, self._choice(variable, (Kind.RULE, rule), partial(Event, world=world)))
                )
            elif isinstance(item, Related) or (
                isinstance(item, EquationNode) and (item.value.subscript is not None or self._is_other_variable(item))
            ):
                self.frame.weigh(*self.comparisons(item))
            else:
                variable, world, value = event = self.written(self.held(item))
                if outer and not value and self.frame.mentions(event):
                    raise fault(item.head, "the outer E cannot average over a response to a rule", "Write out the sum.")
                events.append(
                    Event(
                        variable, world, outer.read(event)[1] if outer and not value else self.attach(variable, value)
                    )
                )
        return events

    def comparisons(self, item: EquationNode | Related) -> list[Formula]:
        """An indicator for each link of `a < b <= c`."""
        if isinstance(item, EquationNode):
            item = Related(item.head, [Response(item.head, item.subscript), item.value], [item.head.update(value="=")])
        found = []
        for (one, other), sign in zip(pairwise(item.sides), item.relations, strict=True):
            if sign == "~":
                raise fault(sign, "a draw belongs in a subscript", "Write it as in P(Y[X ~ pi(Z)]=y).")
            left, right = self._random(one), self._random(other)
            if not (subject := left or right):
                cause = f"neither {one.head} nor {other.head} is a variable"
                raise fault(one.head, cause, "Compare a variable, as in Age > 50. For two values write I(y > y').")
            sides = [side or self._constant(subject[0], raw) for side, raw in ((left, one), (right, other))]
            found.append(compared(sides[0], RELATIONS.get(sign, sign.value), sides[1], sign))
        return found

    def _random(self, side: Response | Call) -> Pair | None:
        """The summed value of a side that is a counterfactual."""
        if isinstance(side, Response) and side.subscript is None:
            word = spelling(side.head)
            is_response = self.graph is not None and self.vocabulary.looks_like_a_variable(word)
            if side.head.type == "NUMBER" or not (is_response or self.vocabulary.is_variable(word)):
                return None
        if (event := self.written(self.held(side))).value:
            raise fault(side.head, f"{side.head} is a value, not a variable", f"Write {variable_text(event.variable)}.")
        return self.frame.read(event)

    def _constant(self, variable: str, side: Any) -> Pair | str:
        value = value_of(side)
        return value if is_number(value) else (variable, self.attach(variable, value))

    def _stage(self, item: Item) -> tuple[str, Stage] | None:
        """The variable and its policy, if the setting is `X=g(Z)`, `X ~ pi(Z)` or a bare `g(z)`."""
        if isinstance(item, Call) and self.is_rule(item) and not is_do(item):
            return self.functions.variable_of(item.head), (Kind.RULE, item)
        if not isinstance(item, Related) or item.relations not in (["="], ["~"]):
            return None
        target, call = item.sides
        if item.relations == ["~"] and not isinstance(call, Call):
            raise fault(
                call.head, "a distribution needs brackets round its inputs", f"Write {call.head}() or {call.head}(Z)."
            )
        if not isinstance(call, Call) or (item.relations == ["="] and not self.is_rule(call)):
            return None
        return self.variable(target), (Kind.RULE if item.relations == ["="] else Kind.DRAW, call)

    @cached_property
    def _parents(self) -> dict[str, list[str]]:
        return possible_arrows(self.graph)[1] if self.graph else {}

    def world(self, items: Iterable[Item]) -> World:
        if not self._frames:
            return super().world(items)
        plain, stages = [], dict[str, Stage]()
        for item in items:
            if not (found := self._stage(item)):
                plain.append(item)
            elif stages.setdefault(*found) is not found[1]:
                raise fault(item.head, f"{variable_text(found[0])} is set twice", "Keep one of the settings.")
            elif len(stages) > MOST_STAGES:
                raise fault(item.head, f"the plan has more than {MOST_STAGES} rules", "Ask about a shorter one.")
        settings = {setting.variable: setting for setting in super().world(plain)}
        for variable in sorted(stages.keys() & settings.keys()):
            raise fault(
                stages[variable][1].head, f"{variable_text(variable)} is set twice", "Keep one of the settings."
            )
        for variable in stages:
            self._settle(variable, stages, settings, [])
        return tuple(sorted(settings.values()))

    def _settle(self, variable: str, stages: dict[str, Stage], settings: dict[str, Event], waiting: list[str]) -> Event:
        """The variable's setting, after those that its policy's inputs depend on."""
        if variable in settings:
            return settings[variable]
        head, held = stages[variable][1].head, {*stages, *settings}
        if variable in waiting:
            cause = f"{head} reads a variable that {variable_text(variable)} may itself affect"
            raise fault(head, cause, "A rule reads what comes before it. For Z as it would have been, write Z[].")

        def source(name: str) -> Event:
            if name in held and name != variable:
                return self._settle(name, stages, settings, [*waiting, variable])
            if self.graph is None and len(held) > 1:
                raise fault(head, "a rule among other settings needs a graph", "Give the graph too.")
            before = reach([name], self._parents, avoiding=held - {name}) if self.graph else set()
            causes = held.intersection(parent for each in before for parent in self._parents[each]) - {name}
            return Event(
                name, tuple(self._settle(each, stages, settings, [*waiting, variable]) for each in sorted(causes))
            )

        settings[variable] = Event(variable, (), self._choice(variable, stages[variable], source))
        return settings[variable]

    def _choice(self, variable: str, stage: Stage, source: Callable[[str], Event]) -> str:
        """The value that a policy chooses. `source` gives the counterfactual, or the setting, behind a bare input."""
        kind, call = stage
        if call.given:
            raise fault(call.head, f"{call.head} takes only its inputs here", f"Write it as in X ~ {call.head}(Z, W).")
        events = [self.written(item) for item in call.items]
        function, places = self.functions.narrowed(call.head, kind, variable, len(events))
        inputs = []
        for item, event in ((call.items[place], events[place]) for place in places):
            if event.value and event.world:
                raise fault(item.head, "an input is a variable or a plain value", "Write g(Z) or g(z).")
            if event.value:
                self.attach(event.variable, event.value)
            elif isinstance(item, Response) and item.subscript is None and not event.world:
                event = source(event.variable)
            inputs.append((event.variable, event.value) if event.value else self.frame.read(event))
        return self.frame.choose(variable, function, inputs)
