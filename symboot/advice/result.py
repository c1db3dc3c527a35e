"""The advice, and how it is put in words."""

import math
import textwrap
from dataclasses import asdict, dataclass
from typing import Any

from symboot.advice.scikit_learn import CONVERSIONS
from symboot.errors import NoAnswerError
from symboot.problem.problem import Problem
from symboot.support import display

FINITE_B_ERROR = 0.05
SMALL_SIZE = 30
ASSUMPTIONS = (
    "This assumes independent samples with uncorrelated features of equal variance, labels drawn from the model,"
    " no intercept, and large n and d. The fit minimises the summed loss + lam*|theta|^2/2 on features of"
    " variance 1/d, and rho is the variance of the true linear predictor."
)


@dataclass(frozen=True)
class Method:
    """What one method reports, against `var_true`. Without an answer, `unavailable` says why."""

    name: str
    variance_ratio: float | None = None
    se_multiplier: float | None = None
    coverage: float | None = None
    corrected_coverage: float | None = None
    resamples_for_variance: int | None = None
    resamples_for_bias2: int | None = None
    unavailable: str | None = None


@dataclass(frozen=True, repr=False)
class Advice:
    """`methods` is keyed by pb, ss, jk and rb. The shares are of the true squared error and variance."""

    problem: Problem
    n: int
    d: int
    parameters: dict[str, float]
    resamples: int | None
    bias_share: float
    conditional_share: float
    methods: dict[str, Method]

    @property
    def best(self) -> Method:
        """The method whose variance is nearest the truth."""
        usable = [method for method in self.methods.values() if method.se_multiplier is not None]
        if not usable:
            raise NoAnswerError("no method gives a finite, non-zero variance here; set a larger lam")
        return min(usable, key=lambda method: abs(math.log(method.variance_ratio or 0)))

    def record(self) -> dict[str, Any]:
        return asdict(self) | {"problem": str(self.problem), "best": self.best.name}

    def _rows(self) -> list[list[str]]:
        columns = {
            "variance/true": "#.3g",
            "multiply SE by": "#.3g",
            "95% covers": ".1%",
            "once corrected": ".1%",
            "B: variance": ",d",
            "B: bias^2": ",d",
        }
        rows = [["", *columns]]
        for method in self.methods.values():
            name, *figures, _ = asdict(method).values()
            shown = (
                "-" if x is None else format(x, form)
                for x, form in zip(figures, columns.values(), strict=True)
            )
            rows.append([name, *shown])
        return rows

    def _paragraphs(self) -> list[str]:
        best, ratio = self.best, self.best.variance_ratio or 1
        conversion = CONVERSIONS.get(self.problem)
        paragraphs = [
            min(self.n, self.d) < SMALL_SIZE
            and "These are limits for large n and d, and only a rough guide at this size.",
            self.bias_share > 0.1
            and f"Bias makes up {self.bias_share:.1%} of the squared error, and no correction of the variance"
            f" removes it: even with the right variance, 95% intervals cover {best.corrected_coverage:.1%}.",
            f"Closest to the true variance: {best.name}. It is {abs(ratio - 1):.1%} too"
            f" {'large' if ratio > 1 else 'small'}, so multiply its standard errors by {best.se_multiplier:#.3g}."
            " Coverage is that of estimate +- 1.96 SE, averaged over the coefficients, bias included.",
            f"B is the number of resamples that brings the error from stopping early under {FINITE_B_ERROR:.0%},"
            " for the variance averaged over the coefficients and for the squared bias. One coefficient's"
            f" standard error is noisier: its own standard deviation is under {FINITE_B_ERROR:.0%} from B ="
            f" {math.floor(1 / (2 * FINITE_B_ERROR**2) + 1e-9) + 2}. The jackknife always takes n refits.",
            *(f"No answer for {m.name}: {m.unavailable}." for m in self.methods.values() if m.unavailable),
            f"The residual bootstrap aims only at the variance for fixed covariates, {self.conditional_share:.1%}"
            f" of the whole. Subsampling keeps a share r = {self.parameters['r']:g} and is rescaled by 1/(1 - r).",
            ASSUMPTIONS,
            conversion and conversion.sentence(self.parameters["lam"], self.n, self.d),
        ]
        return [paragraph for paragraph in paragraphs if isinstance(paragraph, str)]

    def _title(self) -> str:
        values = ", ".join(f"{name} = {value:.6g}" for name, value in self.parameters.items() if name != "r")
        count = "unlimited" if self.resamples is None else self.resamples
        return f"{self.problem}: n = {self.n}, d = {self.d}, {values}, {count} resamples"

    def __repr__(self) -> str:
        table = "\n".join(display.aligned(self._rows(), left=1))
        return "\n\n".join([self._title(), table, *(textwrap.fill(p, 100) for p in self._paragraphs())])

    def _repr_markdown_(self) -> str:
        heading, *rows = self._rows()
        paragraphs = (paragraph.replace("*", r"\*") for paragraph in self._paragraphs())
        return "\n\n".join([f"**{self._title()}**", display.markdown_table(heading, rows), *paragraphs])
