"""Long runs: an ordered map over processes or a cluster, and a progress bar."""

import signal
import sys
import threading
import warnings
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from itertools import chain, islice
from typing import Any, TypeVar

from ctfcalc.errors import InputError

Item = TypeVar("Item")
Result = TypeVar("Result")

WINDOW = 20_000  # the most results that can wait in memory for a slow one before them
CONNECTING_SECONDS = 10
QUIET_SECONDS = 1.0  # a shorter run shows no progress bar

# What takes the place of the progress bar, in the command and on the page: it gets the items, the label and the total.
progress_display: ContextVar[Callable[[Iterable[Any], str, int | None], Iterable[Any]]] = ContextVar("progress_display")


def ordered_map(
    function: Callable[[Item], Result], items: Iterable[Item], jobs: int = 1, scheduler: str | None = None
) -> Generator[Result, None, None]:
    """`map(function, items)` on `jobs` processes (-1 for every core), or on the Dask cluster at `scheduler`.

    It is lazy, so memory stays flat. joblib sends quick items in chunks, and with each chunk the function.
    """
    if jobs == 0:
        raise InputError("the number of jobs is 0", "Give a positive number, or -1 for every core.")
    if jobs == 1 and not scheduler:
        return (function(item) for item in items)
    return _spread(function, iter(items), jobs, scheduler)


def _start_deaf_workers() -> None:
    """Ctrl-C reaches every process of a terminal. Workers are born ignoring it, so only we react, and stop them."""
    from joblib import Parallel, delayed

    parallel = Parallel(return_as="generator")
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        started = parallel([delayed(int)()])
    finally:
        signal.signal(signal.SIGINT, handler)
    list(started)


@contextmanager
def _quiet_stops() -> Iterator[None]:
    """When a run is stopped, joblib's manager thread may harmlessly look up a task that it has just cancelled."""
    report = threading.excepthook

    def report_others(fault: threading.ExceptHookArgs) -> None:
        if fault.exc_type is not KeyError or getattr(fault.thread, "name", "") != "ExecutorManagerThread":
            report(fault)

    threading.excepthook = report_others
    try:
        yield
    finally:
        threading.excepthook = report


def _spread(
    function: Callable[[Any], Any], items: Iterator[Any], jobs: int, scheduler: str | None
) -> Generator[Any, None, None]:
    from concurrent.futures import BrokenExecutor

    from joblib import Parallel

    with _workers(jobs, scheduler), Parallel(return_as="generator") as parallel:
        for first in items:
            # Dask would scatter a large argument, and lose it with the worker that holds it. So none is passed.
            window = chain([first], islice(items, WINDOW - 1))
            results = parallel((partial(function, item), (), {}) for item in window)  # as `delayed` makes, but sooner
            try:
                for result in results:  # noqa: UP028 (`yield from` would close `results` before the filter is set)
                    yield result
            except BrokenExecutor:
                raise ChildProcessError("a worker process was killed, perhaps for lack of memory") from None
            finally:
                with warnings.catch_warnings(action="ignore"):  # joblib warns of results that nobody took
                    results.close()


@contextmanager
def _workers(jobs: int, scheduler: str | None) -> Iterator[None]:
    from joblib import parallel_config

    if not scheduler:
        with parallel_config(n_jobs=jobs), _quiet_stops():
            if threading.current_thread() is threading.main_thread():
                _start_deaf_workers()
            yield
        return
    try:
        from distributed import Client
    except ImportError:
        raise InputError("a cluster needs Dask", "Install it with: pip install distributed") from None
    try:
        client = Client(scheduler, timeout=CONNECTING_SECONDS)
    except (OSError, ValueError) as error:
        raise InputError(
            f"cannot reach a Dask scheduler at {scheduler}: {error}", "Give its address, as in tcp://HOST:8786."
        ) from None
    with client, parallel_config(backend="dask", n_jobs=-1, wait_for_workers_timeout=0):
        if not client.nthreads():
            warnings.warn(f"the cluster at {scheduler} has no worker yet; waiting for one", stacklevel=1)
            client.wait_for_workers(1)
        yield


def progress(
    items: Iterable[Item], label: str = "", total: int | None = None, unit: str = "it", spent: float = 0
) -> Iterable[Item]:
    """The items, with a bar on standard error if that is a terminal and the run, `spent` seconds old, is long."""
    if display := progress_display.get(None):
        return display(items, label, total)
    if not (sys.stderr and sys.stderr.isatty()):
        return items
    from tqdm import tqdm

    return tqdm(items, desc=label, total=total, unit=unit, delay=max(QUIET_SECONDS - spent, 0), leave=False)


@contextmanager
def stage(label: str) -> Iterator[None]:
    """Names a piece of work that has no items to count, for the `progress_display` if there is one."""
    display = progress_display.get(None)
    for _ in display([None], label, None) if display else [None]:
        yield
