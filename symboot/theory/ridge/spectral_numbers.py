"""The roots and the means of `spectral`, on floats, arrays of floats and Arb balls alike.

v = ⟨σ/(λ + v̂σ)⟩ is concave in v, so Newton's method falls to the root from any point above it.
"""

import functools
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import sympy as sp
from flint import arb, ctx

from symboot.algebra.balls import to_ball
from symboot.algebra.bounded import EPS, Bounded
from symboot.problem.atoms import atoms_in
from symboot.problem.covariance import Eigenvalues
from symboot.problem.parameters import Point, substitute
from symboot.problem.problem import Problem
from symboot.theory.means.arithmetic import FLOATS, Multiprecision
from symboot.theory.means.spectrum import Spectrum, compressed, spectrum_of
from symboot.theory.ridge import solve
from symboot.theory.ridge.numbers import Program, raised
from symboot.theory.ridge.spectral import BAYES, Filter, Mean, Unseen

MAX_STEPS = 400  # a step at least halves v, and the start is off by no more than the eigenvalues' range
LONGEST_CLIMB = 4  # from below the root, where Newton's step may point the wrong way
ROUNDINGS = 8  # of a mean, beside what its κ brings


def _eigenvalues(spectrum: Spectrum, fit: Filter) -> np.ndarray:
    return spectrum.teacher if fit.is_bayes else spectrum.sigma


def _resolvent(eigenvalues: np.ndarray, kappa: Any) -> np.ndarray:
    """1/(σ + κ), as [point, eigenvalue] or [eigenvalue]."""
    return 1 / np.add.outer(kappa, eigenvalues)


def _root(
    spectrum: Spectrum,
    fit: Filter,
    weights: solve.KeptWeights,
    alpha: Any,
    lam: Any,
    is_settled: Callable[..., bool],
) -> tuple[Any, Any, Any, Any]:
    """v and κ, with the residual of the equation and its slope, both in logs."""
    sigma, shares = _eigenvalues(spectrum, fit), spectrum.shares
    rank, weighted = shares @ (sigma != 0), shares * sigma
    v = solve.start(weights, alpha / rank, lam / weighted.sum())
    for _ in range(MAX_STEPS):
        first, second = weights.sums(v)
        kappa, give = lam * v / (alpha * first), second / first
        resolvent = _resolvent(sigma, kappa)
        filtered = resolvent @ weighted
        ratio = filtered / (alpha * first)
        slope = give + (1 - give) * kappa * ((resolvent * resolvent) @ weighted) / filtered
        if is_settled(ratio - 1):
            break
        rise = ratio * slope
        v = (
            v
            * rise
            / np.where(rise + (1 - ratio) > rise / LONGEST_CLIMB, rise + (1 - ratio), rise / LONGEST_CLIMB)[
                ()
            ]
        )
        v = v.mid() if isinstance(v, arb) else v
    return v, kappa, ratio - 1, slope


class SpectralProgram(Program):
    """A closed form, compiled. Unless it `is_exact`, many eigenvalues are replaced by few with the same means."""

    def __init__(self, problem: Problem, is_exact: bool, closed: sp.Expr) -> None:
        self._means = [atom for atom in atoms_in(closed) if isinstance(atom, Mean)]
        self._fits = {fit.root: fit for mean in self._means for fit in mean.filters}
        super().__init__(closed, self._fits)
        self._fits |= {root: root.penalty.atom for root in self.roots}
        self._covariance, self._norm, self._is_exact = problem.covariance, problem.norm, is_exact
        self._spectrum = spectrum_of(self._covariance, self._norm, FLOATS)
        arrays = (self._spectrum.sigma, self._spectrum.shares, self._spectrum.teacher)
        self._scales = [sp.Float(end(x[x > 0])) for x in arrays for end in (np.min, np.max)]
        self._modest = self._modest and all(self._is_modest(float(x)) for x in self._scales)
        self._in_penalties = {"lam", "Delta"} if BAYES.root in self.roots else {"lam"}

    def size(self, point: Point) -> int:
        spectrum = self._spectrum
        margins = (float(point["alpha"] * root.law.at(point).kept) / spectrum.rank - 1 for root in self.roots)
        scales = [*map(float, self._scales), *(abs(x) for x in margins if x)]
        return super().size(point) + int(max(abs(np.log2(scales))))

    def _of_means(self, spectrum: Spectrum, kappas: Mapping[Filter, Any]) -> dict[Mean, Any]:
        resolvents = {fit: _resolvent(_eigenvalues(spectrum, fit), kappa) for fit, kappa in kappas.items()}

        @functools.cache
        def product(filters: tuple[Filter, ...]) -> np.ndarray:
            return resolvents[filters[0]] * product(filters[1:]) if filters[1:] else resolvents[filters[0]]

        return {
            mean: product(mean.filters)
            @ ((spectrum.energies if mean.is_taught else spectrum.shares) * spectrum.sigma**mean.power)
            for mean in self._means
        }

    def _floats_of_roots(self, point: dict[str, Any], floor: float) -> dict[sp.Expr, Bounded]:
        known, kappas, errors = {Unseen().symbol: Bounded.rounded(self._spectrum.unseen, ROUNDINGS)}, {}, {}
        for root, program in self.roots.items():
            fit, weights, alpha = self._fits[root], program.inputs(point)[1], np.asarray(point["alpha"])[()]
            lam = point["Delta"] / point["rho"] if fit.is_bayes else point["lam"]
            v, kappas[fit], residual, slope = _root(
                self._spectrum, fit, weights, alpha, lam, lambda x: not np.any(abs(x) > ROUNDINGS * EPS)
            )
            errors[fit] = (ROUNDINGS * EPS + abs(residual)) / slope + ROUNDINGS * EPS
            known |= program.named(solve.float_parts_at(weights, alpha, v, errors[fit], list(program.wanted)))
        for mean, value in self._of_means(self._spectrum, kappas).items():
            known[mean.symbol] = Bounded(
                value, value * (sum(errors[fit] for fit in mean.filters) + ROUNDINGS * EPS)
            )
        return known

    def _balls_of_roots(self, point: Point, floor: sp.Expr) -> dict[sp.Expr, arb]:
        covariance = self._covariance
        if isinstance(covariance, Eigenvalues) and not (self._is_exact or floor):
            covariance = compressed(covariance)
        spectrum = spectrum_of(covariance, self._norm, Multiprecision(ctx.prec))
        known, kappas, alpha = {Unseen().symbol: arb(spectrum.unseen)}, {}, to_ball(point["alpha"])
        for root, program in self.roots.items():
            fit, weights = self._fits[root], solve.ball_weights(root.law.at(point), ctx.prec)
            lam = to_ball(substitute(fit.penalty, point))
            v, kappa, residual, slope = _root(spectrum, fit, weights, alpha, lam, lambda x: x.contains(0))
            within = arb(1, 2 * (residual / slope).abs_upper())
            kappas[fit] = kappa * within
            known |= program.named(solve.ball_parts_at(weights, alpha, v * within))
        return known | {mean.symbol: value for mean, value in self._of_means(spectrum, kappas).items()}

    def _floored(self, point: Mapping[str, Any], floor: Any) -> dict[str, Any]:
        """The limit in a penalty of Δ/ρ is taken through Δ, which the formula has too, and before that in λ."""
        point = super()._floored(point, floor)
        if BAYES.root in self.roots:
            point["Delta"] = raised(point["Delta"], floor**2)
        return point


spectral_program = functools.lru_cache(maxsize=256)(SpectralProgram)
