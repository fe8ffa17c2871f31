"""The extreme rays of a cone, in whole numbers, by the double description method (Motzkin et al. 1953)."""

from collections.abc import Sequence
from math import gcd
from operator import mul

from ctfcalc.graphs.bits import ones

MOST_PAIRS = 4_000_000  # of rays that are tried as neighbours, or as much other work; about half a second
MOST_RAYS = 3000
Vector = tuple[int, ...]


class ConeTooLarge(Exception):
    pass


def _transposed(rows: Sequence[int], width: int) -> list[int]:
    """The columns of a matrix of bits."""
    digits = "".join([f"{row:0{width}b}" for row in reversed(rows)])
    return [int(digits[start::width], 2) for start in reversed(range(width))]


def _between(first: Vector, first_value: int, second: Vector, second_value: int) -> Vector:
    """The combination of two vectors on which a row with these values is 0. It has `second` with a positive weight."""
    vector = [first_value * b - second_value * a for a, b in zip(first, second, strict=True)]
    divisor = gcd(*vector)
    return tuple([each // divisor for each in vector])


def extreme_rays(rows: Sequence[Vector]) -> list[Vector]:
    """The rays of {v: row · v >= 0 for each row}. A coordinate whose column depends on earlier ones is 0 in them.

    >>> sorted(extreme_rays([(1, 0), (1, 1)]))
    [(0, 1), (1, -1)]
    """
    size = len(rows[0])
    lines = [tuple(int(i == j) for j in range(size)) for i in range(size)]
    rays: list[tuple[Vector, int]] = []  # each with the rows that are 0 on it, as bits
    pairs = 0
    for number, row in enumerate(rows):
        bit, values = 1 << number, [sum(map(mul, row, ray)) for ray, _ in rays]
        slopes = [sum(map(mul, row, line)) for line in lines]
        if (place := next((place for place, slope in enumerate(slopes) if slope), None)) is not None:
            pivot, slope = lines.pop(place), slopes.pop(place)
            pivot, slope = (pivot, slope) if slope > 0 else (tuple(-each for each in pivot), -slope)
            lines = [_between(pivot, slope, *each) for each in zip(lines, slopes, strict=True)]
            rays = [(_between(pivot, slope, ray, v), on | bit) for (ray, on), v in zip(rays, values, strict=True)]
            rays.append((pivot, bit - 1))
            continue
        valued = list(zip(rays, values, strict=True))
        above, below = [each for each in valued if each[1] > 0], [each for each in valued if each[1] < 0]
        pairs += len(above) * len(below) + len(rays) * (size + bool(below) * number // 16) // 2
        if pairs > MOST_PAIRS or len(rays) > MOST_RAYS:
            raise ConeTooLarge
        holders = _transposed([on for _, on in rays], number) if below else []  # for each row, the rays where it is 0
        kept = [(ray, on if value else on | bit) for (ray, on), value in valued if value >= 0]
        needed, every = size - len(lines) - 2, (1 << len(rays)) - 1
        for (first, on), value in above:
            for (second, also), other in [each for each in below if (on & each[0][1]).bit_count() >= needed]:
                sharing = every
                for earlier in ones(on & also):
                    sharing, pairs = sharing & holders[earlier], pairs + 2
                    if sharing.bit_count() == 2:
                        break
                if sharing.bit_count() == 2:  # no third ray is in their face, so they are neighbours
                    kept.append((_between(first, value, second, other), on & also | bit))
            if pairs > MOST_PAIRS:
                raise ConeTooLarge
        rays = kept
    return [ray for ray, _ in rays]
