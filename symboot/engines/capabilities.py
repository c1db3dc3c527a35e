"""Which views exist for which models and methods, as the engines themselves report it."""

from symboot.engines.choice import engine_for
from symboot.engines.engine import View
from symboot.problem.atoms import Atom
from symboot.problem.names import QUANTITIES
from symboot.problem.problem import PROBLEMS, Problem
from symboot.simulation.support import supports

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


def views(problem: Problem, atom: Atom) -> str:
    """The letters of LEGEND that apply."""
    letters = [view.value for view in View if engine_for(problem).refusal(view, atom.symbol) is None]
    return " ".join(letters + ["X"] * supports(problem, atom)) or "-"


def table() -> list[list[str]]:
    rows = [[name, *(views(p, QUANTITIES[q].atom) for q in COLUMNS.values())] for name, p in PROBLEMS.items()]
    return [["model", *COLUMNS], *rows]
