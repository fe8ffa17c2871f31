"""The one spelling of a value, whether it was typed in a query or read from a table."""

import re
from decimal import Decimal
from functools import lru_cache

NUMERAL = re.compile(r"[-+]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]{1,3})?")


def normal_value(value: object) -> str:
    """The value as text with no space round it. A number gets its shortest decimal spelling.

    >>> [normal_value(each) for each in (1.0, "01", "-0", "2.50", 1e-7, " high ", True)]
    ['1', '1', '0', '2.5', '0.0000001', 'high', 'True']
    """
    text = str(value).strip()
    if len(text) == 1:
        return text
    numeral = text.replace("−", "-")
    if not NUMERAL.fullmatch(numeral):
        return text
    digits = format(Decimal(numeral), "f")
    if "." in digits:
        digits = digits.rstrip("0").rstrip(".")
    return "0" if digits == "-0" else digits


@lru_cache(maxsize=65536)
def is_normal(value: str) -> bool:
    """Whether the text is a value in its one spelling, so that no other text means the same number."""
    return bool(value) and normal_value(value) == value
