"""Results as pandas frames. pandas is slow to import, so it is loaded only here, when a frame is asked for."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Protocol, TypeVar

if TYPE_CHECKING:
    import pandas


class HasFrame(Protocol):
    def to_frame(self) -> pandas.DataFrame: ...


Framed = TypeVar("Framed", bound=HasFrame)


def frame(data: Mapping[str, object] | Sequence[Mapping[str, object]]) -> pandas.DataFrame:
    """From records, or from columns, among which a single value stands for every row."""
    import pandas

    return pandas.DataFrame(data)


class Results(list[Framed]):
    """A list of results, whose frames can be had as one."""

    def to_frame(self) -> pandas.DataFrame:
        """The rows of each, one after another."""
        import pandas

        return pandas.concat([each.to_frame() for each in self], ignore_index=True) if self else frame([])
