"""What one formula may run on: floats, floats with error bounds, Arb balls, rational functions, series."""

from typing import Protocol, Self


class Number(Protocol):
    """The arithmetic that every one of them has."""

    def __add__(self, other: Self, /) -> Self: ...
    def __mul__(self, other: Self, /) -> Self: ...
    def __truediv__(self, other: Self, /) -> Self: ...
