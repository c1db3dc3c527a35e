"""The inequalities that the report states. Each is proved when the report is made."""

import functools

from symboot.claims.checker import check
from symboot.errors import NoAnswerError

INEQUALITIES: tuple[tuple[str, str, dict[str, list[str]]], ...] = (
    ("The residual bootstrap errs low, and the jackknife high", "var_rb <= var_true <= var_jk", {}),
    ("Their geometric mean errs low", "var_jk*var_rb <= var_true^2", {}),
    (
        "With a modest penalty the jackknife is within a factor of two",
        "var_jk <= 2*var_true",
        {"lam": ["1/8", "inf"]},
    ),
    ("So is the pair bootstrap, with a larger one", "var_pb <= 2*var_true", {"lam": ["1/2", "inf"]}),
    (
        "On noisy labels it is below the jackknife",
        "var_pb <= var_jk",
        {"lam": ["1", "inf"], "Delta/rho": ["1", "inf"]},
    ),
    ("The residual bootstrap sees less bias than the jackknife", "bias2_rb <= bias2_jk", {}),
    ("So does the pair bootstrap, away from the threshold", "bias2_pb <= bias2_jk", {"alpha": ["3", "inf"]}),
    ("Subsampling sees more", "bias2_ss >= bias2_jk", {"alpha": ["2", "inf"]}),
    ("Its variance is at least a share of the jackknife's", "var_ss >= r*var_jk", {"alpha": ["2", "inf"]}),
    ("The penalty caps the variance from the labels", "var_cond <= Delta/(4*lam)", {}),
    ("No penalty beats the posterior mean", "test_error >= Delta + var_bayes", {}),
)


@functools.cache
def proved_inequalities() -> list[tuple[str, str | None]]:
    """What each says, and its LaTeX."""
    verdicts = [(meaning, check(claim, over=over, expect="proved")) for meaning, claim, over in INEQUALITIES]
    for _, verdict in verdicts:
        if not verdict.ok:
            raise NoAnswerError(f"the report needs a proof that was not found: {verdict.headline()}")
    return [(meaning, verdict.formula) for meaning, verdict in verdicts]
