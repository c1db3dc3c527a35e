"""The fixed point of the Bayes-optimal posterior, for a Gaussian teacher (Eqs. 77 and 182).

    V = ⟨1/(1/e + q̂)⟩        q̂ = α·I(ρ − V, V)

I(q, V) is the information that a label holds about ω ~ N(0, q), when z ~ N(ω, V). The prior variance
along an eigenvector of the covariance is e = σt, which is ρ for the identity.
"""

from collections.abc import Callable

from symboot.algebra.reals import Real, Reals
from symboot.errors import NoAnswerError
from symboot.solvers.fixed_point import solve
from symboot.solvers.linear import Vector
from symboot.solvers.newton import Secant
from symboot.solvers.system import Image, Unknown
from symboot.theory.means.quadrature import Level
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
