"""The residual bootstrap as it is really run: a second stage whose labels are drawn from the first fit."""

import numpy as np

from symboot.problem.rules import Rules
from symboot.theory.means.quadrature import Level
from symboot.theory.means.setting import Setting
from symboot.theory.one_fit import FixedPoint
from symboot.theory.pairs import Half, smallest_root
from symboot.theory.second_solver import SecondFitSolver

REDRAW = Rules(breaks=None, redraws_labels=True, symmetric=True)

# Four nested sums make each digit dear, and fewer are promised than of the first fit. So the second fit's depth
# is SCALE·depth^POWER. POWER is as low as leaves the levels a fifth apart, or rounding the counts of nodes could
# give two of them the same step. SCALE puts the first, 27, at 18.6: an error of 1e-8, well inside the promise.
SCALE, POWER = 1.33, 0.8


def redrawing_solver() -> SecondFitSolver:
    return SecondFitSolver(REDRAW, initial=1.0)


def residual_bootstrap(
    solver: SecondFitSolver, setting: Setting, level: Level, first: FixedPoint
) -> dict[str, float]:
    """Each atom of the residual bootstrap, by its head; and of its predictions, a, the intercept, c and s² − c.

    `first` is the full fit, solved on `level`.
    """
    level = Level(SCALE * level.depth**POWER)
    second = solver.solve(setting, level, first)

    # Two resamples share the first fit and a part c of s²: c = ⟨gain²⟩(α E[ḡḡ′] − e₀₁²/e₀₀), ḡ a mean over
    # labels, and the part that a covariance has bent.
    fit_map, response = solver.map, solver.map.response
    spectrum, (gain, signal, carried, _) = setting.spectrum, fit_map.parts
    unit = (spectrum.shares @ gain**2) / second.s**2
    half = Half(
        level,
        float(setting.alpha) * unit * fit_map.case_weights,
        lambda _, terms: response.hermite(terms, fit_map.probabilities, fit_map.first_of_case),
        response.resolved_terms,
    )
    while True:
        terms = half.spectrum(0, 0)
        terms[0] -= unit * fit_map.shared_force
        taus = smallest_root(level, [terms, np.array([fit_map.bent / second.s**2, 1])])
        tau, shared = max(taus[0], 0.0), max(taus[1], 0.0)
        if not half.extend(half.tail(terms) * tau**half.terms, tau, level.accuracy * (1 - tau)):
            break
    noise, known = second.s**2 * spectrum.stretch(gain), fit_map.overlaps()
    signal, carried = signal - first.profile.signal, carried - first.profile.noise
    values = {
        "a": second.a,
        "intercept": second.intercept,
        "c": (second.b * first.state.s) ** 2 + tau * second.s**2,
        "own": (1 - tau) * second.s**2,
        "v": second.v,
        "b": setting.origin + second.intercept,
        "m": known["q01"],
        "q": known["q"],
        "q12": known["q"] - (1 - tau) * noise,
        "var": (1 - tau) * noise,
        "bias2": setting.rho * spectrum.along(signal, signal)
        + spectrum.across(carried, carried)
        + shared * noise,
    }
    return {head: float(x) for head, x in values.items()}
