"""Which atoms can be simulated for which problems, and why the others cannot."""

import sympy as sp

from symboot.errors import UnsupportedError
from symboot.problem import atoms
from symboot.problem.calculus import At, Operator, operators_in, searched
from symboot.problem.parameters import lam
from symboot.problem.penalties import GAUSSIAN_TEACHER
from symboot.problem.problem import Problem
from symboot.problem.schemes import Shared, Source
from symboot.problem.weights import Moments
from symboot.simulation.laws import posterior_of, sampler_of

TRIALS = 40  # by default; a standard error is then known to about a tenth
MEASURED_RESULTS = ("test_error", "m", "q", "q01", "test_error_random", "test_error_held_out")
_MEASURED = (
    *(atoms.V, atoms.Intercept, atoms.Shrinkage, atoms.S2, atoms.C, atoms.M, atoms.Q, atoms.Q12),
    *(atoms.Variance, atoms.Bias2, atoms.TestError, atoms.TrainError, atoms.BayesVariance),
    *(atoms.BaggedError, atoms.OfTwoStages),
)


def measurable(formula: sp.Expr) -> sp.Expr:
    """`formula` in atoms that have a finite-size procedure of their own."""
    penalties = {a.symbol: a.point["lam"] for a in operators_in(formula) if isinstance(a, At) and a.of == lam}
    return atoms.resolve(
        formula.xreplace(penalties),
        lambda atom: isinstance(atom, (*_MEASURED, Operator, atoms.LeastAlpha)),
        "what can be simulated",
        finite_too=True,
    )


def supports(problem: Problem, atom: atoms.Atom) -> bool:
    return obstacle(problem, atom) is None


def obstacle(problem: Problem, atom: atoms.Atom) -> str | None:
    """Why `atom` cannot be simulated, and what to try; None if it can."""
    if isinstance(atom, At) and not searched(atom.symbol):
        return next(filter(None, (obstacle(problem, inner) for inner in atoms.atoms_in(atom.of))), None)
    if isinstance(atom, Operator):
        return "derivatives, optima and roots belong to the limit; evaluate it, and simulate at chosen values"
    if problem.second is not None:
        is_measured = isinstance(atom, atoms.OfTwoStages) and atom.name in MEASURED_RESULTS
        return None if is_measured else "only the test errors, m, q and q01 are measured on two-stage fits"
    if not isinstance(atom, _MEASURED):
        return "it has no finite-size meaning; try evaluate"
    is_posterior = isinstance(atom, atoms.BayesVariance)
    if is_posterior and problem.teacher != GAUSSIAN_TEACHER:
        return "the posterior needs a Gaussian teacher; try an l2 penalty"
    try:
        (posterior_of if is_posterior else sampler_of)(problem.labels)
    except UnsupportedError as missing:
        return str(missing)
    if any(isinstance(fit.weights, Moments) for fit in atom.fits):
        return "weights cannot be drawn from their moments; give values with their probabilities"
    relabelled = [fit for fit in atom.fits if fit.source is not Source.TEACHER]
    if relabelled and not (problem.is_likelihood or (problem.labels.additive and problem.models_its_labels)):
        return (
            "the residual bootstrap draws labels from the fitted model, so it needs ridge, logistic, poisson,"
            " or the square loss with Gaussian labels; try the pair bootstrap"
        )
    if isinstance(atom, atoms.BaggedError) and atom.scheme.fit.source is Source.PLUG_IN:
        return "its fits are on other covariates and another teacher; try rb, the real procedure"
    if isinstance(atom, atoms.OfPair) and len(relabelled) == 2 and atom.pair.shared is Shared.NOTHING:
        return "two residual resamples always share their parent fit; try q12_rb"
    if isinstance(atom, atoms.OfScheme) and atom.scheme.dropped == 0 and atom.is_from_resamples:
        return "the jackknife always has n resamples; leave `resamples` out"
    return None
