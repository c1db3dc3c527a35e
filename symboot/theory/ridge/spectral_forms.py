"""Ridge under any covariance, or at an offset: every atom in the filters f and the means of `spectral`.

With u = 1 − f, and ⟨·⟩ₜ the mean over the teacher's energy σt/ρ, the noises of two fits have the covariance
(Proposition C.1)

    N₁₂ = G·(Δ₁₂ + ρ⟨u₁u₂⟩ₜ)/(1 − G⟨f₁f₂⟩)        G = 1/α for independent weights, and T/a² for the same

Then q₁₂ = ρ⟨f₁f₂⟩ₜ + N₁₂⟨f₁f₂⟩, with a further 1/σ in each mean for the norm of coefficients. A difference
between two fits is the gap between their κ times a divided difference, so nothing cancels in it.
"""

import functools
import itertools
from dataclasses import replace

import sympy as sp

from symboot.errors import UnsupportedError
from symboot.problem import atoms
from symboot.problem.atoms import Atom, atoms_in
from symboot.problem.calculus import ENGINES_ORDER, At, Derivative, Operator, awaited, lifts_penalty
from symboot.problem.parameters import Delta, alpha, lam, offset, rho
from symboot.problem.problem import Problem
from symboot.problem.schemes import Fit, Pair, Scheme, Shared, Source
from symboot.problem.weights import UNIT, Bernoulli
from symboot.theory.ridge import overlaps
from symboot.theory.ridge.rewriting import left_by_bagging, of_refit, rewritten
from symboot.theory.ridge.root import SMALL, Part
from symboot.theory.ridge.spectral import (
    BAYES,
    WHOLE,
    Filter,
    Kappa,
    Mean,
    Nodes,
    Unseen,
    derivative,
    fix,
    mean,
)


def _filtered(first: Nodes, second: Nodes, power: int = 0, is_taught: bool = False) -> sp.Expr:
    """⟨σ^power·f[first]·f[second]⟩."""
    return (-1) ** (len(first) + len(second)) * mean(power + 2, first + second, is_taught)


def _missed(first: Nodes, second: Nodes, power: int = 0) -> sp.Expr:
    """ρ⟨σ^power·u[first]·u[second]⟩ₜ."""
    factors = (nodes[0].kappa if len(nodes) == 1 else (-1) ** len(nodes) for nodes in (first, second))
    power += (len(first) > 1) + (len(second) > 1)
    return sp.Mul(rho, *factors, mean(power, first + second, is_taught=True))


def _room(one: Filter, two: Filter) -> sp.Expr:
    """α − ⟨f₁f₂⟩."""
    one, two = (two, one) if two == WHOLE else (one, two)
    left = alpha * one.root["y"] if one == WHOLE else alpha - one.root["a"]
    return left + two.kappa * mean(1, (one, two))


def _coupling(fit: Filter) -> tuple[sp.Expr, sp.Expr]:
    """G for a fit with itself, and 1 − G⟨f²⟩."""
    a, T = fit.root["a"], fit.root["T"]
    is_subsample = isinstance(fit.law, Bernoulli)
    G, give = (1 / (alpha * fit.law.kept), fit.root["y"]) if is_subsample else (T / a**2, 1 - T / a)
    return G, give + G * fit.kappa * mean(1, (fit, fit))


def _splits(first: Nodes, second: Nodes) -> list[tuple[Nodes, Nodes, Nodes, Nodes]]:
    """Leibniz's rule in two variables: the nodes of one factor, and then of the other."""
    cuts = itertools.product(range(len(first)), range(len(second)))
    return [(first[: i + 1], second[: j + 1], first[i:], second[j:]) for i, j in cuts]


def _noise(first: Nodes, second: Nodes, shared: sp.Expr) -> sp.Expr:
    """N[first, second] for independent weights, on labels that share this much noise."""
    *lower, _ = _splits(first, second)
    fed_back = (_noise(*split[:2], shared) * _filtered(*split[2:]) for split in lower)
    return sp.Add(0 if lower else shared, _missed(first, second), *fed_back) / _room(first[-1], second[-1])


def _gap(fit: Filter) -> sp.Expr:
    """κ of a resample minus κ of the full fit; for subsampling, over 1 − r."""
    deficit = alpha if isinstance(fit.law, Bernoulli) else fit.root["excess"] / fit.root["x"]
    return fit.kappa * deficit / (alpha * WHOLE.root["y"] + fit.kappa * mean(1, (WHOLE, fit)))


def _residual_step() -> sp.Expr:
    """λ·∂κ/∂λ. The mean residual-bootstrap fit is θ̂ + λ·∂θ̂/∂λ."""
    return WHOLE.root["y"] * _gap(WHOLE)


class SpectralForms:
    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self._power = -1 if problem.norm == "coefficients" else 0
        self._offset = offset if problem.has_offset else sp.S.Zero
        self._intercept = self._offset * int(problem.intercept)
        self._unfitted = (self._offset - self._intercept) ** 2  # noise, which fresh labels keep
        self._unseen = rho * Unseen().symbol if problem.covariance.is_singular else sp.S.Zero
        self._formula = functools.lru_cache(maxsize=1024)(self._formula_of)
        self.closed_form = functools.lru_cache(maxsize=1024)(self._closed_form)

    def _closed_form(self, formula: sp.Expr) -> sp.Expr:
        """A formula in atoms, rewritten in the parameters, the parts of roots, and means."""
        return rewritten(formula, self._formula, str(self._problem))

    def _shared(self, shared: Shared) -> sp.Expr:
        return self._unfitted + (Delta if shared is Shared.DATA else 0)

    def _overlap(self, first: Nodes, second: Nodes, shared: sp.Expr, power: int) -> sp.Expr:
        """q₁₂[first, second] for independent weights."""
        splits = _splits(first, second)
        noise = (_noise(*split[:2], shared) * _filtered(*split[2:], power) for split in splits)
        return sp.Add(rho * _filtered(first, second, power, is_taught=True), *noise)

    def _own_noise(self, fit: Filter) -> sp.Expr:
        G, slack = _coupling(fit)
        return G * (self._shared(Shared.DATA) + _missed((fit,), (fit,))) / slack

    def _variance(self, scheme: Scheme) -> sp.Expr:
        fit = Filter(scheme.fit.weights)
        (G, slack), spread = _coupling(fit), _filtered((fit,), (fit,), self._power)
        if scheme.shared is Shared.COVARIATES:
            return spread * G * Delta / slack
        if scheme.shared is Shared.NOTHING:
            return spread * self._own_noise(fit)
        excess = G if scheme.dropped is not None else G - 1 / alpha  # Bernoulli weights give (1 − r)·G
        return spread * alpha * excess * _noise((fit,), (fit,), self._shared(Shared.DATA)) / slack

    def _squared_distance(self, gap: sp.Expr, fit: Filter) -> sp.Expr:
        """From the full fit to the mean of another on the same data, whose κ is larger by the `gap`."""
        return gap**2 * self._overlap((WHOLE, fit), (WHOLE, fit), self._shared(Shared.DATA), self._power)

    def _squared_bias(self, scheme: Scheme) -> sp.Expr:
        if scheme.shared is Shared.DATA:
            fit = Filter(scheme.fit.weights)
            return self._squared_distance(_gap(fit), fit)
        one = (Filter(scheme.fit.weights),)
        noise = 0 if scheme.shared is Shared.NOTHING else _noise(one, one, self._unfitted)
        return self._unseen + _missed(one, one, self._power) + noise * _filtered(one, one, self._power)

    def _of_pair(self, pair: Pair) -> sp.Expr:
        fits = (pair.first, pair.second)
        if pair.shared is Shared.NOTHING:
            first, second = (Filter(fit.weights) for fit in fits)
            return rho * _filtered((first,), (second,), self._power, is_taught=True)
        is_refit = [fit.source is Source.PARENT_FIT for fit in fits]
        shared = self._shared(Shared.DATA if all(is_refit) else pair.shared)
        means = (
            [(1, (Filter(fit.weights),)), *[(_residual_step(), (WHOLE, WHOLE))] * refit]
            for fit, refit in zip(fits, is_refit, strict=True)
        )
        terms = itertools.product(*means)
        return sp.Add(*(c * k * self._overlap(one, two, shared, self._power) for (c, one), (k, two) in terms))

    def _residual_bias(self) -> sp.Expr:
        return self._squared_distance(_residual_step(), WHOLE)

    def _plug_in(self, atom: Atom) -> sp.Expr:
        closed, own = self.closed_form(atom.symbol), self._own_noise(WHOLE)
        values = {Delta: self.closed_form(atoms.TrainError().symbol), Unseen().symbol: 0, offset: 0}
        for each in atoms_in(closed):
            if isinstance(each, Mean) and each.is_taught:
                power, filters = each.power + 2, (*each.filters, WHOLE, WHOLE)
                values[each.symbol] = rho * mean(power, filters, is_taught=True) + own * mean(power, filters)
        return closed.xreplace(values | {rho: sp.S.One})  # each mean by the teacher's energy comes with one ρ

    def _bagged_error(self, scheme: Scheme, resamples: sp.Expr | None) -> sp.Expr | None:
        """The noise, and the squared distance from θ* to the mean of the fits. The norm must be the predictions'."""
        if scheme.fit.source is Source.PLUG_IN:
            return None
        one = (Filter(scheme.fit.weights),)
        if scheme.fit.source is Source.PARENT_FIT:
            a = mean(1, one, is_taught=True) - _residual_step() * mean(1, one + one, is_taught=True)
            distance = rho * (1 - 2 * a) + self._of_pair(scheme.pair)
        else:
            noise = 0 if scheme.shared is Shared.NOTHING else _noise(one, one, self._shared(scheme.shared))
            distance = _missed(one, one) + noise * _filtered(one, one)
        spread = self.closed_form(left_by_bagging(scheme, resamples))
        return self._shared(Shared.DATA) + distance + spread

    def _of_operator(self, atom: Operator) -> sp.Expr:
        if awaited(atom.symbol):
            raise UnsupportedError(
                "with a covariance or an offset, an optimum, a root and a derivative past order"
                f" {ENGINES_ORDER} have no closed form; evaluate {atom}, or take its series"
            )
        if isinstance(atom, Derivative):
            return functools.reduce(derivative, atom.variables, self.closed_form(atom.of))
        assert isinstance(atom, At)
        if atom.of == lam:
            return overlaps.closed_form(atom.symbol, None)
        point = atom.point | ({"lam": SMALL} if lifts_penalty(atom.symbol) else {})
        return fix(self.closed_form(atom.of), point)

    def _formula_of(self, atom: Atom) -> sp.Expr | None:
        if isinstance(atom, Part | Kappa | Mean | Unseen):
            return atom.symbol
        if isinstance(atom, Operator):
            return self._of_operator(atom)
        if isinstance(atom, atoms.BaggedError):
            of_predictions = forms_for(replace(self._problem, norm="predictions"))
            return of_predictions._bagged_error(atom.scheme, atom.resamples)
        if isinstance(atom, atoms.Intercept):
            return self._intercept
        for each in atom.fits:
            if each.source is not Source.TEACHER:
                return of_refit(
                    atom, each, self.closed_form, self._plug_in, self._of_pair, self._residual_bias
                )
        fit = Filter(atom.fits[0].weights if atom.fits else UNIT)
        alone = (fit,)
        match atom:
            case atoms.V():
                return fit.root["v"]
            case atoms.M():
                return rho * mean(1 + self._power, alone, is_taught=True)
            case atoms.Q():
                signal = rho * _filtered(alone, alone, self._power, is_taught=True)
                return signal + self._own_noise(fit) * _filtered(alone, alone, self._power)
            case atoms.Q12(pair):
                return self._of_pair(pair)
            case atoms.Variance(scheme):
                return self._variance(scheme)
            case atoms.Bias2(scheme):
                return self._squared_bias(scheme)
            case atoms.Shrinkage():
                return fit.kappa * mean(0, alone, is_taught=True)
            case atoms.S2():
                return self._across(fit, fit, self._own_noise(fit))
            case atoms.C(pair):
                other = Filter(pair.second.weights)
                noise = _noise(alone, (other,), self._shared(pair.shared))
                return self._across(fit, other, sp.S.Zero if pair.shared is Shared.NOTHING else noise)
            case atoms.TestError():
                return alpha * self._own_noise(WHOLE)
            case atoms.TrainError():
                return alpha * self._own_noise(WHOLE) * WHOLE.root["y"] ** 2
            case atoms.LeastAlpha():
                return self._problem.covariance.rank
            case atoms.BayesVariance():
                return self._unseen + rho * BAYES.kappa * mean(self._power, (BAYES,), is_taught=True)
        return None

    def _across(self, one: Filter, two: Filter, noise: sp.Expr) -> sp.Expr:
        """c, which is of predictions in either norm."""
        shrinkages = (self.closed_form(atoms.Shrinkage(Fit(fit.law)).symbol) for fit in (one, two))
        return _missed((one,), (two,)) - sp.Mul(rho, *shrinkages) + noise * _filtered((one,), (two,))


forms_for = functools.lru_cache(maxsize=32)(SpectralForms)
