"""Syntax trees to formulas. Nothing cancels here."""

import math
from collections.abc import Container, Mapping
from fractions import Fraction
from typing import Any

from lark import Token

from ctfcalc.errors import InputError, suggestion
from ctfcalc.grammar.effects import EFFECTS, effect_named, expand
from ctfcalc.grammar.events import is_do, value_of
from ctfcalc.grammar.functions import is_function_name, is_greek
from ctfcalc.grammar.parsing import fault, spelling
from ctfcalc.grammar.regimes import RELATIONS, RegimeReader, compared
from ctfcalc.grammar.syntax import (
    Call,
    EquationNode,
    Item,
    Node,
    Operation,
    Related,
    Response,
    Signed,
    Summed,
    first_token,
)
from ctfcalc.graphs.graph import Edge, Graph
from ctfcalc.terms.events import Event, Pair
from ctfcalc.terms.explicit import variable_text
from ctfcalc.terms.formula import (
    ZERO,
    Formula,
    Known,
    Maximum,
    Minimum,
    Number,
    Part,
    Power,
    Term,
    Value,
    addition,
    factors_of,
    known,
    map_children,
    negative,
    power,
    product,
    ratio,
    summation,
    term,
    terms_in,
)
from ctfcalc.terms.known import Definitions, Kind
from ctfcalc.terms.names import is_number, numbered_name
from ctfcalc.terms.populations import place_of, placed
from ctfcalc.terms.substitution import rename_sums

DEEPEST_ARITHMETIC = 100  # operations inside operations
LARGEST_EXPONENT = 1000  # for nested powers, their product
LONGEST_NUMBER = 1000  # digits
LONGEST_PRODUCT = 4000  # digits of numbers multiplied out; Python writes no integer of more than 4,300
PROBABILITY = ("P", "p", "Pr", "ℙ")
EXPECTATION = ("E", "𝔼")
INDICATOR = ("I", "𝟙", "𝕀")
SUM = ("sum", "Sum", "Σ", "∑")


class FormulaReader(RegimeReader):
    """Reads one expression. A name used as a factor is a `Value` with no variable until its scope ends."""

    def __init__(
        self,
        graph: Graph | None,
        parts: Container[str] = (),
        definitions: Definitions | None = None,
        chosen: dict[str, str] | None = None,
    ) -> None:
        super().__init__(graph, definitions, chosen)
        self.has_effect = False
        self.along: list[Edge] = []
        self._parts = parts
        self._factors: dict[str, Token] = {}
        self._compared: set[str] = set()  # the names inside I(...), which can only be values
        self._in_mean = False  # whether a word stands for a counterfactual
        self._sums = 0  # that are open
        self._exponent = 1
        self._digits = 0.0  # of the numbers so far, multiplied out

    def read(self, tree: Node) -> Formula:
        formula = self._formula(tree, 0)
        if not (self._factors or self.made_names):
            return formula
        owners: dict[str, str] = {}
        coefficients: dict[str, Formula] = {}
        for name, token in self._factors.items():
            if name not in self.owners:
                if name.partition("_")[0] in SUM:
                    raise _sum_without_brackets(token)
                if self._is_coefficient(token) and terms_in(formula):
                    coefficients[name] = known(self.functions.use(token, Kind.COEFFICIENT, 0))
                    continue
                fix = f"Write a probability, as in P({token}), or a value that the expression gives to a variable."
                raise fault(token, f"{token} is not a number, nor a value of any variable here", fix)
            owners[name] = self._owner(token, name)
        formula = _with_owners(formula, owners, coefficients)
        return rename_sums(formula) if self.made_names else formula

    def _is_coefficient(self, token: Token) -> bool:
        name = spelling(token)
        is_own = is_function_name(name) and not effect_named(name) and name not in self._compared
        return (
            token.type == "WORD" and is_own and (name in self.functions.definitions or not self.vocabulary.knows(name))
        )

    def _formula(self, node: Any, depth: int) -> Formula:
        if depth > DEEPEST_ARITHMETIC:
            cause = f"arithmetic is nested more than {DEEPEST_ARITHMETIC} deep"
            raise fault(first_token(node), cause, "Use fewer levels of nesting.")
        if self._in_mean and isinstance(node, Response | EquationNode | Related | Call):
            return self._quantity(node)
        if isinstance(node, Call):
            return self._call(node)
        match node:
            case Summed():
                return self._sum(node, depth + 1)
            case Signed(sign, operand):
                return _signed(sign, self._formula(operand, depth + 1))
            case Operation("addition", parts):
                return self._addition(parts, depth + 1)
            case Operation("extreme", [word, *operands]):
                return (Maximum if word == "max" else Minimum)(
                    tuple(self._formula(each, depth + 1) for each in operands)
                )
            case Operation("product", parts):
                return self._product(parts, depth + 1)
            case Operation(_, parts):
                return self._power(parts[0], parts[1], depth + 1)
        if node.type == "NUMBER":
            return self._counted(node)
        self._factors.setdefault(name := spelling(node), node)
        return Value("", name)

    def _counted(self, token: Token) -> Number:
        number = _number(token)
        self._digits += self._exponent * math.log10(max(abs(number.numerator), number.denominator))
        if self._digits > LONGEST_PRODUCT:
            raise fault(token, f"the numbers multiply out to more than {LONGEST_PRODUCT} digits", "Round them.")
        return Number(number)

    def _addition(self, parts: list[Any], depth: int) -> Formula:
        operands, before, most = [], self._digits, self._digits
        for part in parts[::2]:
            self._digits = before
            operands.append(self._formula(part, depth))
            most = max(most, self._digits)
        self._digits = most
        return addition([operands[0], *map(_signed, parts[1::2], operands[1:])])

    def _product(self, parts: list[Node], depth: int) -> Formula:
        """`a * b / c / d * e` is `(a * b / (c * d)) * e`, so that a long product makes no deep tree."""
        groups: list[tuple[list[Formula], list[Formula]]] = [([], [])]
        operator = "*"
        for part in parts:
            if isinstance(part, Token) and part.type == "OPERATOR":
                operator = part.value
                continue
            if not operator:
                _check_juxtaposed(part, after_division=bool(groups[-1][1]))
            factor = self._formula(part, depth)
            if operator == "/":
                groups[-1][1].append(_divisor(factor, part))
            elif groups[-1][1]:
                groups.append(([factor], []))
            else:
                groups[-1][0].append(factor)
            operator = ""
        return product([_quotient(product(above), product(below)) for above, below in groups])

    def _power(self, base: Node, exponent: Node, depth: int) -> Formula:
        number, token, outer = self._formula(exponent, depth), first_token(exponent), self._exponent
        if not isinstance(number, Number) or number.value.denominator != 1:
            raise fault(token, "an exponent must be a whole number", "Write it as in P(Y=y)**2.")
        whole = int(number.value)
        if self._in_mean and whole < 2:
            raise fault(token, f"it is unclear whether {whole} is a power or a setting", f"Write Y[X={whole}].")
        self._exponent *= abs(whole) or 1
        if self._exponent > LARGEST_EXPONENT:
            raise fault(token, f"the power is higher than {LARGEST_EXPONENT}", "Use a smaller exponent.")
        formula = self._formula(base, depth)
        self._exponent = outer
        return power(_divisor(formula, base) if whole < 0 else formula, whole)

    def _call(self, call: Call) -> Formula:
        if "@" not in call.head:
            return self._named(call)
        call, population = self.split_population(call)
        formula = self._named(call)
        return placed(formula, place_of(population, [population])) if population else formula

    def _named(self, call: Call) -> Formula:
        name = call.head.value
        if name in self._parts or name == "value":
            return self._named_part(call)
        if name in PROBABILITY or name in EXPECTATION:
            return self._term(call)
        if effect := effect_named(name):
            with self.framed() as frame:
                formula, along = expand(effect, call, self)
            formula = frame.around(formula)
            self.has_effect = True
            self.along += along
            return formula
        if name.partition("_")[0] in SUM:
            raise _sum_without_brackets(call.head)
        if name == "do":
            raise fault(call.head, "do(...) belongs inside a probability", "Write it as in P(Y=y | do(X=x)).")
        if name in INDICATOR:
            return self._indicator(call)
        if len(call.items) == 1 and is_function_name(name) and self._is_draw(call):
            events = [self.event(item) for item in (*call.items, *call.given)]
            if not any(event.world for event in events):
                pairs = [(event.variable, event.value) for event in events]
                return self.functions.policy(call.head, Kind.DRAW, pairs)
        nearest = suggestion(name, ["P", "E", "sum", *(each.name for each in EFFECTS.values())])
        fix = (
            nearest if nearest.endswith("?") else "Write P(...), E(...), sum[...](...) or an effect such as ATE(X, Y)."
        )
        raise fault(call.head, f"{name} is not a probability, an expectation or a named effect", fix)

    def _is_draw(self, call: Call) -> bool:
        """Whether `name(x | z)` is a known distribution, and no slip for P(x | z)."""
        name = call.head.value
        is_short = len(name.rstrip("0123456789_'")) == 1
        return (
            is_short
            or is_greek(name)
            or name in self.functions.chosen
            or name in self.functions.definitions
            or self._sums > 0
        )

    def _indicator(self, call: Call) -> Formula:
        """`I(y > 0)` or `I(x = g(z))`, which is about values."""
        match call:
            case Call(_, [EquationNode(head, None, right)], []):
                left, relation = Response(head), "="
            case Call(_, [Related(_, [left, right], [sign])], []) if sign != "~":
                relation = RELATIONS.get(sign, sign.value)
            case _:
                raise fault(call.head, f"{call.head} takes one comparison", "Write it as in I(y > 0) or I(x = g(z)).")
        one = self._side(left)
        if isinstance(right, Call) and right.head != "value" and relation == "=":
            chosen = one if isinstance(one, tuple) else (self.functions.variable_of(right.head), one)
            inputs = [(event.variable, event.value) for event in map(self.event, right.items)]
            return self.functions.policy(right.head, Kind.RULE, [chosen, *inputs])
        return compared(one, relation, self._side(right), call.head)

    def _side(self, side: Any) -> Pair | str:
        """A value, whose variable may not be known yet, or a number."""
        if isinstance(side, Call) and side.head == "value" and isinstance(value := self._named_part(side), Value):
            return value.variable, value.name
        if not isinstance(side, Response):
            raise fault(side.head, "I compares values", "Write it as in I(y > 0) or I(x = g(z)).")
        if is_number(name := value_of(side)):
            return name
        self._factors.setdefault(name, side.head)
        self._compared.add(name)
        return "", name

    def _is_term(self, node: Any) -> bool:
        """Whether the node, inside E, is a probability, a mean or an effect, and no response such as `E(x)`."""
        if not isinstance(node, Call):
            return False
        name = node.head.partition("@")[0]
        is_named = name in PROBABILITY or name in EXPECTATION or bool(effect_named(name))
        is_variable = (
            self.vocabulary.is_variable(name)
            if self.graph
            else isinstance(node.items[0] if node.items else None, EquationNode) and name in EXPECTATION
        )
        return is_named and bool(node.given or not is_variable)

    def _quantity(self, node: Any) -> Formula:
        """A part of what E averages, as a function of the values of counterfactuals."""
        if isinstance(node, Response) and node.subscript is None:
            name = spelling(node.head)
            if node.head.type == "NUMBER":
                return self._counted(node.head)
            if name in self.functions.definitions or (is_greek(name) and not self.vocabulary.knows(name)):
                return known(self.functions.use(node.head, Kind.COEFFICIENT, 0))
        if self._is_term(node):
            if self.frame.held:
                raise fault(node.head, "it is unclear whether do(...) reaches this inner term", "Use subscripts.")
            self._in_mean = False
            inner = self._call(node)
            self._in_mean = True
            return inner
        if (
            isinstance(node, Call)
            and node.head in INDICATOR
            and len(node.items) == 1
            and not self.vocabulary.knows("I")
        ):
            node = node.items[0]
        if isinstance(node, EquationNode | Related):
            return product(self.comparisons(node))
        return Value(*self.frame.read(self._averaged(node)))

    def _averaged(self, item: Item) -> Event:
        event = self.written(self.held(item))
        if event.value:
            fix = f"Write E({event.variable}) for its mean, or a probability, P(...), for one of its values."
            raise fault(item.head, "E takes a variable, not one of its values", fix)
        return event

    def _framed_term(self, call: Call) -> Formula:
        """A term with a rule, a comparison, a product or a term inside it."""
        with self.framed(call.given) as frame:
            given = self.conditions([item for item in call.given if not is_do(item)])
            if call.head.value in PROBABILITY:
                return frame.around(Term(tuple(self.happenings(call.items)), tuple(given)))
            if self._is_response(body := call.items[0]):
                return frame.around(term([self._averaged(body)], given))
            self._in_mean = True
            averaged = self._formula(body, 0)
            self._in_mean = False
            return frame.weighted(averaged, given)

    def _is_response(self, node: Any) -> bool:
        node = node if self._is_term(node) else self.unbracketed(node)
        return isinstance(node, Response)

    def _term(self, call: Call) -> Formula:
        if call.items and (self.is_nested or not self.are_plain(call.items + call.given)):
            if call.head.value in EXPECTATION and len(call.items) > 1:
                raise fault(
                    first_token(call.items[1]), "E takes one variable", "Put conditions after a bar, or write P(...)."
                )
            if call.head.value in EXPECTATION and isinstance(call.items[0], Operation | Signed):
                from ctfcalc.grammar.means import by_linearity

                if (linear := by_linearity(call, self._is_term)) is not None:
                    return self._formula(linear, 0)
            return self._framed_term(call)
        if not call.items:
            raise fault(call.head, f"{call.head}() is empty", "Write it as in P(Y=y) or E(Y).")
        world, given = self.split_condition(call.given)
        is_expectation = call.head.value in EXPECTATION
        events = self.under(world, call.items, self.written if is_expectation else self.event)
        if is_expectation and len(events) > 1:
            raise fault(call.items[1].head, "E takes one variable", "Put conditions after a bar, or write P(...).")
        if is_expectation and events[0].value:
            fix = f"Write E({events[0].counterfactual}) for its mean, or P({events[0]}) for the value's probability."
            raise fault(call.items[0].head, "E takes a variable, not one of its values", fix)
        return term(events, self.under(world, given, self.event) if given else ())

    def _named_part(self, call: Call) -> Formula:
        """`Q1(X=x, Z=z)`, or `value(Y=y)`, which is the factor `y` with its variable named."""
        events = [self.event(item) for item in call.items]
        is_part = call.head.value in self._parts
        if call.given or any(event.world for event in events) or not (is_part or len(events) == 1):
            raise fault(call.head, f"{call.head} takes plain values", f"Write it as in {call.head}(X=x).")
        pairs = tuple((event.variable, event.value) for event in events)
        return Part(call.head.value, pairs) if is_part else Value(*pairs[0])

    def _sum(self, node: Summed, depth: int) -> Formula:
        if node.head.value not in SUM:
            call = self._call(Call(node.head, node.names, []))  # E[Y] (...) is a product
            return product([call, self._formula(node.body, depth)])
        outer_owners, outer_factors = self.owners, self._factors
        self.owners, self._factors = {}, {}
        self._sums += 1
        body = self._formula(node.body, depth)
        self._sums -= 1
        bound: set[Pair] = set()
        for item in node.names:
            if (pair := self._summed(item)) in bound:
                raise fault(item.head, f"the sum names {pair[1]} twice", "Remove one.")
            bound.add(pair)
        owners = {name: variable for variable, name in bound if self._factors.pop(name, None)}
        for name, variables in self.owners.items():
            if free := {variable for variable in variables if (variable, name) not in bound}:
                outer_owners.setdefault(name, set()).update(free)
        outer_factors.update(self._factors)
        self.owners, self._factors = outer_owners, outer_factors
        return summation(bound, _with_owners(body, owners))

    def _summed(self, item: Item) -> Pair:
        """A summed name and its variable: `z`, `Z` for the value of a bare Z, or `Z=z`."""
        if not isinstance(item, Response | EquationNode) or item.subscript is not None:
            raise fault(item.head, "a sum takes names of values", "Write it as in sum[z](P(y | z) * P(z)).")
        token, name = item.head, spelling(item.head)
        if isinstance(item, EquationNode):
            variable, _, name = self.event(item)
        elif name in self.owners:
            variable = self._owner(token, name)
        elif token.type == "NUMBER":
            variable = ""
        else:
            variable, name = self._summed_shorthand(item)
        if is_number(name):
            raise fault(token, f"a sum runs over a name, and {name} is a number", "Use a name, as in sum[z](P(Z=z)).")
        return variable, name

    def _summed_shorthand(self, item: Response) -> Pair:
        try:
            variable, _, value = self.written(item)
        except InputError:
            variable = value = ""
        if not variable or variable not in self.owners.get(value := value or numbered_name(variable, 0), ()):
            names = [name for name in self.owners if not is_number(name)]
            fix = suggestion(item.head.value, names) or f"Use it inside the sum, as in P(Z={item.head})."
            raise fault(item.head, f"the summed name {item.head} belongs to no variable inside the sum", fix)
        return variable, value

    def _owner(self, token: Token, name: str) -> str:
        first, *others = sorted(self.owners[name])
        if others:
            cause = f"{token} belongs to two variables, {variable_text(first)} and {variable_text(others[0])}"
            raise fault(token, cause, "Give each variable a name of its own for its value.")
        return first


def _sum_without_brackets(token: Token) -> InputError:
    return fault(token, "a sum needs its names and its body in brackets", "Write sum[z](P(y | z) * P(z)).")


def _number(token: Token) -> Fraction:
    if len(token) > LONGEST_NUMBER:
        raise fault(token, f"the number has more than {LONGEST_NUMBER} digits", "Round it.")
    return Fraction(token.value)


def _signed(sign: Token, formula: Formula) -> Formula:
    return formula if sign == "+" else negative(formula)


def _check_juxtaposed(factor: Node, after_division: bool) -> None:
    if after_division:
        raise fault(first_token(factor), "it is unclear whether this factor is below the line", "Add * or brackets.")
    if (token := first_token(factor)).type == "NUMBER" and token is factor:
        raise fault(token, f"an operator is missing before {token}", "Add one of + - * /.")


def _is_zero(formula: Formula) -> bool:
    return any(each == ZERO or (isinstance(each, Power) and _is_zero(each.base)) for each in factors_of(formula))


def _divisor(formula: Formula, node: Node) -> Formula:
    if _is_zero(formula):
        raise fault(first_token(node), "this divides by zero", "Change the divisor.")
    return formula


def _quotient(numerator: Formula, denominator: Formula) -> Formula:
    if isinstance(numerator, Number) and isinstance(denominator, Number):
        return Number(numerator.value / denominator.value)
    return ratio(numerator, denominator)


def _with_owners(
    formula: Formula, owners: Mapping[str, str], coefficients: Mapping[str, Formula] | None = None
) -> Formula:
    """The formula with a variable for each of these names that stands alone. The `coefficients` have none."""
    if not owners and not coefficients:
        return formula
    if isinstance(formula, Value) and not formula.variable:
        name = formula.name
        return Value(owners[name], name) if name in owners else (coefficients or {}).get(name, formula)
    if isinstance(formula, Known):
        return Known(formula.function, tuple((v or owners.get(name, ""), name) for v, name in formula.arguments))
    return map_children(formula, lambda child: _with_owners(child, owners, coefficients))
