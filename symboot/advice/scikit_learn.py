"""scikit-learn's penalties as λ, on features that are standardised or have the model's covariance."""

import math
from collections.abc import Mapping
from typing import NamedTuple, TypeAlias

import sympy as sp

from symboot.errors import InputError, UnsupportedError
from symboot.language.values import symbolic
from symboot.problem.problem import PROBLEMS, Problem

Value: TypeAlias = str | float | sp.Expr
Strength: TypeAlias = Value | Mapping[str, Value]
"""Such as "C=1" or {"C": 1}; or the value alone, for an estimator that has one name for it."""

POWERS = {"alpha": 1, "C": -1}


class Conversion(NamedTuple):
    """λ = parameter^power · n^n_power/d, for any one of `parameters`."""

    estimator: str
    parameters: tuple[str, ...]
    rule: str
    n_power: int = 0

    def sentence(self, lam: float, n: int, d: int, features: str) -> str:
        strength = lam * d / n**self.n_power
        values = {"alpha": strength, "C": 1 / strength if strength else math.inf}
        here = ", or ".join(f"{name} = {values[name]:.6g}" for name in self.parameters)
        return f"For scikit-learn's {self.estimator} on {features}, lam = {self.rule}: here {here}."

    def named(self, given: Strength) -> tuple[str, Value]:
        if isinstance(given, str) and "=" in given:
            name, _, text = given.partition("=")
            given = {name.strip(): text}
        if not isinstance(given, Mapping):
            if len(self.parameters) > 1:
                choices = " or ".join(f"{name}={given}" for name in self.parameters)
                raise InputError(
                    f"scikit-learn's {self.estimator} takes C or alpha = 1/C, by its version; write {choices}"
                )
            return self.parameters[0], given
        if len(given) != 1 or not set(given) <= set(self.parameters):
            raise InputError(
                f"scikit-learn's {self.estimator} takes one value, named {' or '.join(self.parameters)},"
                f" not {' and '.join(map(repr, given)) or 'none'}"
            )
        return next(iter(given.items()))


_LOGISTIC = Conversion("LogisticRegression", ("C", "alpha"), "1/(C*d), or alpha/d in newer versions")
CONVERSIONS = {
    PROBLEMS["ridge"]: Conversion("Ridge", ("alpha",), "alpha/d"),
    PROBLEMS["logistic"]: _LOGISTIC,
    PROBLEMS["sign"]: _LOGISTIC,
    PROBLEMS["hinge"]: Conversion("LinearSVC (hinge loss)", ("C",), "1/(C*d)"),
    PROBLEMS["poisson"]: Conversion("PoissonRegressor", ("alpha",), "alpha*n/d", n_power=1),
}


def as_lam(problem: Problem, given: Strength, n: int, d: int) -> sp.Expr:
    if problem.plain not in CONVERSIONS:
        raise UnsupportedError(f"scikit-learn has no estimator with the objective of {problem}; set lam")
    conversion = CONVERSIONS[problem.plain]
    name, value = conversion.named(given)
    strength = symbolic(name, value, ())
    if not (strength.is_number and (strength.is_positive or (strength == 0 and POWERS[name] > 0))):
        raise InputError(f"scikit-learn's {name} must be a positive number, not {value}")
    return strength ** POWERS[name] * sp.Rational(int(n) ** conversion.n_power, int(d))
