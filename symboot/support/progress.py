"""A progress bar on standard error, which appears only once a run has lasted long enough to need one."""

import sys
from collections.abc import Iterable
from typing import TypeVar

T = TypeVar("T")
PATIENCE_SECONDS = 1.0


def track(steps: Iterable[T], total: int, description: str) -> Iterable[T]:
    if total < 2 or not ("ipykernel" in sys.modules or sys.stderr.isatty()):
        return steps
    from multiprocessing import parent_process

    from tqdm import tqdm

    if parent_process():  # a worker's bar would write over its parent's
        return steps
    bar: Iterable[T] = tqdm(steps, description, total, leave=False, delay=PATIENCE_SECONDS)
    return bar
