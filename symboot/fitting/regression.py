"""A fit on a user's own data, with its influence; or the columns that are to blame if there is none."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from symboot.errors import NoAnswerError
from symboot.fitting.descent import descend
from symboot.fitting.fits import fit
from symboot.fitting.influence import Influence, Minimum, Spread
from symboot.fitting.losses import Array, Objective
from symboot.fitting.newton import (
    FIRM,
    has_firm_penalty,
    hessian,
    inverse_root,
    newton,
    penalised_qr,
    row_space,
)
from symboot.support.lines import listing

FREE = 1e8  # a constant column this long, times √λ, has a penalty of 1e-16: it is an intercept
COLLINEAR = 1e-7  # a column this near the span of others, relative to its length, leaves no digits
FAINTEST = 1e-4  # times the least curvature of an interpolating fit: this penalty is as good as none
WEAK_PENALTIES = (1e-5, 1e-8)  # on columns of unit length; what grows between them grows without end
SAME_CURVATURE = 1e-3  # in every sample: a Hessian from so near gives standard errors to four digits or five
BLAMED = 0.25  # of the largest part in a direction, above which a column is named
BLOCK = 4_000_000  # entries of a temporary matrix


class Regression:
    """The minimiser of the objective at predictions b + X·θ, where the intercept b has no penalty.

    `intercept` may also be a number: the value of a constant column that is penalised like the others.
    `coefficients` holds b, which is 0 if there is no intercept, and then θ. Contrasts are in that order.
    """

    def __init__(
        self, X: Array, y: Array, objective: Objective, intercept: bool | float, names: Sequence[str]
    ) -> None:
        self.y, self.objective, self._names = y, objective, names
        self.has_intercept = bool(intercept)
        self.interpolates = len(X) <= X.shape[1] + self.has_intercept
        """Whether there are enough coefficients to fit any labels."""
        self._lay_out(X, intercept)
        found = self._solve(objective)
        self.coefficients = self._reported(found.theta)
        if self.interpolates:  # 1 − leverage is then proportional to the penalty, which cancels
            bent = self._design * np.sqrt(found.curvature)[:, None]
            faintest = FAINTEST * np.linalg.svd(bent[:, self.has_intercept :], compute_uv=False)[-1] ** 2
            if objective.l2 < faintest:
                objective = replace(objective, l2=faintest)
                found = self._solve(objective)
        self.influence = Influence(self._design, y, objective, found)

    def _lay_out(self, X: Array, intercept: bool | float) -> None:
        """The design that is fitted: a constant, then centred columns, and no more of them than samples."""
        self._is_free = is_free = intercept is True
        self._centre = X.mean(axis=0) if is_free else np.zeros(X.shape[1])
        self.idle = np.equal(X, X[0] if is_free else 0).all(axis=0)
        """The columns that say nothing."""
        if self.idle.all():
            raise NoAnswerError("every covariate is constant, so there is nothing to estimate")
        self._centre[self.idle] = X[0, self.idle]
        self._basis, centre = None, self._centre
        # Differences from one sample span what the centred samples do, and are independent.
        if self.interpolates and (span := row_space(X[1:] - X[0] if is_free else X, 0)):
            self._basis = span.basis * ~self.idle[:, None]
            X = np.pad(span.design, ((int(is_free), 0), (0, 0)))
            centre = X.mean(axis=0) * is_free
        # A fit that interpolates may be given a faint penalty later, on the scale of X.
        strength = self.objective.l2 + (np.sum(X**2) if self.interpolates else 0)
        self._constant = FREE * strength**0.5 if is_free and strength else float(intercept)
        self._design = np.empty((len(X), self.has_intercept + X.shape[1]))
        self._design[:, : self.has_intercept] = self._constant
        np.subtract(X, centre, out=self._design[:, self.has_intercept :])

    def _reported(self, theta: Array) -> Array:
        """From the design's coordinates to the user's, along the last axis."""
        slopes = theta[..., self.has_intercept :]
        slopes = slopes if self._basis is None else slopes @ self._basis.T
        return np.insert(slopes, 0, self._constant * theta[..., 0] - slopes @ self._centre + 0.0, axis=-1)

    def _internal(self, contrasts: Array) -> Array:
        """Contrasts in rows, as columns in the design's coordinates."""
        slopes = contrasts[:, 1:] - contrasts[:, :1] * self._centre
        slopes = slopes if self._basis is None else slopes @ self._basis
        return np.hstack([self._constant * contrasts[:, : self.has_intercept], slopes]).T

    def _solve(self, objective: Objective) -> Minimum:
        X, y = self._design, self.y
        start = np.zeros(X.shape[1]) if objective.is_quadratic else descend(X, y, objective)
        if start is not None and (found := self._polished(start, objective)):
            curvature = objective.loss.curvature(y, X @ found.theta)
            if np.allclose(curvature, found.curvature, rtol=SAME_CURVATURE, atol=0):
                return found
        theta = None if objective.is_quadratic else self._minimiser(objective)
        if theta is None or not (found := self._polished(theta, objective, steps=0)):
            raise self._failure()
        return found

    @np.errstate(all="ignore")
    def _polished(self, theta: Array, objective: Objective, steps: int = 2) -> Minimum | None:
        """Newton steps with the Hessian at θ. For the square loss one is exact, and a second mends its rounding."""
        from scipy.linalg import solve_triangular

        X, y, loss, l2 = self._design, self.y, objective.loss, objective.l2
        curvature = loss.curvature(y, X @ theta)
        root = None if self.interpolates else inverse_root(hessian(X, curvature, l2), FIRM)
        if root is None:
            R = penalised_qr(X, curvature, l2)[1]
            if _dependent(R).any():
                return None
            root = solve_triangular(R, np.eye(len(R))).T
        for _ in range(steps):
            theta = theta - root @ (loss.slope(y, X @ theta) @ X + l2 * theta) @ root
        return Minimum(theta, curvature, root)

    def _minimiser(self, objective: Objective) -> Array | None:
        X, y = self._design, self.y
        if has_firm_penalty(X[:, self.has_intercept :], objective.l2):  # which the long constant would hide
            return newton(X, y, np.ones(len(X)), objective, np.zeros(X.shape[1]))
        try:
            return fit(X, y, objective)
        except NoAnswerError:
            return None

    def _failure(self) -> NoAnswerError:
        X, l2 = self._design, self.objective.l2
        remedy = "raise lam" if l2 else "set lam > 0"
        lengths = np.linalg.norm(X, axis=0)
        R = penalised_qr(X, np.ones(len(X)), l2)[1]
        if _dependent(R).any():
            last = int(np.argmax(_dependent(R)))
            name = f"column '{self._names[last - self.has_intercept]}'"
            if not lengths[last]:
                return NoAnswerError(f"{name} is constant; drop it, or {remedy}")
            others = self._blamed(np.linalg.solve(R[:last, :last], R[:last, last]) * lengths[:last], FIRM)
            return NoAnswerError(f"{name} repeats, or follows from, {others}; drop one, or {remedy}")
        if self.objective.loss.always_has_fit:
            return NoAnswerError(f"too few residuals are within the threshold; raise it, or {remedy}")
        if l2 or self.interpolates:
            return NoAnswerError(f"no finite fit was found: the labels are separable, or nearly; {remedy}")
        try:
            firm, loose = (fit(X / lengths, self.y, replace(self.objective, l2=l2)) for l2 in WEAK_PENALTIES)
        except NoAnswerError:
            return NoAnswerError(
                "no fit was found, even with a penalty; has the loss a minimum at these labels?"
            )
        return NoAnswerError(
            f"no finite fit exists: the labels are separable, in some rows or all, by"
            f" {self._blamed(loose - firm, BLAMED)}; {remedy}"
        )

    def _blamed(self, direction: Array, share: float) -> str:
        parts = abs(direction[self.has_intercept :])
        named = [self._names[j] for j in np.argsort(-parts) if parts[j] > share * parts.max()]
        return listing("column", named) if named else "the intercept"

    def spread(self, contrasts: Array | None = None) -> Spread:
        """Of the contrasts in the rows of a matrix; by default, of the coefficients."""
        if contrasts is None and self._basis is None:  # the design's own coordinates need no product
            intercept = self.spread(np.eye(1, len(self.coefficients)))
            return Spread(*np.hstack([intercept, np.array(self.influence.spread())[:, self.has_intercept :]]))
        columns = self._coordinates() if contrasts is None else self._internal(contrasts)
        blocks = np.array_split(columns, 1 + columns.shape[1] * len(self.y) // BLOCK, axis=1)
        return Spread(*np.hstack([self.influence.spread(block) for block in blocks]))

    def _coordinates(self) -> Array:
        """Each coefficient as a column in the design's coordinates."""
        return self._reported(np.eye(self._design.shape[1]))

    def textbook_variances(self, dispersion: float | None) -> dict[str, Array]:
        return self.influence.textbook_variances(self._coordinates(), dispersion)

    def moment_gradients(self) -> Array:
        """In the coefficients, of the log of the predictions' variance and of their mean; for n > d.

        Without an intercept, the mean is taken to be zero.
        """
        X = self._design[:, self.has_intercept :]
        z = X @ self.coefficients[1:]
        return np.array([[0, *(2 * z @ X / (z @ z or 1))], [self.has_intercept, *self._centre]])

    def refit(self, weights: Array) -> Array:
        """The coefficients when each sample counts so many times. Raises if that fit does not exist."""
        if not self._is_free:
            return self._reported(fit(self._design, self.y, self.objective, weights))
        # Centred afresh, so that a fit of least norm spends none of it on the intercept.
        X, shares = self._design.copy(), weights / weights.sum()
        centre, mean = _mean(X[:, 1:], shares), shares @ self.y
        X[:, 1:] -= centre
        if self.objective.is_quadratic:
            theta = np.append(mean / self._constant, fit(X[:, 1:], self.y - mean, self.objective, weights))
        else:
            theta = fit(X, self.y, self.objective, weights)
        theta[0] -= centre @ theta[1:] / self._constant
        return self._reported(theta)


def _mean(X: Array, shares: Array) -> Array:
    """Exact for a column that is constant: what rounding left of it would pass for a short column."""
    sample = X[np.argmax(shares)]
    return sample + shares @ (X - sample)


def _dependent(R: Array) -> Array:
    """Which columns of a QR factorisation add nothing to those before them."""
    return ~(abs(R.diagonal()) > COLLINEAR * np.linalg.norm(R, axis=0))
