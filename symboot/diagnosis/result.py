"""The diagnosis of one fit, and how it is put in words."""

import functools
import textwrap
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from symboot.diagnosis import data, tables
from symboot.diagnosis.debiasing import Debiased, debiased
from symboot.diagnosis.estimates import Coefficients, Estimates
from symboot.diagnosis.methods import Methods
from symboot.diagnosis.recipe import Recipe
from symboot.errors import NoAnswerError, UnsupportedError
from symboot.fitting.losses import Array
from symboot.fitting.regression import Regression
from symboot.problem import losses
from symboot.support.lines import listing, one_line

FEW_DOF = 5
WIDTH = 100


@dataclass(frozen=True)
class Source:
    """What the numbers stood for. `positive` is the class that became +1."""

    columns: data.Columns
    labels: pd.Series
    positive: Hashable | None
    named: bool


class Diagnosis(Coefficients):
    """The result of `diagnose`. Print it for a summary.

    `coefficients`, `stderr`, `dof` and `interval()` have an entry for each column of X, and `intercept` and
    `intercept_stderr` are floats. Intervals are for the estimator's mean; those of `debiased` are for the truth.
    `loo_predictions` are those of the fits that leave one row out, exactly so for least squares.
    `loo_error` is their share of wrong classes,
    or else their mean squared error. `methods` compares the usual variances with these.
    """

    def __init__(
        self, regression: Regression, recipe: Recipe, source: Source, resamples: int | None, seed: int
    ) -> None:
        spread = regression.spread()
        super().__init__(
            regression.coefficients, spread, source.columns.names, source.named, bool(recipe.intercept)
        )
        self._regression, self._recipe, self._source = regression, recipe, source
        self.n, self.d, self.lam = len(regression.y), len(self.names), recipe.lam
        dispersion = 1.0 if recipe.loss in (losses.LOGISTIC, losses.POISSON) else None
        self.methods = Methods(regression, spread.stderr[1:], dispersion, resamples, seed)
        left_out = regression.influence.left_out
        self.loo_predictions = pd.Series(left_out, source.labels.index) if source.named else left_out.copy()
        self.notes = [*recipe.notes, *self._notes()]

    @functools.cached_property
    @np.errstate(over="ignore")
    def loo_error(self) -> float:
        regression = self._regression
        y, z = (each[~regression.influence.lone] for each in (regression.y, regression.influence.left_out))
        if self._recipe.is_binary:
            return float(np.mean(1 - np.sign(y * z)) / 2)
        return float(np.mean((y - regression.objective.loss.predicted_label(z)) ** 2))

    @functools.cached_property
    def debiased(self) -> Debiased:
        """For the true coefficients, of a fit without a penalty."""
        return debiased(self._regression, self._recipe.loss, self._whole[1], self.names, self._source.named)

    def contrast(self, weights: data.Table | Mapping[str, float]) -> Estimates:
        """Weighted sums of the coefficients.

        Args:
            weights: One for each coefficient, or a row of them for each sum. A dict, series or frame gives
                them by name, and the others are 0.

        >>> import symboot as sb
        >>> fit = sb.diagnose([[1, 0], [0, 1], [1, 1], [2, 1], [0, 3]], [1, 2, 3, 4, 6])
        >>> fit.contrast({"x1": 1, "x0": -1}).estimate.round(6).tolist()
        [1.0]
        """
        rows = data.points(weights, pd.Index(self.names), default=0)
        return self._sums(0, data.all_numbers(rows), weights)

    def predict(self, X: data.Table | Mapping[str, object]) -> Estimates:
        """The linear predictor, intercept + x·θ, at new points. Its intervals leave out a new label's own noise.

        Args:
            X: One point or a row for each, with the columns of the fitted X. A dict or a frame gives them by name.

        >>> import symboot as sb
        >>> sb.diagnose([[0], [1], [2], [3]], [1, 3, 5, 7]).predict([10]).estimate.round(6).tolist()
        [21.0]
        """
        columns = self._source.columns
        return self._sums(1, columns.matrix(data.points(X, columns.given)), X)

    def _sums(self, intercept: float, rows: Array, given: object) -> Estimates:
        contrasts = np.insert(rows, 0, intercept, axis=1)
        index = given.index if isinstance(given, pd.DataFrame) else None
        return Estimates(contrasts @ self._regression.coefficients, self._regression.spread(contrasts), index)

    def _notes(self) -> Iterator[str]:
        source, regression, names = self._source, self._regression, np.array(self.names, object)
        if source.positive is not None:
            yield f"A positive coefficient favours {source.labels.name} = {source.positive}."
        if baselines := [f"{name} = {level}" for name, level in source.columns.baselines.items()]:
            yield f"Dummies are measured from {', '.join(baselines)}."
        for name, levels in source.columns.levels.items():
            if (alike := pd.Index([str(level).casefold() for level in levels]).duplicated(keep=False)).any():
                yield f"Column '{name}' has {listing('level', np.array(levels, object)[alike])}, which are kept apart."
        if regression.design.idle.any():
            yield f"No interval for {listing('constant column', names[regression.design.idle])}."
        if (lone := regression.influence.lone).any():
            yield (
                f"Leverage 1 in {listing('row', source.labels.index[lone])}: the fit follows the label there,"
                " whatever it is. Such rows are not in the leave-one-out error."
            )
        if (unknown := np.isnan(self._spread.stderr) & ~regression.design.idle).any():
            yield f"No interval for {listing('column', names[unknown])}: no residual shows the noise there."
        if (tied := np.isnan(self._spread.dof) & np.isfinite(self._spread.stderr)).any():
            yield (
                f"No interval for {listing('column', names[tied])}: in these rows they follow from one another,"
                " as dummies do without their baseline level, so only the penalty tells them apart. Their"
                " standard errors are too small unless that is so in all such data."
            )
        if (few := self._spread.dof < FEW_DOF).any():
            yield f"Few rows decide {listing('column', names[few])}: the intervals there are widened."

    @functools.cached_property
    def _truth(self) -> tuple[Debiased | None, str]:
        """The debiased values if there are any, and what the intervals cover."""
        mean = "The intervals cover the mean of this estimator over new data sets of this size"
        try:
            truth = self.debiased
        except (UnsupportedError, NoAnswerError) as error:
            return None, f"{mean}, not the true coefficients: {error}."
        if truth.inflation == 1:
            is_shifted = self._recipe.intercept and self._recipe.loss not in (losses.SQUARE, losses.POISSON)
            return (
                truth,
                "The intervals and p-values are for the true coefficients, if the model is right."
                + (
                    " The intercept also holds the centre of the noise, as this loss measures it."
                    * bool(is_shifted)
                ),
            )
        return truth, (
            f"{mean}, which is about {truth.inflation:.3f} times the truth. The debiased columns and p-values are"
            " for the true coefficients, if the model is right and the covariates are roughly Gaussian."
        )

    def remarks(self) -> list[str]:
        """What the intervals cover, and then the `notes`."""
        return [self._truth[1], *self.notes]

    def table(self, level: float = 0.95) -> pd.DataFrame:
        """The summary's table: `to_frame(level)`, and what `debiased` adds to it."""
        frame, (truth, _) = self.to_frame(level), self._truth
        if truth is None:
            return frame
        added = truth.to_frame(level).drop(columns="stderr")
        added.columns = ["debiased", "debiased_low", "debiased_high", "pvalue"]
        return pd.concat([frame, added[["pvalue"]] if truth.inflation == 1 else added], axis=1)

    def summary(self, level: float = 0.95) -> str:
        """The table with intervals at `level`, what they cover, and what other methods would have said."""
        title = (
            f"{self._source.labels.name}: {self._recipe.loss.name} loss, lam = {self.lam:g},"
            f" n = {self.n}, d = {self.d}, n/d = {self.n / self.d:.3g}"
        )
        error = "share of wrong classes" if self._recipe.is_binary else "mean squared error"
        table = tables.as_text(self.table(level), level)
        notes = [textwrap.fill(one_line(note), WIDTH) for note in self.remarks()]
        head = [one_line(title), f"Leave-one-out {error}: {self.loo_error:.4g}"]
        return "\n\n".join("\n".join(part) for part in (head, table, notes, [repr(self.methods)]))

    def latex(self, level: float = 0.95) -> str:
        """The summary's table with intervals at `level`, for the package booktabs."""
        return tables.as_latex(self.table(level), level)

    def record(self, level: float = 0.95) -> dict[str, object]:
        """Everything as plain values for JSON, with intervals at `level`. What is unknown is None."""

        def entries(table: Coefficients) -> dict[str, object]:
            frame = table.to_frame(level)
            rows = frame.astype(object).where(np.isfinite(frame), None).reset_index().to_dict("records")
            return {"coefficients": rows[-self.d :], "intercept": rows[0] if self._recipe.intercept else None}

        truth, _ = self._truth
        return entries(self) | {
            "debiased": truth and entries(truth) | {"inflation": truth.inflation},
            "loss": self._recipe.loss.name,
            "lam": self.lam,
            "n": self.n,
            "d": self.d,
            "level": level,
            "loo_error": _known(self.loo_error),
            "methods": {name: _known(ratio) for name, ratio in self.methods.so_far().items()},
            "notes": self.remarks(),
        }

    def __repr__(self) -> str:
        return self.summary()


def _known(value: float | None) -> float | None:
    return None if value is None or np.isnan(value) else value
