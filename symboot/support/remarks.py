"""What a user should be told beside a number, such as that an optimum lies at an end of its range."""

import contextlib
import itertools
import sys
import traceback
import warnings
from collections.abc import Callable, Iterator
from contextvars import ContextVar

SHOWN = 3
_heard: ContextVar[dict[str, None] | None] = ContextVar("remarks", default=None)


def remark(text: str) -> None:
    """It is lost unless someone is listening."""
    if (heard := _heard.get()) is not None:
        heard[text] = None


def _warn(text: str) -> None:
    frames = (frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_stack(sys._getframe()))
    own = itertools.takewhile(lambda module: module.startswith(("symboot.", "contextlib")), frames)
    warnings.warn(text, UserWarning, stacklevel=1 + len(list(own)))


@contextlib.contextmanager
def silence() -> Iterator[dict[str, None]]:
    """Keep remarks from the user, as those about the points that a search or a hunt tries."""
    heard: dict[str, None] = {}
    token = _heard.set(heard)
    try:
        yield heard
    finally:
        _heard.reset(token)


@contextlib.contextmanager
def told(tell: Callable[[str], None] = _warn) -> Iterator[None]:
    """Tell each remark once, at the end, unless someone further out is listening."""
    with silence() as heard:
        yield
    for text in list(heard)[:SHOWN]:
        (tell if _heard.get() is None else remark)(text)
