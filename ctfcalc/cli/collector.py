"""The garbage collector's settings in the command's processes."""

import atexit
import gc
from functools import cache


@cache
def collect_seldom() -> None:
    """Imports and proofs make many small objects and few cycles, and at exit the system frees all memory anyway."""
    gc.set_threshold(10_000)
    atexit.register(gc.freeze)
