"""The data's side of the state evolution (Eq. 73).

A sample of weight p whose prediction would be ω without it pulls with g = −p ℓ′(y, ω + v g), and h = −∂g/∂ω.
`means` gives E ∂g/∂z, E g², E h and E h². `product` gives E g₁g₂ for two fits whose weights are independent.
"""

import itertools

import numpy as np
from scipy import special

from . import gaussian


class Square:
    """Labels z + noise. With the residual e = y − ω, g = h e and h = p/(1 + p v)."""

    def __init__(self, rho, Delta):
        self.rho, self.Delta, self.is_noisy = rho, Delta, Delta > 0

    def means(self, fit):
        h = fit.weights / (1 + fit.weights * fit.v)
        return np.array([h, h**2 * self.test_error(fit), h, h**2]) @ fit.chances

    def product(self, first, second, q12, same_labels):
        covariance = self.rho - first.m - second.m + q12 + same_labels * self.Delta
        return self.means(first)[2] * self.means(second)[2] * covariance

    def test_error(self, fit):
        return self.rho - 2 * fit.m + fit.q + self.Delta


class Huber:
    """Labels z + noise, where a share `outliers` of the noise is `outlier_scale` times wider."""

    def __init__(self, rho, Delta, threshold, outliers=0, outlier_scale=10):
        self.rho, self.threshold, self.is_noisy = rho, threshold, Delta > 0
        noises = [(1 - outliers, Delta), (outliers, Delta * outlier_scale**2)]
        self.noises = [(share, variance) for share, variance in noises if share]

    def _pull(self, fit, e):
        """g and h at the residuals e = y − ω, with a row for each weight."""
        p = fit.weights[:, None]
        residual = e / (1 + p * fit.v)
        g = p * np.clip(residual, -self.threshold, self.threshold)
        return g, p / (1 + p * fit.v) * (abs(residual) < self.threshold)

    def _kinks(self, fit):
        return np.outer([-1, 1], self.threshold * (1 + fit.weights * fit.v)).ravel()

    def _distance(self, fit):
        return self.rho - 2 * fit.m + fit.q

    def means(self, fit):
        total = 0
        for share, noise in self.noises:
            e, weights = gaussian.one(self._distance(fit) + noise, self._kinks(fit))
            g, h = self._pull(fit, e)
            total += share * fit.chances @ np.array([h, g**2, h, h**2]) @ weights
        return total

    def product(self, first, second, q12, same_labels):
        if same_labels:
            cases = [(share, noise, noise, noise) for share, noise in self.noises]
        else:
            cases = [(s1 * s2, n1, n2, 0) for (s1, n1), (s2, n2) in itertools.product(self.noises, repeat=2)]
        total = 0
        for share, noise1, noise2, common_noise in cases:
            e1, e2, weights = gaussian.two(
                self._distance(first) + noise1,
                self._distance(second) + noise2,
                self.rho - first.m - second.m + q12 + common_noise,
                self._kinks(first),
                self._kinks(second),
            )
            g1, g2 = first.chances @ self._pull(first, e1)[0], second.chances @ self._pull(second, e2)[0]
            total += share * g1 @ weights @ g2
        return total

    def test_error(self, fit):
        return self._distance(fit) + sum(share * noise for share, noise in self.noises)


class OfResidual(Huber):
    """Any smooth loss of y − z with Gaussian noise, given its first two derivatives there."""

    def __init__(self, rho, Delta, slope, curvature, kinks):
        """`kinks` are fitted residuals, close together wherever the loss bends."""
        super().__init__(rho, Delta, None)
        self.slope, self.curvature, self.kinks = slope, curvature, np.array(kinks)

    def _pull(self, fit, e):
        p = fit.weights[:, None]
        low, high = np.minimum(e, 0) + 0 * p, np.maximum(e, 0) + 0 * p
        for _ in range(60):
            t = (low + high) / 2
            above = t + p * fit.v * self.slope(t) > e
            low, high = np.where(above, low, t), np.where(above, t, high)
        return p * self.slope(t), p * self.curvature(t) / (1 + p * fit.v * self.curvature(t))

    def _kinks(self, fit):
        return (self.kinks + np.outer(fit.weights * fit.v, self.slope(self.kinks))).ravel()


class Hinge:
    """Labels sign(z + noise). Flipping every sign changes nothing, so a mean is twice its part with y = 1."""

    def __init__(self, rho, noise):
        self.rho, self.noise, self.is_noisy = rho, noise, noise > 0

    def _pull(self, fit, omega):
        """g and h for y = 1, with a row for each weight."""
        p, to_the_margin = fit.weights[:, None], (1 - omega) / fit.v
        return np.clip(to_the_margin, 0, p), ((to_the_margin > 0) & (to_the_margin < p)) / fit.v

    def _kinks(self, fit):
        return [1, *(1 - fit.weights * fit.v)]

    def _teacher_given(self, fit):
        """Given ω, z + noise has the mean slope·ω and this standard deviation."""
        slope = fit.m / fit.q
        return slope, np.sqrt(self.rho - slope * fit.m + self.noise)

    def means(self, fit):
        slope, spread = self._teacher_given(fit)
        omega, weights = gaussian.one(fit.q, self._kinks(fit), detail=spread / slope)
        g, h = self._pull(fit, omega)
        positive, its_slope = special.ndtr(slope * omega / spread), gaussian.density(slope * omega, spread**2)
        terms = np.array([its_slope * g, positive * g**2, positive * h, positive * h**2])
        return 2 * fit.chances @ terms @ weights

    def product(self, first, second, q12, same_labels):
        m = np.array([first.m, second.m])
        slopes = np.linalg.solve([[first.q, q12], [q12, second.q]], m)
        unknown = self.rho - slopes @ m  # the variance of z given both predictions
        spread = np.sqrt(unknown + self.noise)
        kinks = self._kinks(second)
        omega1, omega2, weights = gaussian.two(
            first.q,
            second.q,
            q12,
            self._kinks(first),
            [*kinks, *np.negative(kinks)],
            spread / max(abs(slopes)),
        )
        score = np.add.outer(slopes[0] * omega1, slopes[1] * omega2) / spread
        # The chance of y₁ = 1 and y₂ = −1 is a wedge of a Gaussian plane, which Owen's T measures.
        opening = np.sqrt(self.noise / (2 * unknown + self.noise))
        differ = 0 if same_labels else 2 * special.owens_t(score, opening)
        agree = special.ndtr(score) - differ
        g1 = first.chances @ self._pull(first, omega1)[0]
        g2_positive, g2_negative = (y * second.chances @ self._pull(second, y * omega2)[0] for y in (1, -1))
        return 2 * g1 @ ((weights * agree) @ g2_positive + (weights * differ) @ g2_negative)

    def test_error(self, fit):
        return np.arccos(fit.m / np.sqrt(fit.q * (self.rho + self.noise))) / np.pi
