"""The report's section on other limits: Table 1 with a growing penalty, and the interpolation peak."""

from typing import Any

import sympy as sp

from symboot.api.model import Ridge
from symboot.errors import NoAnswerError
from symboot.problem.parameters import Parameter, alpha
from symboot.report.notation import Latex
from symboot.report.rate_table import table
from symboot.report.rates import Cell
from symboot.report.render import Typeset
from symboot.support import display

_kappa = Parameter("kappa", positive=True)
PENALTIES = (_kappa * sp.sqrt(alpha), _kappa * alpha)
PEAKS = (("lam -> 0", {"alpha": 1}), ("alpha -> 1-", {"lam": 0}), ("alpha -> 1+", {"lam": 0}))
AT_THE_PEAK = "var_true var_cond var_jk var_rb bias2_true bias2_ss bias2_jk bias2_pb bias2_rb"


def _exponent(cell: Cell) -> float:
    if cell.rate is None or cell.rate.exponent is None:
        raise NoAnswerError(f"the report needs the rate of {cell.quantity!r}, which was not found")
    return float(cell.rate.exponent)


def _scaled(penalty: sp.Expr) -> dict[str, Any]:
    rates = table(Ridge(lam=penalty), coefficients=True)
    orders = {}  # of each estimate's relative error
    for row in rates.rows:
        if row.error is None:
            truth = row.estimate  # it heads the rows that estimate it
        else:
            orders[row.estimate.quantity.latex()] = _exponent(row.error) - _exponent(truth)
    best, shown = max(orders.values()), display.latex(penalty)
    return {
        "penalty": shown,
        "caption": Typeset(rf"Rates of ridge regression as $\alpha$ grows, with $\lambda = {shown}$."),
        "table": rates.layout(Latex()),
        "consistent": [f"${name}$" for name, order in orders.items() if order > 0],
        "best": [f"${name}$" for name, order in orders.items() if order == best],
        "best_order": Latex().power(alpha, -sp.Rational(best)),
    }


def _peak() -> dict[str, Any]:
    show, models = Latex(), [(limit, Ridge().fixing(values)) for limit, values in PEAKS]
    rates = {name: [model[name].rate(limit=limit) for limit, model in models] for name in AT_THE_PEAK.split()}
    return {
        "headings": [
            f"{show.math(*model.settings())}, {show.limit(rate.limit)}"
            for (_, model), rate in zip(models, rates["var_true"], strict=True)
        ],
        "rows": [
            [
                f"${Ridge()[name].latex()}$",
                *(show.rate(rate) if rate.exponent is None else show.math(rate.expr) for rate in row),
            ]
            for name, row in rates.items()
        ],
    }


def other_limits() -> dict[str, Any]:
    return {"scaled": list(map(_scaled, PENALTIES)), "peak": _peak()}
