"""Gaussian means, in closed form, of a continuous function of ξ that is linear on three pieces.

That is the response of Huber's loss and of the hinge, and the soft threshold of an l1 penalty. No
quadrature in ξ crosses their kinks, and what is left to integrate is smooth.
"""

from collections.abc import Sequence

import numpy as np

from symboot.algebra.reals import Indices, Real, Reals
from symboot.theory.means.quadrature import MAX_TERMS, Level, hermite_sequence
from symboot.theory.means.setting import Setting

Line = tuple[Real | Reals, Real | Reals]  # the intercept and the slope, each [row] or the same in all rows

HORIZON = 1.4  # reaches, about √2: a kink's Hermite terms fall only as the root of the density there


class ThreePieces:
    """In each row, intercept + slope·ξ on each of ξ < low, low < ξ < high and ξ > high.

    `low`, `high` and each mean are [row].
    """

    resolved_terms = MAX_TERMS

    def __init__(self, level: Level, low: Reals, high: Reals, lines: Sequence[Line]) -> None:
        self._level, self._lines = level, lines
        arithmetic = level.arithmetic
        self._knots = (low, high)
        self._densities = tuple(map(arithmetic.normal_density, self._knots))
        # Φ(knot) is held as a whole part and a small tail, so that the mass of a remote piece keeps its digits.
        wholes = [1.0 * (arithmetic.floats(knot) > 0) for knot in self._knots]
        tails = [
            (1 - 2 * w) * arithmetic.normal_tail(abs(knot))
            for w, knot in zip(wholes, self._knots, strict=True)
        ]
        masses = [
            wholes[0] + tails[0],
            wholes[1] - wholes[0] + (tails[1] - tails[0]),
            1 - wholes[1] - tails[1],
        ]
        self._powers = [[mass] for mass in masses]
        at_low, at_high = self._densities
        for k in range(1, 5):  # ∫ξᵏφ = (k − 1)∫ξᵏ⁻²φ − [ξᵏ⁻¹φ]
            for known, boundary in zip(self._powers, (-at_low, at_low - at_high, at_high), strict=True):
                known.append(boundary + (k - 1) * known[k - 2] if k > 1 else boundary)
            at_low, at_high = at_low * low, at_high * high

    def mean(
        self, power: int, slope_power: int = 0, xi_power: int = 0, lines: Sequence[Line] | None = None
    ) -> Reals:
        """E[f^power · f′^slope_power · ξ^xi_power], for power ≤ 2."""
        total = 0 * self._powers[0][0]
        for (a, b), integrals in zip(lines or self._lines, self._powers, strict=True):
            flat, m = not isinstance(b, np.ndarray) and b == 0, integrals[xi_power:]
            if flat:
                total = total + (0 if slope_power else (a * a if power == 2 else a if power else 1) * m[0])
                continue
            part = m[0] if power == 0 else a * m[0] + b * m[1]
            if power == 2:
                part = a * part + b * (a * m[1] + b * m[2])
            total = total + (part * b**slope_power if slope_power else part)
        return total

    def nonlinear_square(self) -> Reals:
        """E of the square of what the best straight line leaves: the sum of Hₖ² from k = 2 on."""
        h0, h1 = self.mean(1), self.mean(0, 1)
        return self.mean(2, lines=[(a - h0, b - h1) for a, b in self._lines])

    def hermite(
        self, terms: int, probabilities: Reals, starts: Indices, horizon: float | None = None
    ) -> Reals:
        """[run, k], as for a smooth response. From k = 2 on only the kinks contribute, up to `horizon` away."""
        arithmetic = self._level.arithmetic
        self._level.afford(terms * len(starts) / 3)
        slopes = [slope for _, slope in self._lines]
        jumps = np.stack(
            [(slopes[i + 1] - slopes[i]) * self._densities[i] * probabilities for i in (0, 1)], axis=1
        )
        result = np.zeros((terms, len(starts)), dtype=jumps.dtype)
        result[:2] = [
            np.add.reduceat(probabilities * mean, starts) for mean in (self.mean(1), self.mean(0, 1))
        ]
        knots = np.stack(self._knots, axis=1).ravel()
        distances = abs(arithmetic.floats(knots))
        near = np.flatnonzero(distances < distances.min() + (horizon or HORIZON * self._level.reach))
        self._level.afford(terms * len(near) / 20)
        runs, firsts = np.unique(np.searchsorted(2 * starts, near, side="right") - 1, return_index=True)
        for k, values in enumerate(
            hermite_sequence(knots[near], jumps.ravel()[near], terms - 2, arithmetic), start=2
        ):
            result[k, runs] = np.add.reduceat(values, firsts) / arithmetic.number(float(k * (k - 1))) ** 0.5
        return result.T


class KinkedResponse:
    """The response of a loss whose ℓ′ is a ramp between two corners; see `SmoothResponse`."""

    resolved_terms = MAX_TERMS

    def __init__(self, setting: Setting, level: Level, y: Reals, p: Real | Reals) -> None:
        level.afford(10 * len(y))
        self._level, self._y, self._p, self._corners = level, y, p, setting.corners(y)

    def move(self, centre: Reals, s: Real, v: Real, tolerance: float = 0.0, near: bool = True) -> None:
        (u_low, slope_low), (u_high, slope_high) = self._corners
        g_low, g_high = -self._p * slope_low, -self._p * slope_high
        # At a small lam, v is huge: no knot or line may be a difference of terms of its size.
        left, right = u_low - centre, u_high - centre
        width = u_high - u_low + v * (g_low - g_high)
        ramp = ((g_low * right - g_high * left) / width, s * (g_high - g_low) / width)
        self._lines = [(g_low, 0), ramp, (g_high, 0)]
        self._centre, self._s, self._v = centre, s, np.asarray(v)
        low, high = (left - self._v * g_low) / s, (right - self._v * g_high) / s
        self._g = ThreePieces(self._level, low, high, self._lines)

    def moments(self) -> Reals:
        table = []
        for power, slope_power in ((1, 0), (0, 1), (2, 0), (1, 1), (2, 1)):
            m0, m1, m2 = (self._g.mean(power, slope_power, k) for k in range(3))
            table.append(np.stack([m0, m1, m2 - m0], axis=1) * (-1 / self._s) ** slope_power)
        return np.array(table)

    def mean_square(self) -> Reals:
        return self._g.mean(2)

    def nonlinear_square(self) -> Reals:
        return self._g.nonlinear_square()

    def mean_square_slope(self) -> Reals:
        return self._g.mean(0, 2) / self._s**2

    def mean_square_residual(self) -> Reals:
        """E (y − u)² in each row."""
        lines = [(self._centre + self._v * a - self._y, self._s + self._v * b) for a, b in self._lines]
        return self._g.mean(2, lines=lines)

    def hermite(self, terms: int, probabilities: Reals, starts: Indices) -> Reals:
        return self._g.hermite(terms, probabilities, starts)
