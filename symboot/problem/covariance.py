"""The covariance Σ of the features, as far as the theory sees it: its eigenvalues σ, and the teacher's energy t.

⟨·⟩ is the mean over the eigenvalues. t is the teacher's squared coefficient in a direction, so ρ = ⟨σt⟩.
"""

from __future__ import annotations

import functools
import itertools
import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

import mpmath
import sympy as sp
from flint import arb, ctx
from sympy.printing.printer import Printer

from symboot.algebra.balls import BITS_PER_DIGIT, to_ball, to_mpf
from symboot.algebra.domain import rational
from symboot.errors import UnsupportedError
from symboot.problem.parameters import Parameter, rho
from symboot.support.hashing import remembers_hash

MOST_MOMENTS = 16  # that have names
FEW = 12  # distinct eigenvalues; with more, a moment is too long a fraction to read, and is shown by its name
GUARD_BITS = 40
ROUNDING = 1e-14  # of the mean of a matrix's eigenvalues

Number: TypeAlias = float | sp.Rational


@dataclass(frozen=True)
class Covariance(ABC):
    name: str = field(compare=False)

    is_singular = False
    count: int | None = field(default=None, compare=False, kw_only=True)
    """Of its eigenvalues, if they were listed, or are a matrix's."""

    @property
    def rank(self) -> sp.Expr:
        """The share of the eigenvalues that are not zero."""
        return sp.S.One

    @abstractmethod
    def mean(self, k: int, j: int = 0) -> sp.Expr:
        """⟨σᵏtʲ⟩, exactly."""

    def require_known(self) -> None:
        """Refuse one that has no numbers."""
        if self == ANY:
            raise UnsupportedError(
                "the covariance `any` has series only; for a number, name one such as ar1(0.8), or give a matrix"
            )

    def require_variable(self, *parameters: sp.Symbol) -> None:
        """Refuse to move a parameter that its moments hide."""
        if self == ANY and rho in parameters:
            raise UnsupportedError(
                "the moments T0, T1, ... of the covariance `any` grow with rho, so it cannot be varied;"
                " name a covariance"
            )

    @functools.cached_property
    def moments(self) -> dict[str, sp.Expr]:
        """Sₖ = ⟨σ⁻ᵏ⟩ and Tₖ = ⟨tσ⁻ᵏ⟩, by name, as far as they are finite. `sigma_mean` is ⟨σ⟩, if it is no fraction."""
        orders = () if self.is_singular else range(1, MOST_MOMENTS + 1)
        named = {f"S{k}": self.mean(-k) for k in orders} | {f"T{k}": self.mean(-k, 1) for k in (0, *orders)}
        return named | {str(constant): constant for constant in named["T0"].atoms(MeanOf)}


@remembers_hash
@dataclass(frozen=True)
class Eigenvalues(Covariance):
    """Distinct `values` with their `shares` and the teacher's `energies`, each up to a factor."""

    values: tuple[Number, ...]
    shares: tuple[Number, ...]
    energies: tuple[Number, ...] | None = None
    """None if the teacher has the same in every direction."""

    def __reduce__(self) -> tuple[object, ...]:
        """Without what is cached, since its moments refer back to it."""
        columns = self.values, self.shares, self.energies
        return functools.partial(Eigenvalues, count=self.count), (self.name, *columns)

    @functools.cached_property
    def is_singular(self) -> bool:  # type: ignore[override]
        return any(x == 0 for x in self.values)

    @property
    def rank(self) -> sp.Expr:
        values, shares, _ = self.exact
        return sp.Add(*itertools.compress(shares, values)) / sp.Add(*shares)

    @functools.cached_property
    def exact(self) -> list[list[sp.Rational]]:
        """The values, the shares and the energies."""
        columns = (self.values, self.shares, self.energies or (1,) * len(self.values))
        convert = functools.cache(rational)
        values, shares, energies = (list(map(convert, column)) for column in columns)
        if self._is_standardised:
            values[-1] += sum(p * (1 - x) for x, p in zip(values, shares, strict=True)) / shares[-1]
        return [values, shares, energies]

    @functools.cached_property
    def _is_standardised(self) -> bool:
        """Whether only rounding keeps ⟨σ⟩ from 1, as for a correlation matrix. Then it is taken to be 1."""
        terms = (x * p for x, p in zip(self.values, self.shares, strict=True))
        return self.count is not None and math.isclose(math.fsum(terms), self.count, rel_tol=ROUNDING)

    def mean(self, k: int, j: int = 0) -> sp.Expr:
        if j < 0 and not all(self.energies or ()):
            raise UnsupportedError(
                f"this series needs the inverse of the teacher's energies, and {self.name} has a zero; use evaluate"
            )
        return rho**j * self._plain(k, j) / self._plain(1, 1) ** j

    def _plain(self, k: int, j: int) -> sp.Expr:
        if k == 1 and self._is_standardised:
            return sp.S.One
        if k and len(self.values) > FEW and not self.energies:
            return MeanOf(self, k)
        return _power_mean(self.exact, k, j) if k or self.energies else sp.S.One


def _power_mean(columns: Sequence[Sequence[arb | sp.Rational]], k: int, j: int) -> sp.Expr:
    return sum(p * x**k * t**j for x, p, t in zip(*columns, strict=True)) / sum(columns[1])


class MeanOf(sp.NumberSymbol):
    """⟨σᵏ⟩ for many eigenvalues: an exact constant, which `evalf` gives to any precision."""

    __slots__ = ("key",)
    key: tuple[Eigenvalues, int]
    is_positive = True

    def __new__(cls, covariance: Eigenvalues, k: int) -> MeanOf:
        constant: MeanOf = sp.AtomicExpr.__new__(cls)
        constant.key = covariance, k
        return constant

    def __getnewargs__(self) -> tuple[Eigenvalues, int]:
        return self.key

    def _hashable_content(self) -> tuple[int, int]:
        return hash(self.key[0]), self.key[1]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, MeanOf) and self.key == other.key

    def __hash__(self) -> int:
        return hash(self.key)

    def _as_mpf_val(self, bits: int) -> tuple[int, ...]:
        return _value(*self.key, 64 * (bits // 64 + 1))._mpf_

    def _sympystr(self, printer: Printer) -> str:
        return f"S{-self.key[1]}" if self.key[1] < 0 else "sigma_mean"

    def _latex(self, printer: Printer) -> str:
        return f"S_{{{-self.key[1]}}}" if self.key[1] < 0 else r"\bar\sigma"

    def _pythoncode(self, printer: Printer) -> str:
        return repr(float(self))

    _numpycode = _mpmathcode = _pythoncode


@functools.lru_cache(maxsize=256)
def _value(covariance: Eigenvalues, k: int, bits: int) -> mpmath.mpf:
    with ctx.workprec(bits + GUARD_BITS):
        balls = [list(map(to_ball, column)) for column in covariance.exact]
        return to_mpf(_power_mean(balls, k, 0), int(bits / BITS_PER_DIGIT) + 1)


@dataclass(frozen=True)
class Autoregressive(Covariance):
    """Σᵢⱼ = φ^|i − j|, so that 1/σ = (1 − 2φ·cos ω + φ²)/(1 − φ²) with ω uniform."""

    phi: sp.Rational

    def mean(self, k: int, j: int = 0) -> sp.Expr:
        # Both ⟨σ⁻ⁿ⟩ and ⟨σⁿ⁺¹⟩ are Laplace's integrals for Legendre's polynomial of degree n.
        return rho**j * sp.legendre(max(-k, k - 1), (1 + self.phi**2) / (1 - self.phi**2))


class Moment(Parameter):
    """Sₖ or Tₖ of any covariance. It is no parameter: the moments cannot be set one by one."""

    __slots__ = ()


@dataclass(frozen=True)
class AnyCovariance(Covariance):
    def mean(self, k: int, j: int = 0) -> sp.Expr:
        if (k, j) in ((0, 0), (1, 1)):
            return rho**j
        if j not in (0, 1):
            raise UnsupportedError(
                "this series needs other powers of the teacher's energies than the moments S and T hold;"
                " name a covariance, such as ar1(0.8)"
            )
        if not 0 <= -k <= MOST_MOMENTS:
            raise UnsupportedError(
                f"this series needs more than the moments up to S{MOST_MOMENTS} and T{MOST_MOMENTS};"
                " name a covariance, such as ar1(0.8)"
            )
        return Moment(f"{'ST'[j]}{-k}", positive=True)


IDENTITY = Eigenvalues("identity", (1,), (1,))
ANY = AnyCovariance("any")
EXAMPLE = Eigenvalues("an example", (0.3, 1.1, 2.9), (5, 3, 2), (7, 2, 3))
"""One with nothing special about it."""
