"""The residual bootstrap of Poisson and logistic regression: a second fit, on labels drawn from the first.

Every mean is a sum over a table with a row for each combination of the random variables. A Gaussian takes the
nodes of a Gauss–Hermite rule.
"""

import numpy as np
from scipy import special, stats

from .roots import fixed_point, fixed_point_above

NEGLIGIBLE = 1e-18  # the chance of a row that is left out; millions are
NODES, NODES_PER_VARIANCE = 8, 30  # g bends over a unit of its argument, so a wider Gaussian needs more
TOLERANCE = 1e-10


class Poisson:
    @staticmethod
    def labels(prediction):
        """Values and chances for each prediction, to eight standard deviations. Wide laws have a stride."""
        mean = np.exp(prediction)[:, None]
        stride = np.where(mean > 30, np.floor(np.sqrt(mean) / 2), 1)
        y = np.maximum(np.floor(mean - 8 * np.sqrt(mean)), 0) + stride * np.arange(90)
        chances = stats.poisson.pmf(y, mean)
        return y, chances / chances.sum(axis=1, keepdims=True)

    @staticmethod
    def pull(y, omega, v):
        """g = y − exp(ω + v g), and h = −∂g/∂ω."""
        mean = special.wrightomega(omega + v * y + np.log(v)) / v
        return y - mean, mean / (1 + v * mean)


class Logistic:
    """With the labels 0 and 1."""

    @staticmethod
    def labels(prediction):
        chances = special.expit(np.outer(prediction, [-1, 1]))
        return np.broadcast_to([0, 1], chances.shape), chances

    @staticmethod
    def pull(y, omega, v):
        """g = y − σ(ω + v g), and h. Newton's method never overshoots from the sigmoid's inflection."""
        u, step = 0, np.inf
        while np.max(abs(step)) > TOLERANCE:
            mean = special.expit(u)
            step = (omega + v * (y - mean) - u) / (1 + v * mean * (1 - mean))
            u += step
        mean = special.expit(u)
        return y - mean, 1 / (v + 1 / (mean * special.expit(-u)))


def gaussian(variance):
    x, weights = special.roots_hermitenorm(NODES + int(NODES_PER_VARIANCE * variance))
    return np.sqrt(variance) * x, weights / weights.sum()


def branch(chance, values, chances):
    """Split each row by one more variable. For each new row: its old row, the variable, and its chance."""
    joint = chance[:, None] * chances
    kept = joint > NEGLIGIBLE
    return np.nonzero(kept)[0], np.broadcast_to(values, joint.shape)[kept], joint[kept]


class ResidualBootstrap:
    def __init__(self, family, alpha, lam, rho):
        self.family, self.alpha, self.lam, self.rho = family, alpha, lam, rho

    def samples(self, a, s2, v):
        """The first fit's table: chance, z, ω = a z + s ξ, g and h."""
        z, chance = gaussian(self.rho)
        row, y, chance = branch(chance, *self.family.labels(z))
        z = z[row]
        row, noise, chance = branch(chance, *gaussian(s2))
        z, omega = z[row], a * z[row] + noise
        return chance, z, omega, *self.family.pull(y[row], omega, v)

    def first_fit(self):
        def update(logs):
            a, s2, v = np.exp(logs)
            chance, z, _, g, h = self.samples(a, s2, v)
            zg, gg, v_hat = self.alpha * np.array([z * g, g**2, h]) @ chance
            v = 1 / (self.lam + v_hat)
            return np.log([v * (zg / self.rho + a * v_hat), v**2 * gg, v])

        return np.exp(fixed_point(update, update(update(np.zeros(3))), TOLERANCE))

    def quantities(self):
        alpha, rho, pull = self.alpha, self.rho, self.family.pull
        a0, s2_0, v0 = self.first_fit()
        m0, q0 = a0 * rho, a0**2 * rho + s2_0
        overlaps = np.array([[rho, m0], [m0, q0]])
        chance, z, omega0, g0, _ = self.samples(a0, s2_0, v0)
        e00 = alpha * chance @ g0**2
        labels, label_chances = self.family.labels(omega0 + v0 * g0)
        sample, y, labelled = branch(chance, labels, label_chances)

        def second_fit(unknowns):
            """Without a sample it would predict a z + b ω₀ + χ g₀ + s ξ there."""
            a, b, chi, (s2, v) = *unknowns[:3], np.exp(unknowns[3:])
            row, noise, weights = branch(labelled, *gaussian(s2))
            i = sample[row]
            g, h = pull(y[row], (a * z + b * omega0 + chi * g0)[i] + noise, v)
            zg, omega0_g, e01, e11, v_hat = (
                alpha * weights @ x for x in (z[i] * g, omega0[i] * g, g0[i] * g, g**2, h)
            )
            m_hat, k = np.linalg.solve(overlaps, [zg, omega0_g]) + v_hat * np.array([a, b])
            v, kappa = 1 / (self.lam + v_hat), e01 / (e00 * v0)
            s2 = v**2 * (e11 - e01**2 / e00)
            return np.array([v * (m_hat - kappa * a0), v * (k + kappa), v * k * v0, np.log(s2), np.log(v)])

        start = second_fit(np.array([0, a0, a0 * v0, np.log(s2_0), np.log(v0)]))
        unknowns = fixed_point(second_fit, start, TOLERANCE)
        a, b, chi, (s2, v) = *unknowns[:3], np.exp(unknowns[3:])
        m, q01 = overlaps @ [a, b]
        q = a * m + b * q01 + s2

        def common_noise(common):
            """The part of s² that all resamples share. The rest is the variance over labels and own noise."""
            i, shared, outer = branch(chance, *gaussian(common))
            omega = (a * z + b * omega0 + chi * g0)[i] + shared
            group, y, weights = branch(outer, labels[i], label_chances[i])
            row, own, weights = branch(weights, *gaussian(s2 - common))
            group = group[row]
            g, _ = pull(y[row], omega[group] + own, v)
            sums, totals = np.bincount(group, weights * g), np.bincount(group, weights)
            return s2 - v**2 * alpha * weights @ (g - sums[group] / totals[group]) ** 2

        variance = s2 - fixed_point_above(common_noise, 0, TOLERANCE)
        return {"v_rb": v, "m_rb": q01, "var_rb": variance, "bias2_rb": q0 + (q - variance) - 2 * q01}


def poisson(alpha, lam, rho=1):
    return ResidualBootstrap(Poisson, alpha, lam, rho).quantities()


def logistic(alpha, lam, rho=1):
    return ResidualBootstrap(Logistic, alpha, lam, rho).quantities()
