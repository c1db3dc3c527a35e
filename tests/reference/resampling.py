"""Biases and variances of Huber regression, the hinge, the lasso and the elastic net (Eq. 79)."""

from typing import NamedTuple

import numpy as np
from scipy import stats

from .losses import Hinge, Huber, Square
from .penalty import Penalty
from .roots import fixed_point, fixed_point_above

COUNTS = np.arange(20)  # a Poisson(1) weight is larger with a chance of 2e-19
DAMPED_STEPS = 40  # enough to bring the root finder within reach of the solution


class Fit(NamedTuple):
    weights: np.ndarray
    chances: np.ndarray
    m: float
    q: float
    v: float


class Field(NamedTuple):
    """The paper's m̂, q̂ and v̂."""

    m: float
    q: float
    v: float


class Regression:
    def __init__(self, alpha, loss, penalty):
        self.alpha, self.rho, self.loss, self.penalty = alpha, loss.rho, loss, penalty

    def field(self, fit):
        return Field(*self.alpha * self.loss.means(fit)[:3])

    def fit(self, weights, chances):
        law = np.array(weights), np.array(chances)

        def update(logs):
            return np.log(self.penalty.means(self.field(Fit(*law, *np.exp(logs))))[:3])

        logs = np.log([self.rho / 2, self.rho, 1])
        for _ in range(DAMPED_STEPS):
            logs += (update(logs) - logs) / 2
        return Fit(*law, *np.exp(fixed_point(update, logs, 1e-13)))

    def overlap(self, first, second, same_labels=True):
        """q12 of two fits on the same covariates."""
        fields = self.field(first), self.field(second)

        def update(q12):
            common = self.alpha * self.loss.product(first, second, q12, same_labels)
            return self.penalty.product(*fields, common)

        return fixed_point_above(update, self.penalty.product(*fields, 0), 1e-13 * first.q)

    def jackknife_variance(self, fit):
        """The limit of D/(1 − r), where D = q − q12 is half the mean square of two subsamples' difference.

        To first order D = E f′²·D̂, and D̂ = (1 − r) q̂ + α E h²·D: from the samples that one fit lacks, and
        from those that both have.
        """
        field = self.field(fit)
        gain, feedback = self.penalty.means(field)[3], self.alpha * self.loss.means(fit)[3]
        return gain * field.q / (1 - gain * feedback)

    def quantities(self, r):
        full = self.fit([1], [1])
        values = {
            "v_fr": full.v,
            "test_error": self.loss.test_error(full),
            "var_jk": self.jackknife_variance(full),
        }
        refitted = self.overlap(full, full, same_labels=False) if self.loss.is_noisy else full.q
        for name, q12 in (
            ("true", self.penalty.product(self.field(full), self.field(full), 0)),
            ("cond", refitted),
        ):
            values[f"var_{name}"] = full.q - q12
            values[f"bias2_{name}"] = self.rho - 2 * full.m + q12
        for name, resample, scale in (
            ("ss", self.fit([0, 1], [1 - r, r]), 1 - r),
            ("pb", self.fit(COUNTS, stats.poisson.pmf(COUNTS, 1)), 1),
        ):
            q12 = self.overlap(resample, resample)
            values[f"v_{name}"] = resample.v
            values[f"var_{name}"] = (resample.q - q12) / scale
            values[f"bias2_{name}"] = (full.q + q12 - 2 * self.overlap(full, resample)) / scale**2
        return values


def huber(alpha, lam, r, rho=1, Delta=1, **shape):
    return Regression(alpha, Huber(rho, Delta, **shape), Penalty(rho, l2=lam)).quantities(r)


def hinge(alpha, lam, r, rho=1, noise=0):
    return Regression(alpha, Hinge(rho, noise), Penalty(rho, l2=lam)).quantities(r)


def elastic_net(alpha, lam, r, l1, rho=1, Delta=1, density=1):
    return Regression(alpha, Square(rho, Delta), Penalty(rho, lam, l1, density)).quantities(r)


def lasso(alpha, lam, r, **teacher):
    return elastic_net(alpha, 0, r, l1=lam, **teacher)
