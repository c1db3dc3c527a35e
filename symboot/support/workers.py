"""Independent calls, in this process, on every core or on a cluster, with their results in order."""

import contextlib
import itertools
import pickle
import signal
import threading
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from typing import TypeVar

from symboot.support.shared import ignoring

A = TypeVar("A")
T = TypeVar("T")
WORTH_WORKERS_SECONDS = 5.0  # workers take a few seconds to start and import
CALLS_A_ROUND = 8  # for each worker: few enough for Ctrl-C to lose little, and enough to keep workers busy


def has_chosen_backend() -> bool:
    """Whether the caller has set up joblib, as for a Dask cluster."""
    import joblib

    backend, jobs = joblib.parallel.get_active_backend()
    return jobs is not None or not isinstance(backend, joblib.parallel.LokyBackend)


def in_order(
    function: Callable[[A], T],
    arguments: Iterable[A],
    count: int,
    workers: int | None = None,
    capacity: int | None = None,
    at_once: bool = False,
) -> Generator[T, None, None]:
    """It starts in this process, unless `at_once`, and moves to workers if the rest is worth starting them.

    They are those of the caller's joblib backend, or else one for each core, up to `capacity`.
    """
    arguments, seconds = iter(arguments), []
    while count and not at_once:
        started = time.monotonic()
        result = function(next(arguments))
        seconds.append(time.monotonic() - started)
        yield result
        count -= 1
        at_once = count > 1 and workers != 1 and _typical(seconds) * count > WORTH_WORKERS_SECONDS
    if count:
        yield from _elsewhere(function, arguments, workers, min(count, capacity or count))


def _typical(seconds: list[float]) -> float:
    """Of the latest calls. The first pays for imports, so it counts only if it is long."""
    if len(seconds) == 1:
        return seconds[0] if seconds[0] > WORTH_WORKERS_SECONDS else 0.0
    latest = seconds[max(1, len(seconds) - CALLS_A_ROUND) :]
    return sum(latest) / len(latest)


def _elsewhere(
    function: Callable[[A], T], arguments: Iterator[A], workers: int | None, capacity: int
) -> Iterator[T]:
    import joblib

    backend, configured = joblib.parallel.get_active_backend()
    jobs = (
        (workers or configured or -1)
        if has_chosen_backend()
        else min(workers or joblib.cpu_count(), capacity)
    )
    portable = joblib.wrap_non_picklable_objects(function, keep_wrapper=False)  # a rule may be a lambda
    if jobs == 1 or not _can_travel(portable):
        yield from map(function, arguments)
        return
    calls = map(joblib.delayed(portable), arguments)
    if not backend.supports_return_generator:  # multiprocessing, which returns nothing until all is done
        with contextlib.ExitStack() as workers_alive:
            with _deaf_to_interrupts():
                parallel = workers_alive.enter_context(joblib.Parallel(n_jobs=jobs))
            while some := list(itertools.islice(calls, CALLS_A_ROUND * joblib.effective_n_jobs(jobs))):
                yield from parallel(some)
        return
    with _deaf_to_interrupts():
        stream = joblib.Parallel(n_jobs=jobs, return_as="generator")(calls)
    try:
        for result in stream:  # noqa: UP028, as `yield from` would close the stream outside the filter below
            yield result
    finally:
        with ignoring(UserWarning, "joblib"):  # that tasks were cancelled
            stream.close()


def _can_travel(function: object) -> bool:
    """Not if a user's rule holds an open file, a lock or the like."""
    try:
        return bool(pickle.dumps(function))
    except (TypeError, pickle.PicklingError):
        return False


@contextlib.contextmanager
def _deaf_to_interrupts() -> Iterator[None]:
    """Workers that start in here ignore Ctrl-C, so this process alone answers it, and ends them."""
    handler = signal.getsignal(signal.SIGINT)
    if handler is None or threading.current_thread() is not threading.main_thread():
        yield
        return
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
