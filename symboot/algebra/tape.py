"""SymPy expressions compiled to a flat list of operations, each shared subexpression once.

The same tape runs on floats with error bounds, on Arb balls, on rational functions and on series, so a
formula is written once and nothing is generated or executed as source code.
"""

import operator
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import sympy as sp

T = TypeVar("T")
_FUNCTIONS: dict[Any, Callable[..., Any]] = {
    sp.exp: operator.methodcaller("exp"),
    sp.log: operator.methodcaller("log"),
    sp.atan: operator.methodcaller("atan"),
    sp.Abs: abs,
}


class Tape:
    """Values need + × /, abs, and the methods `root(n)`, `exp()`, `log()` and `atan()`.

    `leaves` are the numbers, symbols and other subexpressions whose values the caller supplies.
    """

    def __init__(self, formulas: Sequence[sp.Expr]) -> None:
        self.leaves: list[sp.Expr] = []
        self._steps: list[tuple[Callable[..., Any], int, int | None]] = []
        self._slots: dict[Any, int] = {}
        self._outputs = [self._compile(formula) for formula in formulas]
        last_uses = {x: slot for slot, (_, a, b) in enumerate(self._steps) for x in (a, b) if x is not None}
        self._spent: list[list[int]] = [[] for _ in self._steps]
        for x in last_uses.keys() - self._outputs:
            self._spent[last_uses[x]].append(x)

    def run(self, leaves: Sequence[T]) -> list[T]:
        # Results count up from slot 0 and leaves down from slot −1, so neither count is needed in advance.
        slots: list[Any] = [None] * len(self._steps) + list(reversed(leaves))
        for slot, (operation, a, b) in enumerate(self._steps):
            slots[slot] = operation(slots[a]) if b is None else operation(slots[a], slots[b])
            for spent in self._spent[slot]:  # so that arrays reuse memory that is still in the cache
                slots[spent] = None
        return [slots[output] for output in self._outputs]

    def __call__(self, leaf: Callable[[sp.Expr], T]) -> list[T]:
        return self.run([leaf(expr) for expr in self.leaves])

    def _emit(self, operation: Callable[..., Any], a: int, b: int | None = None) -> int:
        step = (operation, a, b)
        if step not in self._slots:
            self._slots[step] = len(self._steps)
            self._steps.append(step)
        return self._slots[step]

    def _compile(self, expr: sp.Expr) -> int:
        if expr not in self._slots:
            self._slots[expr] = self._translate(expr)
        return self._slots[expr]

    def _translate(self, expr: sp.Expr) -> int:
        if expr.is_Add:
            return self._fold(operator.add, expr.args)
        if expr.is_Mul or (expr.is_Pow and _is_reciprocal(expr)):
            factors = sp.Mul.make_args(expr)
            above = self._fold(operator.mul, [f for f in factors if not _is_reciprocal(f)] or [sp.S.One])
            below = [
                f.base if f.exp == -1 else sp.Pow(f.base, -f.exp) for f in filter(_is_reciprocal, factors)
            ]
            return self._emit(operator.truediv, above, self._fold(operator.mul, below)) if below else above
        if expr.is_Pow:
            return self._power(self._compile(expr.base), expr.exp)
        if expr.func in _FUNCTIONS:
            return self._emit(_FUNCTIONS[expr.func], self._compile(expr.args[0]))
        self.leaves.append(expr)
        return -len(self.leaves)

    def _fold(self, operation: Callable[..., Any], terms: Sequence[sp.Expr]) -> int:
        # Halving keeps a long sum shallow, which lazy series need to stay within Python's stack.
        if len(terms) == 1:
            return self._compile(terms[0])
        half = len(terms) // 2
        return self._emit(operation, self._fold(operation, terms[:half]), self._fold(operation, terms[half:]))

    def _power(self, base: int, exponent: sp.Expr) -> int:
        if not exponent.is_Rational:
            logarithm = self._emit(_FUNCTIONS[sp.log], base)
            return self._emit(
                _FUNCTIONS[sp.exp], self._emit(operator.mul, logarithm, self._compile(exponent))
            )
        if exponent.q > 1:
            base = self._emit(operator.methodcaller("root", int(exponent.q)), base)
        return self._whole_power(base, int(exponent.p))

    def _whole_power(self, base: int, n: int) -> int:
        # By products, since Arb's own power of a ball around zero is nan.
        if n == 1:
            return base
        half = self._whole_power(base, n // 2)
        square = self._emit(operator.mul, half, half)
        return self._emit(operator.mul, square, base) if n % 2 else square


def _is_reciprocal(factor: sp.Expr) -> bool:
    return bool(factor.is_Pow and factor.exp.is_Rational and factor.exp.p < 0)
