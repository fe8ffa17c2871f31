"""Sums and differences inside `E`, which linearity turns into arithmetic on one expectation for each."""

from collections.abc import Callable
from typing import Any

from lark import Token

from ctfcalc.grammar.parsing import fault
from ctfcalc.grammar.syntax import Call, Node, Operation, Response, Signed, first_token

MOST_MEANS = 100  # in one E, each of which repeats the condition


def _leaves(node: Any) -> list[Any]:
    """All that is no number."""
    match node:
        case Token():
            return []
        case Response(number, None) if number.type == "NUMBER":
            return []
        case Signed(_, operand):
            return _leaves(operand)
        case Operation(_, parts):
            return [leaf for part in parts for leaf in _leaves(part)]
    return [node]


def _check_divisors(node: Any, is_term: Callable[[Any], bool]) -> None:
    parts = node.parts if isinstance(node, Operation) else [node.operand] if isinstance(node, Signed) else []
    for before, part in zip([None, *parts], parts, strict=False):
        if before == "/" and not all(map(is_term, _leaves(part))):
            fix = "Write the mean of a ratio as a sum, as in sum[y, z](y / z * P(y, z))."
            raise fault(first_token(part), "inside E, only a number, a probability or a mean can divide", fix)
        _check_divisors(part, is_term)


def _is_linear(node: Any) -> bool:
    if not isinstance(node, Operation) or node.kind == "addition":
        return True
    varying = [place for place, part in enumerate(node.parts) if _leaves(part)]
    return not varying or (node.kind == "product" and len(varying) == 1 and node.parts[varying[0] - 1] != "/")


def by_linearity(mean: Call, is_term: Callable[[Any], bool]) -> Node | None:
    """The mean of a sum or a multiple, as arithmetic on simpler means. None for the mean of a product or a power."""
    body: Any = mean.items[0]
    if not (leaves := _leaves(body)):
        raise fault(first_token(body), "E holds only numbers", "Name a variable, as in E(2 * Y).")
    if len(leaves) > MOST_MEANS:
        raise fault(
            leaves[MOST_MEANS].head, f"E holds more than {MOST_MEANS} counterfactuals", "Split it into several."
        )
    _check_divisors(body, is_term)

    def expanded(node: Any) -> Any:
        match node:
            case Token():
                return node
            case Response(number, None) if number.type == "NUMBER":
                return number
            case Signed(sign, operand):
                return Signed(sign, expanded(operand))
            case Operation(kind, parts) if _is_linear(node):
                return Operation(kind, list(map(expanded, parts)))
        return Call(mean.head, [node], mean.given)

    return expanded(body) if _is_linear(body) else None
