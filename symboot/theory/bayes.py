"""The Bayes-optimal posterior variance V = ρ − q, for a Gaussian teacher (Eqs. 77 and 182).

V = 1/(1/ρ + q̂), where q̂ is α times the information that a label holds about ω when z ~ N(ω, V).
"""

from symboot.algebra.reals import Real
from symboot.errors import UnsupportedError
from symboot.theory.means.laws import law_of
from symboot.theory.means.quadrature import Level
from symboot.theory.means.setting import Setting
from symboot.theory.posterior import Posterior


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
