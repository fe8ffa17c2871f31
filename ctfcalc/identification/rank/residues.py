"""Numbers and tables modulo a prime, which carry their derivatives in some directions with them."""

from __future__ import annotations

import math
from collections.abc import Collection, Hashable
from fractions import Fraction

import numpy as np

from ctfcalc.identification.countermodels.moves import Allowance
from ctfcalc.models.tables import LabelledArray, contract, require_room

PRIME_BITS = 28
PRIMES = 7_027_290  # how many primes have that many bits
MOST_SUMMED = 2 ** (63 - 2 * PRIME_BITS) - 1  # products that a machine integer can hold the sum of
SLOPE = ("slope", None, None)  # labels a table's last axis: the value, and then its derivative in each direction
CALL_COST = 8000  # of one product of tables, in operations on entries
REHEARSED = 1 << 22  # combinations of labels, above which a contraction is costed before it is made
_DIVISORS = np.arange(3, 2 ** (PRIME_BITS // 2) + 1, 2, dtype=np.int32)


def random_prime(generator: np.random.Generator) -> int:
    """Each of the `PRIMES` is as likely as any other."""
    while True:
        number = int(generator.integers(2 ** (PRIME_BITS - 1), 2**PRIME_BITS)) | 1
        if math.gcd(number, 15015) == 1 and (number % _DIVISORS).all():
            return number


class Residues:
    """Arithmetic on tables modulo one prime. It charges its work to the budget."""

    def __init__(self, prime: int, budget: Allowance) -> None:
        self.prime, self._budget = prime, budget

    def reduced(self, entries: np.ndarray) -> np.ndarray:
        return entries - entries // self.prime * self.prime  # NumPy does this faster than %

    def contracted(self, tables: list[LabelledArray], kept: Collection[Hashable]) -> LabelledArray:
        """`contract`. If it may be costly, it is tried on empty tables first, so that no work precedes a refusal."""
        sizes = {label: size for labels, entries in tables for label, size in zip(labels, entries.shape, strict=True)}
        if math.prod(sizes.values()) > REHEARSED:
            left = self._budget.left
            contract(tables, kept, self._empty_product)
            self._budget.left = left
        return contract(tables, kept, self.times)

    def _paid_for(
        self, one: LabelledArray, other: LabelledArray, summed: Collection[Hashable]
    ) -> tuple[dict[Hashable, int], list[Hashable]]:
        """The size of each label in a product, and the labels that it keeps."""
        sizes = dict(zip(one.labels + other.labels, one.entries.shape + other.entries.shape, strict=True))
        require_room(sizes.values())
        self._budget.spend(CALL_COST + math.prod(sizes.values()))
        return sizes, sorted((label for label in sizes if label not in summed), key=lambda label: label == SLOPE)

    def _empty_product(self, one: LabelledArray, other: LabelledArray, summed: Collection[Hashable]) -> LabelledArray:
        sizes, kept = self._paid_for(one, other, summed)
        return LabelledArray(tuple(kept), np.empty([sizes[label] for label in kept], "V0"))

    def times(self, one: LabelledArray, other: LabelledArray, summed: Collection[Hashable] = ()) -> LabelledArray:
        """The product, summed over some labels. Derivatives follow the product rule."""
        sizes, kept = self._paid_for(one, other, summed)
        late = [label for label in sizes if label in summed]  # those that are summed only after reducing
        count = 1
        while late and (count := count * sizes[late[-1]]) <= MOST_SUMMED:
            late.pop()
        axis = {label: index for index, label in enumerate(sizes)}
        left, right, out = ([axis[label] for label in each] for each in (one.labels, other.labels, late + kept))
        if SLOPE in one.labels and SLOPE in other.labels:
            entries = self.reduced(np.einsum(one.entries, left, other.entries[..., 0], right[:-1], out))
            entries[..., 1:] += np.einsum(one.entries[..., 0], left[:-1], other.entries[..., 1:], right, out)
        else:
            entries = np.einsum(one.entries, left, other.entries, right, out)
        if late:
            entries = self.reduced(entries).sum(tuple(range(len(late))))
        return LabelledArray(tuple(kept), np.asarray(self.reduced(entries)))

    def spans(self, rows: np.ndarray, vector: np.ndarray) -> bool:
        """Whether the vector is a linear combination of the rows, by Gaussian elimination."""
        matrix = np.vstack([rows[rows.any(1)], vector])
        while matrix[-1].any():
            self._budget.spend(CALL_COST // 2 + matrix.size)
            if not len(holders := matrix[:, 0].nonzero()[0]):
                matrix = matrix[:, 1:]
                continue
            if (pivot := holders[0]) == len(matrix) - 1:
                return False
            row = matrix[pivot, 1:] * pow(int(matrix[pivot, 0]), -1, self.prime) % self.prime
            matrix[pivot] = matrix[0]
            matrix = self.reduced(matrix[1:, 1:] - matrix[1:, :1] * row)
        return True


class Dual:
    """A dual number modulo a prime: `entries` has a value, and then its derivatives. It mixes with fractions."""

    __slots__ = ("entries", "prime")

    def __init__(self, entries: np.ndarray, prime: int) -> None:
        self.entries, self.prime = entries % prime, prime

    def _inverse(self, number: int) -> int:
        if number % self.prime == 0:
            raise ZeroDivisionError
        return pow(number, -1, self.prime)

    def _entries_of(self, number: Dual | Fraction | int) -> np.ndarray:
        if isinstance(number, Dual):
            return number.entries
        entries = np.zeros_like(self.entries)
        entries[0] = int(number.numerator) * self._inverse(int(number.denominator)) % self.prime
        return entries

    def __add__(self, other: Dual | Fraction | int) -> Dual:
        if not isinstance(other, Dual | Fraction | int):
            return NotImplemented
        return Dual(self.entries + self._entries_of(other), self.prime)

    def __mul__(self, other: Dual | Fraction | int) -> Dual:
        if not isinstance(other, Dual | Fraction | int):
            return NotImplemented
        factor = self._entries_of(other)
        entries = self.entries * factor[0]
        entries[1:] += self.entries[0] * factor[1:]
        return Dual(entries, self.prime)

    __radd__, __rmul__ = __add__, __mul__

    def __pow__(self, exponent: int) -> Dual:
        value = int(self.entries[0])
        lower = self._inverse(value) ** 2 % self.prime if exponent == -1 else pow(value, exponent - 1, self.prime)
        entries = self.entries * (exponent * lower % self.prime)
        entries[0] = value * lower
        return Dual(entries, self.prime)

    def __truediv__(self, other: Dual | Fraction | int) -> Dual:
        return self * Dual(self._entries_of(other), self.prime) ** -1

    def __rtruediv__(self, other: Fraction | int) -> Dual:
        return self**-1 * other
