"""Several named results at once, each a float or an array."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
from numpy.typing import NDArray

from symboot.support import display
from symboot.support.escaping import escape_latex
from symboot.support.frames import frame

if TYPE_CHECKING:
    import pandas

Result: TypeAlias = float | NDArray[np.float64]
"""A float at one point, and an array if any parameter was one."""


class Record(display.Displayable, Mapping[str, Result]):
    """Read a result as `record.m` or `record["m"]`."""

    def __init__(self, values: Mapping[str, Result]) -> None:
        self._values = dict(values)

    @classmethod
    def of_rows(cls, rows: Sequence[Mapping[str, Result]], shape: tuple[int, ...]) -> "Record":
        return cls(
            {key: np.reshape([row[key] for row in rows], shape) for key in rows[0]} if shape else rows[0]
        )

    def __getitem__(self, name: str) -> Result:
        return self._values[name]

    def __getattr__(self, name: str) -> Result:
        if name.startswith("_") or name not in self._values:
            raise AttributeError(f"there is no result '{name}'")
        return self._values[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __dir__(self) -> list[str]:
        return list(self._values)

    def to_frame(self) -> "pandas.DataFrame":
        """A row for each point, and a column for each result."""
        return frame({name: np.ravel(value) for name, value in self._values.items()})

    def _shown(self) -> dict[str, str]:
        def shown(value: Result) -> str:
            if isinstance(value, np.ndarray):
                return np.array2string(value, precision=7, threshold=8)
            return f"{value:.7g}"

        return {name: shown(value) for name, value in self._values.items()}

    def __str__(self) -> str:
        return "\n".join(f"{name} = {value}" for name, value in self._shown().items())

    def latex(self) -> str:
        rows = (
            rf"\mathtt{{{escape_latex(name)}}} & \text{{{value}}}" for name, value in self._shown().items()
        )
        return r"\begin{array}{ll}" + r" \\ ".join(rows) + r"\end{array}"
