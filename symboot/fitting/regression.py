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
from symboot.fitting.losses import Array, ArrayLoss, Objective
from symboot.fitting.newton import FIRM, has_firm_penalty, hessian, inverse_root, newton, penalised_qr

FAINTEST = 1e-4  # times the least curvature of an interpolating fit: this penalty is as good as none
SAME_CURVATURE = 1e-3  # in every sample: a Hessian from so near gives standard errors to four digits or five
BLOCK = 4_000_000  # entries of a temporary matrix


class Regression:
    """The minimiser of the objective at predictions b + X·θ, where the intercept b has no penalty.

    `coefficients` holds b, which is 0 if there is no intercept, and then θ. Contrasts are in that order.
    """

    def __init__(
        self,
        X: Array,
        y: Array,
        objective: Objective,
        intercept: bool | float,
        names: Sequence[str],
        is_of_residual: bool,
    ) -> None:
        self.y, self.objective, self._names, self._is_of_residual = y, objective, names, is_of_residual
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
        found = None if start is None else self._polished(start, objective)
        theta = found.theta if found else self._minimiser(objective)
        if theta is not None:
            z, wide = X @ theta, None
            if self._is_of_residual and not (objective.is_quadratic or self.design.interpolates):
                wide = _widened_curvature(objective.loss, y, z, X.shape[1])
            if wide is not None:
                found = self._minimum(theta, wide, objective.l2, is_widened=True)
            found = found or self._minimum(theta, objective.loss.curvature(y, z), objective.l2)
        if not found:
            raise failure(self.design, y, objective, self._names)
        return found

    @np.errstate(all="ignore")
    def _polished(self, theta: Array, objective: Objective) -> Minimum | None:
        """Newton steps with the Hessian at θ; None unless that is also the Hessian where they end."""
        X, y, loss, l2 = self.design.matrix, self.y, objective.loss, objective.l2
        if not (start := self._minimum(theta, loss.curvature(y, X @ theta), l2)):
            return None
        for _ in range(2):  # for the square loss one is exact, and a second mends its rounding
            theta = theta - start.root @ (loss.slope(y, X @ theta) @ X + l2 * theta) @ start.root
        is_same = np.allclose(loss.curvature(y, X @ theta), start.curvature, rtol=SAME_CURVATURE, atol=0)
        return start._replace(theta=theta) if is_same else None

    def _minimum(self, theta: Array, curvature: Array, l2: float, is_widened: bool = False) -> Minimum | None:
        """None if the Hessian is singular."""
        from scipy.linalg import solve_triangular

        X = self.design.matrix
        root = None if self.design.interpolates else inverse_root(hessian(X, curvature, l2), FIRM)
        if root is None:
            R = penalised_qr(X, curvature, l2)[1]
            if dependent(R).any():
                return None
            root = solve_triangular(R, np.eye(len(R))).T
        return Minimum(theta, curvature, root, is_widened)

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


def _widened_curvature(loss: ArrayLoss, y: Array, z: Array, d: int) -> Array | None:
    """For a loss of y − z that bends at too few residuals, as Huber's may: its mean curvature over a window.

    A Hessian of those few says nothing of how far the fit would move, as others take their place at once.
    """
    n, curvature = len(y), loss.curvature(y, z)
    # A fit can put d residuals on the bend. The others there are a density estimate, whose bias grows with them.
    enough = d + int(min((n - d) / 2, max(2 * n ** (2 / 3), 3 * d)))
    width = np.partition(abs(y - z), enough)[enough]
    if curvature.sum() ** 2 > enough * (curvature @ curvature) or not width:
        return None
    wide = (loss.slope(y, z + width) - loss.slope(y, z - width)) / (2 * width)
    return (
        np.maximum(wide, 0) if wide.sum() < curvature.sum() else None
    )  # or else the loss bends most far out


def _mean(X: Array, shares: Array) -> Array:
    """Exact for a column that is constant: what rounding left of it would pass for a short column."""
    sample = X[np.argmax(shares)]
    return sample + shares @ (X - sample)
