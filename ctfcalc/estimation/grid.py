"""Round numbers at equal steps: the doses of a curve, and the ticks of an axis."""

import math


def round_numbers(low: float, high: float, most: int) -> list[float]:
    """The multiples of 1, 2 or 5 times a power of ten that cut a range into at `most` so many steps."""
    power = math.floor(math.log10((high - low) / most))
    step = next(each for size in (1, 2, 5, 10, 20) if (each := size * 10.0**power) * most >= high - low)
    places = range(math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) + 1)
    return [round(place * step, -power) for place in places]
