"""Two-stage fits at one point, refined until six digits stand: any rule, and active learning."""

import math
from collections.abc import Callable

import numpy as np
from scipy.special import ndtri

from symboot.engines.ladder import Ladder
from symboot.engines.precision import FLOAT_LEVELS
from symboot.errors import NoAnswerError
from symboot.problem import atoms
from symboot.problem.parameters import exact
from symboot.problem.refit import Refit
from symboot.problem.schemes import FULL, Fit, Pair, Shared
from symboot.problem.weights import Bernoulli
from symboot.theory import prediction
from symboot.theory.breaks import is_slightly_rough
from symboot.theory.means.quadrature import Level
from symboot.theory.means.setting import State
from symboot.theory.second_fit import SecondStageSolver, overlaps
from symboot.theory.solution import Solution

LEVELS = tuple(Level(depth) for depth in (15, 19, 25, 33, 46, 65, 95))
TOLERANCE = 5e-7
Results = dict[str, float]


def _share(fraction: float) -> Fit:
    return Fit(Bernoulli(exact(fraction)))


def _solution(ladder: Ladder) -> Solution:
    return ladder.solution(FLOAT_LEVELS[1])


def _test_error(ladder: Ladder, a: float, s: float) -> float:
    return float(prediction.test_error(_solution(ladder).setting, FLOAT_LEVELS[1], a, s))


def second_fit(ladder: Ladder, initial: float, rule: Callable[[State], Refit]) -> Results:
    """`rule` gives the second stage, once the first fit's state is known."""
    setting, first = _solution(ladder).setting, _solution(ladder).fit(_share(initial)).state
    solver, witnesses = SecondStageSolver(rule(first)), 1
    earlier: list[Results] = []
    for level in LEVELS:
        second = solver.solve(setting, level, first)
        if not earlier and not solver.refit.symmetric:  # a user's rule
            witnesses += is_slightly_rough(
                solver.refit, solver.stage.branches, setting.problem.labels.additive
            )
        results = overlaps(setting, first, second) | {"chi": second.chi}
        norm = math.sqrt(results["q"])
        # An overlap that happens to be near zero is held to a small share of its natural size.
        floors = {"m": norm * setting.rho**0.5, "q01": norm * first.s, "chi": first.v * norm / first.s}
        if len(earlier) >= witnesses and all(
            abs(x - previous[key]) <= TOLERANCE * max(abs(x), 0.05 * floors.get(key, 0))
            for key, x in results.items()
            for previous in earlier[-witnesses:]
        ):
            return {"test_error": _test_error(ladder, second.a, second.noise(first))} | results
        earlier.append(results)
    raise NoAnswerError(
        "the second fit did not reach six digits; list the u at which the rule jumps or bends in `breaks`, or smooth it"
    )


def _single_fit(ladder: Ladder, fraction: float) -> Results:
    solved, fit = _solution(ladder), _share(fraction)
    a, s, v = solved.fit(fit).state
    return {
        "test_error": _test_error(ladder, a, s),
        "m": solved.setting.rho * a,
        "q": solved.value(atoms.Q(fit)),
        "v": v,
    }


def _margin_selection(ladder: Ladder, initial: float, share: float, held_out: bool) -> Results:
    """Of the samples that the first fit has not seen, label the given share with the smallest |u|."""

    def rule(first: State) -> Refit:
        margin = math.hypot(first.a * ladder.floats["rho"] ** 0.5, first.s) * ndtri((1 + share) / 2)
        return Refit(
            unseen_weight=lambda u, y: np.abs(u) < margin,
            breaks=(-margin, margin),
            initial=initial,
            held_out=held_out,
            symmetric=True,
        )

    return second_fit(ladder, initial, rule)


def active_learning(ladder: Ladder, budget: float, initial: float) -> Results:
    if initial < budget < 1:
        return _margin_selection(ladder, initial, (budget - initial) / (1 - initial), held_out=False)
    single = _single_fit(ladder, budget)
    if initial == budget:  # the second fit is the first
        return single | {"q01": single["q"], "chi": 0.0}
    return single | {
        "q01": _solution(ladder).value(atoms.Q12(Pair(FULL, _share(initial), Shared.DATA))),
        "chi": 0.0,
    }


def baselines(ladder: Ladder, budget: float, initial: float) -> Results:
    """Labelling at random; and selecting by a first fit on other data, which costs no budget."""
    at_random = _single_fit(ladder, budget)["test_error"]
    held_out = (
        at_random if budget == 1 else _margin_selection(ladder, initial, budget, held_out=True)["test_error"]
    )
    return {"test_error_random": at_random, "test_error_held_out": held_out}
