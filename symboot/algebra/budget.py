"""A limit on work that is counted, so that what is found within it does not depend on the machine's speed."""

from __future__ import annotations

from symboot.errors import NoAnswerError

# In units of one float of an array: a product of two terms, an integer of an array, a term to factor, a call.
PRODUCT, EXACT_COEFFICIENT, TERM, CALL = 4, 60, 1000, 4000


class OutOfBudgetError(NoAnswerError):
    pass


class Budget:
    def __init__(self, units: float, within: Budget | None = None) -> None:
        self.left, self._within = units, within

    def spend(self, units: float) -> None:
        """Work that cannot be paid for is not done, and so costs nothing."""
        if units > self.left:
            raise OutOfBudgetError("the proof is past its budget")
        if self._within is not None:
            self._within.spend(units)
        self.left -= units
