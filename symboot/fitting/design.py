"""The matrix that is fitted in place of a user's X, and the way back to their coefficients."""

import numpy as np

from symboot.errors import NoAnswerError
from symboot.fitting.losses import Array
from symboot.fitting.newton import row_space

FREE = 1e8  # a constant column this long, times √λ, has a penalty of 1e-16: it is an intercept


class Design:
    """`matrix` has a constant, then centred columns, and no more of them than samples.

    `intercept` may also be a number: the value of a constant column that is penalised like the others.
    """

    def __init__(self, X: Array, intercept: bool | float, l2: float) -> None:
        self.has_intercept = bool(intercept)
        self.interpolates = len(X) <= X.shape[1] + self.has_intercept
        """Whether there are enough coefficients to fit any labels."""
        self.is_centred = is_centred = intercept is True
        self.centre = X.mean(axis=0) if is_centred else np.zeros(X.shape[1])
        self.idle = np.equal(X, X[0] if is_centred else 0).all(axis=0)
        """The columns that say nothing."""
        if self.idle.all():
            raise NoAnswerError("every covariate is constant, so there is nothing to estimate")
        self.centre[self.idle] = X[0, self.idle]
        self.basis, centre = None, self.centre
        # Differences from one sample span what the centred samples do, and are independent.
        if self.interpolates and (span := row_space(X[1:] - X[0] if is_centred else X, 0)):
            self.basis = span.basis * ~self.idle[:, None]
            X = np.pad(span.design, ((int(is_centred), 0), (0, 0)))
            centre = X.mean(axis=0) * is_centred
        # A fit that interpolates may be given a faint penalty later, on the scale of X.
        strength = l2 + (np.sum(X**2) if self.interpolates else 0)
        self.constant = FREE * strength**0.5 if is_centred and strength else float(intercept)
        self.matrix = np.empty((len(X), self.has_intercept + X.shape[1]))
        self.matrix[:, : self.has_intercept] = self.constant
        np.subtract(X, centre, out=self.matrix[:, self.has_intercept :])

    def reported(self, theta: Array) -> Array:
        """From the design's coordinates to the user's, along the last axis."""
        slopes = theta[..., self.has_intercept :]
        slopes = slopes if self.basis is None else slopes @ self.basis.T
        return np.insert(slopes, 0, self.constant * theta[..., 0] - slopes @ self.centre + 0.0, axis=-1)

    def columns(self, contrasts: Array) -> Array:
        """Contrasts in rows, as columns in the design's coordinates."""
        slopes = contrasts[:, 1:] - contrasts[:, :1] * self.centre
        slopes = slopes if self.basis is None else slopes @ self.basis
        return np.hstack([self.constant * contrasts[:, : self.has_intercept], slopes]).T

    def coordinates(self) -> Array:
        """Each coefficient as such a column."""
        return self.reported(np.eye(self.matrix.shape[1]))
