"""Each law of labels at a finite size: how it is drawn, and the posterior that it gives."""

import math
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from symboot.errors import NoAnswerError, UnsupportedError
from symboot.fitting.gamp import gamp
from symboot.fitting.losses import Array
from symboot.fitting.span import weighted_spectrum
from symboot.problem import labels

Rng = np.random.Generator
Values = Mapping[str, float]
Posterior = Callable[[Array, Array, Values, Array], float]
"""A coefficient's mean variance given X (n, d) and y (n,), under the prior N(0, ρ), with these weights (d,)."""
MAX_POISSON_EXPONENT = 36  # beyond it a count is no longer a whole number in a float
POSTERIOR_DAMPING = 0.2  # undamped, GAMP may cycle at a small d
POSTERIOR_TOLERANCE = 1e-7  # far below the spread between trials


class Sampler(NamedTuple):
    draw: Callable[[Array, Values, Rng], Array]
    """One label for each prediction in z, whatever its shape."""
    posterior_variance: Posterior | None = None


def _gaussian_posterior(X: Array, y: Array, values: Values, weights: Array) -> float:
    (seen, along, unseen), rho, Delta = weighted_spectrum(X, weights), values["rho"], values["Delta"]
    return rho * float(unseen + np.sum(along * Delta / (Delta + rho * seen))) / len(weights)


def _logistic_posterior(X: Array, y: Array, values: Values, weights: Array) -> float:
    posterior = gamp(
        X,
        y,
        "logistic",
        lam=1 / values["rho"],
        offset=values.get("offset", 0),
        bayes=True,
        damping=POSTERIOR_DAMPING,
        tolerance=POSTERIOR_TOLERANCE,
    )
    return float(np.mean(weights * posterior.variances))


def _gaussian(z: Array, values: Values, rng: Rng) -> Array:
    return z + math.sqrt(values["Delta"]) * rng.standard_normal(z.shape)


def _contaminated(z: Array, values: Values, rng: Rng) -> Array:
    noise = _gaussian(np.zeros(z.shape), values, rng)
    return z + noise * np.where(rng.random(z.shape) < values["outliers"], values["outlier_scale"], 1)


def _laplace(z: Array, values: Values, rng: Rng) -> Array:
    return z + math.sqrt(values["Delta"] / 2) * rng.laplace(size=z.shape)


def _student(z: Array, values: Values, rng: Rng) -> Array:
    return z + math.sqrt(values["Delta"]) * rng.standard_t(values["dof"], z.shape)


def _logistic(z: Array, values: Values, rng: Rng) -> Array:
    return np.where(z + rng.logistic(size=z.shape) > 0, 1.0, -1.0)


def _sign(z: Array, values: Values, rng: Rng) -> Array:
    return np.where(z + math.sqrt(values["noise"]) * rng.standard_normal(z.shape) > 0, 1.0, -1.0)


def _poisson(z: Array, values: Values, rng: Rng) -> Array:
    if z.max() > MAX_POISSON_EXPONENT:
        raise NoAnswerError(f"a Poisson label of mean exp({z.max():.3g}) is too large to draw; lower rho")
    return rng.poisson(np.exp(z)).astype(float)


SAMPLERS: dict[type[labels.Labels], Sampler] = {
    labels.GaussianLabels: Sampler(_gaussian, _gaussian_posterior),
    labels.ContaminatedLabels: Sampler(_contaminated),
    labels.LaplaceLabels: Sampler(_laplace),
    labels.StudentLabels: Sampler(_student),
    labels.LogisticLabels: Sampler(_logistic, _logistic_posterior),
    labels.SignLabels: Sampler(_sign),
    labels.PoissonLabels: Sampler(_poisson),
}


def sampler_of(law: labels.Labels) -> Sampler:
    """By exact type, so that a subclass of some labels does not pass for them."""
    if type(law) not in SAMPLERS:
        raise law.lacks("sampler", "simulation/laws.py")
    return SAMPLERS[type(law)]


def posterior_of(law: labels.Labels) -> Posterior:
    posterior = sampler_of(law).posterior_variance
    if posterior is None:
        known = " or ".join(kind.name for kind, sampler in SAMPLERS.items() if sampler.posterior_variance)
        raise UnsupportedError(f"the posterior needs {known} labels, not {law.name}; try evaluate")
    return posterior
