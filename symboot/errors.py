"""Everything symboot raises on purpose. A message says why, and what to try."""

import difflib
from collections.abc import Iterable

DIVIDES_BY_ZERO = "the expression divides by zero, or takes the log of zero, at these parameter values"


class SymbootError(Exception):
    """The root of symboot's exceptions; the command line prints it as one line and exits with 2."""


class InputError(SymbootError, ValueError):
    """The question is malformed, or past a stated limit."""


class UnsupportedError(SymbootError):
    """The model has no such quantity, or no such view of it."""


class NoAnswerError(SymbootError, ArithmeticError):
    """No answer exists at these parameters, or none was reached to the promised accuracy."""


def suggestion(word: str, known: Iterable[str], cutoff: float = 0.6) -> str:
    """The tail of a message about a misspelt name: the nearest known one, if any is near."""
    by_lower_case = {name.lower(): name for name in known if name != word}
    transposed = [name for name in by_lower_case if sorted(name) == sorted(word.lower())]
    nearest = transposed or difflib.get_close_matches(word.lower(), by_lower_case, n=1, cutoff=cutoff)
    return f"; did you mean '{by_lower_case[nearest[0]]}'?" if nearest else ""
