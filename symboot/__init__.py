"""Exact high-dimensional asymptotics of the bootstrap, subsampling and the jackknife.

Start with `Ridge()["var_pb - var_true"]`. Names load on first use, which keeps `import symboot` instant.
"""

import importlib
from typing import Any

__version__ = "0.1.0"

_EXPORTS = {
    "errors": "InputError NoAnswerError SymbootError UnsupportedError",
    "problem.parameters": "Delta alpha lam r rho t",
    "problem.labels": "y z",
    "problem.schemes": "BayesianBootstrap FreshData FreshLabels Jackknife MOutOfN PairBootstrap PoissonMix"
    " ResidualBootstrap Subsampling Weights",
    "api.model": "ElasticNet Hinge Huber Lasso Logistic Model Poisson Ridge Sign",
    "api.quantity": "Quantity",
    "api.views.evaluation": "evaluate",
    "report.rate_table": "table",
    "claims.checker": "check",
    "claims.files": "check_file",
    "report.document": "write_report",
    "advice.methods": "advise",
    "api.two_stage": "ActiveLearning TwoStage",
    "api.views.plotting": "plot",
    "api.views.trials": "simulate",
    "fitting.gamp": "gamp",
    "fitting.leave_one_out": "leave_one_out",
}
_MODULE_OF = {name: module for module, names in _EXPORTS.items() for name in names.split()}
__all__ = sorted(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'symboot' has no attribute '{name}'")
    globals()[name] = getattr(importlib.import_module(f"symboot.{_MODULE_OF[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
