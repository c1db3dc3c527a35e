"""What the fixed points need of each law of labels: its outcomes, its quadrature and its information.

A new law is a subclass of `Law`, `BinaryLaw` or `AdditiveLaw`, and an entry in `LAWS`. Whatever it leaves
out is refused when a quantity needs it.
"""

import math
from typing import NamedTuple

import numpy as np

from symboot.algebra.reals import Indices, Real, Reals
from symboot.errors import NoAnswerError, UnsupportedError
from symboot.problem import labels, losses
from symboot.theory.means.arithmetic import FLOATS
from symboot.theory.means.prox import Prox, growth
from symboot.theory.means.quadrature import Level, Trapezoids, graded, panels, trapezoids
from symboot.theory.means.setting import Setting

MOST_TRAPEZOIDS = 100  # on a side; beyond this, panels graded towards the bends are cheaper
COUNT_STRIP = 1.6  # a Poisson law is bounded in its log-mean only within π/2 of the real axis
STEP_DEVIATIONS = 1.5  # a panel this many standard deviations wide resolves a Gaussian step
LARGEST_LOG_COUNT = 60  # the quadrature's upper end is not stretched beyond this z
MOST_CHARLIER = 12  # nodes of a Gauss rule over counts; a law that needs more is better summed
ROWS_TO_A_RULE = 400  # posteriors that share nodes: more would waste nodes, and fewer Python's time
RARE_POSTERIOR = 1e-3  # of the accuracy: a posterior that weighs less is left out
WIDEST_NOISE = 0.8  # of the depth: the log of the widest Gaussian in a heavy tail, beside its scale


class Outcomes(NamedTuple):
    """Labels for an array of predictions: label i belongs to prediction `parent[i]`. All have one shape (n,)."""

    parent: np.ndarray
    y: Reals
    probabilities: Reals

    @classmethod
    def from_table(cls, y: Reals, probabilities: Reals) -> "Outcomes":
        """From arrays of shape (predictions, labels)."""
        return cls(np.repeat(np.arange(len(y)), y.shape[1]), y.ravel(), probabilities.ravel())


def noisy_outcomes(level: Level, z: Reals, sd: Real, strip: float) -> Outcomes:
    """z + N(0, sd²), for an integrand that is analytic within `strip` of the real y axis."""
    if sd == 0:
        return Outcomes.from_table(z[:, None], z[:, None] * 0 + 1)
    rule = trapezoids(level, strip / float(sd))
    level.afford(len(z) * len(rule.nodes))
    return Outcomes.from_table(z[:, None] + sd * rule.nodes, np.tile(rule.weights, (len(z), 1)))


def _missing(setting: Setting, piece: str) -> UnsupportedError:
    return setting.problem.labels.lacks(piece, "theory/means/laws.py")


class Law:
    """A law at one setting, on one level of quadrature."""

    def __init__(self, setting: Setting, level: Level) -> None:
        self.setting, self.level, self.arithmetic = setting, level, level.arithmetic

    def noise(self) -> list[tuple[Real, Real]]:
        """For additive labels, the share and the standard deviation of each Gaussian in the noise."""
        raise _missing(self.setting, "mixture of Gaussians for their noise")

    def outcomes(self, z: Reals) -> Outcomes:
        """For any other labels, their law at each z, of shape (n,)."""
        raise _missing(self.setting, "table of outcomes")

    def teacher_rule(self, strip: float) -> Trapezoids | None:
        """A rule in z/√ρ for the law times a function analytic within `strip`; None asks for panels."""
        return None

    def step_width(self) -> float:
        """For panels, the stretch of z around 0 over which the law changes; 0 for a jump."""
        raise _missing(self.setting, "rule of quadrature")

    def redrawn(self, u: Reals, mean_square_residual: float) -> Outcomes:
        """The labels that the residual bootstrap draws at a fit's predictions u, of shape (n,)."""
        return self.outcomes(u)

    def information(self, q: Real, V: Real) -> Real:
        """The Fisher information of a label about ω when z ~ N(ω, V), averaged over ω ~ N(offset, q)."""
        raise _missing(self.setting, "Fisher information, which var_bayes needs")

    def closed_test_error(self, a: Real, s: Real, b: Real) -> Real | None:
        """The mean squared error at ω = b + a·z + s·ξ, if it needs no quadrature."""
        return None


class AdditiveLaw(Law):
    """A subclass gives `noise`."""

    def closed_test_error(self, a: Real, s: Real, b: Real) -> Real | None:
        setting = self.setting
        if setting.loss.mean != labels.z:
            return None
        noise = sum(share * sd * sd for share, sd in self.noise())
        return noise + setting.rho * (1 - a) ** 2 + s * s + (b - setting.offset) ** 2

    def information(self, q: Real, V: Real) -> Real:
        """That of the noise, once it is widened by V."""
        normal_density = self.arithmetic.normal_density
        parts = [(share, (sd * sd + V) ** 0.5) for share, sd in self.noise()]
        narrowest, widest = min(sd for _, sd in parts), max(sd for _, sd in parts)
        ratio = float(narrowest / widest)
        # Even panels as well, out to the 12 deviations at which the narrowest part has vanished.
        edges = np.append(graded([0.0], ratio, 2.0), np.arange(-24, 25) * ratio / 2)
        nodes, weights = (x[0] for x in panels(self.level, edges[None]))
        densities = [(share / sd * normal_density(widest * nodes / sd), sd) for share, sd in parts]
        density, slope = sum(d for d, _ in densities), sum(d * widest * nodes / sd**2 for d, sd in densities)
        return (weights * widest / normal_density(nodes)) @ (slope * slope / density)


def is_overwhelmed(setting: Setting) -> bool:
    """Whether the labels' tails make E g² infinite, and with it the norm of a fit."""
    return setting.finite_below <= 2 and setting.finite_below <= 2 * growth(setting.loss)


def require_finite_pull(setting: Setting) -> None:
    if is_overwhelmed(setting):
        raise NoAnswerError(
            f"under noise this heavy a fit with the {setting.loss.name} loss has an infinite variance, so this has"
            " no limit that is computed; try the huber or the absolute loss, or a larger dof"
        )


def _log_gamma_rule(level: Level, k: Real, lowest: float) -> tuple[Reals, Reals, float]:
    """Trapezoids in x = log(G/k) for G ~ Gamma(k), from `lowest` up: nodes, weights up to a factor, and the step."""
    depth, shape = level.useful_depth + 5, float(k)
    step, spread = math.tau / (depth / 1.4 + math.sqrt(2 * shape * depth)), math.sqrt(2 * depth / shape)
    if shape > 2:  # far enough for the mean of 1/G too
        lowest = max(lowest, -2 * spread - depth / (shape - 1))
    highest = math.log1p(spread + depth / shape)
    x = level.arithmetic.array(np.arange(math.floor(lowest / step), math.ceil(highest / step) + 1)) * step
    return x, np.exp((x - np.expm1(x)) * np.asarray(k)), step


class LaplaceLaw(AdditiveLaw):
    """A Gaussian whose variance is exponential."""

    def noise(self) -> list[tuple[Real, Real]]:
        x, weights, _ = _log_gamma_rule(self.level, 1, -self.level.useful_depth - 3)
        return _mixture(self.setting, weights, x)


class StudentLaw(AdditiveLaw):
    """A Gaussian whose precision is Gamma(dof/2)."""

    def noise(self) -> list[tuple[Real, Real]]:
        setting, dof = self.setting, self.setting.values["dof"]
        x, weights, step = _log_gamma_rule(self.level, dof / 2, -2 * WIDEST_NOISE * self.level.useful_depth)
        # The widest stands for all beyond it, whose parts of the highest moment in use form a geometric series.
        order = 2 if dof > 2 else 0 if dof <= 2 * growth(setting.loss) else 2 * growth(setting.loss)
        weights[0] /= 1 - self.arithmetic.exp((order - dof) * step / 2)
        return _mixture(setting, weights, -x)


def _mixture(setting: Setting, weights: Reals, log_variances: Reals) -> list[tuple[Real, Real]]:
    if setting.has_noiseless_labels:
        return [(1, setting.values["Delta"])]
    sds = np.exp(log_variances / 2) * np.asarray(setting.values["Delta"] ** 0.5)
    return list(zip(weights / weights.sum(), sds, strict=True))


class GaussianLaw(AdditiveLaw):
    def noise(self) -> list[tuple[Real, Real]]:
        return [(1, self.setting.values["Delta"] ** 0.5)]

    def redrawn(self, u: Reals, mean_square_residual: float) -> Outcomes:
        """Eq. 32: the residuals give the noise."""
        return noisy_outcomes(self.level, u, math.sqrt(mean_square_residual), math.inf)


class ContaminatedLaw(AdditiveLaw):
    def noise(self) -> list[tuple[Real, Real]]:
        values = self.setting.values
        sd, share = values["Delta"] ** 0.5, values["outliers"]
        return [part for part in ((1 - share, sd), (share, sd * values["outlier_scale"])) if part[0] > 0]


class BinaryLaw(Law):
    """A subclass gives `chance` and `step_width`."""

    def chance(self, y: Reals, z: Reals) -> Reals:
        """The probability of the labels y, of shape (n, 2), at z, of shape (n, 1)."""
        raise _missing(self.setting, "probabilities")

    def outcomes(self, z: Reals) -> Outcomes:
        y = self.arithmetic.array(np.tile([1.0, -1.0], (len(z), 1)))
        return Outcomes.from_table(y, self.chance(y, z[:, None]))


class LogisticLaw(BinaryLaw):
    """σ has its poles at ±iπ."""

    def chance(self, y: Reals, z: Reals) -> Reals:
        return 1 / (1 + np.exp(-(y * z)))

    def step_width(self) -> float:
        return 3.0

    def teacher_rule(self, strip: float) -> Trapezoids | None:
        sd = float(self.setting.rho) ** 0.5
        if self.level.half_count(strip / sd) > 3 * MOST_TRAPEZOIDS:  # more than usual, as they are cached
            return None
        return trapezoids(self.level, min(strip, math.pi) / sd)

    def information(self, q: Real, V: Real) -> Real:
        outer = trapezoids(self.level, max(math.pi, STEP_DEVIATIONS * float(V) ** 0.5) / float(q) ** 0.5)
        inner = trapezoids(self.level, math.pi / float(V) ** 0.5)
        self.level.afford(len(outer.nodes) * len(inner.nodes))

        def of_label_one(offset: Real) -> Real:
            sigma = 1 / (1 + np.exp(-(offset + q**0.5 * outer.nodes[:, None] + V**0.5 * inner.nodes)))
            mean, slope = sigma @ inner.weights, (sigma * (1 - sigma)) @ inner.weights
            return outer.weights @ (slope * slope / (mean + 1e-300))

        offset = self.setting.offset
        return 2 * of_label_one(offset) if offset == 0 else of_label_one(offset) + of_label_one(-offset)


class SignLaw(BinaryLaw):
    def chance(self, y: Reals, z: Reals) -> Reals:
        arithmetic, noise = self.arithmetic, self.setting.values["noise"]
        if noise == 0:
            return arithmetic.array(1.0 * (arithmetic.floats(y * z) > 0))
        return arithmetic.normal_tail(-(y * z) / noise**0.5)

    def step_width(self) -> float:
        return STEP_DEVIATIONS * float(self.setting.values["noise"]) ** 0.5

    def information(self, q: Real, V: Real) -> Real:
        # The integrand φ(x)²/(Φ(x)Φ(−x)) in x = ω/width is nearly Gaussian, so that Gaussian joins the measure.
        arithmetic, width2 = self.arithmetic, V + self.setting.values["noise"]
        sd = (q / (q + width2)) ** 0.5
        rule = trapezoids(self.level, 2.0 / float(sd))  # the nearest zeros of Φ are 2.8 from the real axis
        shift = self.setting.offset / (q + width2)
        x = shift * width2**0.5 + sd * rule.nodes
        ratio = arithmetic.normal_density(x) / (arithmetic.normal_tail(x) * arithmetic.normal_tail(-x))
        mass = arithmetic.exp(-shift * self.setting.offset / 2)
        return mass * (rule.weights @ ratio) / (2 * arithmetic.pi * width2 * (q + width2)) ** 0.5


def _charlier(mean: Reals, count: int) -> Outcomes:
    """The Gauss rule of each Poisson law, from the recurrence of its orthogonal polynomials."""
    k = np.arange(count)
    nodes, vectors = np.linalg.eigh(np.diag(k) + np.sqrt(mean)[:, None, None] * np.diag(np.sqrt(k[1:]), -1))
    return Outcomes.from_table(mean[:, None] + nodes, vectors[:, 0] ** 2)


class PoissonLaw(Law):
    def outcomes(self, z: Reals) -> Outcomes:
        """Under the Poisson loss, whose response is smooth in the label, a wide law gets a Gauss rule."""
        setting, parts = self.setting, []
        counts = np.zeros(len(z), dtype=int)
        if self.arithmetic is FLOATS and setting.loss == losses.POISSON and setting.problem.second is None:
            counts = self._gauss_counts(z)
        for count in np.unique(counts):
            rows = np.flatnonzero(counts == count)
            parent, y, chances = _charlier(np.exp(z[rows]), count) if count else self._whole_counts(z[rows])
            parts.append((rows[parent], y, chances))
        parent, y, chances = map(np.concatenate, zip(*parts, strict=True))
        order = np.argsort(parent, kind="stable")
        return Outcomes(parent[order], y[order], chances[order])

    def redrawn(self, u: Reals, mean_square_residual: float) -> Outcomes:
        """Whole counts recur from one prediction to the next, and so share their proximal points."""
        return self._whole_counts(u)

    def _gauss_counts(self, z: Reals) -> Indices:
        """How many nodes each law needs, or 0 for too many. With n of them, the error is about n!/meanⁿ.

        That is beside a label's square, but a close fit's E g² is only the label's variance, which is the mean.
        """
        n = np.arange(1, MOST_CHARLIER + 1)
        errors = np.cumsum(np.log(n)) - np.outer(z, n)
        rarity = (z - float(self.setting.offset)) ** 2 / (2 * float(self.setting.rho)) - 2 * z
        allowed = np.maximum(rarity, -z) - self.level.depth
        is_enough = (errors < allowed[:, None]) & (n > 1) & (z[:, None] > 2)
        return np.where(is_enough.any(axis=1), is_enough.argmax(axis=1) + 1, 0)

    def _whole_counts(self, z: Reals) -> Outcomes:
        # A wide Poisson law is smooth, so every k-th count serves, until its characteristic function shows.
        arithmetic, mean = self.arithmetic, np.exp(z)
        mu, depth = arithmetic.floats(mean), self.level.depth + 5  # deeper, as integrands grow with y
        stride = np.floor(np.pi / np.arcsin(np.sqrt(np.minimum(depth / (2 * mu), 1)))) - (2 * mu < depth)
        spread = np.sqrt(2 * depth * mu)
        lowest = np.floor(np.maximum(mu - spread, 0))
        highest = mu + spread + depth / np.log(np.e**2 + depth / mu) + 2
        counts = np.ceil((highest - lowest) / stride).astype(int)
        self.level.afford(counts.sum())
        parent, starts = np.repeat(np.arange(len(mu)), counts), np.cumsum(counts) - counts
        y = arithmetic.array(lowest[parent] + stride[parent] * (np.arange(len(parent)) - starts[parent]))
        probabilities = np.exp(arithmetic.log_poisson(y, mean[parent]))
        return Outcomes(parent, y, probabilities / np.add.reduceat(probabilities, starts)[parent])

    def teacher_rule(self, strip: float) -> Trapezoids:
        level, sd = self.level, float(self.setting.rho) ** 0.5
        extra = min(3 * sd, 8 / sd)  # integrands grow as fast as e^(3z)
        tilt = min(extra, max(0, LARGEST_LOG_COUNT / sd - level.reach))
        return trapezoids(level, min(strip, COUNT_STRIP) / sd, tilt)

    def closed_test_error(self, a: Real, s: Real, b: Real) -> Real | None:
        """Under the exponential link, from log-normal moments."""
        if self.setting.loss.mean != losses.POISSON.mean:
            return None
        rho, offset, exp = self.setting.rho, self.setting.offset, self.arithmetic.exp
        label_square = exp(offset + rho / 2) + exp(2 * (offset + rho))
        product = exp(offset + b + (rho * (1 + a) ** 2 + s * s) / 2)
        return label_square - 2 * product + exp(2 * (b + rho * a * a + s * s))

    def information(self, q: Real, V: Real) -> Real:
        """E (E[z − ω | y, ω]/V)², with each posterior integrated around its own mode."""
        level, arithmetic, rho = self.level, self.arithmetic, self.setting.rho
        a, s = q / rho, (q * V / rho) ** 0.5
        teacher, rule = self.teacher_rule(math.inf), trapezoids(level, math.pi / float(s))
        z = rho**0.5 * teacher.nodes
        parent, y, probabilities = self.outcomes(z + self.setting.offset)
        joint = teacher.weights[parent] * probabilities
        importance = np.outer(arithmetic.floats(joint * (1 + y)), arithmetic.floats(rule.weights))
        site, node = np.nonzero(importance > level.accuracy * RARE_POSTERIOR)
        omega = self.setting.offset + a * z[parent[site]] + s * rule.nodes[node]
        prox, tolerance = Prox(losses.POISSON, arithmetic), 2000 * arithmetic.eps  # above the rounding of eᶻ
        mode, g, _ = prox.solve(y[site], None, omega, V, None, tolerance)
        return (joint[site] * rule.weights[node]) @ (g + self._mean_past_mode(np.exp(mode), V) / V) ** 2

    def _mean_past_mode(self, rate: Reals, V: Real) -> Reals:
        """E x under each posterior exp(−x²/2V − rate·(eˣ − 1 − x)). Rows of like width share a rule."""
        level, arithmetic, sd = self.level, self.arithmetic, (1 / V + rate) ** -0.5
        order, shift = np.argsort(arithmetic.floats(sd)), np.zeros_like(sd)
        for rows in np.array_split(order, 1 + len(order) // ROWS_TO_A_RULE):
            widest = float(sd[rows[-1]])
            step = level.reach / level.half_count(1.4 / widest)  # a strip just inside π/2
            left = level.reach * min(float(V**0.5 / sd[rows[0]]), 1 + widest * level.reach / 3)
            t = arithmetic.array(np.arange(-math.ceil(left / step), math.ceil(level.reach / step) + 1)) * step
            level.afford(len(order) * len(t) / 4)
            x = sd[rows, None] * t
            posterior = np.exp(-x * x / (2 * V) - rate[rows, None] * (np.expm1(x) - x))
            shift[rows] = sd[rows] * (posterior @ t) / posterior.sum(axis=1)
        return shift


LAWS: dict[type[labels.Labels], type[Law]] = {
    labels.GaussianLabels: GaussianLaw,
    labels.ContaminatedLabels: ContaminatedLaw,
    labels.LaplaceLabels: LaplaceLaw,
    labels.StudentLabels: StudentLaw,
    labels.LogisticLabels: LogisticLaw,
    labels.SignLabels: SignLaw,
    labels.PoissonLabels: PoissonLaw,
}


def law_of(setting: Setting, level: Level) -> Law:
    """By exact type, so that a subclass of some labels does not pass for them."""
    law = LAWS.get(type(setting.problem.labels))
    if law is None:
        raise _missing(setting, "theory")
    return law(setting, level)
