"""One lock around the work that threads cannot share.

Arb's and mpmath's precisions belong to the whole process, and lazy series grow in place inside caches. That
work holds Python's own lock nearly throughout, so taking turns costs threads no time.
"""

import functools
import os
import threading
from collections.abc import Callable
from contextvars import ContextVar
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")
_LOCK = threading.RLock()
_HELD = ContextVar("held", default=False)

if hasattr(os, "register_at_fork"):  # or a child could inherit the lock from a thread that it does not have
    os.register_at_fork(before=_LOCK.acquire, after_in_parent=_LOCK.release, after_in_child=_LOCK.release)


def is_held() -> bool:
    """By this thread."""
    return _HELD.get()


def exclusive(function: Callable[P, T]) -> Callable[P, T]:
    """`function`, run by one thread at a time. It must not wait for another thread that uses symboot.

    Nor may it run under a `cached_property`, which holds a lock of its own in Python 3.11.
    """

    @functools.wraps(function)
    def in_turn(*args: P.args, **kwargs: P.kwargs) -> T:
        with _LOCK:
            token = _HELD.set(True)
            try:
                return function(*args, **kwargs)
            finally:
                _HELD.reset(token)

    return in_turn
