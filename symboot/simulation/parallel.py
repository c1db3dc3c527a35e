"""Independent seeded trials, in this process, on every core or on a cluster, with the same results."""

import contextlib
import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Generic, TypeVar

import numpy as np

from symboot.problem.parameters import whole_number
from symboot.simulation.laws import Rng
from symboot.simulation.memory import trials_that_fit
from symboot.support.progress import track
from symboot.support.shared import Shared, kept_filters
from symboot.support.workers import has_chosen_backend, in_order

if TYPE_CHECKING:
    from threadpoolctl import ThreadpoolController

T = TypeVar("T")
MAX_TRIALS = 1_000_000  # all their results are kept in memory
MAX_WORKERS = 1024  # more is a slip of the keyboard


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
    run, at_once = functools.partial(_run, trial, int(seed)), bool(workers) or has_chosen_backend()
    try:
        with contextlib.closing(in_order(run, range(trials), trials, workers, capacity, at_once)) as stream:
            for result in track(stream, trials, "simulating"):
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


def _run(trial: Callable[[Rng], T], seed: int, index: int) -> T:
    with kept_filters, _ONE_THREAD:
        return trial(np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(index,))))


@functools.cache
def _thread_pools() -> "ThreadpoolController":
    import scipy.linalg  # noqa: F401, since only a BLAS that is loaded can be limited
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


_ONE_THREAD = Shared(lambda: _thread_pools().limit(limits=1))
"""Keeps rounding the same everywhere, and cores from being oversubscribed."""
