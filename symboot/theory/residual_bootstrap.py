"""The residual bootstrap as it is really run: a second stage whose labels are drawn from the first fit."""

from symboot.problem.rules import Rules
from symboot.theory.means.quadrature import Level
from symboot.theory.means.setting import Setting, State
from symboot.theory.pairs import Half, smallest_root
from symboot.theory.second_fit import SecondFitSolver, overlaps

REDRAW = Rules(breaks=None, redraws_labels=True, symmetric=True)

# Four nested sums make each digit dear, and fewer are promised than of the first fit. So the second fit's depth
# is SCALE·depth^POWER. POWER is as low as leaves the levels a fifth apart, or rounding the counts of nodes could
# give two of them the same step. SCALE puts the first, 27, at 18.6: an error of 1e-8, well inside the promise.
SCALE, POWER = 1.33, 0.8


def redrawing_solver() -> SecondFitSolver:
    return SecondFitSolver(REDRAW, initial=1.0)


def residual_bootstrap(
    solver: SecondFitSolver, setting: Setting, level: Level, first: State
) -> dict[str, float]:
    """Each atom of the residual bootstrap, by its head. `first` is the full fit, solved on `level`."""
    level = Level(SCALE * level.depth**POWER)
    second = solver.solve(setting, level, first)

    # Two resamples share the first fit and a part c of s²: c = v²(α E[ḡḡ′] − e₀₁²/e₀₀), ḡ a mean over labels.
    fit_map, response = solver.map, solver.map.response
    fit_map.image(second)
    unit = second.v / second.s
    half = Half(
        level,
        setting.alpha * unit**2 * fit_map.case_weights,
        lambda _, terms: response.hermite(terms, fit_map.probabilities, fit_map.first_of_case),
        response.resolved_terms,
    )
    while True:
        spectrum = half.spectrum(0, 0)
        spectrum[0] -= unit**2 * fit_map.shared_force
        tau = max(smallest_root(level, [spectrum])[0], 0.0)
        if not half.extend(half.tail(spectrum) * tau**half.terms, tau, level.accuracy * (1 - tau)):
            break
    c, known = tau * second.s**2, overlaps(setting, first, second)
    return {
        "v": second.v,
        "b": setting.origin + second.intercept,
        "m": known["q01"],
        "q": known["q"],
        "q12": setting.rho * second.a**2 + (second.b * first.s) ** 2 + c,
        "var": (1 - tau) * second.s**2,
        "bias2": setting.rho * (second.a - first.a) ** 2 + ((second.b - 1) * first.s) ** 2 + c,
    }
