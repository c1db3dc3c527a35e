"""Table 1's quantities at other limits: three terms of each, whole tables, and sympy.series of the closed form.

Each figure is from a fresh process, timed after its imports. Three terms are the first one and the next two
powers of the small variable, zero or not, with their coefficients as factored SymPy.
"""

import math
import sys
import time

import sympy as sp
from timing import in_fresh_process, show

import symboot as sb
import symboot.report.rate_table
import symboot.theory.series.ridge_limit

CAP = 10
NAMES = [f"{head}_{tag}" for head in ("var", "bias2") for tag in ("true", "cond", "ss", "jk", "pb", "rb")]
# The limit, the values that are set, and the ranges that choose a case.
LIMITS = [
    ("alpha -> inf", {"lam": "kappa*alpha"}, {}),
    ("alpha -> inf", {"lam": "kappa*sqrt(alpha)"}, {}),
    ("lam -> 0", {}, {"alpha": [0, 1]}),
    ("lam -> 0", {"alpha": 1}, {}),
    ("lam -> 0", {}, {"alpha": [2, "inf"], "alpha*r": [1, "inf"]}),
    ("alpha -> 1+", {"lam": 0}, {}),
    ("lam -> inf", {}, {}),
    ("alpha -> 0", {}, {}),
]


def three_terms(name, limit, values, over):
    quantity = sb.Ridge(**values)[name]
    started = time.perf_counter()
    first = quantity.rate(limit=limit, over=over).exponent or 0
    quantity.series(max(0, math.ceil(first) + 2), limit=limit, over=over).removeO()
    return time.perf_counter() - started


def whole_table(limit, values, over):
    model = sb.Ridge(**values)
    started = time.perf_counter()
    str(sb.table(model, limit=limit, over=over))
    return time.perf_counter() - started


def with_sympy_series(name, limit, values, over):
    """To the same order, in the small variable, and without the ranges, which it cannot take."""
    quantity, x = sb.Ridge(**values)[name], sp.Symbol("x", positive=True)
    rate = quantity.rate(limit=limit, over=over)
    closed_form = quantity.expr.subs(rate.limit.variable, rate.limit.at(x))
    started = time.perf_counter()
    try:
        sp.series(closed_form, x, 0, max(0, math.ceil(rate.exponent) + 2) + 1)
    except (sp.PoleError, NotImplementedError, TypeError, ValueError) as error:
        return type(error).__name__
    return time.perf_counter() - started


if __name__ == "__main__":
    for case in [LIMITS[int(index)] for index in sys.argv[1:]] or LIMITS:
        limit, values, over = case
        given = [f"{name} = {x}" for name, x in values.items()] + [
            f"{k} in {a}:{b}" for k, (a, b) in over.items()
        ]
        print(", ".join([limit, *given]))
        ours = {name: in_fresh_process(three_terms, name, *case) for name in NAMES}
        slowest = max(ours, key=ours.get)
        show("  symboot, three terms of the slowest quantity", ours[slowest], slowest)
        show("  symboot, the whole table", in_fresh_process(whole_table, *case))
        for name in ("var_true", "var_jk"):
            theirs, what = (
                in_fresh_process(with_sympy_series, name, *case, cap=CAP),
                f"  sympy.series, {name}",
            )
            if isinstance(theirs, str):
                print(f"{what}: raises {theirs}")
            else:
                show(what, theirs or CAP, f"{theirs / ours[name]:.1f}x" if theirs else "unfinished")
