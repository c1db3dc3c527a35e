"""Independent seeded trials, in this process, on every core or on a cluster, with the same results."""

import contextlib
import functools
import signal
import threading
import time
import warnings
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np

from symboot.progress import track
from symboot.simulation.data import Rng, whole_number
from symboot.simulation.memory import trials_that_fit

T = TypeVar("T")
MAX_TRIALS = 1_000_000
MAX_WORKERS = 1024
WORTH_WORKERS_SECONDS = 5.0


@dataclass(frozen=True)
class Trials(Generic[T]):
    results: list[T]
    """In the order of their seeds; after Ctrl-C, the first few."""
    interrupted: bool


def run_trials(
    trial: Callable[[Rng], T], trials: int, seed: int, workers: int | None = None, bytes_per_trial: float = 0
) -> Trials[T]:
    """Call `trial` with each of `trials` independent generators. An error in any trial is raised here.

    Without `workers`, use the joblib backend that the caller has set up, if any; otherwise start in this
    process, and move to every core if the rest is worth the cost of starting workers.
    """
    capacity = check_run(trials, seed, workers, bytes_per_trial)
    results: list[T] = []
    try:
        with contextlib.closing(_results(trial, int(trials), int(seed), workers, capacity)) as stream:
            for result in track(stream, trials, "Simulating"):
                results.append(result)
    except KeyboardInterrupt:
        return Trials(results, interrupted=True)
    return Trials(results, interrupted=False)


def check_run(trials: int, seed: int, workers: int | None, bytes_per_trial: float) -> int:
    """Refuse a run that is malformed or too large; otherwise, how many trials fit in memory at once."""
    whole_number("trials", trials, 2, MAX_TRIALS)
    whole_number("seed", seed, 0, 2**64 - 1)
    if workers is not None:
        whole_number("workers", workers, 1, MAX_WORKERS)
    return trials_that_fit(bytes_per_trial)


def _results(
    trial: Callable[[Rng], T], trials: int, seed: int, workers: int | None, capacity: int
) -> Generator[T, None, None]:
    import joblib

    backend, configured = joblib.parallel.get_active_backend()
    chosen = configured is not None or not isinstance(backend, joblib.parallel.LokyBackend)
    jobs = (workers or configured or -1) if chosen else min(workers or joblib.cpu_count(), capacity, trials)
    done, remaining_seconds = 0, 0.0
    while done < trials and (
        jobs == 1 or not (chosen or workers or remaining_seconds > WORTH_WORKERS_SECONDS)
    ):
        started = time.monotonic()
        yield _run(trial, seed, done)
        done, seconds = done + 1, time.monotonic() - started
        if done > 1 or seconds > WORTH_WORKERS_SECONDS:  # the first trial also pays for imports
            remaining_seconds = seconds * (trials - done)
    if done == trials:
        return
    with _deaf_to_interrupts():
        calls = (joblib.delayed(_run)(trial, seed, index) for index in range(done, trials))
        stream = joblib.Parallel(n_jobs=jobs, return_as="generator")(calls)
    try:
        for result in stream:  # noqa: UP028, as `yield from` would close the stream outside the filter below
            yield result
    finally:
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # that tasks were cancelled
            stream.close()


def _run(trial: Callable[[Rng], T], seed: int, index: int) -> T:
    with _ONE_THREAD:
        return trial(np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(index,))))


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


class _OneBlasThread:
    """Keeps rounding the same everywhere, and cores from being oversubscribed.

    The limit belongs to the whole process, so among threads the first in sets it and the last out lifts it.
    """

    def __init__(self) -> None:
        self._lock, self._inside = threading.Lock(), 0

    @functools.cached_property
    def _controller(self) -> Any:
        import scipy.linalg  # noqa: F401, since only a BLAS that is loaded can be limited
        from threadpoolctl import ThreadpoolController

        return ThreadpoolController()

    def __enter__(self) -> None:
        with self._lock:
            if not self._inside:
                self._limit = self._controller.limit(limits=1)
            self._inside += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._inside -= 1
            if not self._inside:
                self._limit.restore_original_limits()


_ONE_THREAD = _OneBlasThread()
