"""The formulas and figures of the report's text, each derived or computed when the report is made."""

from typing import Any

from symboot.api.model import Logistic, Model, Ridge
from symboot.api.views.formula import closed_forms
from symboot.problem.names import SCHEMES
from symboot.report.inequalities import proved_inequalities
from symboot.report.limits import other_limits
from symboot.report.notation import Latex
from symboot.report.rate_table import table
from symboot.support import display
from symboot.theory.ridge.overlaps import BAYES_ROOT

OF_FULL_FIT = (
    "m_fr q_fr q12_fr var_true bias2_true var_cond bias2_cond var_jk bias2_jk var_rb bias2_rb bias2_rb_paper"
    " test_error train_error"
)
FORMS = {
    "full_fit": OF_FULL_FIT,
    "ss": "q_ss q12_ss var_ss",
    "pb": "q_pb q12_pb var_pb",
    "both": "q12_fr_pb bias2_pb",
}


def _forms(names: str) -> dict[str, list[str]]:
    """Lines of an `align` environment: the formulas, and what defines their unknowns."""
    quantities = [Ridge()[name] for name in names.split()]
    forms, where = closed_forms(quantities)
    sides = {
        "formulas": zip((x.formula for x in quantities), forms, strict=True),
        "where": (x.args for x in where),
    }
    return {key: [" &= ".join(map(display.latex, pair)) for pair in pairs] for key, pairs in sides.items()}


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
        "forms": {key: _forms(names) for key, names in FORMS.items()},
        "tables": {
            name: table(Model(name), coefficients=True).layout(Latex())
            for name in ("ridge", "logistic", "poisson")
        },
        "inequalities": proved_inequalities(),
        "limits": other_limits(),
        "differences": _differences(),
    }
