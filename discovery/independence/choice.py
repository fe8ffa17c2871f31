"""The test that a table gets, by name or by the types of its columns."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ctfcalc.discovery.independence import IndependenceTest
from ctfcalc.discovery.independence.discrete import ChiSquared, GSquared
from ctfcalc.discovery.independence.fisher import FisherZ
from ctfcalc.discovery.independence.haldane import Haldane
from ctfcalc.discovery.independence.mixed import Mixed
from ctfcalc.discovery.independence.nonlinear import Nonlinear
from ctfcalc.errors import InputError, suggestion
from ctfcalc.formats.tables.table import GLANCE, MOST_CATEGORIES, Column, Table

TESTS: dict[str, Callable[[Table], IndependenceTest]] = {
    test.name: test for test in (FisherZ, Haldane, GSquared, ChiSquared, Mixed, Nonlinear)
}
SPELLINGS = {"fisher": "fisherz", "gsq": "g2", "gsquared": "g2", "chisq": "chi2", "chisquared": "chi2"}
FOR_BOTH_TYPES = ("mixed", "nonlinear")
MOST_NUMBER_CODES = 32  # so many different numbers may be the codes of categories
MOST_LEVELS = 200
MOST_INDICATORS = 5000  # of the mixed test


def _has_only_fractions(table: Table) -> bool:
    """Whether each column plainly holds quantities. It is much quicker than asking a column at a time."""
    cells = table.block and table.block(table.names)
    return cells is not None and bool((np.floor(cells[:GLANCE]) < cells[:GLANCE]).any(0).all())


def _holds_codes(column: Column, table: Table) -> bool:
    """Whether a column of more than ten whole numbers is safer read as categories.

    The numbers must be few and repeat. Counts and scores are told apart by their histogram: one smooth hill.
    """
    if column.is_categorical or column.is_declared or (column.numbers[:GLANCE] % 1 > 0).any():
        return False
    if column.size > min(MOST_NUMBER_CODES, table.size / 2) or (column.levels % 1).any():
        return False
    heights = np.bincount(column.codes + 1, table.counts)[1:]
    steps = np.abs(np.diff(heights / heights.max(), prepend=0, append=0))
    return not (max(steps[0], steps[-1]) < 0.4 and steps.max() < 0.6 and steps.sum() < 3)


def with_codes(table: Table, name: str | None) -> Table:
    """The table as the test of that name reads it. The default tests take codes, such as 1 to 20, for categories."""
    if (name is not None and _key(name) not in ("haldane", "nonlinear")) or _has_only_fractions(table):
        return table
    columns = {column.name: column for column in table.columns}
    coded = [column for column in columns.values() if _holds_codes(column, table)]
    for column in coded:
        note = f"The {column.size} whole numbers of {column.name} were read as categories: --type can say otherwise."
        columns[column.name] = Column(column.name, column.numbers, categorical=True, notes=(*column.notes, note))
    return replace(table, load=columns.__getitem__, block=None) if coded else table


def default_test(table: Table) -> str:
    if _has_only_fractions(table):
        return "fisherz"
    kinds = {column.is_categorical for column in table.columns}
    return "mixed" if len(kinds) > 1 else "haldane" if True in kinds else "fisherz"


def _key(name: str) -> str:
    key = "".join(filter(str.isalnum, str(name).lower()))
    if (key := SPELLINGS.get(key, key)) not in TESTS:
        raise InputError(f"there is no test {name}", suggestion(str(name), [*TESTS, "oracle"]))
    return key


def independence_test(table: Table, name: str | None = None) -> IndependenceTest:
    """The test of that name on all the table's columns, or the one that suits their types.

    >>> from ctfcalc.formats.tables import read_table
    >>> test = independence_test(read_table({"A": [0, 0, 1, 1] * 9, "B": [0, 1, 0, 1] * 9, "C": [0, 1, 1, 0] * 9}))
    >>> test.name, test.ask([(0, 1, []), (0, 1, [2])]).round(4).tolist()
    ('haldane', [1.0, 0.0])
    """
    key = default_test(table) if name is None else _key(name)
    if key != "fisherz":
        categories = [column for column in table.columns if key not in FOR_BOTH_TYPES or column.is_categorical]
        for column in categories:
            _require_categories(column, table.size)
        if key in FOR_BOTH_TYPES and sum(column.size - 1 for column in categories) > MOST_INDICATORS:
            raise InputError(
                f"the columns have more than {MOST_INDICATORS:,} categories in all, too many for the {key} test",
                "Merge rare categories, or choose fewer columns with --columns.",
            )
    try:
        return TESTS[key](table)
    except InputError as error:
        if key == "fisherz" and not all(column.is_numeric for column in table.columns):
            error.fix = "Give --test mixed, or leave the column out."
        raise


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
