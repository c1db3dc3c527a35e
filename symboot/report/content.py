"""The formulas and figures of the report's text, each derived or computed when the report is made."""

from typing import Any

import sympy as sp

from symboot.algebra.field import factored
from symboot.api.model import Logistic, Model, Ridge
from symboot.problem.names import SCHEMES
from symboot.problem.parameters import Parameter, alpha
from symboot.report.inequalities import proved_inequalities
from symboot.report.limits import other_limits
from symboot.report.notation import Latex
from symboot.report.rate_table import table
from symboot.support import display
from symboot.theory.ridge.overlaps import BAYES_ROOT, FULL_ROOT, closed_form
from symboot.theory.ridge.root import PARTS, roots_in

_v = Parameter("v", positive=True)
OF_FULL_FIT = (
    "m_fr q_fr q12_fr var_true bias2_true var_cond bias2_cond var_jk bias2_jk var_rb bias2_rb"
    " test_error train_error"
)


def _in_v(name: str) -> str:
    """A quantity of the full fit alone is a rational function of v and λ, once v's equation replaces α."""
    quantity = Ridge()[name]
    (of_v,) = sp.solve(FULL_ROOT.equation(_v), alpha)
    expr = closed_form(quantity.formula).xreplace(FULL_ROOT.parts(_v, sp.nan)).xreplace({alpha: of_v})
    return f"{quantity.latex()} &= {display.latex(factored(expr))}"


def _in_parts(name: str) -> str:
    """With the full fit's parts marked 0, and a resample's 1."""
    quantity = Ridge()[name]
    expr = closed_form(quantity.formula)
    for root in roots_in(expr):
        mark = "0" if root == FULL_ROOT else "1"
        symbols = {root[part]: Parameter(part + mark) for part in PARTS}
        expr = expr.xreplace({root["slack"]: 1 - root["T"]}).xreplace(symbols)
    return f"{quantity.latex()} &= {display.latex(expr)}"


def _differences() -> dict[str, Any]:
    ridge, logistic = Ridge(), Logistic()

    def number(model: Model, name: str) -> str:
        return f"{model[name].evaluate(alpha=0.5, lam=0.01):.3g}"

    def leading(text: str) -> str:
        return display.latex(ridge[text].rate().expr)

    return {
        "pb_error": leading("var_pb - var_true"),
        "ss_error": leading("bias2_ss - bias2_true"),
        "rb_gap": leading("bias2_rb_paper - bias2_rb"),
        "rb_bias": [number(ridge, name) for name in ("bias2_rb_paper", "bias2_rb")],
        "rb_variance": [number(logistic, name) for name in ("var_rb_paper", "var_rb")],
        "pb_threshold": f"{float(1 / SCHEMES['pb'].fit.weights.kept):.4g}",
        "best_penalty": display.latex(BAYES_ROOT.penalty),
    }


def content() -> dict[str, Any]:
    return {
        "v": display.latex(FULL_ROOT.radical()),
        "v_equation": display.latex(FULL_ROOT.equation(_v)),
        "full_fit_forms": list(map(_in_v, OF_FULL_FIT.split())),
        "resample_forms": [
            _in_parts(name) for name in ("m_pb", "q_pb", "q12_pb", "q12_fr_pb", "var_pb", "var_ss")
        ],
        "tables": {
            name: table(Model(name), coefficients=True).layout(Latex())
            for name in ("ridge", "logistic", "poisson")
        },
        "inequalities": proved_inequalities(),
        "limits": other_limits(),
        "differences": _differences(),
    }
