"""A fit on a user's own data, with its influence."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from symboot.errors import NoAnswerError
from symboot.fitting.blame import dependent, failure
from symboot.fitting.descent import descend
from symboot.fitting.design import Design
from symboot.fitting.fits import fit
from symboot.fitting.influence import Influence, Minimum, Spread
from symboot.fitting.losses import Array, Objective
from symboot.fitting.newton import FIRM, has_firm_penalty, hessian, inverse_root, newton, penalised_qr

FAINTEST = 1e-4  # times the least curvature of an interpolating fit: this penalty is as good as none
SAME_CURVATURE = 1e-3  # in every sample: a Hessian from so near gives standard errors to four digits or five
BLOCK = 4_000_000  # entries of a temporary matrix


class Regression:
    """The minimiser of the objective at predictions b + X·θ, where the intercept b has no penalty.

    `coefficients` holds b, which is 0 if there is no intercept, and then θ. Contrasts are in that order.
    """

    def __init__(
        self, X: Array, y: Array, objective: Objective, intercept: bool | float, names: Sequence[str]
    ) -> None:
        self.y, self.objective, self._names = y, objective, names
        self.design = design = Design(X, intercept, objective.l2)
        found = self._solve(objective)
        self.coefficients = design.reported(found.theta)
        if design.interpolates:  # 1 − leverage is then proportional to the penalty, which cancels
            bent = design.matrix * np.sqrt(found.curvature)[:, None]
            faintest = FAINTEST * np.linalg.svd(bent[:, design.has_intercept :], compute_uv=False)[-1] ** 2
            if objective.l2 < faintest:
                objective = replace(objective, l2=faintest)
                found = self._solve(objective)
        self.influence = Influence(design.matrix, y, objective, found)

    def _solve(self, objective: Objective) -> Minimum:
        X, y = self.design.matrix, self.y
        start = np.zeros(X.shape[1]) if objective.is_quadratic else descend(X, y, objective)
        if start is not None and (found := self._polished(start, objective)):
            curvature = objective.loss.curvature(y, X @ found.theta)
            if np.allclose(curvature, found.curvature, rtol=SAME_CURVATURE, atol=0):
                return found
        theta = None if objective.is_quadratic else self._minimiser(objective)
        if theta is None or not (found := self._polished(theta, objective, steps=0)):
            raise failure(self.design, y, objective, self._names)
        return found

    @np.errstate(all="ignore")
    def _polished(self, theta: Array, objective: Objective, steps: int = 2) -> Minimum | None:
        """Newton steps with the Hessian at θ. For the square loss one is exact, and a second mends its rounding."""
        from scipy.linalg import solve_triangular

        X, y, loss, l2 = self.design.matrix, self.y, objective.loss, objective.l2
        curvature = loss.curvature(y, X @ theta)
        root = None if self.design.interpolates else inverse_root(hessian(X, curvature, l2), FIRM)
        if root is None:
            R = penalised_qr(X, curvature, l2)[1]
            if dependent(R).any():
                return None
            root = solve_triangular(R, np.eye(len(R))).T
        for _ in range(steps):
            theta = theta - root @ (loss.slope(y, X @ theta) @ X + l2 * theta) @ root
        return Minimum(theta, curvature, root)

    def _minimiser(self, objective: Objective) -> Array | None:
        X, y = self.design.matrix, self.y
        # Without the long constant, which would hide a firm penalty.
        if has_firm_penalty(X[:, self.design.has_intercept :], objective.l2):
            return newton(X, y, np.ones(len(X)), objective, np.zeros(X.shape[1]))
        try:
            return fit(X, y, objective)
        except NoAnswerError:
            return None

    def spread(self, contrasts: Array | None = None) -> Spread:
        """Of the contrasts in the rows of a matrix; by default, of the coefficients."""
        design = self.design
        if contrasts is None and design.basis is None:  # the design's own coordinates need no product
            intercept = self.spread(np.eye(1, len(self.coefficients)))
            return Spread(
                *np.hstack([intercept, np.array(self.influence.spread())[:, design.has_intercept :]])
            )
        columns = design.coordinates() if contrasts is None else design.columns(contrasts)
        blocks = np.array_split(columns, 1 + columns.shape[1] * len(self.y) // BLOCK, axis=1)
        return Spread(*np.hstack([self.influence.spread(block) for block in blocks]))

    def textbook_variances(self, dispersion: float | None) -> dict[str, Array]:
        return self.influence.textbook_variances(self.design.coordinates(), dispersion)

    def moment_gradients(self) -> Array:
        """In the coefficients, of the log of the predictions' variance and of their mean; for n > d.

        Without an intercept, the mean is taken to be zero.
        """
        X = self.design.matrix[:, self.design.has_intercept :]
        z = X @ self.coefficients[1:]
        return np.array([[0, *(2 * z @ X / (z @ z or 1))], [self.design.has_intercept, *self.design.centre]])

    def refit(self, weights: Array) -> Array:
        """The coefficients when each sample counts so many times. Raises if that fit does not exist."""
        design, y, objective = self.design, self.y, self.objective
        if not design.is_centred:
            return design.reported(fit(design.matrix, y, objective, weights))
        # Centred afresh, so that a fit of least norm spends none of it on the intercept.
        X, shares = design.matrix.copy(), weights / weights.sum()
        centre, mean = _mean(X[:, 1:], shares), shares @ y
        X[:, 1:] -= centre
        if objective.is_quadratic:
            theta = np.append(mean / design.constant, fit(X[:, 1:], y - mean, objective, weights))
        else:
            theta = fit(X, y, objective, weights)
        theta[0] -= centre @ theta[1:] / design.constant
        return design.reported(theta)


def _mean(X: Array, shares: Array) -> Array:
    """Exact for a column that is constant: what rounding left of it would pass for a short column."""
    sample = X[np.argmax(shares)]
    return sample + shares @ (X - sample)
