"""The numbers of quantities, at the parameter values that users give."""

from __future__ import annotations

import numbers
from collections.abc import Mapping, Sequence
from typing import Literal, overload

import mpmath
import numpy as np

from symboot.api.views.sweeps import Sweep, Sweeps
from symboot.engines.sweep import swept
from symboot.errors import InputError, NoAnswerError
from symboot.language.points import grid_for
from symboot.language.question import Question
from symboot.language.space import shared_model
from symboot.language.values import Count, Scalar, Values
from symboot.problem.grid import Column, Grid
from symboot.problem.parameters import offset
from symboot.support.remarks import remark, told

Errors = Literal["raise", "nan"]
MAX_DIGITS = 1000


@overload
def evaluate(  # type: ignore[overload-overlap]
    quantities: Sequence[Question],
    *,
    digits: None = None,
    resamples: Count | None = None,
    errors: Errors = "raise",
    **parameters: Scalar,
) -> Sweeps[float]: ...
@overload
def evaluate(
    quantities: Sequence[Question],
    *,
    digits: None = None,
    resamples: Count | None = None,
    errors: Errors = "raise",
    **parameters: Values,
) -> Sweeps[Sweep]: ...
@overload
def evaluate(
    quantities: Sequence[Question],
    *,
    digits: int,
    resamples: Count | None = None,
    errors: Errors = "raise",
    **parameters: Values,
) -> Sweeps[mpmath.mpf]: ...
def evaluate(
    quantities: Sequence[Question],
    *,
    digits: int | None = None,
    resamples: Count | None = None,
    errors: Errors = "raise",
    **parameters: Values,
) -> Sequence[float | Sweep | mpmath.mpf]:
    """The values of several `quantities` of one model, which share their solves; see `Quantity.evaluate`.

    >>> import symboot as sb
    >>> model = sb.Ridge(lam=0)
    >>> [round(x, 9) for x in sb.evaluate([model.var_true, model.var_jk], alpha=3)]
    [0.5, 0.75]
    """
    shared_model(quantities)
    questions = [quantity.with_resamples(resamples) for quantity in quantities]
    grid = grid_for(questions, parameters)
    with told():
        return Sweeps(questions, grid, values_on(questions, grid, digits, errors))


def columns_at(
    questions: Sequence[Question], parameters: Mapping[str, Values], digits: int | None = None
) -> list[Column]:
    """`evaluate` for names that must not pass for keywords, with flat arrays even at one point."""
    return values_on(questions, grid_for(questions, parameters), digits)


def values_on(
    questions: Sequence[Question], grid: Grid, digits: int | None = None, errors: str = "raise"
) -> list[Column]:
    if errors not in ("raise", "nan"):
        raise InputError(f'errors must be "raise" or "nan", not {errors!r}')
    whole = isinstance(digits, numbers.Integral) and not isinstance(digits, bool)
    if digits is not None and not (whole and 1 <= digits <= MAX_DIGITS):
        raise InputError(f"digits must be a whole number from 1 to {MAX_DIGITS}, not {digits}")
    for law in (law for question in questions for law in question.laws if (digits or 0) > law.digits):
        raise InputError(f"{law} weights are known in floats, so digits is at most {law.digits}")
    failures: list[NoAnswerError] | None = [] if errors == "nan" else None
    if grid.has_offset:
        questions = [question.naming(offset) for question in questions]
    if len({question.model.problem for question in questions}) > 1:  # their engines differ
        return [values_on([question], grid, digits, errors)[0] for question in questions]
    columns = swept(questions, grid, digits, failures)
    if failures:
        blank = np.isnan(np.array(columns, dtype=float)).any(axis=0).sum()
        remark(f"no answer at {blank:,} of {grid.size:,} points; at the first, {failures[0]}")
    return columns
