"""A limit on the time of a computation. It uses no signal, so it works on Windows and in a Dask worker's threads."""

import ctypes
import sys
import threading
import traceback
from collections.abc import Callable
from typing import TypeVar

Result = TypeVar("Result")

RETRY_SECONDS = 0.02


class TimeIsUp(BaseException):
    """Like KeyboardInterrupt, it passes through `except Exception`."""


def is_importing(thread: int) -> bool:
    frames = traceback.walk_stack(sys._current_frames()[thread])
    return any(frame.f_code.co_name == "_find_and_load" for frame, _ in frames)


def within(seconds: float, action: Callable[[], Result]) -> Result:
    """The action's result, or TimeIsUp. An import is never cut short, since that would break the module for good."""
    worker, finished = threading.get_ident(), threading.Event()

    def watch() -> None:
        delay = seconds
        while not finished.wait(delay):
            if not is_importing(worker):
                with running:
                    if not finished.is_set():
                        ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(worker), ctypes.py_object(TimeIsUp))
                return
            delay = RETRY_SECONDS

    running = threading.Lock()
    watchdog = threading.Thread(target=watch, daemon=True)
    watchdog.start()
    try:
        return action()
    finally:
        with running:
            finished.set()
        watchdog.join()  # an exception that is already on its way arrives by now
