"""Sums and differences inside `E`, which linearity turns into arithmetic on one expectation for each."""

from functools import cache
from typing import Any

from lark import Lark, Token

from ctfcalc.grammar.parsing import build_parser, fault
from ctfcalc.grammar.syntax import Builder, Call, EquationNode, Item, Node, Operation, Response, Signed, first_token

MOST_MEANS = 100  # in one E, each of which repeats the condition


class _Expansion:
    def __init__(self, head: Token, given: list[Item]) -> None:
        self.head, self.given = head, given
        self.count = 0  # of the counterfactuals so far

    def of(self, node: Any) -> Node:
        match node:
            case Response(number, None) if number.type == "NUMBER":
                return number
            case Response() | EquationNode():
                self.count += 1
                if self.count > MOST_MEANS:
                    raise fault(node.head, f"E holds more than {MOST_MEANS} counterfactuals", "Split it into several.")
                return Call(self.head, [node], self.given)
            case Signed(sign, operand):
                return Signed(sign, self.of(operand))
            case Operation("addition", parts):
                return Operation("addition", [self.of(part) for part in parts])
            case Operation(_, parts):
                return self._product(parts)
        return node

    def _product(self, parts: list[Any]) -> Operation:
        start, factors = self.count, list[Node]()
        for part in parts:
            before = self.count
            factor = self.of(part)
            if self.count > before and (before > start or factors[-1:] == ["/"]):
                fix = "Write the mean of a product as a sum, as in sum[y, z](y * z * P(y, z))."
                raise fault(first_token(part), "inside E, only a number can multiply or divide", fix)
            factors.append(factor)
        return Operation("product", factors)


class _MeanBuilder(Builder):
    def extreme(self, parts: list[Any]) -> Operation:
        return Operation("extreme", parts)

    def mean(self, parts: list[Any]) -> Node:
        head, body, given = parts[0], parts[1], parts[2] if parts[2:] else []
        if isinstance(body, Response | EquationNode):
            return Call(head, [body], given)
        expansion = _Expansion(head, given)
        expanded = expansion.of(body)
        if not expansion.count:
            raise fault(first_token(body), "E holds only numbers", "Name a variable, as in E(2 * Y).")
        return expanded


@cache
def mean_parser() -> Lark:
    return build_parser("expression", ["expression"], _MeanBuilder(), extension="means")
