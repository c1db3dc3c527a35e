"""Independent seeded trials, in this process, on every core or on a cluster, with the same results."""

import contextlib
import functools
import itertools
import signal
import threading
import time
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Generic, TypeVar

import numpy as np

from symboot.problem.parameters import whole_number
from symboot.simulation.laws import Rng
from symboot.simulation.memory import trials_that_fit
from symboot.support.progress import track
from symboot.support.shared import Shared, ignoring, kept_filters

if TYPE_CHECKING:
    from threadpoolctl import ThreadpoolController

T = TypeVar("T")
MAX_TRIALS = 1_000_000  # all their results are kept in memory
MAX_WORKERS = 1024  # more is a slip of the keyboard
WORTH_WORKERS_SECONDS = 5.0  # workers take a few seconds to start and import
TRIALS_A_ROUND = 8  # for each worker: few enough for Ctrl-C to lose little, and enough to keep workers busy


@dataclass(frozen=True)
class Trials(Generic[T]):
    results: list[T]
    """In the order of their seeds; after Ctrl-C, the first few."""
    interrupted: bool


@kept_filters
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
    portable = joblib.wrap_non_picklable_objects(trial, keep_wrapper=False)  # a user's rule may be a lambda
    calls = (joblib.delayed(_run)(portable, seed, index) for index in range(done, trials))
    if not backend.supports_return_generator:  # multiprocessing, which returns nothing until all is done
        with contextlib.ExitStack() as workers_alive:
            with _deaf_to_interrupts():
                parallel = workers_alive.enter_context(joblib.Parallel(n_jobs=jobs))
            while some := list(itertools.islice(calls, TRIALS_A_ROUND * joblib.effective_n_jobs(jobs))):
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


def _run(trial: Callable[[Rng], T], seed: int, index: int) -> T:
    with kept_filters, _ONE_THREAD:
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


@functools.cache
def _thread_pools() -> "ThreadpoolController":
    import scipy.linalg  # noqa: F401, since only a BLAS that is loaded can be limited
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


_ONE_THREAD = Shared(lambda: _thread_pools().limit(limits=1))
"""Keeps rounding the same everywhere, and cores from being oversubscribed."""
