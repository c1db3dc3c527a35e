"""From an unpenalised fit to the truth. On average the fit is a·θ*, whatever the covariance of Gaussian data.

The fixed point gives a from the signal's variance ρ and the offset. Those are found by matching its law of a
new sample's prediction to the leave-one-out predictions (Yadlowsky et al.'s SLOE).
"""

import numpy as np
import pandas as pd
from scipy.optimize import least_squares

from symboot.api.model import Model
from symboot.api.views.evaluation import evaluate
from symboot.diagnosis.estimates import Coefficients
from symboot.errors import NoAnswerError, UnsupportedError
from symboot.fitting.influence import Spread
from symboot.fitting.losses import Array
from symboot.fitting.regression import Regression
from symboot.problem import losses

FAINTEST_SIGNAL = 1e-4  # ρ, where the predictions vary no more than noise makes them
AMPLE_COUNTS = 500  # for each coefficient: a Poisson fit is then inflated by under 1e-3
NO_FIT = [2.0, 2.0]  # a mismatch that turns the search back
NUDGE = 0.01  # of ρ and of the offset, for a derivative
MATCHED = 1e-3  # far below the sampling error of the moments


class Debiased(Coefficients):
    """Estimates, intervals and p-values for the true coefficients. The fit's were divided by `inflation`."""

    inflation: float

    def to_frame(self, level: float = 0.95) -> pd.DataFrame:
        """The columns estimate, stderr, low, high and pvalue."""
        pvalues = np.asarray(self._with_intercept().pvalues)[self._first :]
        return super().to_frame(level).assign(pvalue=pvalues)


def debiased(
    regression: Regression, loss: losses.Loss, spread: Spread, names: list[str], named: bool
) -> Debiased:
    if regression.design.interpolates:
        raise UnsupportedError("with no more rows than coefficients, the data cannot tell the true ones")
    if regression.influence.is_penalised:
        raise UnsupportedError("a penalty shrinks the fit by an unknown amount; for the truth, set lam = 0")
    if loss.is_of_residual or (loss == losses.POISSON and regression.y.sum() > AMPLE_COUNTS * len(names)):
        inflation, values = 1.0, regression.coefficients
    elif loss in (losses.LOGISTIC, losses.POISSON):
        inflation, shift, sensitivity = _distortion(regression, loss.name)
        values = regression.coefficients / inflation
        # A fit that is too long by chance gets a larger a, which takes back some of a strong coefficient's error.
        drift = np.outer(values, sensitivity @ regression.moment_gradients())
        spread = regression.spread(np.eye(len(values)) / inflation - drift)
        values[0] += shift
    else:
        raise UnsupportedError("the bias is known for logistic and Poisson fits, and for losses of y - z")
    result = Debiased(values, spread, names, named, regression.design.has_intercept)
    result.inflation = inflation
    return result


def _distortion(regression: Regression, name: str) -> tuple[float, float, Array]:
    """a; what the intercept still lacks once it is divided by a; and the gradient of log a in (log q, b)."""
    intercept, predictions = regression.design.has_intercept, regression.influence.left_out
    mean = np.nanmean(predictions) * intercept
    variance = max(np.nanmean((predictions - mean) ** 2), FAINTEST_SIGNAL)
    model = Model(name, intercept=intercept, lam=0)
    quantities = [model["m_fr/rho"], model.q_fr, model.b_fr]
    alpha = len(predictions) / (len(regression.coefficients) - 1)

    def theory(x: Array) -> list[float]:
        return evaluate(quantities, alpha=alpha, rho=float(x[0]), offset=float(x[1]) * intercept)

    def mismatch(x: Array) -> list[float]:
        """These stay finite on the edge beyond which no fit exists, where q and b do not."""
        try:
            _, q, b = theory(x)
        except NoAnswerError:
            return NO_FIT
        return [1 - variance / q, b / np.sqrt(1 + q) - mean / np.sqrt(1 + variance)]

    start = np.array([variance, mean])
    while mismatch(start) == NO_FIT:
        start /= 2
        if start[0] < FAINTEST_SIGNAL:
            raise NoAnswerError(
                f"at n/d = {alpha:.3g} such a fit exists only by luck, so its bias is unknown"
            )
    found = least_squares(
        mismatch,
        start,
        bounds=([FAINTEST_SIGNAL / 2, -np.inf], np.inf),
        diff_step=1e-4,
        xtol=1e-5,
        x_scale="jac",
    )
    if abs(found.fun).max() > MATCHED and found.x[0] > FAINTEST_SIGNAL:
        raise NoAnswerError("no signal explains these predictions, so the fit's bias is unknown")
    a, q, b = here = np.array(theory(found.x))
    # Towards a weaker signal and offset, where a fit is sure to exist.
    steps = -NUDGE * np.diag([found.x[0], np.copysign(1, found.x[1])])
    changes = (np.array([theory(found.x + step) for step in steps]) - here) / [a, q, 1]
    return float(a), found.x[1] * intercept - b / a, np.linalg.lstsq(changes[:, 1:], changes[:, 0])[0]
