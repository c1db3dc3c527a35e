"""A progress bar on standard error, which appears only once a run has lasted long enough to need one."""

import sys
import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")
PATIENCE_SECONDS = 1.0


def track(steps: Iterable[T], total: int, description: str) -> Iterator[T]:
    remaining = iter(steps)
    started, done = time.monotonic(), 0
    for done, step in enumerate(remaining, start=1):
        yield step
        if done < total and time.monotonic() - started > PATIENCE_SECONDS:
            break
    else:
        return

    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    console = Console(stderr=True)
    interactive = console.is_jupyter or sys.stderr.isatty()
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=console, transient=True, disable=not interactive) as bar:
        task = bar.add_task(description, total=total, completed=done)
        for step in remaining:
            yield step
            bar.advance(task)
