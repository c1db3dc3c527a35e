"""The ways to prove a ridge inequality, tried one after another within a budget."""

from symboot.algebra.budget import Budget
from symboot.algebra.positivity import Prover
from symboot.errors import NoAnswerError
from symboot.theory.ridge.inequalities import Proof, Question, Style, System

# A unit is 2 to 5 ns. A quick search allows each attempt little, and more where Φ is only bounded.
QUICK, QUICK_WITH_BOUNDS, QUICK_IN_ALL = 1e7, 8e7, 2e8
THOROUGH, THOROUGH_IN_ALL = 1e9, 3e9
NODES = (2, 3, 5)


class Proofs:
    """All its questions share one budget."""

    def __init__(self, thorough: bool) -> None:
        self._thorough, self._budget = thorough, Budget(THOROUGH_IN_ALL if thorough else QUICK_IN_ALL)
        self._failed: list[tuple[System, Prover]] = []

    def of(self, question: Question) -> Proof | None:
        units = THOROUGH if self._thorough else QUICK_WITH_BOUNDS if question.has_bounds else QUICK
        has_parameters = any(root.law.symbols for root in question.roots if root.law.support is None)
        counts = NODES[: 1 if has_parameters or not question.has_bounds else None]
        return next(filter(None, (self._with(question, nodes, units) for nodes in counts)), None)

    def _with(self, question: Question, nodes: int, units: float) -> Proof | None:
        # Radicals double the degrees, which only the lowest rule leaves room for.
        attempts = [(x, False) for x in question.styles() if x is not Style.RADICALS or nodes == NODES[0]]
        for style, takes_cases in attempts:
            prover = Prover(takes_cases)
            try:
                system = System(question, style, nodes)
                if proof := system.prove(prover, Budget(min(units, self._budget.left), self._budget)):
                    return proof
            except (NoAnswerError, ZeroDivisionError):
                continue
            self._failed.append((system, prover))
            if prover.saw_false and not question.strict:
                break
            attempts += [(style, True)] * (prover.left_sides and not takes_cases)
        return None

    def suspects(self) -> list[dict[str, float]]:
        """Of the failures since the last call."""
        failed, self._failed = self._failed, []
        return [point for system, prover in failed for point in system.suspects(prover)]
