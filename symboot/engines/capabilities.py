"""Which views exist for which models and methods, as the engines themselves report it."""

from collections.abc import Callable

from symboot import engines, simulation
from symboot.errors import UnsupportedError
from symboot.problem.atoms import Atom, resolve
from symboot.problem.names import QUANTITIES
from symboot.problem.problem import PROBLEMS, Problem
from symboot.theory import solution
from symboot.theory.ridge import overlaps
from symboot.theory.series.smooth import SmoothSeries

LEGEND = "C: closed form, S: series, N: number, X: simulation"
COLUMNS = {
    "true, cond": "var_true",
    "ss, pb, any weights": "var_pb",
    "jk": "var_jk",
    "rb": "var_rb",
    "rb_paper": "var_rb_paper",
    "var_bayes": "var_bayes",
    "test, train error": "test_error",
}


def _reaches(atom: Atom, supports: Callable[[Atom], bool]) -> bool:
    try:
        resolve(atom.symbol, supports, "")
    except UnsupportedError:
        return False
    return True


def views(problem: Problem, atom: Atom) -> str:
    """The letters of LEGEND that apply."""
    closed = problem == engines.RIDGE and _reaches(atom, overlaps.supports)
    available = {
        "C": closed,
        "S": closed or (problem.is_likelihood and _reaches(atom, SmoothSeries.supports)),
        "N": closed or _reaches(atom, lambda each: solution.supports(problem, each)),
        "X": simulation.supports(problem, atom),
    }
    return " ".join(letter for letter, exists in available.items() if exists) or "-"


def table() -> list[list[str]]:
    rows = [[name, *(views(p, QUANTITIES[q].atom) for q in COLUMNS.values())] for name, p in PROBLEMS.items()]
    return [["model", *COLUMNS], *rows]
