"""The test that a table gets, by name or by the types of its columns."""

from collections.abc import Callable

from ctfcalc.discovery.independence import IndependenceTest
from ctfcalc.discovery.independence.discrete import ChiSquared, GSquared
from ctfcalc.discovery.independence.fisher import FisherZ
from ctfcalc.discovery.independence.mixed import Mixed
from ctfcalc.errors import InputError, suggestion
from ctfcalc.formats.tables.table import GLANCE, MOST_CATEGORIES, Column, Table

TESTS: dict[str, Callable[[Table], IndependenceTest]] = {
    "fisherz": FisherZ,
    "g2": GSquared,
    "chi2": ChiSquared,
    "mixed": Mixed,
}
SPELLINGS = {"fisher": "fisherz", "gsq": "g2", "gsquared": "g2", "chisq": "chi2", "chisquared": "chi2"}
MOST_NUMBER_CODES = 32  # a discrete test that is asked for by name reads so many different numbers as categories
MOST_LEVELS = 200
MOST_INDICATORS = 5000  # of the mixed test


def default_test(table: Table) -> str:
    cells = table.block and table.block(table.names)
    if cells is not None and (cells[:GLANCE] % 1 > 0).any(0).all():  # much quicker than a column at a time
        return "fisherz"
    kinds = {column.is_categorical for column in table.columns}
    return "mixed" if len(kinds) > 1 else "g2" if True in kinds else "fisherz"


def independence_test(table: Table, name: str | None = None) -> IndependenceTest:
    """The test of that name on all the table's columns, or the one that suits their types.

    >>> from ctfcalc.formats.tables import read_table
    >>> test = independence_test(read_table({"A": [0, 0, 1, 1] * 9, "B": [0, 1, 0, 1] * 9, "C": [0, 1, 1, 0] * 9}))
    >>> test.name, test.ask([(0, 1, []), (0, 1, [2])]).round(6).tolist()
    ('g2', [1.0, 0.0])
    """
    key = default_test(table) if name is None else "".join(filter(str.isalnum, str(name).lower()))
    key = SPELLINGS.get(key, key)
    if key not in TESTS:
        raise InputError(f"there is no test {name}", suggestion(str(name), [*TESTS, "oracle"]))
    if key != "fisherz":
        categories = [column for column in table.columns if key != "mixed" or column.is_categorical]
        for column in categories:
            _require_categories(column, table.size)
        if key == "mixed" and sum(column.size - 1 for column in categories) > MOST_INDICATORS:
            raise InputError(
                f"the columns have more than {MOST_INDICATORS:,} categories in all, too many for the mixed test",
                "Merge rare categories, or choose fewer columns with --columns.",
            )
    try:
        return unchecked_test(table, key, is_default=name is None)
    except InputError as error:
        if key == "fisherz" and not all(column.is_numeric for column in table.columns):
            error.fix = "Give --test mixed, or leave the column out."
        raise


def unchecked_test(table: Table, key: str, is_default: bool) -> IndependenceTest:
    """A test that is asked for by name is the textbook's, so that its results match those of other tools."""
    return GSquared(table, textbook=False) if is_default and key == "g2" else TESTS[key](table)


def _require_categories(column: Column, cases: int) -> None:
    name, size = column.name, column.size
    if not column.is_categorical and (size > MOST_NUMBER_CODES or size * MOST_CATEGORIES > cases):
        raise InputError(
            f"the column {name} has {size:,} different numbers: it is a quantity or an identifier, "
            "and a discrete test needs categories",
            f"Give --test mixed, or bin the column, or leave it out. If they are codes, give --type '{name}=category'.",
        )
    if size > MOST_LEVELS or size > max(MOST_CATEGORIES, cases / 2):
        raise InputError(
            f"the column {name} has {size:,} different values in {cases:,} rows, as an identifier or free text has",
            f"Leave it out, or merge its values into at most {min(MOST_LEVELS, max(MOST_CATEGORIES, cases // 2))}.",
        )
