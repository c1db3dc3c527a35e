"""Which atoms can be simulated for which problems, and why the others cannot."""

import sympy as sp

from symboot.problem import atoms, losses
from symboot.problem.labels import GaussianLabels, LogisticLabels
from symboot.problem.penalties import GAUSSIAN_TEACHER
from symboot.problem.problem import PROBLEMS, Problem
from symboot.problem.schemes import Shared, Source
from symboot.problem.weights import Moments

_MEASURED = (
    *(atoms.V, atoms.Shrinkage, atoms.S2, atoms.C, atoms.M, atoms.Q, atoms.Q12),
    *(atoms.Variance, atoms.Bias2, atoms.TestError, atoms.TrainError, atoms.BayesVariance),
)


def measurable(formula: sp.Expr) -> sp.Expr:
    """`formula` in atoms that have a finite-size procedure of their own."""
    return atoms.resolve(
        formula, lambda atom: isinstance(atom, _MEASURED), "what can be simulated", finite_too=True
    )


def supports(problem: Problem, atom: atoms.Atom) -> bool:
    return obstacle(problem, atom) is None


def obstacle(problem: Problem, atom: atoms.Atom) -> str | None:
    """Why `atom` cannot be simulated, and what to try; None if it can."""
    if not isinstance(atom, _MEASURED):
        return "it has no finite-size meaning; evaluate it instead"
    if isinstance(atom, atoms.BayesVariance) and not _has_posterior(problem):
        return "the posterior needs a Gaussian teacher and Gaussian or logistic labels; try ridge or logistic"
    if any(isinstance(fit.weights, Moments) for fit in atom.fits):
        return "weights cannot be drawn from their moments; give values with their probabilities"
    relabelled = [fit for fit in atom.fits if fit.source is not Source.TEACHER]
    if relabelled and not _has_label_model(problem):
        return (
            "the residual bootstrap draws labels from the fitted model, so it needs ridge, logistic, poisson,"
            " or the square loss with Gaussian labels; try the pair bootstrap"
        )
    if isinstance(atom, atoms.OfPair) and len(relabelled) == 2 and atom.pair.shared is Shared.NOTHING:
        return "two residual resamples always share their parent fit; try q12_rb"
    if isinstance(atom, atoms.OfScheme) and atom.scheme.dropped == 0 and atom.resamples is not None:
        return "the jackknife always has n resamples; leave `resamples` out"
    return None


def _has_posterior(problem: Problem) -> bool:
    return problem.teacher == GAUSSIAN_TEACHER and isinstance(problem.labels, GaussianLabels | LogisticLabels)


def _has_label_model(problem: Problem) -> bool:
    least_squares = problem.loss == losses.SQUARE and isinstance(problem.labels, GaussianLabels)
    return least_squares or problem in (PROBLEMS["logistic"], PROBLEMS["poisson"])
