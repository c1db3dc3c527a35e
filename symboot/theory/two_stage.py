"""Every result of a two-stage problem at one point, with its second fit on one level of quadrature."""

import dataclasses
import math
from typing import NamedTuple

from symboot.errors import UnsupportedError
from symboot.problem import atoms
from symboot.problem.atoms import Atom
from symboot.problem.rules import Rules
from symboot.problem.schemes import FULL, Fit, Pair, Shared
from symboot.problem.second_stage import MarginSelection, SecondStage, budget, initial
from symboot.problem.weights import Bernoulli
from symboot.theory import prediction
from symboot.theory.breaks import is_slightly_rough
from symboot.theory.means.quadrature import Level
from symboot.theory.second_fit import RARE
from symboot.theory.second_solver import FINEST, SecondFitSolver
from symboot.theory.solution import Solution

FIRST, AT_RANDOM = Fit(Bernoulli(initial)), Fit(Bernoulli(budget))
NEAR_ZERO = 0.05  # of an overlap's natural size: below this it is held to an absolute error, not to digits


class Outcome(NamedTuple):
    """The fit that a second stage ends with: ω = b + a·z + s·ξ, and its overlaps by name."""

    a: float
    s: float
    b: float
    overlaps: dict[str, float]
    is_single_fit: bool


class TwoStageFits:
    """What all levels at one point share: the single fits, and a solver that starts where it last ended."""

    def __init__(self, single: Solution, stage: SecondStage) -> None:
        self.single, self.stage = single, stage
        self.is_rough = False
        """Whether a rule is rough enough for two levels to agree by chance."""
        self._solvers: dict[SecondStage, SecondFitSolver] = {}
        self._errors: dict[tuple[float, float, float], float] = {}

    def test_error(self, outcome: Outcome) -> float:
        if (fit := (outcome.a, outcome.s, outcome.b)) not in self._errors:
            setting = self.single.setting.predicting()
            self._errors[fit] = float(prediction.test_error(setting, self.single.level, *fit))
        return self._errors[fit]

    def at_random(self) -> Outcome:
        a, s, v, b = map(float, self.single.fit(AT_RANDOM).state)
        m, q = (float(self.single.value(atom(AT_RANDOM))) for atom in (atoms.M, atoms.Q))
        return Outcome(a, s, b, {"m": m, "q": q, "q01": q, "v": v, "chi": 0.0}, is_single_fit=True)

    def outcome(self, stage: SecondStage, level: Level) -> Outcome:
        setting = self.single.setting
        if isinstance(stage, MarginSelection):
            if setting.number(initial) >= setting.number(budget) and not stage.held_out:
                return self.at_random()  # nothing is left to select
            if setting.number(budget) == 1:  # nothing is left out
                pair = Pair(FULL, FIRST, Shared.NOTHING if stage.held_out else Shared.DATA)
                whole, q01 = self.at_random(), float(self.single.value(atoms.Q12(pair)))
                return whole._replace(overlaps=whole.overlaps | {"q01": q01})
        first, is_new = self.single.fit(FIRST), stage not in self._solvers
        if is_new:
            rules = stage if isinstance(stage, Rules) else self._within_margin(stage.held_out)
            self._solvers[stage] = SecondFitSolver(rules, float(setting.number(initial)))
        solver = self._solvers[stage]
        second = solver.solve(setting, level, first)
        if is_new and isinstance(stage, Rules):
            self.is_rough = is_slightly_rough(stage, solver.map.branches, setting.problem.labels.additive)
        known = solver.map.overlaps() | {"v": second.v, "chi": second.chi}
        return Outcome(second.a, second.noise(first.state), second.intercept, known, is_single_fit=False)

    def _within_margin(self, held_out: bool) -> Rules:
        """Of the samples that the first fit has not seen, keep those with the smallest |u| that can be paid for."""
        from scipy.special import chndtrix, ndtri  # SciPy is slow to import

        setting, first = self.single.setting, self.single.fit(FIRST).state
        spent = 0 if held_out else setting.number(initial)
        share = (setting.number(budget) - spent) / (1 - spent)
        sd = math.hypot(first.a * setting.rho**0.5, first.s)
        margin = sd * (chndtrix(share, 1, (first.b / sd) ** 2) ** 0.5 if first.b else ndtri((1 + share) / 2))
        return Rules(
            unseen_weight=lambda u, y: abs(u) < margin,
            breaks=(-margin, margin),
            held_out=held_out,
            symmetric=True,
        )


class TwoStageSolution:
    """Answers for the atoms of a two-stage problem as a `BoundedSolution` does for those of any other."""

    def __init__(self, fits: TwoStageFits, level: Level) -> None:
        self.setting, self.level, self._fits = fits.single.setting, level, fits
        self._outcomes: dict[SecondStage, Outcome] = {}

    @property
    def witnesses(self) -> int:
        return 2 if self._fits.is_rough else 1

    def _outcome(self, stage: SecondStage) -> Outcome:
        if stage not in self._outcomes:
            self._outcomes[stage] = self._fits.outcome(stage, self.level)
        return self._outcomes[stage]

    def estimate(self, atom: Atom) -> tuple[float, float]:
        """The value, and a bound on its rounding error."""
        fits = self._fits
        match atom:
            case atoms.OfTwoStages("m" | "q" | "q01" | "v" | "chi" as name):
                value = float(self._outcome(fits.stage).overlaps[name])
                return value, FINEST * (abs(value) + self.slack(atom))
            case atoms.OfTwoStages("test_error"):
                outcome = self._outcome(fits.stage)
            case atoms.OfTwoStages("test_error_held_out"):
                outcome = self._outcome(dataclasses.replace(fits.stage, held_out=True))
            case atoms.OfTwoStages("test_error_random"):
                outcome = fits.at_random()
            case _:
                raise UnsupportedError(f"two-stage fits have no equations for {atom}")
        error = fits.test_error(outcome)
        # Test errors that come from a single fit come from the same one, so they cancel exactly.
        return error, 0.0 if outcome.is_single_fit else FINEST * error

    def slack(self, atom: Atom) -> float:
        """What an overlap that happens to be near zero lacks of the size that its error is measured against."""
        if not (isinstance(atom, atoms.OfTwoStages) and atom.is_signed):
            return 0.0
        outcome = self._outcome(self._fits.stage)
        if outcome.is_single_fit:
            return 0.0
        _, s0, v0, _ = self._fits.single.fit(FIRST).state
        rarity = min(self.setting.number(initial) / RARE, 1) ** 0.5  # s₀ vanishes so, and χ does not grow
        per_norm = {"m": self.setting.rho**0.5, "q01": s0, "chi": rarity * v0 / s0}[atom.name]
        size = NEAR_ZERO * per_norm * math.sqrt(outcome.overlaps["q"])
        return float(max(size - abs(outcome.overlaps[atom.name]), 0))
