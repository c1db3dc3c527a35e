"""Inequalities: symboot's verdicts beside z3's, on the claims that z3 can state. Needs the `bench` extra.

Each claim is timed in a fresh process, after imports and one unrelated claim. z3 gets the same closed form, with
each root's equation as a constraint, and is asked for a counterexample.
"""

import functools
import operator
import time

import sympy as sp
import z3
from timing import in_fresh_process, show

import symboot as sb
from symboot.theory.ridge.overlaps import gaussian_form
from symboot.theory.ridge.root import roots_in

CAP_SECONDS = 5
CLAIMS = [
    ("var_jk", "var_true", {}),
    ("bias2_jk", "bias2_rb", {}),
    ("test_error", "Delta + var_bayes", {}),
    ("Delta/(4*lam)", "var_cond", {}),
    ("2*var_true", "var_jk", {"lam": ["1/8", "inf"]}),
    ("var_cond", "var_rb", {}),
    ("20*var_true", "var_jk", {}),
    ("bias2_ss", "0", {}),
    ("q_fr", "q12_ss", {}),
    ("var_ss", "r*var_jk", {"alpha": ["2", "inf"]}),
    ("bias2_ss", "bias2_jk", {"alpha": ["2", "inf"]}),
    ("var_ss", "var_true", {}),
    ("var_pb", "0", {}),
    ("var_jk", "var_pb", {"lam": ["1", "inf"], "Delta/rho": ["1", "inf"]}),
    ("2*var_true", "var_pb", {"lam": ["1/2", "inf"]}),
    ("bias2_jk", "bias2_pb", {"alpha": ["3", "inf"]}),
    ("var_jk", "var_pb", {}),
]


def ours(left, right, over):
    sb.check("m_fr <= rho/2")
    started = time.perf_counter()
    verdict = sb.check(f"{left} >= {right}", over=over).verdict
    return time.perf_counter() - started, verdict


def in_z3(expr):
    if expr.is_Add or expr.is_Mul:
        return functools.reduce(operator.add if expr.is_Add else operator.mul, map(in_z3, expr.args))
    if expr.is_Pow:
        power = functools.reduce(operator.mul, [in_z3(expr.base)] * abs(int(expr.exp)))
        return power if expr.exp > 0 else 1 / power
    return z3.Real(expr.name) if expr.is_Symbol else z3.Q(expr.p, expr.q)


def theirs(left, right, over):
    ridge, solver = sb.Ridge(), z3.SolverFor("QF_NRA")
    closed = gaussian_form(ridge[f"{left} - ({right})"].formula)
    symbols = {sb.alpha, sb.lam, sb.Delta, sb.rho, sb.r}
    for index, root in enumerate(roots_in(closed)):
        if root.law.support is None:
            return None, "cannot state it"
        v = sp.Symbol(f"v{index}")
        symbols.add(v)
        closed = closed.xreplace(root.parts(v, sp.nan))
        solver.add(in_z3(root.equation(v).lhs) == 1)
    solver.add(*(in_z3(symbol) > 0 for symbol in symbols), in_z3(sb.r) < 1, in_z3(closed) < 0)
    solver.add(*(in_z3(ridge[key].formula) >= in_z3(sp.Rational(low)) for key, (low, _) in over.items()))
    started = time.perf_counter()
    answer = {"unsat": "proved", "sat": "refuted"}.get(str(solver.check()), "unknown")
    return time.perf_counter() - started, answer


if __name__ == "__main__":
    for claim in CLAIMS:
        seconds, verdict = min(in_fresh_process(ours, *claim) for _ in range(3))
        peer, answer = in_fresh_process(theirs, *claim, cap=CAP_SECONDS + 1) or (
            None,
            f"over {CAP_SECONDS} s",
        )
        assert peer is None or answer in (verdict, "unknown")
        beside = answer if peer is None else f"{peer * 1e3:.3g} ms, {peer / seconds:.2g}x ours"
        show(f"{claim[0]} >= {claim[1]} {claim[2] or ''}", seconds, f"{verdict}; z3: {beside}")
