"""The roots and the means of `spectral`, on floats, `Twofold` numbers and Arb balls alike.

v = ⟨σ/(λ + v̂σ)⟩ is concave in v, so Newton's method falls to the root from any point above it.
"""

import dataclasses
import functools
import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import sympy as sp
from flint import arb, ctx

from symboot.algebra.balls import to_ball
from symboot.algebra.bounded import UNDERFLOW, Bounded, eps_of
from symboot.algebra.twofold import BITS, Twofold, nearest
from symboot.problem.atoms import atoms_in
from symboot.problem.parameters import Point, lam
from symboot.problem.problem import Problem
from symboot.theory.means.arithmetic import FLOATS, Multiprecision
from symboot.theory.means.spectrum import Spectrum, spectrum_of
from symboot.theory.ridge import solve
from symboot.theory.ridge.numbers import CHUNK, Program, raised
from symboot.theory.ridge.root import SMALL, Root, power_of, symbols_in
from symboot.theory.ridge.solve import Convert
from symboot.theory.ridge.spectral import BAYES, Filter, Mean, Unseen, filters_in

MAX_STEPS = 400  # a step at least halves v, and the start is off by no more than the eigenvalues' range
LONGEST_CLIMB = 4  # from below the root, where Newton's step may point the wrong way
ZERO_BITS = 1280  # past the least float
ROUNDINGS = 8  # of a mean, beside what its κ brings


def _eigenvalues(spectrum: Spectrum, fit: Filter) -> np.ndarray:
    return spectrum.teacher if fit.is_bayes else spectrum.sigma


def _resolvent(eigenvalues: np.ndarray, kappa: Any) -> Any:
    """1/(σ + κ), as [point, eigenvalue] or [eigenvalue]."""
    return 1 / (
        kappa[..., None] + eigenvalues if isinstance(kappa, Twofold) else np.add.outer(kappa, eigenvalues)
    )


def _root(
    spectrum: Spectrum,
    fit: Filter,
    weights: solve.KeptWeights,
    alpha: Any,
    lam: Any,
    is_settled: Callable[..., bool],
    v: Any = None,
) -> tuple[Any, Any, Any, Any]:
    """v and κ, with the residual of the equation and its slope, both in logs. A `v` to start from must be near."""
    sigma, shares = _eigenvalues(spectrum, fit), spectrum.shares
    weighted, is_near = shares * sigma, v is not None
    if v is None:
        v = solve.start(weights, alpha / (shares @ (sigma != 0)), lam / weighted.sum())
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
        step, least = rise + (1 - ratio), rise / LONGEST_CLIMB
        v = v * rise / (step if is_near else np.where(step > least, step, least)[()])
        v = v.mid() if isinstance(v, arb) else v
    return v, kappa, ratio - 1, slope


def _is_rounding(residual: Any) -> bool:
    return not np.any(abs(residual) > ROUNDINGS * eps_of(residual))


class SpectralProgram(Program):
    """A closed form, compiled. Unless it `has_digits`, the means are taken no further than a float could need."""

    def __init__(self, problem: Problem, has_digits: bool, closed: sp.Expr) -> None:
        self._means = [atom for atom in atoms_in(closed) if isinstance(atom, Mean)]
        # A fit's own root holds its parts. The one at its true penalty has its inputs, and tells of limits.
        fits = {fit: Root(fit.law, fit.penalty, fit.size) for fit in filters_in(*atoms_in(closed))}
        super().__init__(closed, [*(fit.root for fit in fits), *fits.values()])
        self._fits = {fit: (self.roots.pop(fit.root), self.roots[given]) for fit, given in fits.items()}
        self.roots = {root: program for root, program in self.roots.items() if program.wanted}
        symbols = symbols_in(closed).union(*(root.symbols for root in fits.values()))
        self._is_always_a_limit |= SMALL in symbols
        self._has_inner_limit = {lam, SMALL} <= symbols
        self._covariance, self._norm, self._has_digits = problem.covariance, problem.norm, has_digits
        self._spectrum = spectrum_of(self._covariance, self._norm, FLOATS)
        arrays = (self._spectrum.sigma, self._spectrum.shares, self._spectrum.teacher)
        self._scales = [float(end(x[x > 0])) for x in arrays for end in (np.min, np.max)]
        self._modest = self._modest and all(map(self._is_modest, self._scales))

    def size(self, point: Point) -> int:
        fits = (fit.at(point) for fit in self._fits)
        margins = (float(fit.size * fit.law.kept) / self._spectrum.rank - 1 for fit in fits)
        scales = [*self._scales, *(abs(x) for x in margins if x)]
        return super().size({"alpha": sp.S.One, **point}) + int(max(abs(np.log2(scales))))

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

    @functools.cached_property
    def _twofold_spectrum(self) -> Spectrum:
        with ctx.workprec(BITS):
            balls = spectrum_of(self._covariance, self._norm, Multiprecision(BITS))
        columns: list[Any] = [Twofold.of(getattr(balls, field.name)) for field in dataclasses.fields(balls)]
        return Spectrum(*columns)

    def twofold_chunk(self) -> int:
        return math.ceil(4 * CHUNK / len(nearest(self._twofold_spectrum.sigma)))

    def _floats_of_roots(
        self, point: dict[str, Any], floor: float, convert: Convert
    ) -> dict[sp.Expr, Bounded]:
        spectrum = self._spectrum if convert is float else self._twofold_spectrum
        rounding = ROUNDINGS * eps_of(spectrum.sigma)
        known, kappas, errors = super()._floats_of_roots(point, floor, convert), {}, {}
        known[Unseen().symbol] = Bounded.rounded(spectrum.unseen, ROUNDINGS)
        for fit, (program, given) in self._fits.items():
            (penalty, size, *rest), weights = given.inputs(point, convert)
            alpha, lam = size.value, raised(penalty.value, floor)
            rough = weights.in_floats(), np.asarray(nearest(alpha))[()], nearest(lam)
            v, kappa, residual, slope = _root(self._spectrum, fit, *rough, _is_rounding)
            if convert is not float:
                v, kappa, residual, slope = _root(
                    spectrum, fit, weights, alpha, lam, _is_rounding, Twofold(v)
                )
            lost = sum(x.error / (abs(x.value) + UNDERFLOW) for x in (penalty, size, *rest))
            kappas[fit], errors[fit] = (
                kappa,
                (rounding + abs(residual) + lost) / solve.firmness(v, slope) + rounding + lost,
            )
            known[fit.kappa] = Bounded(kappa, abs(kappa) * errors[fit])
            known |= program.named(solve.float_parts_at(weights, alpha, v, errors[fit], list(program.wanted)))
        for mean, value in self._of_means(spectrum, kappas).items():
            known[mean.symbol] = Bounded(
                value, abs(value) * (sum(errors[fit] for fit in mean.filters) + rounding)
            )
        return known

    def _balls_of_roots(self, point: Point, floor: sp.Expr) -> dict[sp.Expr, arb]:
        # An exact zero drives the precision to its ceiling, and AR(1) has more nodes with each bit.
        enough = ZERO_BITS + 2 * (int(floor.q).bit_length() if floor else self.degree * self.size(point))
        with ctx.workprec(ctx.prec if self._has_digits else min(ctx.prec, -(-enough // 512) * 512)):
            return self._balls(point, floor)

    def _balls(self, point: Point, floor: sp.Expr) -> dict[sp.Expr, arb]:
        spectrum = spectrum_of(self._covariance, self._norm, Multiprecision(ctx.prec))
        known, kappas = super()._balls_of_roots(point, floor) | {Unseen().symbol: arb(spectrum.unseen)}, {}
        for fit, (program, _) in self._fits.items():
            moved = fit.at(point)
            weights = solve.ball_weights(moved.law, ctx.prec)
            alpha, lam = to_ball(moved.size), to_ball(moved.penalty or floor)
            v, kappa, residual, slope = _root(spectrum, fit, weights, alpha, lam, lambda x: x.contains(0))
            within = arb(1, 2 * (residual / slope).abs_upper())
            known[fit.kappa] = kappas[fit] = kappa * within
            parts = solve.ball_parts_at(weights, alpha, v * within)
            for part in program.wanted.keys() - parts.keys():
                summed = solve.ball_weights(moved.law, ctx.prec, is_summed=True)
                parts[part] = alpha * summed.saturation(v * within, power_of(part) or 2)
            known |= program.named(parts)
        return known | {mean.symbol: value for mean, value in self._of_means(spectrum, kappas).items()}

    def _floored(self, point: Mapping[str, Any], floor: Any) -> dict[str, Any]:
        """The limit in a penalty of Δ/ρ is taken through Δ, which the formula has too, and before that in λ."""
        point = super()._floored(point, floor)
        if BAYES in self._fits:
            point["Delta"] = raised(point["Delta"], floor**2)
        return point


spectral_program = functools.lru_cache(maxsize=256)(SpectralProgram)
