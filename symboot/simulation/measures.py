"""What is measured on a single fit: its response to a force, its errors, and the posterior beside it."""

import math

import numpy as np

from symboot.errors import NoAnswerError
from symboot.fitting.hinge import ON_MARGIN
from symboot.fitting.losses import Array, HingeLoss, array_loss
from symboot.fitting.span import weighted_spectrum
from symboot.simulation.data import Data, Experiment, Rng, draw_covariates, draw_labels
from symboot.simulation.laws import posterior_of

GAUSSIAN_TEST_SAMPLES = 20_000  # so that a trial's sampling error is about 1%
TEST_BLOCKS, TEST_BLOCK_SAMPLES = 16, 250  # other covariates are drawn whole: fewer, and in blocks


def response(experiment: Experiment, X: Array, y: Array, weights: Array, theta: Array) -> float:
    """v = tr(Σ·Hessian⁻¹)/d, over the directions in which the fit is free to move. X has shape (n, d)."""
    d, z, objective = experiment.d, X @ theta, experiment.objective
    moves = theta != 0 if objective.l1 or objective.lasso else slice(None)
    free, sigma = X[:, moves], np.pad(experiment.spectrum[0], (0, len(theta) - d))[moves]
    if free.size == 0:
        return 0.0
    if isinstance(objective.loss, HingeLoss):
        if objective.l2 == 0:
            raise NoAnswerError(
                "a hinge fit or an absolute one without an l2 penalty moves in jumps, so has no v; give it one"
            )
        signs, targets = objective.loss.signs_and_targets(y)
        pinned = free[(abs(signs * z - targets) <= ON_MARGIN * np.median(abs(targets))) & (weights > 0)]
        return weighted_spectrum(pinned, sigma)[2] / (d * objective.l2)
    curvature = weights * objective.loss.curvature(y, z)
    scaled = (free * np.sqrt(curvature)[:, None])[curvature > 0]
    spectrum, along, flat = weighted_spectrum(scaled, sigma)
    if flat and objective.l2 == 0:
        raise NoAnswerError(
            "v is infinite for an unpenalised fit whose samples do not span every direction; give lam > 0"
        )
    # Each flat direction gives 1/l2, and the smaller Gram matrix has the other eigenvalues.
    return float(np.sum(along / (spectrum + objective.l2)) + (flat and flat / objective.l2)) / d


def prediction_error(experiment: Experiment, y: Array, z: Array) -> float:
    """The mean squared error of predictions z; for ±1 labels the share misclassified, a tie counting half."""
    if experiment.problem.labels.binary:
        return float(np.mean(1 - y * np.sign(z)) / 2)
    loss = array_loss(experiment.problem.predicting_loss, experiment.point)
    return float(np.mean((y - loss.predicted_label(z)) ** 2))


def held_out_error(experiment: Experiment, teacher: Array, theta: Array, rng: Rng) -> float:
    """`prediction_error` on new samples."""
    if experiment.problem.labels.finite_below(experiment.values) <= 2:  # no sample of them would show it
        return math.inf
    both = np.column_stack([teacher, theta])
    if experiment.covariates == "gaussian":  # only the two coordinates in the plane of θ* and θ̂ matter
        plane = np.linalg.qr(experiment.predictive(both.T).T).R / math.sqrt(experiment.d)
        z = rng.standard_normal((GAUSSIAN_TEST_SAMPLES, 2)) @ plane + experiment.intercept(both.T)
    else:
        z = np.vstack(
            [draw_covariates(experiment, rng, TEST_BLOCK_SAMPLES) @ both for _ in range(TEST_BLOCKS)]
        )
    y = draw_labels(experiment.problem.labels, z[:, 0] + experiment.offset, experiment.values, rng)
    return prediction_error(experiment, y, z[:, 1])


def posterior_variance(experiment: Experiment, data: Data) -> float:
    """The mean variance of a coefficient given the data, under the teacher's own prior, and knowing the offset."""
    scales = np.sqrt(experiment.spectrum[1])  # in these units the prior is N(0, ρ)
    X, weights = data.X[:, : experiment.d] * scales, experiment.measured(scales) ** 2
    return posterior_of(experiment.problem.labels)(X, data.y, experiment.values, weights)
