"""What the closed forms with and without a covariance have in common."""

from collections.abc import Callable

import sympy as sp

from symboot.algebra.conditions import divisors_of
from symboot.errors import DIVIDES_BY_ZERO, NoAnswerError
from symboot.problem import atoms
from symboot.problem.atoms import Atom, atoms_in, resolve
from symboot.problem.schemes import FRESH_LABELS, FULL, Fit, Pair, Scheme, Shared, Source


def rewritten(formula: sp.Expr, form_of: Callable[[Atom], sp.Expr | None], subject: str) -> sp.Expr:
    """With each atom's form in its place. One that has none is first replaced by its definition."""

    def closed(part: sp.Expr) -> sp.Expr:
        resolved = resolve(part, lambda atom: form_of(atom) is not None, f"the closed forms of {subject}")
        return resolved.xreplace({atom.symbol: form_of(atom) for atom in atoms_in(resolved)})

    if any(closed(divisor) == 0 for divisor in divisors_of(formula)):
        raise NoAnswerError(DIVIDES_BY_ZERO)
    return closed(formula)


def of_refit(
    atom: Atom,
    refit: Fit,
    closed: Callable[[sp.Expr], sp.Expr],
    plug_in: Callable[[Atom], sp.Expr],
    real_overlap: Callable[[Pair], sp.Expr],
    real_bias: Callable[[], sp.Expr],
) -> sp.Expr | None:
    """The residual bootstrap, real or as the paper has it; the two agree on v and on the variance.

    `plug_in` gives an atom with the full fit as the teacher and its training error as the noise (Eq. 141).
    """
    real = refit.source is Source.PARENT_FIT
    match atom:
        case atoms.V():
            return closed(atoms.V(FULL).symbol)
        case atoms.Variance():
            return plug_in(atoms.Variance(FRESH_LABELS))
        case atoms.Bias2():
            return real_bias() if real else plug_in(atoms.Bias2(FRESH_LABELS))
        case atoms.M():
            return real_overlap(Pair(FULL, refit, Shared.DATA)) if real else plug_in(atoms.M(FULL))
        case atoms.Q():
            scheme = Scheme(refit, Shared.COVARIATES)
            return closed(atoms.Q12(scheme.pair).symbol + atoms.Variance(scheme).symbol)
        case atoms.Q12(pair) if real:
            return real_overlap(pair)
        case atoms.Q12(pair) if pair.first == pair.second:
            return plug_in(atoms.Q12(FRESH_LABELS.pair))
    return None


def left_by_bagging(scheme: Scheme, resamples: sp.Expr | None) -> sp.Expr:
    """The variance that the mean of this many fits still has, in atoms."""
    spread = atoms.Variance(scheme).symbol * (1 if scheme.dropped is None else scheme.dropped)
    return spread / resamples if resamples else sp.S.Zero
