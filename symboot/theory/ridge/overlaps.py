"""Every ridge overlap, bias and variance, from one statement of Proposition C.1.

Formulas are in the parts of `Root`: a = m/ρ, u = λv = 1 − a, x = v/(1 + v), y = 1 − x, and T.
Differences of overlaps are divided by their vanishing factor here, once and exactly. That keeps their
digits, and leaves subsampling regular at r = 1, where it is the jackknife.
"""

import functools
from dataclasses import replace

import sympy as sp

from symboot.algebra.field import factored
from symboot.algebra.moments import J
from symboot.problem import atoms
from symboot.problem.atoms import Atom
from symboot.problem.calculus import At, Derivative, Operator, lifts_penalty, searched
from symboot.problem.linear_part import LinearPart
from symboot.problem.parameters import Delta, alpha, lam, rho
from symboot.problem.schemes import FRESH_DATA, FULL, Pair, Scheme, Shared, Source
from symboot.problem.weights import UNIT, Bernoulli
from symboot.theory.ridge.rewriting import left_by_bagging, of_refit, rewritten
from symboot.theory.ridge.root import SMALL, Part, Root, fix
from symboot.theory.ridge.slopes import derivative

FULL_ROOT = Root(UNIT)
BAYES_ROOT = Root(UNIT, Delta / rho)
_a1, _a2, _u1, _T1, _T2 = sp.symbols("a1 a2 u1 T1 T2", cls=sp.Dummy)


def centred_overlap(T12: sp.Expr, u1: sp.Expr, u2: sp.Expr, Delta12: sp.Expr) -> sp.Expr:
    """Proposition C.1: c = q₁₂ − m₁m₂/ρ for any two fits, or for a fit with itself.

    T₁₂ = α E[x₁x₂] with xᵢ = pᵢvᵢ/(1 + pᵢvᵢ), and Δ₁₂ is the variance of the noise that both fits see.
    """
    return T12 * (Delta12 + rho * u1 * u2) / (1 - T12)


def _independent(a1: sp.Expr, a2: sp.Expr, Delta12: sp.Expr = Delta) -> sp.Expr:
    """q₁₂ for independent weights on the same covariates, where T₁₂ = a₁a₂/α (Eq. 142)."""
    return rho * a1 * a2 + centred_overlap(a1 * a2 / alpha, 1 - a1, 1 - a2, Delta12)


@functools.cache
def _distance() -> sp.Expr:
    """The squared distance between two fits' means over their weights, per (a₁ − a₂)²."""
    return factored(
        (_independent(_a1, _a1) + _independent(_a2, _a2) - 2 * _independent(_a1, _a2)) / (_a1 - _a2) ** 2
    )


@functools.cache
def _spread() -> sp.Expr:
    """The difference of c between two values of T₁₂, per unit of T₁₂."""
    c1, c2 = (centred_overlap(T, _u1, _u1, Delta) for T in (_T1, _T2))
    return factored((c1 - c2) / (_T1 - _T2))


def _with_itself(root: Root, Delta12: sp.Expr = Delta) -> sp.Expr:
    return centred_overlap(root["T"], root["u"], root["u"], Delta12).xreplace({1 - root["T"]: root["slack"]})


def _shared_noise(pair: Pair) -> sp.Expr:
    return Delta if pair.shared is Shared.DATA else sp.S.Zero


def _centred(pair: Pair) -> sp.Expr:
    if pair.shared is Shared.NOTHING:
        return sp.S.Zero
    if pair.first == pair.second == FULL:
        return _with_itself(FULL_ROOT, _shared_noise(pair))
    one, two = Root(pair.first.weights), Root(pair.second.weights)
    return centred_overlap(one["a"] * two["a"] / alpha, one["u"], two["u"], _shared_noise(pair))


def _resampling_variance(scheme: Scheme) -> sp.Expr:
    root = Root(scheme.fit.weights)
    T, T12 = root["T"], root["a"] ** 2 / alpha
    spread = _spread().xreplace({1 - _T1: root["slack"], _T2: T12, _u1: root["u"]})
    return spread * (T - T12 if scheme.dropped is None else T)  # Bernoulli weights have T − T₁₂ = (1 − r)T


def _gap(root: Root) -> sp.Expr:
    """a of the full fit minus a of a resample, from the difference of their equations for v.

    For subsampling it is divided by 1 − r, which is a factor of the excess αx − a.
    """
    if isinstance(root.law, Bernoulli):
        return root["u"] * root["a"] / (root.law.kept * root["u"] + root["a"] * FULL_ROOT["y"])
    return root["u"] * root["excess"] / (root["u"] + alpha * root["x"] * FULL_ROOT["y"])


def _squared_bias(gap: sp.Expr, root: Root) -> sp.Expr:
    return gap**2 * _distance().xreplace({_a1: FULL_ROOT["a"], _a2: root["a"]})


def _residual_step() -> sp.Expr:
    """λ·∂a/∂λ. The mean residual-bootstrap fit is θ̂ − λ(XᵀX + λ)⁻¹θ̂, which is θ̂ + λ·∂θ̂/∂λ."""
    return -FULL_ROOT["y"] * _gap(FULL_ROOT)


def _residual_overlap(pair: Pair) -> sp.Expr:
    both = pair.first == pair.second
    q12 = _independent(_a1, _a2, Delta if both else _shared_noise(pair))
    fits = {_a1: pair.first, _a2: pair.second}
    for a, fit in fits.items():
        if fit.source is Source.PARENT_FIT:
            q12 += _residual_step() * q12.diff(a)
    return q12.xreplace({a: Root(fit.weights)["a"] for a, fit in fits.items()})


def _residual_bias() -> sp.Expr:
    return _squared_bias(_residual_step(), FULL_ROOT)


def _plug_in(atom: Atom) -> sp.Expr:
    estimates = {rho: gaussian_form(atoms.Q(FULL).symbol), Delta: gaussian_form(atoms.TrainError().symbol)}
    return gaussian_form(atom.symbol).xreplace(estimates)


def _of_operator(atom: Operator, labels: LinearPart | None) -> sp.Expr | None:
    if searched(atom.symbol):
        return None
    if isinstance(atom, Derivative):
        return functools.reduce(derivative, atom.variables, closed_form(atom.of, labels))
    assert isinstance(atom, At)
    if labels and rho in atom.varied and labels.slope.has(J):  # a Jk does not show its ρ
        return None
    if labels and labels.under_sign is not None and atom.point.get("rho") == 0:  # see `Unpenalised`
        return None
    point = atom.point | ({"lam": SMALL} if lifts_penalty(atom.symbol) else {})
    if atom.of == lam and point["lam"] != SMALL:
        # As u/v of any fit, λ goes to the limit wherever its value is 0.
        root = Root(UNIT, point["lam"], sp.Integer(2))
        return root["u"] / root["v"]
    return fix(closed_form(atom.of, labels), point)


def _bagged_error(scheme: Scheme, resamples: sp.Expr | None) -> sp.Expr | None:
    """Δ and the squared distance from θ* to the mean of the fits."""
    if scheme.fit.source is Source.PLUG_IN:
        return None
    a = Root(scheme.fit.weights)["a"]
    if scheme.fit.source is Source.PARENT_FIT:
        distance = rho * (1 - 2 * (a + _residual_step())) + _residual_overlap(scheme.pair)
    else:
        distance = gaussian_form(rho * atoms.Shrinkage(scheme.fit).symbol ** 2 + atoms.C(scheme.pair).symbol)
    return Delta + distance + gaussian_form(left_by_bagging(scheme, resamples))


def _error_with(labels: LinearPart, scheme: Scheme, across: sp.Expr) -> sp.Expr | None:
    """Of a prediction with a scheme's mean along the teacher, and with the variance `across` beside it."""
    root, across, noise = Root(scheme.fit.weights), closed_form(across, labels), labels.under_sign
    if not labels.is_binary:
        return labels.noise + labels.signal * root["u"] ** 2 + across
    if noise is None:
        return None
    # The angle between two jointly Gaussian variables, over π, is the chance that their signs differ.
    return sp.atan(sp.sqrt((noise + (rho + noise) * across / (labels.signal * root["a"] ** 2)) / rho)) / sp.pi


def _with_labels(atom: Atom, labels: LinearPart) -> sp.Expr | None:
    """Overlaps and true biases are still with θ*, though the fits tend to slope·θ*."""

    def as_ridge(same: Atom, noise: sp.Expr = labels.noise) -> sp.Expr:
        return gaussian_form(same.symbol).xreplace({rho: labels.signal, Delta: noise})

    match atom:
        case _ if any(fit.source is not Source.TEACHER for fit in atom.fits):
            return None
        case _ if any(fit.weights.symbols & {rho, Delta} for fit in atom.fits):  # they would be replaced too
            return None
        case atoms.Intercept():
            return labels.intercept
        case atoms.M():
            return labels.slope * gaussian_form(atom.symbol)
        case atoms.Shrinkage():
            return 1 - labels.slope + labels.slope * gaussian_form(atom.symbol)
        case atoms.C(pair) if pair.shared is Shared.COVARIATES:
            return as_ridge(atoms.C(replace(pair, shared=Shared.DATA)), labels.kept)
        case atoms.Variance(scheme) if scheme.shared is Shared.COVARIATES:
            return as_ridge(atom, labels.fresh)
        case atoms.Variance(scheme) | atoms.Bias2(scheme) if scheme.shared is Shared.DATA:
            return as_ridge(atom)
        case Part() | atoms.V() | atoms.S2() | atoms.C() | atoms.LeastAlpha():
            return as_ridge(atom)
        case atoms.TrainError() if not labels.is_binary:
            return as_ridge(atom)
        case atoms.TestError():
            return _error_with(labels, FRESH_DATA, atoms.S2().symbol)
        case atoms.BaggedError(scheme, count):
            across = atoms.C(scheme.pair).symbol + left_by_bagging(scheme, count)
            return _error_with(labels, scheme, across)
    return None


@functools.lru_cache(maxsize=1024)
def _formula(atom: Atom, labels: LinearPart | None) -> sp.Expr | None:
    if isinstance(atom, Operator):
        return _of_operator(atom, labels)
    if labels is not None:
        return _with_labels(atom, labels)
    if isinstance(atom, atoms.Intercept):
        return sp.S.Zero
    if isinstance(atom, atoms.BaggedError):
        return _bagged_error(atom.scheme, atom.resamples)
    for fit in atom.fits:
        if fit.source is not Source.TEACHER:
            return of_refit(atom, fit, gaussian_form, _plug_in, _residual_overlap, _residual_bias)
    match atom:
        case Part():
            return atom.symbol
        case atoms.V(fit):
            return Root(fit.weights)["v"]
        case atoms.Shrinkage(fit):
            return Root(fit.weights)["u"]
        case atoms.M(fit):
            return rho * Root(fit.weights)["a"]
        case atoms.S2(fit):
            return _with_itself(Root(fit.weights))
        case atoms.C(pair):
            return _centred(pair)
        case atoms.Variance(scheme) if scheme.shared is Shared.DATA:
            return _resampling_variance(scheme)
        case atoms.Variance(scheme) if scheme.shared is Shared.COVARIATES:
            return Delta * _with_itself(FULL_ROOT).diff(Delta)
        case atoms.Bias2(scheme) if scheme.shared is Shared.DATA:
            root = Root(scheme.fit.weights)
            return _squared_bias(_gap(root), root)
        case atoms.TestError():  # Eq. 181
            return Delta + rho * FULL_ROOT["u"] ** 2 + _with_itself(FULL_ROOT)
        case atoms.LeastAlpha():
            return sp.S.One
        case atoms.TrainError():
            return gaussian_form(atoms.TestError().symbol) * FULL_ROOT["y"] ** 2
        case atoms.BayesVariance():  # Eqs. 182-184: the posterior mean is ridge at λ = Δ/ρ
            return rho * BAYES_ROOT["u"]
    return None


def gaussian_form(formula: sp.Expr) -> sp.Expr:
    return closed_form(formula, None)


@functools.lru_cache(maxsize=4096)
def closed_form(formula: sp.Expr, labels: LinearPart | None) -> sp.Expr:
    """A formula in atoms, rewritten in the parameters and the parts of roots. None is Gaussian labels."""
    subject = "ridge" if labels is None else "the square loss with these labels"
    return rewritten(formula, lambda atom: _formula(atom, labels), subject)
