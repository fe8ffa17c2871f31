"""Syntax errors in the user's words."""

from lark import Token

from ctfcalc.errors import InputError


def diagnose(text: str, token: Token, expected: set[str], start: str) -> InputError:
    if token.type == "$END":
        return InputError("the text ends too early", "Complete it.", offset=len(text.rstrip()))
    return InputError(f"{token} cannot stand here", "Remove it.", offset=token.start_pos)
