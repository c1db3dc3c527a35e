"""What `evaluate` returns for a sweep: an array or a list as ever, which also knows its parameters."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from symboot.errors import InputError
from symboot.language.question import Question
from symboot.problem.grid import Column, Floats, Grid
from symboot.support.frames import frame

if TYPE_CHECKING:
    import pandas

Value = TypeVar("Value")
Parameters = dict[str, float | Floats]


def parameters_of(grid: Grid) -> Parameters:
    """α first. Arrays are copied, since they may be the caller's own."""
    names = sorted(grid.floats, key=lambda name: name != "alpha")
    return {name: x.copy() if isinstance(x := grid.floats[name], np.ndarray) else x for name in names}


def _frame(
    parameters: Parameters, questions: Sequence[Question], values: Sequence[object]
) -> pandas.DataFrame:
    return frame(
        parameters | {str(q): np.ravel(np.asarray(x)) for q, x in zip(questions, values, strict=True)}
    )


class Sweep(np.ndarray[tuple[Any, ...], np.dtype[np.float64]]):
    """A quantity's values at the points of a sweep. What is computed from it is a plain array."""

    source: tuple[Parameters, Question] | None = None

    def to_frame(self) -> pandas.DataFrame:
        """A row for each point, with a column for each parameter and one for the quantity."""
        if self.source is None:
            raise InputError(
                "only a whole sweep knows its parameters; call to_frame() on what evaluate returned"
            )
        parameters, question = self.source
        return _frame(parameters, [question], [self])

    def __array_wrap__(self, array: np.ndarray, context: object = None, return_scalar: bool = False) -> Any:
        return array[()] if return_scalar else array if array is self else np.asarray(array)

    def __repr__(self) -> str:
        return repr(np.asarray(self))

    def __reduce_ex__(self, protocol: object) -> Any:
        """Stored values open without symboot."""
        return np.asarray(self).__reduce__()


class Sweeps(list[Value]):
    """The values of several quantities at the same points."""

    def __init__(self, questions: Sequence[Question], grid: Grid, values: Sequence[Column]) -> None:
        self._parameters, self._questions = parameters_of(grid), questions
        for question, column in zip(questions, values, strict=True):
            sweep: Any = column.reshape(grid.shape).view(Sweep)
            sweep.source = self._parameters, question
            self.append(sweep if grid.shape else column.item())

    def to_frame(self) -> pandas.DataFrame:
        """A row for each point, with a column for each parameter and for each quantity."""
        return _frame(self._parameters, self._questions, self)

    def __reduce_ex__(self, protocol: object) -> tuple[type, tuple[list[Value]]]:
        return list, (list(self),)
