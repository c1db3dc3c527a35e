"""Standard errors from one fit: the jackknife, less what each sample's residual owes to the others' noise.

With H the objective's Hessian, uᵢ = H⁻¹xᵢ and Gᵢⱼ = xᵢ·uⱼ, leaving out sample i moves the fit by −uᵢeᵢ to first
order, where eᵢ = −ℓ′ᵢ/(1 − ℓ″ᵢGᵢᵢ). The jackknife sums the squares of those moves. But eᵢ is a residual from a fit
on the other samples, so their noise leaks into it and is counted twice. docs/diagnose.md has the formulas.
"""

from typing import NamedTuple

import numpy as np

from symboot.fitting.deletions import Deletions
from symboot.fitting.losses import Array, LogisticLoss, Objective

LONE = 1e-9  # 1 − leverage below this is rounding: the sample is fitted whatever its label
HIGH_LEVERAGE = 0.99  # beyond it, a sum over the other samples cancels if it is taken as all less one's own
FURTHEST = 3  # times its Newton step: a deletion that goes further says little about this fit
NEGLIGIBLE = 1e-4  # a penalty that shrinks the fit by less, as scikit-learn's C=1e10 does, counts as none
UNTOUCHED = 1e-12  # the share of a contrast's weight that rounding may put on a lone sample
UNSEEN = 1e-12  # an eigenvalue of the columns' correlations below this is rounding
GUESSED = 0.01  # of a contrast's variance by the model: more from directions that no sample sees is too much
FEW_ROWS = 20  # a column that varies in fewer may follow from others by chance
CHEAP_ENTRIES = 100_000  # so much of G costs next to nothing
SINGLE_RANGE = 1e4  # single precision will do unless some sample is this much noisier than the median
SINGLE_SQUARES = 1e24  # with l2 and the columns' sums of squares this near 1, nothing leaves its range
MILD_INFLATION = 20  # of a coefficient's variance by the other columns: whitening them then cancels little


class Spread(NamedTuple):
    """One entry for each contrast. All are nan where the data cannot tell its spread."""

    stderr: Array
    dof: Array
    """Of Student's t, from the number of samples that the contrast rests on; nan if there is no interval."""
    floor: Array
    """The least standard error to believe, given the noise of all samples. It matters where they are few."""


class Minimum(NamedTuple):
    theta: Array
    curvature: Array
    root: Array
    """Lower triangular; rootᵀ·root is the inverse Hessian at exactly those curvatures."""
    is_widened: bool
    """Whether they are means over a window of residuals, which stand in for refits."""


class Influence:
    """How each sample moves the fit."""

    def __init__(self, X: Array, y: Array, objective: Objective, fit: Minimum) -> None:
        loss, z, root = objective.loss, X @ fit.theta, fit.root
        self._slope, self._curvature = loss.slope(y, z), fit.curvature
        self.is_penalised = bool(objective.l2 * np.sum(root**2) > NEGLIGIBLE)
        """Whether the penalty shrinks the fit noticeably in any direction."""
        self._unseen = _unseen_directions(X, root, objective.l2)
        W, self._responses, own = _whitened(X, objective, fit)
        self._leverage = self._curvature * own
        self.lone = self._leverage > 1 - LONE
        remainder = np.where(self.lone, np.inf, 1 - self._leverage)
        needs_refits = not (loss.is_quadratic or fit.is_widened)
        self._rows = rows = self._weightiest(own * (self._slope / remainder) ** 2, needs_refits)
        G = W[rows] @ W.T

        residuals = (-self._slope / remainder)[rows, None].astype(W.dtype)
        moves = steps = W[rows] * residuals
        if needs_refits:
            moves = Deletions(W, y, z, loss).refined(rows, steps, G * residuals).astype(float)
            shortfall = _lengths(steps) / _lengths(moves)
            # Without the sample the rest may be separable. With no penalty, such data would not count at all.
            moves *= np.minimum(shortfall * (FURTHEST if self.is_penalised else 1), 1)[:, None]
            # Where other samples catch the fit sooner than its Hessian says, the leverage is in effect lower.
            remainder[rows] *= np.maximum(shortfall, 1)
        self._residuals = -self._slope / remainder
        bends = moves - W[rows] * self._residuals[rows, None]
        self._bends = bends @ root  # for those rows, θ̂ − θ₋ᵢ − uᵢeᵢ
        self.left_out = np.where(self.lone, np.nan, z - own * self._residuals)
        """The prediction for each sample by the fit that never saw it."""
        self.left_out[rows] -= np.vecdot(W[rows], bends)

        G **= 2
        G[np.arange(len(rows)), rows] = 0
        # Σⱼ ℓ″ⱼGᵢⱼ² over j ≠ i needs no product of matrices, as Xᵀℓ″X is the Hessian less the penalty.
        echo = own * (1 - self._leverage) - objective.l2 * np.vecdot(self._responses, self._responses)
        echo[rows] = G @ self._curvature.astype(G.dtype)
        typical_curvature = self._curvature @ self._leverage / self._leverage.sum()
        # Of eᵢ², the share that would be the sample's own if all were equally noisy.
        self._shares = ~self.lone / (1 + typical_curvature * np.maximum(echo, 0) / remainder**2)
        if fit.is_widened:  # where the loss itself is straight, leverage has taken nothing off the slope
            self._residuals *= np.where(
                loss.curvature(y, z) < fit.curvature, np.sqrt(1 - self._leverage * ~self.lone), 1
            )
        self._noise = self._shares * self._residuals**2
        leak = self._quadratic_form(W) - self._noise * own**2
        leak[rows] = G @ self._noise.astype(G.dtype)
        self._leak = np.maximum(leak, 0) * (self._curvature / remainder) ** 2

    def _weightiest(self, sizes: Array, needs_refits: bool) -> Array:
        """The samples whose rows of G are formed. A Newton step is only rough for those that move the fit most."""
        n, d = self._responses.shape
        chosen = self._leverage > HIGH_LEVERAGE
        if needs_refits:
            chosen[np.argsort(-sizes)[: max(d // 2, CHEAP_ENTRIES // n)]] = True
        return np.flatnonzero(chosen & ~self.lone)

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
        shares, noise, curvature = self._shares, self._noise, self._curvature * ~self.lone
        loadings, bends = self._along(contrasts)
        weights = loadings**2
        own, counted, total, alone = (
            np.stack([noise, shares * (noise + self._leak), curvature, self._curvature * self.lone]) @ weights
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
        # Other data may hold a sample that sees those directions, such as a category that is missing here.
        unseen = self._unseen if contrasts is None else contrasts.T @ self._unseen
        dof[np.vecdot(unseen, unseen) > GUESSED * total] = np.nan
        unknown = ~(alone < UNTOUCHED * total)
        return Spread(*np.where(unknown, np.nan, [np.sqrt(variance), np.maximum(dof, 1), np.sqrt(pooled)]))

    def textbook_variances(self, contrasts: Array, dispersion: float | None) -> dict[str, Array]:
        """What the usual methods give. Without a `dispersion`, the model's is estimated from the residuals."""
        n, (loadings, bends) = len(self._slope), self._along(contrasts)
        if dispersion is None:
            dispersion = self._slope @ self._slope / (self._curvature @ (1 - self._leverage))
        model, sandwich, moves = np.stack([self._curvature, self._slope**2, self._residuals**2]) @ loadings**2
        jackknife = self._scatter(loadings, bends, np.ones(n), moves) * (n - 1) / n
        return {"model-based": dispersion * model, "sandwich": sandwich, "jackknife": jackknife}

    def _along(self, contrasts: Array | None) -> tuple[Array, Array]:
        if contrasts is None:
            return self._responses, self._bends
        return self._responses @ contrasts, self._bends @ contrasts

    def _scatter(self, loadings: Array, bends: Array, weights: Array, first_order: Array) -> Array:
        """Σ weightᵢ·(δᵢ − their mean)² for the moves δ, given the sum of weightᵢ·(uᵢeᵢ)²."""
        rows = self._rows
        moves = loadings[rows] * self._residuals[rows, None]
        squares = first_order + weights[rows] @ (bends * (2 * moves + bends))
        total = (weights * self._residuals) @ loadings + weights[rows] @ bends
        return np.maximum(squares - total**2 / weights.sum(), 0)


def _whitened(X: Array, objective: Objective, fit: Minimum) -> tuple[Array, Array, Array]:
    """W with G = W·Wᵀ, the uᵢ in rows, and the diagonal of G.

    Logistic slopes are bounded and have no unit, so single precision holds them wherever nothing cancels.
    """
    may_be_single = is_mild = False
    if isinstance(objective.loss, LogisticLoss):
        squares, variances = (np.einsum("ij,ij->j", each, each) for each in (X, fit.root))
        sizes = np.append(squares[squares > 0], 1 + objective.l2)
        may_be_single = bool(sizes.min() > 1 / SINGLE_SQUARES and sizes.max() < SINGLE_SQUARES)
        is_mild = ((squares * fit.curvature.max() + objective.l2) * variances).max() < MILD_INFLATION
    for precision in (np.float32, float) if may_be_single and is_mild else (float,):
        root = fit.root.astype(precision, copy=False)
        W = _times_triangle(X.astype(precision, copy=False), root.T, lower=False)
        own = np.vecdot(W, W).astype(float)
        is_single = may_be_single and own.max() < SINGLE_RANGE and (fit.curvature * own).max() < HIGH_LEVERAGE
        if is_single:
            break
    responses = _times_triangle(W, root, lower=True).astype(float, copy=False)
    return W.astype(np.float32, copy=False) if is_single else W, responses, own


def _unseen_directions(X: Array, root: Array, l2: float) -> Array:
    """Columns N where N·Nᵀ is the part of the inverse Hessian that only the penalty sets, and other rows might.

    There are none unless n > d.
    """
    from scipy.linalg import eigh

    n, d = X.shape
    # Each such direction gives l2·H⁻¹ an eigenvalue 1, which neither its trace nor its norm can hide.
    if n <= d or l2 * np.sum(root**2) < 1 / 2 or l2 * np.linalg.norm(root @ root.T) < 1 / 2:
        return np.zeros((d, 0))
    # Among columns with many values, a relation that holds in all these rows is no accident, and holds in any.
    is_dummy = ((X.min(axis=0) == X) | (X.max(axis=0) == X)).all(axis=0)
    chosen = np.flatnonzero(is_dummy | (np.sum(np.median(X, axis=0) != X, axis=0) < FEW_ROWS))
    if not chosen.size:
        return np.zeros((d, 0))
    gram = X[:, chosen].T @ X[:, chosen]
    lengths = np.sqrt(gram.diagonal() + (gram.diagonal() == 0))[:, None]
    found = eigh(gram / lengths / lengths.T, subset_by_value=(-np.inf, UNSEEN))[1] / lengths
    directions = np.zeros((d, found.shape[1]))
    directions[chosen] = found
    return np.linalg.qr(directions)[0] / l2**0.5


def _lengths(rows: Array) -> Array:
    return np.linalg.norm(rows, axis=1) + np.finfo(rows.dtype).tiny


def _times_triangle(matrix: Array, triangle: Array, lower: bool) -> Array:
    """matrix·triangle at half the cost of a full product. The other half of `triangle` is not read."""
    from scipy.linalg import get_blas_funcs

    return get_blas_funcs("trmm", (matrix,))(1, triangle.T, matrix.T, lower=not lower).T
