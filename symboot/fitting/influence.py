"""Standard errors from one fit: the jackknife, less what each sample's residual owes to the others' noise.

With H the objective's Hessian, uᵢ = H⁻¹xᵢ and Gᵢⱼ = xᵢ·uⱼ, leaving out sample i moves the fit by −uᵢeᵢ to first
order, where eᵢ = −ℓ′ᵢ/(1 − ℓ″ᵢGᵢᵢ). The jackknife sums the squares of those moves. But eᵢ is a residual from a fit
on the other samples, so their noise leaks into it and is counted twice. docs/diagnose.md has the formulas.
"""

from typing import NamedTuple

import numpy as np

from symboot.fitting.losses import Array, Objective, derivative_at

LONE = 1e-9  # 1 − leverage below this is rounding: the sample is fitted whatever its label
HIGH_LEVERAGE = 0.99  # beyond it, a sum over the other samples cancels if it is taken as all less one's own
UNTOUCHED = 1e-12  # the share of a contrast's weight that rounding may put on a lone sample
CHEAP_ENTRIES = 100_000  # so much of G costs next to nothing
SINGLE_RANGE = 1e4  # single precision will do unless some sample is this much noisier than the median


class Spread(NamedTuple):
    """One entry for each contrast. All are nan where the data cannot tell its spread."""

    stderr: Array
    dof: Array
    """Of Student's t, from the number of samples that the contrast rests on."""
    floor: Array
    """The least standard error to believe, given the noise of all samples. It matters where they are few."""


class Influence:
    """How each sample moves the fit θ. `root` is lower triangular, and rootᵀ·root is the inverse Hessian."""

    def __init__(self, X: Array, y: Array, theta: Array, objective: Objective, root: Array) -> None:
        loss, z = objective.loss, X @ theta
        self.slope, self.curvature = loss.slope(y, z), loss.curvature(y, z)
        whitened = _times_triangle(X, root.T, lower=False)
        self.responses = _times_triangle(whitened, root, lower=True)
        """Row i is uᵢ."""
        own = np.vecdot(whitened, whitened)
        self.leverage = self.curvature * own
        self.lone = self.leverage > 1 - LONE
        remainder = np.where(self.lone, np.inf, 1 - self.leverage)
        self.residuals = -self.slope / remainder
        self.left_out = np.where(self.lone, np.nan, z - own * self.residuals)
        """The prediction for each sample by the fit that never saw it."""

        # ℓ‴ overflows only far out in a tail, where it vanishes.
        skew = (
            0 * z
            if loss.is_quadratic
            else np.nan_to_num(derivative_at(loss.expr, 3, y, z), posinf=0, neginf=0)
        )
        self._rows = rows = self._weightiest(own, skew.any())
        squares = whitened[rows] @ whitened.T
        squares **= 2
        squares[np.arange(len(rows)), rows] = 0  # Gᵢⱼ² for those rows, and j ≠ i

        # Σⱼ ℓ″ⱼGᵢⱼ² needs no product of matrices, as Xᵀℓ″X is the Hessian less the penalty.
        echo = own * (1 - self.leverage) - objective.l2 * np.vecdot(self.responses, self.responses)
        echo[rows] = squares @ self.curvature
        typical_curvature = self.curvature @ self.leverage / self.leverage.sum()
        self._shares = ~self.lone / (1 + typical_curvature * np.maximum(echo, 0) / remainder**2)
        """Of eᵢ², the part that would be the sample's own if all were equally noisy."""
        self._noise = self._shares * self.residuals**2

        leak = self._quadratic_form(whitened) - self._noise * own**2
        leak[rows] = squares @ self._noise
        self._leak = np.maximum(leak, 0) * (self.curvature / remainder) ** 2

        squares *= skew
        self._bends = self.residuals[rows, None] ** 2 / 2 * (squares @ self.responses)
        """For those rows, the second-order term of θ̂ − θ₋ᵢ."""

    def _weightiest(self, own: Array, bends: bool) -> Array:
        """The samples whose rows of G are formed. The second-order term is nearly all in a few of them."""
        n, d = self.responses.shape
        chosen = self.leverage > HIGH_LEVERAGE
        if bends:
            chosen[np.argsort(-own * self.residuals**2)[: max(d // 2, CHEAP_ENTRIES // n)]] = True
        return np.flatnonzero(chosen)

    def _quadratic_form(self, whitened: Array) -> Array:
        """Σⱼ Gᵢⱼ²·noiseⱼ for each i, in nd² steps."""
        unit = self._noise.max() or 1.0
        is_even = unit < SINGLE_RANGE * np.median(self._noise)
        W = whitened.astype(np.float32 if is_even else float, copy=False)
        scaled = W * np.sqrt(self._noise / unit).astype(W.dtype)[:, None]
        half = scaled.T @ scaled
        half.flat[:: len(half) + 1] /= 2
        del scaled
        return 2 * unit * np.vecdot(_times_triangle(W, half, lower=True), W).astype(float)

    @np.errstate(invalid="ignore", divide="ignore")
    def spread(self, contrasts: Array | None = None) -> Spread:
        """Of c·θ̂ for each column c of `contrasts`; by default, of each entry of θ̂."""
        shares, noise, curvature = self._shares, self._noise, self.curvature * ~self.lone
        loadings, bends = self._along(contrasts)
        weights = loadings**2
        own, counted, total, alone = (
            np.stack([noise, shares * (noise + self._leak), curvature, self.curvature * self.lone]) @ weights
        )
        variance = self._scatter(loadings, bends, shares, own) * np.where(counted > 0, own / counted, 0)
        weights **= 2
        samples = total**2 / (curvature**2 @ weights)
        # Satterthwaite's rule. Residuals are also correlated, the more so the nearer d is to n.
        dof = 1 / (1 / samples + 2 * (1 / shares[~self.lone].mean() - 1) / len(shares))
        # A few samples may all miss a rare label or a heavy tail, which the others show.
        dispersion = noise.sum() / curvature.sum()
        kurtosis = np.sum((noise / (dispersion or 1)) ** 2) / (curvature @ curvature)
        pooled = dispersion * total * kurtosis / (kurtosis + samples)
        unknown = ~(alone < UNTOUCHED * total)
        return Spread(*np.where(unknown, np.nan, [np.sqrt(variance), np.maximum(dof, 1), np.sqrt(pooled)]))

    def textbook_variances(self, contrasts: Array, dispersion: float | None) -> dict[str, Array]:
        """What the usual methods give. Without a `dispersion`, the model's is estimated from the residuals."""
        n, (loadings, bends) = len(self.slope), self._along(contrasts)
        if dispersion is None:
            dispersion = self.slope @ self.slope / (self.curvature @ (1 - self.leverage))
        model, sandwich, moves = np.stack([self.curvature, self.slope**2, self.residuals**2]) @ loadings**2
        jackknife = self._scatter(loadings, bends, np.ones(n), moves) * (n - 1) / n
        return {"model-based": dispersion * model, "sandwich": sandwich, "jackknife": jackknife}

    def _along(self, contrasts: Array | None) -> tuple[Array, Array]:
        if contrasts is None:
            return self.responses, self._bends
        return self.responses @ contrasts, self._bends @ contrasts

    def _scatter(self, loadings: Array, bends: Array, weights: Array, first_order: Array) -> Array:
        """Σ weightᵢ·(δᵢ − their mean)² for the moves δ, given the sum of weightᵢ·δᵢ² to first order."""
        rows = self._rows
        moves = loadings[rows] * self.residuals[rows, None]
        squares = first_order + weights[rows] @ (bends * (2 * moves + bends))
        total = (weights * self.residuals) @ loadings + weights[rows] @ bends
        return np.maximum(squares - total**2 / weights.sum(), 0)


def _times_triangle(matrix: Array, triangle: Array, lower: bool) -> Array:
    """matrix·triangle at half the cost of a full product. The other half of `triangle` is not read."""
    from scipy.linalg import get_blas_funcs

    return get_blas_funcs("trmm", (matrix,))(1, triangle.T, matrix.T, lower=not lower).T
