"""scikit-learn's penalties, on standardised features, as λ."""

import math
from typing import Any, NamedTuple

import sympy as sp

from symboot import settings
from symboot.errors import InputError, UnsupportedError
from symboot.problem.problem import PROBLEMS, Problem


class Conversion(NamedTuple):
    """λ = parameter^power · n^n_power/d."""

    estimator: str
    parameter: str
    rule: str
    power: int = 1
    n_power: int = 0

    def sentence(self, lam: float, n: int, d: int) -> str:
        strength = lam * d / n**self.n_power
        value = strength**self.power if strength or self.power > 0 else math.inf
        return (
            f"For scikit-learn's {self.estimator} on standardised features, lam = {self.rule}:"
            f" here {self.parameter} = {value:.6g}."
        )


_LOGISTIC = Conversion("LogisticRegression", "C", "1/(C*d), and its newer alpha is 1/C", power=-1)
CONVERSIONS = {
    PROBLEMS["ridge"]: Conversion("Ridge", "alpha", "alpha/d"),
    PROBLEMS["logistic"]: _LOGISTIC,
    PROBLEMS["sign"]: _LOGISTIC,
    PROBLEMS["hinge"]: Conversion("LinearSVC (hinge loss)", "C", "1/(C*d)", power=-1),
    PROBLEMS["poisson"]: Conversion("PoissonRegressor", "alpha", "alpha*n/d", n_power=1),
}


def as_lam(problem: Problem, value: Any, n: int, d: int) -> sp.Expr:
    if problem not in CONVERSIONS:
        raise UnsupportedError(f"scikit-learn has no estimator with the objective of {problem}; set lam")
    conversion = CONVERSIONS[problem]
    strength = settings.symbolic(conversion.parameter, value, ())
    if not (strength.is_positive or (strength == 0 and conversion.power > 0)):
        raise InputError(f"scikit-learn's {conversion.parameter} must be positive, not {value}")
    return strength**conversion.power * sp.Rational(int(n) ** conversion.n_power, int(d))
