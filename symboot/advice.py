"""Which method to trust for n samples and d features, and by how much to correct it."""

import math
import textwrap
from dataclasses import asdict, dataclass
from typing import Any

from scipy.special import ndtr, ndtri, stdtr

from symboot import display, settings
from symboot.errors import InputError, NoAnswerError, UnsupportedError
from symboot.evaluation import grid_for
from symboot.model import Model
from symboot.problem.names import SCHEMES
from symboot.problem.parameters import exact, resample_count
from symboot.problem.problem import PROBLEMS
from symboot.quantity import Quantity

METHODS = {"pb": "pair bootstrap", "ss": "subsampling", "jk": "jackknife", "rb": "residual bootstrap"}
LEVEL, FINITE_B_ERROR, SUBSAMPLING_RATE = 0.95, 0.05, "4/5"
_SCIKIT_LEARN = {  # for standardised features, lam = that parameter^power · n^i · d^j
    PROBLEMS["ridge"]: ("Ridge", "alpha", "alpha/d", 1, 0, -1),
    PROBLEMS["logistic"]: ("LogisticRegression", "C", "1/(C*d)", -1, 0, -1),
    PROBLEMS["sign"]: ("LogisticRegression", "C", "1/(C*d)", -1, 0, -1),
    PROBLEMS["hinge"]: ("LinearSVC (hinge loss)", "C", "1/(C*d)", -1, 0, -1),
    PROBLEMS["poisson"]: ("PoissonRegressor", "alpha", "alpha*n/d", 1, 1, -1),
}


@dataclass(frozen=True)
class Method:
    """What one method reports, against the truth. Without an answer, `unavailable` says why."""

    name: str
    variance_ratio: float | None = None
    se_multiplier: float | None = None
    coverage: float | None = None
    corrected_coverage: float | None = None
    resamples_for_variance: int | None = None
    resamples_for_bias2: int | None = None
    unavailable: str | None = None


@dataclass(frozen=True, repr=False)
class Advice(display.Displayable):
    """`methods` is keyed by pb, ss, jk and rb; `bias_share` is the squared bias's part of the squared error."""

    model: Model
    n: int
    d: int
    parameters: dict[str, float]
    resamples: int | None
    bias_share: float
    methods: dict[str, Method]

    @property
    def best(self) -> Method:
        """The method whose variance is nearest the truth."""
        usable = [method for method in self.methods.values() if method.se_multiplier is not None]
        if not usable:
            raise NoAnswerError("no method gives a finite, non-zero variance here; set a larger lam")
        return min(usable, key=lambda method: abs(math.log(method.variance_ratio or 0)))

    def record(self) -> dict[str, Any]:
        facts = {"model": str(self.model.problem), "n": self.n, "d": self.d, **self.parameters}
        facts |= {"resamples": self.resamples, "bias_share": self.bias_share, "best": self.best.name}
        return facts | {"methods": {tag: asdict(method) for tag, method in self.methods.items()}}

    def _rows(self) -> list[list[str]]:
        def shown(value: float | None, form: str) -> str:
            return "-" if value is None else format(value, form)

        heading = [
            "",
            "variance/true",
            "multiply SE by",
            "95% covers",
            "once corrected",
            "B: variance",
            "B: bias^2",
        ]
        forms = ("#.3g", "#.3g", ".1%", ".1%", ",d", ",d")
        return [heading] + [
            [method.name, *map(shown, list(asdict(method).values())[1:], forms)]
            for method in self.methods.values()
        ]

    def _paragraphs(self) -> list[str]:
        best, ratio = self.best, self.best.variance_ratio or 1
        paragraphs = [
            f"Closest to the truth: {best.name}. Its variance is {abs(ratio - 1):.1%} too"
            f" {'large' if ratio > 1 else 'small'}, so multiply its standard errors by {best.se_multiplier:#.3g}.",
            f"Coverage is that of estimate +- 1.96 SE, averaged over the coefficients. Bias makes up"
            f" {self.bias_share:.1%} of the squared error, and no correction of the variance removes it.",
            f"B is the number of resamples that brings the error from stopping early under {FINITE_B_ERROR:.0%},"
            " for the variance averaged over the coefficients and for the squared bias. One coefficient's standard"
            f" error is noisier: it is within {FINITE_B_ERROR:.0%} (one standard deviation) from B ="
            f" {math.floor(1 / (2 * FINITE_B_ERROR**2) + 1e-9) + 2}. The jackknife always takes n refits.",
            *(f"No answer for {m.name}: {m.unavailable}." for m in self.methods.values() if m.unavailable),
            "The residual bootstrap is compared with the variance at fixed covariates, which is what it estimates."
            f" Subsampling keeps a share r = {self.parameters['r']:g} and is rescaled by 1/(1 - r).",
            "This assumes independent samples with uncorrelated features of equal variance, labels drawn from the"
            " model, no intercept, and large n and d. The fit minimises the summed loss + lam*|theta|^2/2 on features"
            " of variance 1/d, and rho is the variance of the true linear predictor.",
        ]
        if self.model.problem in _SCIKIT_LEARN:
            estimator, name, rule, power, i, j = _SCIKIT_LEARN[self.model.problem]
            value = (self.parameters["lam"] / (self.n**i * self.d**j)) or 0.0
            value = value**power if value or power > 0 else math.inf
            paragraphs[-1] += (
                f" For scikit-learn's {estimator} on standardised features, lam = {rule}: here {name} = {value:.6g}."
            )
        return paragraphs

    def _title(self) -> str:
        values = ", ".join(f"{name} = {value:.6g}" for name, value in self.parameters.items() if name != "r")
        count = "unlimited" if self.resamples is None else self.resamples
        return f"{self.model.problem}: n = {self.n}, d = {self.d}, {values}, {count} resamples"

    def __str__(self) -> str:
        rows = self._rows()
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        table = ["  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in rows]
        return "\n\n".join(
            [self._title(), "\n".join(table), *(textwrap.fill(p, 100) for p in self._paragraphs())]
        )

    def _repr_latex_(self) -> Any:
        return None  # it is prose, which Markdown sets better

    def _repr_markdown_(self) -> str:
        heading, *rows = self._rows()
        table = "\n".join(f"| {' | '.join(row)} |" for row in [heading, ["---"] * len(heading), *rows])
        return "\n\n".join(
            [f"**{self._title()}**", table, *(p.replace("*", r"\*") for p in self._paragraphs())]
        )


def advise(
    model: Model | None = None,
    *,
    n: int,
    d: int,
    resamples: int | None = None,
    sklearn: Any = None,
    **parameters: Any,
) -> Advice:
    """`sklearn` is scikit-learn's `alpha` or `C` on standardised features, given in place of `lam`."""
    model = model or Model()
    for name, size in (("n", n), ("d", d)):
        if not (exact(size, name).is_Integer and size >= 1):
            raise InputError(f"{name} must be a whole number, at least 1, not {size}")
    if resamples is not None and resample_count(resamples) == 1:
        raise InputError("one resample gives no variance; resamples must be at least 2")
    if model.problem.penalty.l1 != 0:
        raise UnsupportedError(
            "an l1 fit's errors are not normal, so there is no advice; compare variances with `eval`"
        )
    given = settings.named(parameters, [symbol.name for symbol in model.problem.domains], model.fixed)
    if "alpha" in given or "alpha" in model.fixed:
        raise InputError("alpha is n/d here, so it cannot be set; scikit-learn's alpha goes in `sklearn`")
    if sklearn is not None:
        given["lam"] = _from_scikit_learn(model, n, d, sklearn, "lam" in given)
    given = ({} if "r" in model.fixed else {"r": SUBSAMPLING_RATE}) | given | {"alpha": exact(n) / exact(d)}
    model = model["var_ss"].fixing(given).model
    point = grid_for([model["var_ss"]], {}).float_point(0)
    variance, bias2 = model.variance().evaluate(), model.bias2().evaluate()
    if not 0 < variance < math.inf:
        raise NoAnswerError(
            f"the true variance is {variance:g} here, so no ratio to it exists; set a larger lam"
        )
    methods = {tag: _method(model, tag, resamples, variance + bias2) for tag in METHODS}
    ordered = {"alpha": point["alpha"]} | point
    return Advice(model, int(n), int(d), ordered, resamples, bias2 / (variance + bias2), methods)


def _from_scikit_learn(model: Model, n: int, d: int, value: Any, has_lam: bool) -> Any:
    if has_lam:
        raise InputError("give either lam or scikit-learn's parameter, not both")
    if model.problem not in _SCIKIT_LEARN:
        raise UnsupportedError(
            f"scikit-learn has no estimator with the objective of {model.problem}; set lam"
        )
    *_, power, i, j = _SCIKIT_LEARN[model.problem]
    return settings.symbolic("sklearn", value, ()) ** power * exact(n) ** i * exact(d) ** j


def _method(model: Model, tag: str, resamples: int | None, squared_error: float) -> Method:
    scheme, name = SCHEMES[tag], METHODS[tag]
    is_finite = model.variance(scheme, resamples=2) != model.variance(scheme)
    try:
        truth, reported = (
            model.variance(scheme.truth).evaluate(),
            model.variance(scheme, resamples=resamples).evaluate(),
        )
    except (NoAnswerError, UnsupportedError) as error:
        return Method(name, unavailable=str(error))

    def coverage(variance: float) -> float:
        # A coefficient's error is normal; from B resamples its variance is a χ² with B − 1 degrees of freedom.
        x = ndtri((1 + LEVEL) / 2) * math.sqrt(variance / squared_error)
        return float(2 * (stdtr(resamples - 1, x) if resamples and is_finite else ndtr(x)) - 1)

    ratio = reported / truth if truth else math.inf
    for_variance, for_bias2 = (
        _resamples_needed(q(scheme)) if is_finite else None for q in (model.variance, model.bias2)
    )
    if not 0 < ratio < math.inf:
        return Method(name, ratio, None, coverage(reported))
    return Method(name, ratio, ratio**-0.5, coverage(reported), coverage(truth), for_variance, for_bias2)


def _resamples_needed(estimate: Quantity) -> int | None:
    """The error of B resamples is that of one, over B."""
    try:
        limit = estimate.evaluate()
        error = abs(estimate.evaluate(resamples=1) / limit - 1) if limit else math.inf
    except NoAnswerError:
        return None
    return math.floor(error / FINITE_B_ERROR + 1e-9) + 1 if math.isfinite(error) else None
