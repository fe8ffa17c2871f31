"""The parser of extended.lark."""

from functools import cache
from typing import Any

from lark import Token

from ctfcalc.grammar.lalr import Parser
from ctfcalc.grammar.syntax import Builder, Operation, Related, Response


class _ExtendedBuilder(Builder):
    def related(self, parts: list[Any]) -> Related:
        return Related(parts[0].head, parts[::2], [sign.update(value=sign.replace("∼", "~")) for sign in parts[1::2]])

    def equated(self, parts: list[Any]) -> Related:
        return Related(parts[0].head, parts, [Token("RELATION", "=", parts[1].head.start_pos)])

    def extreme(self, parts: list[Any]) -> Operation:
        return Operation("extreme", parts)

    def natural(self, parts: list[Token]) -> Response:
        return Response(parts[0], [])


@cache
def extended_parser() -> Parser:
    return Parser(["expression", "extended"], ["expression", "clause"], _ExtendedBuilder())
