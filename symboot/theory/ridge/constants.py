"""The named means over a weight law that limits bring, as SymPy functions with any number of digits."""

import mpmath
import sympy as sp

from symboot.problem.weights import WeightLaw
from symboot.support.exclusive import exclusive
from symboot.theory.ridge.explicit import RootFunction, law_function

FLOAT_DIGITS = 17
_k, _v = sp.Symbol("j", positive=True, integer=True), sp.Symbol("v", positive=True)


class _Mean(RootFunction):
    """E f(p) over the positive weights. The arguments of f come first, and then the law's own parameters."""

    @staticmethod
    def integrand(p: sp.Expr | mpmath.mpf, *args: sp.Expr | mpmath.mpf) -> sp.Expr | mpmath.mpf:
        raise NotImplementedError

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return sp.Function.fdiff(self, argindex)

    @classmethod
    @exclusive
    def _value(cls, args: list[sp.Expr], digits: int | None) -> float | mpmath.mpf:
        own, places = len(args) - len(cls.law.symbols), digits or FLOAT_DIGITS
        law = cls.law.at(dict(zip(sorted(s.name for s in cls.law.symbols), args[own:], strict=True)))
        with mpmath.workdps(places + 5):
            numbers = [mpmath.mpf(arg.evalf(places + 5)) for arg in args[:own]]
            rule = zip(*law.rule(places + 3), strict=True)
            total = mpmath.fsum(weight * cls.integrand(p, *numbers) for p, weight in rule if p)
        return total if digits else float(total)


class _Saturation(_Mean):
    @staticmethod
    def integrand(p: sp.Expr | mpmath.mpf, *args: sp.Expr | mpmath.mpf) -> sp.Expr | mpmath.mpf:
        k, v = args
        return (p * v / (1 + p * v)) ** k

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        k, v, *own = self.args
        return k * (self - self.func(k + 1, v, *own)) / v if argindex == 2 else super().fdiff(argindex)

    def definitions(self) -> list[sp.Eq]:
        mean = self.law.mean(lambda p: self.integrand(p, _k, _v))
        return [sp.Eq(saturation(self.law, _k, _v), mean, evaluate=False)]


class _InverseMoment(_Mean):
    @staticmethod
    def integrand(p: sp.Expr | mpmath.mpf, *args: sp.Expr | mpmath.mpf) -> sp.Expr | mpmath.mpf:
        return p ** -args[0]

    def definitions(self) -> list[sp.Eq]:
        return [sp.Eq(inverse_moment(self.law, _k), self.law.inverse_moment(_k), evaluate=False)]


def saturation(law: WeightLaw, k: int | sp.Expr, v: sp.Expr) -> sp.Expr:
    """Mₖ = E[(pv/(1 + pv))ᵏ]."""
    return law_function(law, "M", _Saturation)(k, v, *sorted(law.symbols, key=str))


def inverse_moment(law: WeightLaw, k: int | sp.Expr) -> sp.Expr:
    """nₖ = E[p⁻ᵏ; p > 0]."""
    return law_function(law, "n", _InverseMoment)(k, *sorted(law.symbols, key=str))


def root(law: WeightLaw, size: sp.Expr, penalty: sp.Expr) -> sp.Expr:
    """v at α = size."""
    return law_function(law, "v")(size, penalty, *sorted(law.symbols, key=str))
