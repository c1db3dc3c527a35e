"""A progress bar on standard error, which appears only once a run has lasted long enough to need one."""

import contextlib
import itertools
import sys
from collections.abc import Iterable, Iterator
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")
PATIENCE_SECONDS = 1.0
_is_part = ContextVar("is part of a tracked run", default=False)


def track(
    steps: Iterable[T], total: int, description: str, sizes: Iterable[int] | None = None
) -> Iterable[T]:
    """`sizes` say how much of the total each step is, if not one."""
    if total < 2 or _is_part.get() or not ("ipykernel" in sys.modules or sys.stderr.isatty()):
        return steps
    return _shown(steps, total, description, sizes or itertools.repeat(1))


def _shown(steps: Iterable[T], total: int, description: str, sizes: Iterable[int]) -> Iterator[T]:
    from tqdm import tqdm

    with tqdm(None, description, total, leave=False, delay=PATIENCE_SECONDS) as bar:
        for step, size in zip(steps, sizes, strict=False):
            yield step
            bar.update(size)


@contextlib.contextmanager
def without_bars() -> Iterator[None]:
    token = _is_part.set(True)
    try:
        yield
    finally:
        _is_part.reset(token)
