"""The Bayes-optimal posterior variance V = ρ − q, for a Gaussian teacher (Eqs. 77 and 182).

V = 1/(1/ρ + q̂), where q̂ is α times the information that a label holds about ω when z ~ N(ω, V).
"""

from typing import Any

from symboot.algebra.reals import Real
from symboot.errors import NoAnswerError, UnsupportedError
from symboot.theory.means.laws import law_of
from symboot.theory.means.quadrature import Level
from symboot.theory.means.setting import Setting


def posterior_variance(setting: Setting, level: Level, start: Real | None = None) -> Real:
    if setting.values.get("density", 1) != 1:
        raise UnsupportedError("var_bayes is available for a Gaussian teacher only; set density = 1")
    arithmetic, alpha, rho = level.arithmetic, setting.alpha, setting.rho
    if setting.problem.labels.additive and setting.has_noiseless_labels:
        return rho * max(1 - alpha, 0)
    law = law_of(setting, level)

    def residual(log_q_hat: Any) -> Any:
        q_hat = arithmetic.exp(log_q_hat)
        V = 1 / (1 / rho + q_hat)
        return arithmetic.log(alpha * law.information(rho * q_hat * V, V)) - log_q_hat

    guess = float(alpha) / 3 if start is None else max(1 / start - 1 / rho, 1e-12 / rho)
    x, slope = arithmetic.log(arithmetic.number(guess)), -1.0
    f = residual(x)
    for count in range(80):  # the secant method
        step = -f / slope
        step = step * min(1, 3 / max(abs(float(step)), 1e-300))
        x = arithmetic.number(x + step)
        if abs(float(step)) < (level.accuracy**0.7 if count else level.accuracy):
            return 1 / (1 / rho + arithmetic.exp(x))
        previous, f = f, residual(x)
        slope = min((f - previous) / step, -0.02)
    raise NoAnswerError("the Bayes-optimal fixed point did not converge")
