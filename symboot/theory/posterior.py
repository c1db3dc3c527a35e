"""The fixed point of the Bayes-optimal posterior, for a Gaussian teacher (Eqs. 77 and 182).

    V = ⟨1/(1/e + q̂)⟩        q̂ = α·I(ρ − V, V)

I(q, V) is the information that a label holds about ω ~ N(0, q), when z ~ N(ω, V). The prior variance
along an eigenvector of the covariance is e = σt, which is ρ for the identity.
"""

from collections.abc import Callable

from symboot.algebra.reals import Real, Reals
from symboot.errors import NoAnswerError, UnsupportedError
from symboot.solvers.fixed_point import solve
from symboot.solvers.linear import Vector
from symboot.solvers.newton import Secant
from symboot.solvers.system import Image, Unknown
from symboot.theory.means.laws import law_of
from symboot.theory.means.quadrature import Level
from symboot.theory.means.setting import Setting
from symboot.theory.means.spectrum import Spectrum

Information = Callable[[Real, Real], Real]

TYPICAL_INFORMATION = 1 / 3  # a first guess, between a logistic label's and a Gaussian one's


class Posterior:
    unknowns = (Unknown("q_hat", "log"),)

    def __init__(self, alpha: Real, rho: Real, spectrum: Spectrum, information: Information) -> None:
        self.alpha, self.rho, self.spectrum, self.information = alpha, rho, spectrum, information

    def remaining(self, q_hat: Real) -> Reals:
        """[eigenvalue]: the posterior variance over the prior's."""
        return 1.0 / (self.spectrum.teacher * (self.rho * q_hat) + 1.0)

    def image(self, x: Vector, distance: float) -> Image:
        (q_hat,), spectrum, rho = x, self.spectrum, self.rho
        variances = spectrum.energies * self.remaining(q_hat)
        q, V = rho * rho * q_hat * (variances @ spectrum.teacher), rho * variances.sum()
        return Image([self.alpha * self.information(q, V)])

    def solve(self, level: Level, start: Real | None = None) -> tuple[Real, Real]:
        """The posterior variance in the spectrum's norm, and q̂, at which `start` is a guess."""
        guess = self.alpha * TYPICAL_INFORMATION if start is None else start
        search = solve(self, [guess], Secant(level.accuracy), level.arithmetic)
        (q_hat,) = search.solution(lambda: NoAnswerError("the Bayes-optimal fixed point did not converge"))
        return self.rho * (self.spectrum.along(self.remaining(q_hat), 1.0) + self.spectrum.unseen), q_hat


def posterior_variance(setting: Setting, level: Level, start: Real | None = None) -> tuple[Real, Real | None]:
    """With q̂, at which `start` is a guess, unless that is not needed."""
    if setting.values.get("density", 1) != 1:
        raise UnsupportedError("var_bayes is available for a Gaussian teacher only; set density = 1")
    alpha, rho, spectrum = setting.alpha, setting.rho, setting.spectrum
    if setting.problem.labels.additive and setting.has_noiseless_labels:
        if setting.problem.is_isotropic:
            return rho * max(1 - alpha, 0), None
        if alpha >= round(float(spectrum.shares @ (spectrum.teacher != 0)), 14):
            return rho * spectrum.unseen, None
    return Posterior(alpha, rho, spectrum, law_of(setting, level).information).solve(level, start)
