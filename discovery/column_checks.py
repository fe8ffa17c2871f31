"""Columns that would make a learned graph wrong: constants, copies, and sums of others."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ctfcalc.discovery.independence import IndependenceTest
from ctfcalc.discovery.independence.discrete import StratifiedTest
from ctfcalc.discovery.independence.fisher import FisherZ
from ctfcalc.discovery.independence.mixed import Mixed
from ctfcalc.discovery.moments import VANISHING, cholesky, moments
from ctfcalc.errors import InputError
from ctfcalc.formats.tables.table import MOST_CATEGORIES, Column, Table
from ctfcalc.terms.phrase import abridged

FEWEST_CASES = 4
MOST_COLUMNS = 10_000
SPARE_ROWS = 10  # with no more rows than columns, every column is a sum of the others
NEARLY = 1e-4  # the share of its variance that a sum keeps when it is rounded to two decimals
MOST_NAMED = 10
WIDEST_RANGE = 1e140


def check_shape(table: Table) -> None:
    if not 2 <= len(table.names) <= MOST_COLUMNS:
        raise InputError(
            f"a graph is learned from 2 to {MOST_COLUMNS:,} columns, and this table gives {len(table.names):,}"
            + (f": {table.names[0]}" if len(table.names) == 1 else ""),
            "Check the header and the separator, and that each column is a variable.",
        )
    if table.size < FEWEST_CASES:
        raise InputError(
            f"the table has {table.size} rows, and a test of {' and '.join(table.names[:2])} needs {FEWEST_CASES}"
        )


def check_columns(table: Table, test: IndependenceTest) -> list[str]:
    """Refuse columns that no test can tell apart. It returns warnings on those that come near."""
    if isinstance(test, FisherZ) and not test.incomplete:
        _refuse_constants([test.names[node] for node in np.flatnonzero(test.correlations.diagonal() == 0)])
        return _check_sums(test.names, test.correlations, table.rows)
    _refuse_constants([column.name for column in table.columns if _is_constant(column, test.name != "fisherz")])
    is_discrete = isinstance(test, StratifiedTest)
    categories = [c for c in table.columns if is_discrete or (isinstance(test, Mixed) and c.is_categorical)]
    _refuse_recodings(categories)
    numbers = replace(table, names=tuple(sorted(set(table.names).difference(column.name for column in categories))))
    counters = [column.name for column in numbers.columns if _counts_rows(column)]
    warnings = [
        f"The column {name} numbers the rows, like an identifier, and was tested as a quantity." for name in counters
    ]
    return warnings + (_check_numbers(numbers) if len(numbers.names) > 1 else [])


def _refusal(cause: str, names: Sequence[str], which: str) -> InputError:
    listed = ",".join(f'"{name}"' if "," in name else name for name in names)
    return InputError(
        cause, f"Leave {which} out, as with --exclude {listed if listed.isidentifier() else repr(listed)}."
    )


def listing(names: Sequence[str]) -> str:
    if len(names) > MOST_NAMED:
        return str(abridged(names, MOST_NAMED))
    return f"{', '.join(names[:-1])} and {names[-1]}" if len(names) > 1 else names[0]


def _is_constant(column: Column, reads_categories: bool) -> bool:
    """It refuses numbers that are too large or too small for any test."""
    if reads_categories and column.is_categorical:
        return column.size < 2
    low, high = float(np.fmin.reduce(column.numbers)), float(np.fmax.reduce(column.numbers))
    if low < high and not 1 / WIDEST_RANGE < high - low < WIDEST_RANGE:
        raise InputError(
            f"the column {column.name} runs from {low:g} to {high:g}, and its squares cannot be computed",
            "Change its unit, or give --missing if such a number marks a missing cell.",
        )
    return not low < high


def _counts_rows(column: Column) -> bool:
    numbers = column.numbers
    fits = len(numbers) > MOST_CATEGORIES and np.ptp(numbers) == len(numbers) - 1
    return bool(fits and column.size == len(numbers) and not (numbers % 1).any())


def _refuse_constants(names: list[str]) -> None:
    if names:
        subject, which = ("column {} is", "it") if len(names) == 1 else ("columns {} are", "them")
        cause = f"the {subject.format(listing(names))} constant or empty, so no edge can be learned there"
        raise _refusal(cause, names, which)


def _refuse_copies(copies: list[tuple[str, str]]) -> None:
    if copies:
        clauses = listing([f"{copy} copies {original}" for original, copy in copies])
        cause = f"the column {clauses}, up to a change of scale or labels, so no test can tell whose an edge is"
        raise _refusal(cause, [copy for _, copy in copies], "one of each pair" if len(copies) > 1 else "one")


def _refuse_recodings(columns: list[Column]) -> None:
    alike: dict[tuple[bool, bytes], list[Column]] = {}
    copies = []
    for column in columns:
        counts = np.bincount(column.codes + 1 if column.has_missing else column.codes)
        earlier = alike.setdefault((column.has_missing, np.sort(counts).tobytes()), [])
        if original := next((other for other in earlier if _determines(other, column)), None):
            copies.append((original.name, column.name))
        else:
            earlier.append(column)
    _refuse_copies(copies)


def _determines(column: Column, other: Column) -> bool:
    """Whether `other` is a function of `column`, with the same missing cells."""
    images = np.full(column.size + 1, -1)
    images[column.codes] = other.codes
    return bool(images[-1] == -1 and (images[column.codes] == other.codes).all())


def _check_numbers(table: Table) -> list[str]:
    """Look for sums among the complete columns. A test that meets another sum keeps its edge, and says so."""
    whole = replace(table, names=tuple(column.name for column in table.columns if not column.has_missing))
    if len(whole.names) < 2:
        return []
    return _check_sums(whole.names, moments(whole.matrix().__getitem__, table.rows, None).correlations, table.rows)


def _check_sums(names: Sequence[str], correlations: np.ndarray, rows: int) -> list[str]:
    later, earlier = np.divmod(np.flatnonzero(np.abs(correlations) > 1 - VANISHING), len(names))
    originals = {b: a for b, a in zip(later[::-1].tolist(), earlier[::-1].tolist(), strict=True) if a < b}
    _refuse_copies([(names[a], names[b]) for b, a in sorted(originals.items())])
    if rows < len(names) + SPARE_ROWS:
        return []
    order = sorted(range(len(names)), key=names.__getitem__)
    correlations = correlations.take(order, 0).take(order, 1)
    shares = cholesky(correlations).diagonal() ** 2
    warnings = []
    for place in shares.argsort()[: min(MOST_NAMED, np.count_nonzero(shares < NEARLY))].tolist():
        weights = np.abs(
            np.linalg.solve(correlations[:place, :place] + VANISHING * np.eye(place), correlations[place, :place])
        )
        terms = np.flatnonzero(weights > min(weights.max() / 2, 5 * np.sqrt(shares[place]))).tolist()
        group = [names[node] for node in sorted(order[each] for each in [*terms, place])]
        if shares[place] < VANISHING:
            cause = f"the column {group[-1]} is a weighted sum of {listing(group[:-1])}, which hides their edges"
            raise _refusal(cause, group[-1:], "one of them")
        warnings.append(
            f"Each of {listing(sorted(group))} is nearly a linear function of the rest, which can hide their edges. "
            "If one was computed from the others, leave it out."
        )
    return warnings
