"""Definitions of rules, distributions and coefficients: from text, which is never run, or from Python functions."""

import inspect
from collections.abc import Iterable, Mapping
from functools import cache
from itertools import pairwise
from numbers import Real
from typing import Any

from lark import Token, UnexpectedToken

from ctfcalc.errors import InputError, suggestion
from ctfcalc.grammar.functions import defined, function_name, is_function_name
from ctfcalc.grammar.lalr import Parser
from ctfcalc.grammar.parsing import BRACKET, Reading, fault, spelling
from ctfcalc.grammar.regimes import RELATIONS
from ctfcalc.terms.formula import Formula, Known, known, map_children
from ctfcalc.terms.known import Body, Defined, Definitions
from ctfcalc.terms.values import normal_value

LONGEST_DEFINITION = 2000  # characters
DEEPEST_DEFINITION = 100  # operations inside operations
EXAMPLE = 'Write it as in g(L) = L > 200, or g(L, A) = "high" if L > 200 and A = 0 else "low".'
SIGNS = RELATIONS | {"==": "=", "−": "-"}


@cache
def _parser() -> Parser:
    return Parser(["definition"], ["start"])


def _leaf(token: Token, inputs: list[str]) -> Body:
    if (word := spelling(token)) in inputs and token.type != "NUMBER":
        return "input", inputs.index(word)
    if token.type == "NAME":
        fix = f'{suggestion(word, inputs)} A value that is text goes in quotes: "{word}".'
        raise fault(token, f"{word} is not among the inputs", fix.strip())
    if not (value := normal_value(word)):
        raise fault(token, "there is nothing between the quotes", "Write a value between them.")
    return "constant", value


def _body(node: Any, inputs: list[str], depth: int = 0) -> Body:
    if isinstance(node, Token):
        return _leaf(node, inputs)
    if depth > DEEPEST_DEFINITION:
        raise InputError(f"the definition is nested more than {DEEPEST_DEFINITION} deep", "Use a Python function.")

    def bodies(nodes: Iterable[Any]) -> list[Body]:
        return [_body(each, inputs, depth + 1) for each in nodes]

    match node.data, node.children:
        case "choice", [one, test, other]:
            return "if", *bodies([test, one, other])
        case "operation", [one, sign, other]:
            return SIGNS.get(sign, sign.value), *bodies([one, other])
        case "signed", [sign, Token(type="NUMBER") as number]:
            return "constant", normal_value(sign + number)
        case "signed", [sign, operand]:
            return SIGNS.get(sign, sign.value), ("constant", "0"), *bodies([operand])
        case "test", parts:
            signs = [each.children[0].value for each in parts[1::2]]
            return "and", *((SIGNS.get(s, s), *two) for s, two in zip(signs, pairwise(bodies(parts[::2])), strict=True))
        case "call", [name, *operands]:
            if name not in (("abs",) if len(operands) == 1 else ("min", "max")):
                raise fault(
                    name, f"{name} cannot be used like this", "The functions are abs(a), min(a, b) and max(a, b)."
                )
            return name.value, *bodies(operands)
    return {"either": "or", "both": "and", "denial": "not"}[node.data], *bodies(node.children)


def parse_definition(text: str) -> tuple[str, Defined]:
    """The name that the text defines, and its definition.

    >>> parse_definition("g(L) = 1 - L")[1].body
    ('-', ('constant', '1'), ('input', 0))
    """
    with Reading(text):
        if len(text) > LONGEST_DEFINITION:
            raise InputError(
                f"the definition is longer than {LONGEST_DEFINITION:,} characters", "Use a Python function."
            )
        try:
            tree: Any = _parser().parse(text)
        except UnexpectedToken as error:
            if error.token.type == "$END":
                raise InputError("the definition is not complete", EXAMPLE, offset=len(text.rstrip())) from None
            raise fault(error.token, f"{error.token[:40]} cannot stand here in a definition", EXAMPLE) from None
        name, listed, _, body = tree.children
        inputs = list(map(spelling, listed.children))
        for token in (token for place, token in enumerate(listed.children) if inputs[place] in inputs[:place]):
            raise fault(token, f"the input {token} is listed twice", "Remove one.")
        bare = BRACKET.sub(lambda found: "" if found[0][0] == "#" else found[0], text)
        return spelling(name), Defined(
            len(inputs), _body(body, inputs), " ".join(map(str.strip, bare.strip().splitlines()))
        )


def add_definition(definitions: dict[str, Defined], name: str, definition: Defined) -> None:
    if not (name and is_function_name(name)):
        fix = 'Use a word of your own that starts in lower case. In Python, write define={"g": function}.'
        raise InputError(f"{name} cannot name a rule", fix)
    if definitions.setdefault(function_name(name), definition)[:2] != definition[:2]:
        raise InputError(f"{name} has two definitions", "Keep one.")


def _from_python(name: str, given: Any) -> Defined:
    if isinstance(given, Real):
        return parse_definition(f"{name} = {given}")[1]
    if not callable(given):
        raise InputError(f"cannot read the definition of {name}", "Give a function or a number, or a list of texts.")
    try:
        parameters = list(inspect.signature(given).parameters.values())
    except ValueError:  # some built-in functions do not say what they take
        return Defined(None, ("python", given))
    is_fixed = all(each.default is each.empty and each.kind <= each.POSITIONAL_OR_KEYWORD for each in parameters)
    return Defined(len(parameters) if is_fixed else None, ("python", given))


def read_definitions(define: Any) -> dict[str, Defined]:
    """Definitions from a text or a named function, a list of these, or a mapping from names to functions or numbers."""
    found: dict[str, Defined] = {}
    if isinstance(define, Mapping):
        for name, given in define.items():
            add_definition(found, str(name), _from_python(str(name), given))
        return found
    for given in [define] if isinstance(define, str) or not isinstance(define, Iterable) else define:
        name = getattr(given, "__name__", repr(given))
        add_definition(found, *parse_definition(given) if isinstance(given, str) else (name, _from_python(name, given)))
    return found


def with_definitions(formula: Formula, definitions: Definitions) -> Formula:
    """The formula with these definitions for the functions that have none."""
    if isinstance(formula, Known):
        return known(defined(formula.function, len(formula.inputs), definitions), formula.arguments)
    return map_children(formula, lambda child: with_definitions(child, definitions))
