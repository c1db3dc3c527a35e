"""The fixed point of the Bayes-optimal posterior, for a Gaussian teacher (Eqs. 77 and 182).

    V = 1/(1/ρ + q̂)        q̂ = α·I(ρ − V, V)

I(q, V) is the information that a label holds about ω ~ N(0, q), when z ~ N(ω, V).
"""

from collections.abc import Callable

from symboot.algebra.reals import Real
from symboot.errors import NoAnswerError
from symboot.solvers.fixed_point import solve
from symboot.solvers.newton import Secant
from symboot.solvers.system import Guess, Image, Pointwise, Unknown
from symboot.theory.means.quadrature import Level

Information = Callable[[Real, Real], Real]

TYPICAL_INFORMATION = 1 / 3  # a first guess, between a logistic label's and a Gaussian one's
LEAST_GAIN = 1e-12  # of ρ·q̂ in a start, whose V may have rounded to ρ


class Posterior(Pointwise):
    unknowns = (Unknown("q_hat", "log"),)

    def __init__(self, alpha: Real, rho: Real, information: Information) -> None:
        self.alpha, self.rho, self.information = alpha, rho, information

    def variance(self, q_hat: Real) -> Real:
        return 1.0 / (1.0 / self.rho + q_hat)

    def image_at(self, trial: Guess) -> Image:
        (q_hat,) = trial.x
        V = self.variance(q_hat)
        return Image([self.alpha * self.information(self.rho * q_hat * V, V)])


def solve_posterior(
    alpha: Real, rho: Real, information: Information, level: Level, start: Real | None = None
) -> Real:
    """The posterior variance V. `start` is a guess at it."""
    system = Posterior(alpha, rho, information)
    guess = alpha * TYPICAL_INFORMATION if start is None else max(1 / start - 1 / rho, LEAST_GAIN / rho)
    (search,) = solve(system, [[guess]], Secant(level.accuracy), level.arithmetic).searches
    (q_hat,) = search.solution(lambda: NoAnswerError("the Bayes-optimal fixed point did not converge"))
    return system.variance(q_hat)
