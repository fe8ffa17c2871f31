"""The papers' notation: formulas, events, statements and phrases as boxes."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import groupby

from ctfcalc.render.boxes import Box, Fenced, FractionBox, Name, RowBox, Scripted, Sign, SumSign, Words, joined, row
from ctfcalc.render.document import Text
from ctfcalc.render.naming import Naming
from ctfcalc.render.style import Style
from ctfcalc.terms.events import Event, Pair, Statement, World, experiment_of, own_setting, values_in
from ctfcalc.terms.explicit import is_negative
from ctfcalc.terms.formula import (
    Addition,
    Extreme,
    Formula,
    Known,
    Number,
    Part,
    Power,
    Product,
    Ratio,
    Sum,
    Term,
    Value,
    bound_names,
    events_in,
    factors_of,
    knowns_in,
    negative,
    of_kind,
    product,
    summation,
)
from ctfcalc.terms.greek import GREEK
from ctfcalc.terms.known import Kind
from ctfcalc.terms.names import is_number
from ctfcalc.terms.phrase import Latent, Piece, Symbol, say
from ctfcalc.terms.populations import as_written

DEEPEST_SCRIPT = 3  # settings that are nested deeper go in square brackets, which stay legible


def _is_deep(world: World) -> bool:
    for _ in range(DEEPEST_SCRIPT):
        world = tuple([inner for setting in world for inner in setting.world])
    return bool(world)


def _starts_with_number(formula: Formula) -> bool:
    base = formula.base if isinstance(formula, Power) else formula
    return isinstance(base, Number) or (isinstance(base, Value) and is_number(base.name))


def _is_signed(formula: Formula) -> bool:
    return is_negative(formula) or (isinstance(formula, Value) and formula.name.startswith("-"))


def _grouped(box: Box) -> Box:
    return Fenced(box, tall=True)


def _rules_of(total: Sum) -> list[Known]:
    """The sum's rules whose choice can be written in place: Σ_x I(x = g(z)) P(y_x) is P(y_{g(z)})."""
    rules = [f for f in factors_of(total.body) if isinstance(f, Known) and f.function.kind == Kind.RULE]
    if not rules:
        return []
    uses = Counter(pair for known in knowns_in(total.body) for pair in known.arguments)
    inner, events = bound_names(total.body), values_in(events_in(total.body))
    uses.update((each.variable, each.name) for each in of_kind(total.body, Value))
    uses.update(pair for each in of_kind(total.body, Part) for pair in each.arguments)
    once = events.intersection(name for name in total.names if uses[name] == 1)
    return [rule for rule in rules if rule.arguments[0] in once and inner.isdisjoint(rule.arguments)]


def _shows_a_sum(formula: Formula) -> bool:
    """Whether the formula is a sum, other than that of one term over its rules' choices."""
    if not isinstance(formula, Sum):
        return False
    rules = _rules_of(formula)
    rest = [factor for factor in factors_of(formula.body) if factor not in rules]
    return len(rules) < len(formula.names) or len(rest) > 1 or not isinstance(rest[0], Term)


class Notation:
    """Writes the mathematics of one document, all of whose `pieces` it must be given.

    `respell` turns a name into one that the format can show, and never two names into one. Typeset mathematics has an
    `order`, the causes before their effects. There lists follow it, and `A0` is A with a subscript.
    """

    def __init__(
        self,
        style: Style,
        pieces: Iterable[Piece],
        respell: Callable[[str], str] = str,
        order: Sequence[str] | None = None,
    ) -> None:
        self._notation = style.notation
        self._names = Naming(style.symbols, pieces, respell, indexed=order is not None)
        self._rank = {variable: rank for rank, variable in enumerate(order or ())}
        self._terms: dict[Term, Box] = {}
        self._chosen: dict[Pair, Box] = {}  # the summed names in reach that are written as a rule's choice
        self._respell, self._greek = respell, {} if style.ascii else GREEK

    def runs(self, text: Text) -> list[Box]:
        """Prose, as `Words`, and mathematics in turn."""
        pieces = (piece for piece in say(text).pieces if piece != "")
        return [
            Words("".join(map(str, run))) if is_prose else row(*[self._piece(piece) for piece in run])
            for is_prose, run in groupby(pieces, lambda piece: isinstance(piece, str))
        ]

    def box(self, text: Text) -> Box:
        return row(*self.runs(text))

    def _piece(self, piece: Piece) -> Box:
        match piece:
            case str():
                return Words(piece)
            case Event():
                return self._event(piece)
            case Symbol(text):
                return Sign(text)
            case Latent(variables):
                return Scripted(self._names.latent, joined([self._names.variable(name) for name in variables]))
            case Statement():
                left, right, given = piece.shown()
                sides = [*self._events(left), Sign("_||_"), *self._events(right)]
                return RowBox((*sides, Sign("|"), *self._events(given)) if given else tuple(sides))
        return self._formula(piece)

    def _in_order(self, events: Iterable[Event]) -> list[Event]:
        return sorted(events, key=lambda event: self._rank.get(event.variable, -1))

    def _events(self, events: Iterable[Event]) -> list[Box]:
        comma = Sign(",")
        return [box for event in self._in_order(events) for box in (comma, self._event(event))][1:]

    def _event(self, event: Event, equals: str = "has") -> Box:
        variable, world, value = event
        if not variable:  # the name of a world, or what it stands for
            return self._names.world(value) if value else self._settings(world, "has")
        if choice := self._chosen.get((variable, value)):
            response = self._in_world(self._names.variable(variable), world)
            return choice if equals == "is" else row(response, Sign(equals), choice)
        if self._names.stands_alone(variable, value):
            alone = self._names.value(variable, value)
            if not (world and isinstance(alone, Scripted) and alone.below) or self._names.has_subscript(variable):
                return self._in_world(alone, world)
        response = self._in_world(self._names.variable(variable), world)
        return row(response, Sign(equals), self._names.value(variable, value)) if value else response

    def _settings(self, world: World, equals: str = "is") -> Box:
        settings = []
        for setting in sorted(
            self._in_order(world), key=lambda setting: not setting.value
        ):  # nested ones last, as papers do
            box = self._event(setting, equals)
            if not (setting.value or setting.world) and self._names.looks_like_a_value(setting.variable):
                box = row(box, Fenced(RowBox(()), "[]"))  # the natural value
            settings.append(box)
        return joined(settings)

    def _in_world(self, base: Box, world: World) -> Box:
        if not world:
            return base
        settings = self._settings(world)
        if self._notation == "brackets":
            return row(base, Fenced(settings))
        if _is_deep(world):
            return row(base, Fenced(settings, "[]"))
        if self._notation == "superscript":
            plain = isinstance(base, Scripted) and not base.marks
            return (
                replace(base, above=settings)
                if isinstance(base, Scripted) and plain
                else Scripted(base, None, settings)
            )
        if isinstance(base, Scripted):  # after an index, the settings go in brackets, as in the calculus's paper
            return replace(base, below=row(base.below, Fenced(settings, "[]")) if base.below else settings)
        return Scripted(base, settings)

    def _term(self, term: Term) -> Box:
        term, population = as_written(term)
        events, given = term
        actions: list[Box] = []
        world = experiment_of(events + given) if self._notation == "do" else None
        if world and not any(map(own_setting, events + given)):
            actions = [row(Name("do"), Fenced(row(*self._events(world)))), *([Sign(",")] if given else [])]
            events, given = (tuple(event._replace(world=()) for event in side) for side in term)
        condition = [*actions, *self._events(given)]
        inner = row(*self._events(events), *([Sign("|")] if condition else []), *condition)
        letter, fence = ("E", Fenced(inner, "[]")) if term.is_expectation else ("P", Fenced(inner))
        return row(Name(letter), Sign("@"), Name(population[1:]), fence) if population else row(Name(letter), fence)

    def _function(self, name: str) -> Box:
        base, _, index = name.partition("_")
        if base in self._greek and index.isalnum():
            return Scripted(Name(self._greek[base]), Name(self._respell(index)))
        return Name(self._greek.get(name) or self._respell(name))

    def _values(self, pairs: Iterable[Pair]) -> Box:
        return joined([self._event(Event(variable, (), value)) for variable, value in pairs])

    def _choice(self, rule: Known) -> Box:
        return row(self._function(rule.function.name), Fenced(self._values(rule.inputs)))

    def _known(self, known: Known) -> Box:
        kind, name, body, _ = known.function
        if kind == Kind.COEFFICIENT:
            return self._function(name)
        if kind == Kind.DRAW:
            given = [Sign("|"), self._values(known.inputs)] if known.inputs else []
            return row(self._function(name), Fenced(row(self._values(known.arguments[:1]), *given)))
        first, *others = (self._names.value(*pair) for pair in known.arguments)
        second = self._choice(known) if kind == Kind.RULE else others[0] if others else Name(body[2][1])
        return row(Name("I"), Fenced(row(first, Sign("has" if kind == Kind.RULE or name == "=" else name), second)))

    def _with_choices(self, total: Sum, rules: list[Known]) -> Formula:
        """The sum without these rules and the names that they choose."""
        self._chosen = self._chosen | {rule.arguments[0]: self._choice(rule) for rule in rules}
        rest = product(factor for factor in factors_of(total.body) if factor not in rules)
        return summation(set(total.names).difference(rule.arguments[0] for rule in rules), rest)

    def _factors(self, factors: tuple[Formula, ...]) -> list[Box]:
        """A sum reaches to the end of its product, so only the last factor may be a sum without brackets."""
        boxes: list[Box] = []
        for place, factor in enumerate(factors, 1):
            box = self._formula(factor)
            if isinstance(factor, Addition) or _is_signed(factor) or (_shows_a_sum(factor) and place < len(factors)):
                box = _grouped(box)
            elif isinstance(box, FractionBox):
                box = replace(box, is_factor=True)
            boxes += [Sign("dot" if _starts_with_number(factor) else "times"), box]
        return boxes[1:]

    def _operand(self, formula: Formula) -> Box:
        """What follows a plus or minus sign."""
        box = self._formula(formula)
        return _grouped(box) if isinstance(formula, Addition) or _is_signed(formula) else box

    def _formula(self, formula: Formula) -> Box:
        if is_negative(formula):
            return row(Sign("negative"), self._operand(negative(formula)))
        match formula:
            case Sum() if rules := _rules_of(formula):
                outside, self._terms = (self._chosen, self._terms), {}
                rest = self._with_choices(formula, rules)
                box = self._operand(rest)
                self._chosen, self._terms = outside
                return box
            case Known():
                return self._known(formula)
            case Term():
                if formula not in self._terms:
                    self._terms[formula] = self._term(formula)
                return self._terms[formula]
            case Number(value):
                whole = Name(str(value.numerator))
                return whole if value.denominator == 1 else FractionBox(whole, Name(str(value.denominator)))
            case Value(variable, name):
                return self._names.value(variable, name)
            case Part(name, arguments):
                values = self._events(Event(variable, (), value) for variable, value in arguments)
                return row(Name(name), Fenced(row(*values))) if values else Name(name)
            case Sum(names, body):
                summed = self._in_order(Event(variable, (), name) for variable, name in names)
                sign = SumSign(joined([self._names.value(each.variable, each.value) for each in summed]))
                factors = body.factors if isinstance(body, Product) and not is_negative(body) else (body,)
                return row(sign, Sign("over"), *self._factors(factors))
            case Product(factors):
                return row(*self._factors(factors))
            case Ratio(numerator, denominator):
                return FractionBox(self._formula(numerator), self._formula(denominator))
            case Extreme(operands):
                return row(Name(formula.word), _grouped(joined(list(map(self._formula, operands)))))
            case Power(base, exponent):
                box = self._formula(base)
                return Scripted(box if isinstance(base, Term | Part) else _grouped(box), None, Name(str(exponent)))
            case Addition((first, *others)):
                boxes = [self._formula(first)]
                for other in others:
                    subtracted = is_negative(other)
                    boxes += [Sign("-" if subtracted else "+"), self._operand(negative(other) if subtracted else other)]
                return row(*boxes)
        raise TypeError(f"not a formula: {formula!r}")
