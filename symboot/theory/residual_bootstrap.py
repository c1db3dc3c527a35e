"""The residual bootstrap as it is really run: a second stage whose labels are drawn from the first fit."""

from typing import TYPE_CHECKING

from symboot.problem.refit import Refit
from symboot.theory.means.quadrature import Level
from symboot.theory.pairs import Half, smallest_root
from symboot.theory.second_fit import SecondStageSolver, overlaps

if TYPE_CHECKING:
    from symboot.theory.solution import Solution

REDRAW = Refit(breaks=None, redraws_labels=True, symmetric=True)


def _coarser(level: Level) -> Level:
    """Four nested sums make each digit dear, and six are promised.

    The levels stay a fifth apart, or rounding the counts of nodes could give two of them the same step.
    """
    return Level(1.33 * level.depth**0.8)


def residual_bootstrap(solution: "Solution") -> dict[str, float]:
    """Each atom of the residual bootstrap, by its head."""
    setting, first, level = solution.setting, solution.fit().state, _coarser(solution.level)
    solver, _ = solution.starts.get("rb") or (SecondStageSolver(REDRAW), 0.0)
    second = solver.solve(setting, level, first)
    solution.starts["rb"] = (solver, 0.0)

    # Two resamples share the first fit and a part c of s²: c = v²(α E[ḡḡ′] − e₀₁²/e₀₀), ḡ a mean over labels.
    stage, response = solver.stage, solver.stage.response
    stage.image(second)
    unit = second.v / second.s
    half = Half(
        level,
        setting.alpha * unit**2 * stage.case_weights,
        lambda _, terms: response.hermite(terms, stage.probabilities, stage.first_of_case),
        response.resolved_terms,
    )
    while True:
        spectrum = half.spectrum(0, 0)
        spectrum[0] -= unit**2 * stage.shared_force
        tau = max(smallest_root(level, [spectrum])[0], 0.0)
        if not half.extend(half.tail(spectrum) * tau**half.terms, tau, level.accuracy * (1 - tau)):
            break
    c, known = tau * second.s**2, overlaps(setting, first, second)
    return {
        "v": second.v,
        "m": known["q01"],
        "q": known["q"],
        "q12": setting.rho * second.a**2 + (second.b * first.s) ** 2 + c,
        "var": (1 - tau) * second.s**2,
        "bias2": setting.rho * (second.a - first.a) ** 2 + ((second.b - 1) * first.s) ** 2 + c,
    }
