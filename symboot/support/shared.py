"""Settings that belong to the whole process, changed for a while by any number of threads at once."""

import contextlib
import threading
import warnings
from collections.abc import Callable, Iterator


class Shared(contextlib.ContextDecorator):
    """A context that the first thread in enters, and the last one out leaves. It may be nested."""

    def __init__(self, context: Callable[[], contextlib.AbstractContextManager[object]]) -> None:
        self._context, self._entered = context, contextlib.ExitStack()
        self._lock, self._inside = threading.Lock(), 0

    def __enter__(self) -> None:
        with self._lock:
            if not self._inside:
                self._entered.enter_context(self._context())
            self._inside += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._inside -= 1
            if not self._inside:
                self._entered.close()


kept_filters = Shared(warnings.catch_warnings)
"""Puts the warnings filters back. NumPy, SciPy and SymPy add some on import, and scikit-learn leaves one
behind when it runs in two threads.
"""


@contextlib.contextmanager
def ignoring(category: type[Warning], module: str = "sklearn") -> Iterator[None]:
    with kept_filters:
        warnings.filterwarnings("ignore", category=category, module=module)
        yield
