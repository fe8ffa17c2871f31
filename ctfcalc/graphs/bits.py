"""Sets that are held as the bits of a number."""

from collections.abc import Iterator


def ones(bits: int) -> Iterator[int]:
    """The places of the bits that are set."""
    while bits:
        yield (lowest := bits & -bits).bit_length() - 1
        bits ^= lowest
