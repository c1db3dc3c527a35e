"""Short ways to write a rational function: factored, with long factors in powers of a variable or a named sum."""

import functools
import math
import operator
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

import sympy as sp
from flint import fmpq, fmpq_mpoly

from symboot.algebra.field import Element, Field, is_arithmetic, to_rational
from symboot.algebra.moments import J
from symboot.algebra.products import in_powers_of

MOST_TERMS = 600  # of a numerator; a larger expression is shortened part by part
MOST_POWER = 24
SPLITS_TRIED, LONG = 3, 100  # a polynomial of more terms is split in the likeliest way alone
ONE_FRACTION = 0.85  # a factored form reads better than a sum of the same length


def _has_argument(expr: sp.Basic) -> bool:
    """Whether it is a root or an elementary function, inside which there may be more to shorten."""
    return (
        isinstance(expr, sp.Pow | sp.Abs | sp.log | sp.exp) and not is_arithmetic(expr) and not expr.is_number
    )


def _generators(expr: sp.Expr) -> Iterator[sp.Expr]:
    for node in sp.preorder_traversal(expr):
        if isinstance(node, sp.Expr) and not (node.is_Rational or is_arithmetic(node)):
            yield node.base ** sp.Rational(1, node.exp.q) if node.is_Pow and node.exp.is_Rational else node


def _independent(generators: set[sp.Expr]) -> list[sp.Expr]:
    """Without a power of e that is a whole power of another."""
    kept: list[sp.Expr] = []
    for power in sorted((x for x in generators if x.as_base_exp()[0] is sp.E), key=_smallness):
        if not any((power.as_base_exp()[1] / x.as_base_exp()[1]).is_Integer for x in kept):
            kept.append(power)
    return sorted((x for x in generators if x in kept or x.as_base_exp()[0] is not sp.E), key=str)


def _smallness(power: sp.Expr) -> tuple[sp.Expr, bool, str]:
    multiple = power.as_base_exp()[1].as_coeff_Mul()[0]
    return abs(multiple), bool(multiple < 0), str(power)


def _typical(generator: sp.Expr) -> fmpq:
    if not isinstance(generator, J):
        return fmpq(1, 2)
    value = generator.xreplace(dict.fromkeys(generator.free_symbols, sp.S.Half)).evalf(6)
    return fmpq(*float(value).as_integer_ratio()) if value.is_Number else fmpq(1, 2)


class Shortener:
    """Rewrites `exprs` and their parts.

    `names` are pairs of a polynomial and what may be written for it. Polynomials are divided with respect to
    the `leading` variables, in that order. `weights` say how many letters a symbol is worth. A factor gets the
    sign that it has where the `large` variable is large, and the others are 1/2.
    """

    def __init__(
        self,
        exprs: Sequence[sp.Expr],
        leading: Sequence[sp.Expr] = (),
        names: Sequence[tuple[sp.Expr, sp.Expr]] = (),
        weights: Mapping[sp.Expr, float] | None = None,
        large: sp.Expr | None = None,
    ) -> None:
        found = {x for expr in (*exprs, *(polynomial for polynomial, _ in names)) for x in _generators(expr)}
        self._field = field = Field([*leading, *_independent(found - set(leading))])
        self._typical = [fmpq(1000) if x == large else _typical(x) for x in (*field.generators, sp.S.One)]
        self._weights = weights or {}
        named = [(field(polynomial).numerator, name) for polynomial, name in names]
        self._divisors = [*named, *((field(x).numerator, x) for x in field.generators)]
        self._written: dict[str, sp.Expr] = {}
        self._element = functools.cache(self._in_field)
        self.size = functools.cache(self._size)
        self.shortest = functools.cache(self._shortest)

    def _size(self, expr: sp.Expr) -> float:
        """Roughly, in letters."""
        if expr.is_Rational:
            return (abs(expr.p) != 1) * len(str(abs(expr.p))) / 2 + (expr.q != 1)
        if expr.is_Pow:
            return self.size(expr.base) + 0.3 + 0.3 * (expr.exp.is_negative is True)
        if expr.is_Add or expr.is_Mul:
            return sum(map(self.size, expr.args)) + expr.is_Add * len(expr.args)
        return self.size(expr.args[0]) if _has_argument(expr) else self._weights.get(expr, 1)

    def _shortest(self, expr: sp.Expr) -> sp.Expr:
        if not (is_arithmetic(expr) or _has_argument(expr)):
            return expr
        by_parts = expr.func(*map(self.shortest, expr.args))
        nodes = sum(1 for _ in sp.preorder_traversal(by_parts))
        whole = self.factored(expr, most_terms=nodes // 2 + 2) if is_arithmetic(expr) else None
        return by_parts if whole is None or ONE_FRACTION * self.size(whole) > self.size(by_parts) else whole

    def _in_field(self, expr: sp.Expr) -> Element | None:
        """None as soon as any part of it is long."""
        if not is_arithmetic(expr):
            return self._field(expr)
        element, *others = (self._element(arg) for arg in (expr.args[:1] if expr.is_Pow else expr.args))
        if element is not None and expr.is_Pow:
            k, terms = abs(int(expr.exp)), len(element.numerator)
            is_cheap = k <= MOST_POWER and math.comb(terms + k - 1, k) <= MOST_TERMS**2
            element = element ** int(expr.exp) if is_cheap else None
        for other in others:
            if element is None or other is None or not _is_short(element):
                return None
            element = (operator.add if expr.is_Add else operator.mul)(element, other).reduced()
        return element if element is not None and _is_short(element) else None

    def factored(self, expr: sp.Expr, most_terms: int = 100) -> sp.Expr | None:
        """In lowest terms; None if a factor would have more terms."""
        element = self._element(expr)
        if element is None or any(len(factor) > most_terms for factor, _ in element.numerator.factor()[1]):
            return None
        divisors = zip(self._field.factors, element.powers, strict=False)
        below = (factor**-k for divisor, k in divisors if k for factor in self._factors(divisor))
        product = sp.Mul(*self._factors(element.numerator), *below)
        return product.xreplace({x: self.shortest(x) for x in product.find(_has_argument)})

    def _factors(self, polynomial: fmpq_mpoly) -> list[sp.Expr]:
        """As a list, since SymPy would multiply a number and a sum out."""
        constant, factors = polynomial.factor()
        parts = [to_rational(constant)]
        for factor, power in factors:
            sign = self._sign(factor)
            if (key := str(factor)) not in self._written:
                self._written[key] = self._irreducible(sign * factor)
            parts += [sp.S(sign) ** int(power), self._written[key] ** int(power)]
        return parts

    def _sign(self, polynomial: fmpq_mpoly) -> int:
        return 1 if polynomial(*self._typical) >= 0 else -1

    def named_factors(self, exprs: Sequence[sp.Expr]) -> list[sp.Expr]:
        """The polynomials worth a name, as factors of several of the `exprs`; the shortest first."""
        factors = (dict.fromkeys(x.as_base_exp()[0] for x in sp.Mul.make_args(expr)) for expr in exprs)
        counts = Counter(base for bases in factors for base in bases if base.is_Add and self.size(base) > 4)
        elements = {
            base: self._element(base) for base, count in counts.items() if (count - 1) * self.size(base) > 7
        }
        signed = (
            base * self._sign(x.numerator) for base, x in elements.items() if x is not None and not x.powers
        )
        return sorted(dict.fromkeys(signed), key=self.size)

    def _irreducible(self, polynomial: fmpq_mpoly) -> sp.Expr:
        splits = [(in_powers_of(polynomial, divisor), name) for divisor, name in self._divisors]
        splits = [(parts, name) for parts, name in splits if len(parts) > 1]
        splits.sort(key=lambda split: self._estimate(*split))
        options = [
            sp.Add(*(_added(name**k, *self._factors(part)) for k, part in enumerate(parts) if part))
            for parts, name in splits[: SPLITS_TRIED if len(polynomial) <= LONG else 1]
        ]
        return min([self._field.polynomial_expr(polynomial), *options], key=self.size)

    def _estimate(self, parts: list[fmpq_mpoly], name: sp.Expr) -> float:
        """The size, were each part only factored."""

        def size(factor: fmpq_mpoly) -> float:
            named = (self.size(x) for divisor, x in self._divisors if factor in (divisor, -divisor))
            sizes = list(map(self.size, self._field.generators))
            letters = (x for powers in factor.monoms() for x, k in zip(sizes, powers, strict=False) if k)
            return next(named, None) or sum(letters) + 1.5 * len(factor)

        return sum(
            1 + (k > 0) * self.size(name) + sum(size(factor) for factor, _ in part.factor()[1])
            for k, part in enumerate(parts[:1] if name == 0 else parts)
            if part
        )


def _added(*factors: sp.Expr) -> sp.Expr:
    """A term of a sum: + ρ(1 − 2a) in place of − ρ(2a − 1)."""
    product = sp.Mul(*factors)
    if product.as_coeff_Mul()[0] < 0:
        for total in (x for x in product.args if x.is_Add and any(y.as_coeff_Mul()[0] < 0 for y in x.args)):
            return sp.Mul(-1, -total, *(x for x in product.args if x != total))
    return product


def _is_short(element: Element) -> bool:
    return len(element.numerator) <= MOST_TERMS and sum(element.powers) <= MOST_POWER


def with_named_factors(exprs: Sequence[sp.Expr], stem: str) -> tuple[list[sp.Expr], list[sp.Eq]]:
    """The same, in names for the sums that are factors of several of them, and what those names stand for."""
    sums = Shortener(exprs).named_factors(exprs)
    names = [(base, sp.Symbol(f"{stem}{i}")) for i, base in enumerate(sums, start=1)]
    # Each sum is divided by the variable that the simpler ones lack.
    leading: dict[sp.Expr, None] = {}
    for base in sums:
        new = [x for x in sorted(set(_generators(base)), key=str) if base.has(x) and x not in leading]
        leading |= dict.fromkeys(new)
    order = list(leading)[::-1]
    short = Shortener(exprs, order, names)
    where = [
        sp.Eq(name, Shortener([base], order, names[:i]).shortest(base), evaluate=False)
        for i, (base, name) in enumerate(names)
    ]
    return list(map(short.shortest, exprs)), where
