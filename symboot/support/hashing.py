"""Hashes that are computed once, for the nested keys that every solve looks up many times."""

from typing import TypeVar

T = TypeVar("T")


def remembers_hash(cls: type[T]) -> type[T]:
    """For a frozen dataclass. A pickle leaves the hash out, since another process has other hashes."""
    compute = cls.__hash__

    def remembered(self: T) -> int:
        try:
            return self.__dict__["_hash"]
        except KeyError:
            return self.__dict__.setdefault("_hash", compute(self))

    def state(self: T) -> dict[str, object]:
        return {name: value for name, value in self.__dict__.items() if name != "_hash"}

    for name, method in (("__hash__", remembered), ("__getstate__", state)):
        setattr(cls, name, method)
    return cls
