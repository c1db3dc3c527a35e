"""The advice, and how it is put in words."""

from __future__ import annotations

import math
import textwrap
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any

from symboot.advice.scikit_learn import CONVERSIONS
from symboot.errors import NoAnswerError
from symboot.problem.problem import Problem
from symboot.support import display
from symboot.support.frames import frame

if TYPE_CHECKING:
    import pandas

FINITE_B_ERROR = 0.05
SMALL_SIZE = 30
CORRELATIONS = (0.5, 0.9, 0.99)  # of neighbouring features; the last spreads the eigenvalues as images do
STEADY = 0.1  # the most that those may move a multiplier that is prescribed without a covariance
COLUMNS = {
    "variance/true": ("variance_ratio", "#.3g"),
    "multiply SE by": ("se_multiplier", "#.3g"),
    "95% covers": ("coverage", ".1%"),
    "once corrected": ("corrected_coverage", ".1%"),
    "B: variance": ("resamples_for_variance", ",d"),
    "B: bias^2": ("resamples_for_bias2", ",d"),
}
OBJECTIVE = (
    "The fit minimises the summed loss + lam*|theta|^2/2 on features divided by sqrt(d), and rho is the variance"
    " of the true linear predictor."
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
    correlated_ratios: dict[float, float | None] = field(default_factory=dict)
    """If no covariance was given: `variance_ratio` under ar1 with each of these correlations."""

    @property
    def ratio_range(self) -> tuple[float, float]:
        """Over all the covariances that were tried. One without an answer could have any ratio."""
        ratios = [self.variance_ratio, *self.correlated_ratios.values()]
        known = [x for x in ratios if x is not None]
        return (min(known), max(known)) if len(known) == len(ratios) else (0.0, math.inf)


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
        """The method whose variance is nearest the truth; without a covariance, under the one that suits it least."""

        def error(ratio: float | None) -> float:
            return abs(math.log(ratio)) if ratio else math.inf

        usable = [method for method in self.methods.values() if error(method.variance_ratio) < math.inf]
        if not usable:
            raise NoAnswerError("no method gives a finite, non-zero variance here; set a larger lam")
        return min(
            usable, key=lambda method: (max(map(error, method.ratio_range)), error(method.variance_ratio))
        )

    def record(self) -> dict[str, Any]:
        return asdict(self) | {"problem": str(self.problem), "best": self.best.name}

    def to_frame(self) -> pandas.DataFrame:
        """A row for each method, with a column for its ratio under each correlation that was tried.

        >>> import symboot as sb
        >>> sb.advise("ridge", n=400, d=200, lam=0).to_frame()["method"].tolist()
        ['pb', 'ss', 'jk', 'rb']
        """
        rows = [
            {"method": tag}
            | asdict(method)
            | {f"variance_ratio_at_{k}": x for k, x in method.correlated_ratios.items()}
            for tag, method in self.methods.items()
        ]
        return frame(rows).drop(columns="correlated_ratios")

    def _tables(self) -> list[list[list[str]]]:
        if not self.best.correlated_ratios:
            return [self._rows()]
        rows = [["variance/true at correlation", "0", *map(str, CORRELATIONS)]]
        for method in self.methods.values():
            ratios = (method.variance_ratio, *method.correlated_ratios.values())
            rows.append([method.name, *("-" if x is None else f"{x:#.3g}" for x in ratios)])
        return [self._rows(), rows]

    def _verdict(self) -> str:
        best, (low, high) = self.best, self.best.ratio_range
        if best.se_multiplier is None:
            return (
                f"Closest to the true variance: {best.name}, at {low:#.3g} to {high:#.3g} times it. How correlated"
                " the features are decides where; give their covariance to get a multiplier."
            )
        ratio = best.variance_ratio or 1
        return (
            f"Closest to the true variance: {best.name}. It is {abs(ratio - 1):.1%} too"
            f" {'large' if ratio > 1 else 'small'}, so multiply its standard errors by {best.se_multiplier:#.3g}."
        )

    def _assumptions(self) -> str:
        problem = self.problem
        features = "uncorrelated features of equal variance" if problem.is_isotropic else "that covariance"
        intercept = "an unpenalised" if problem.intercept else "no"
        text = (
            f"{'The first table' if self.best.correlated_ratios else 'This'} assumes independent samples"
            f" with {features}, labels drawn from the model, {intercept} intercept,"
            f" and large n and d. {OBJECTIVE}"
        )
        if self.best.correlated_ratios:
            return (
                f"{text} In the second, features i and j have the correlation to the power |i - j|. A multiplier is"
                f" given only where all of those move it by under {STEADY:.0%}."
            )
        averaged = (
            f" Ratios are of variances summed over the {problem.norm}; only the jackknife's holds for each."
        )
        pooled = (
            " Coverage takes each eigenvector to be spread over all the features, unlike a diagonal matrix's."
        )
        return text + (averaged + pooled) * (not problem.is_isotropic)

    def _rows(self) -> list[list[str]]:
        rows = [["", *COLUMNS]]
        for method in self.methods.values():
            figures = ((getattr(method, name), form) for name, form in COLUMNS.values())
            rows.append([method.name, *("-" if x is None else format(x, form) for x, form in figures)])
        return rows

    def _paragraphs(self) -> list[str]:
        best, conversion = self.best, CONVERSIONS.get(self.problem.plain)
        features = "standardised features" if self.problem.is_isotropic else "features with that covariance"
        listed = self.problem.covariance.count
        paragraphs = [
            min(self.n, self.d) < SMALL_SIZE
            and "These are limits for large n and d, and only a rough guide at this size.",
            listed not in (None, self.d)
            and f"The covariance has {listed:,} eigenvalues, but d = {self.d:,}; each stands for an equal share.",
            self.bias_share > 0.1
            and f"Bias makes up {self.bias_share:.1%} of the squared error, and no correction of the variance"
            f" removes it: even with the right variance, 95% intervals cover {best.corrected_coverage:.1%}.",
            f"{self._verdict()} Coverage is that of estimate +- 1.96 SE,"
            " averaged over the coefficients, bias included.",
            f"B is the number of resamples that brings the error from stopping early under {FINITE_B_ERROR:.0%},"
            " for the variance averaged over the coefficients and for the squared bias. One coefficient's"
            f" standard error is noisier: its own standard deviation is under {FINITE_B_ERROR:.0%} from B ="
            f" {math.floor(1 / (2 * FINITE_B_ERROR**2) + 1e-9) + 2}. The jackknife always takes n refits.",
            *(f"No answer for {m.name}: {m.unavailable}." for m in self.methods.values() if m.unavailable),
            f"The residual bootstrap aims only at the variance for fixed covariates, {self.conditional_share:.1%}"
            f" of the whole. Subsampling keeps a share r = {self.parameters['r']:g} and is rescaled by 1/(1 - r).",
            self._assumptions(),
            conversion and conversion.sentence(self.parameters["lam"], self.n, self.d, features),
        ]
        return [paragraph for paragraph in paragraphs if isinstance(paragraph, str)]

    def _title(self) -> str:
        values = ", ".join(f"{name} = {value:.6g}" for name, value in self.parameters.items() if name != "r")
        count = "unlimited" if self.resamples is None else self.resamples
        return f"{self.problem}: n = {self.n}, d = {self.d}, {values}, {count} resamples"

    def __repr__(self) -> str:
        tables = ("\n".join(display.aligned(rows, left=1)) for rows in self._tables())
        return "\n\n".join([self._title(), *tables, *(textwrap.fill(p, 100) for p in self._paragraphs())])

    def _repr_markdown_(self) -> str:
        tables = (display.markdown_table(heading, rows) for heading, *rows in self._tables())
        paragraphs = (paragraph.replace("*", r"\*") for paragraph in self._paragraphs())
        return "\n\n".join([f"**{self._title()}**", *tables, *paragraphs])
