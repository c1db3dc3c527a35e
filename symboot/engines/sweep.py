"""The numbers of any formulas on a grid. A long sweep is cut into parts, which may go to other processes.

The parts depend on the sweep alone, so the numbers do not depend on who computes them.
"""

import contextlib
import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from symboot.algebra.reals import Indices
from symboot.engines.choice import engine_for
from symboot.engines.engine import View
from symboot.errors import NoAnswerError
from symboot.language.question import Question
from symboot.problem.calculus import awaited
from symboot.problem.grid import Column, Failures, Grid
from symboot.support.exclusive import is_held
from symboot.support.progress import track, without_bars
from symboot.support.remarks import remark, silence
from symboot.support.workers import in_order

SHORTEST, LONGEST = 8, 64  # runs of neighbouring points, in which each starts from the last
RUNS = 100  # enough to share out evenly


class _Part(NamedTuple):
    columns: list[Column]
    failures: Failures
    remarks: list[str]


def swept(questions: Sequence[Question], grid: Grid, digits: int | None, failures: Failures) -> list[Column]:
    if grid.size <= SHORTEST or len(parts := _parts(questions, grid, digits)) < 2:
        return _values(questions, grid, digits, failures)
    # A worker may be a thread, which would wait for the lock; and it knows no law that a user has registered.
    stays = is_held() or not type(questions[0].model.problem.labels).__module__.startswith("symboot.")
    solve = functools.partial(_solve, questions, digits, failures is not None)
    columns = [np.empty(grid.size, dtype=float if digits is None else object) for _ in questions]
    with contextlib.closing(in_order(solve, map(grid.part, parts), len(parts), 1 if stays else None)) as done:
        for part, points in zip(track(done, grid.size, "solving", map(len, parts)), parts, strict=True):
            if isinstance(part, NoAnswerError):
                raise part
            for column, values in zip(columns, part.columns, strict=True):
                column[points] = values
            if failures is not None:
                failures.extend(part.failures or ())
            for text in part.remarks:
                remark(text)
    return columns


def _solve(
    questions: Sequence[Question], digits: int | None, leaves_blanks: bool, grid: Grid
) -> _Part | NoAnswerError:
    """An error is returned, so that the first in the sweep is raised, and not the first to happen."""
    failures: Failures = [] if leaves_blanks else None
    try:
        with silence() as heard, without_bars():
            return _Part(_values(questions, grid, digits, failures), failures, list(heard))
    except NoAnswerError as error:
        return error


def _values(
    questions: Sequence[Question], grid: Grid, digits: int | None, failures: Failures
) -> list[Column]:
    formulas = [question.formula for question in questions]
    if any(map(awaited, formulas)):
        from symboot.engines.search.values import values_of_any  # SciPy is slow to import

        return values_of_any(questions, grid, digits, failures)
    return engine_for(questions[0].model.problem).values(formulas, grid, digits, failures)


def _parts(questions: Sequence[Question], grid: Grid, digits: int | None) -> list[Indices]:
    """None are needed for closed forms in floats, which take all the points at once."""
    problem, formulas = questions[0].model.problem, [question.formula for question in questions]
    if digits is None and not any(map(awaited, formulas)):
        if not any(engine_for(problem).refusal(View.CLOSED_FORM, formula) for formula in formulas):
            return []
        from symboot.engines import batches  # the fixed points are slow to import

        if any(batches.suits(problem, formula) for formula in formulas):
            return [run for tile in batches.tiles(grid) for run in _runs(tile, batches.MOST)]
    return _runs(np.arange(grid.size), min(max(grid.size // RUNS, SHORTEST), LONGEST))


def _runs(points: Indices, length: int) -> list[Indices]:
    return np.split(points, range(length, len(points), length))
