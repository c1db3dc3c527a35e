"""A quantity as the real procedure gives it at finite size, beside its theory."""

import functools
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, overload

import numpy as np

from symboot.api.views.evaluation import values_on
from symboot.api.views.sweeps import Parameters, parameters_of
from symboot.errors import InputError, SymbootError
from symboot.language.points import grid_for
from symboot.language.question import Question
from symboot.language.values import Count, Values
from symboot.problem.atoms import atoms_in
from symboot.problem.grid import Floats, Grid
from symboot.problem.parameters import substitute
from symboot.simulation.data import Experiment
from symboot.simulation.estimate import estimate
from symboot.simulation.parallel import check_run, run_trials
from symboot.simulation.support import TRIALS, measurable
from symboot.simulation.trial import check_atoms, measure, trial_bytes
from symboot.support import columns, display
from symboot.support.escaping import escape_latex
from symboot.support.frames import Results, frame
from symboot.support.record import Result
from symboot.support.shared import kept_filters

if TYPE_CHECKING:
    import pandas

MAX_POINTS = 1000
MAX_VALUES = 20_000_000
SHOWN_POINTS = 12


@dataclass(frozen=True, repr=False, eq=False)
class Simulated(display.Displayable):
    """`mean`, `stderr` and `theory` are floats, or arrays if any parameter was an array."""

    quantity: Question
    mean: Result
    stderr: Result
    theory: Result | None
    """The limit d → ∞; None where there is none, and nan at the points of a sweep that have none."""
    d: int
    trials: int
    """The trials done: fewer than were asked for if `interrupted`."""
    interrupted: bool
    parameters: Parameters = field(default_factory=dict)
    """Each as a float, or with its value at every point."""

    @property
    def swept(self) -> dict[str, Floats]:
        """The parameters that vary."""
        return {name: x for name, x in self.parameters.items() if isinstance(x, np.ndarray)}

    def to_frame(self) -> "pandas.DataFrame":
        """A row for each point: its parameters, `quantity`, `mean`, `stderr`, `theory`, `d` and `trials`."""
        results = dict(zip(("mean", "stderr", "theory"), np.transpose(self.points()), strict=True))
        sizes = {"d": self.d, "trials": self.trials}
        return frame({**self.parameters, "quantity": str(self.quantity), **results, **sizes})

    def points(self) -> list[tuple[float, ...]]:
        """The mean, the standard error and the theory at each point, with nan for what is missing."""
        theory = math.nan if self.theory is None else self.theory
        return [tuple(map(float, point)) for point in np.broadcast(self.mean, self.stderr, theory)]

    def _rows(self, plus_minus: str, beside: str) -> list[str]:
        values = self.points()
        rows = [
            plus_minus.join(rounded(mean, stderr)) + ("" if math.isnan(limit) else beside % f"{limit:.6g}")
            for mean, stderr, limit in values[:SHOWN_POINTS]
        ]
        return rows + ["..."] * (len(values) > SHOWN_POINTS)

    def _places(self) -> list[str]:
        shown = range(min(np.size(self.mean), SHOWN_POINTS))
        return [", ".join(f"{name} = {x[i]:g}" for name, x in self.swept.items()) for i in shown] + [""]

    def _context(self) -> str:
        done = f"{'interrupted after ' * self.interrupted}{self.trials} trials"
        return f"{self.quantity.model}, d = {self.d}, {done}"

    def __str__(self) -> str:
        rows = self._rows(" ± ", "  (theory %s)")
        if np.ndim(self.mean) == 0:
            return f"{self.quantity} = {rows[0]}  [{self._context()}]"
        labelled = (
            f"{place}: {row}" if place else row for place, row in zip(self._places(), rows, strict=False)
        )
        return "\n  ".join([f"{self.quantity}  [{self._context()}]", *labelled])

    def latex(self) -> str:
        rows = [_powers_of_ten(row) for row in self._rows(r" \pm ", r" \; (\text{theory } %s)")]
        places = (rf" & \text{{{escape_latex(place)}}}" if place else "" for place in self._places())
        body = r" \\ ".join(row + place for row, place in zip(rows, places, strict=False))
        body = body if np.ndim(self.mean) == 0 else rf"\begin{{cases}} {body} \end{{cases}}"
        context = rf"\quad [\text{{{escape_latex(self._context())}}}]"
        return columns.block([[*columns.pieces(self.quantity.formula), "=", body, context]])


def rounded(mean: float, stderr: float) -> tuple[str, str]:
    """Two digits of the error, and the mean down to the same place."""
    if not stderr > 0:
        return f"{mean:.6g}", f"{stderr:g}"
    digits = 2 + math.floor(math.log10(max(abs(mean), stderr))) - math.floor(math.log10(stderr))
    return f"{mean:#.{min(digits, 15)}g}".rstrip("."), f"{stderr:#.2g}".rstrip(".")


def _powers_of_ten(text: str) -> str:
    return re.sub(r"(?<=\d)e([-+]\d+)", lambda match: rf" \cdot 10^{{{int(match[1])}}}", text)


@overload
def simulate(
    quantities: Question,
    *,
    d: int,
    trials: int = ...,
    seed: int = ...,
    resamples: Count | None = ...,
    covariates: str = ...,
    workers: int | None = ...,
    **parameters: Values,
) -> Simulated: ...
@overload
def simulate(
    quantities: Sequence[Question],
    *,
    d: int,
    trials: int = ...,
    seed: int = ...,
    resamples: Count | None = ...,
    covariates: str = ...,
    workers: int | None = ...,
    **parameters: Values,
) -> Results[Simulated]: ...
def simulate(
    quantities: Question | Sequence[Question],
    *,
    d: int,
    trials: int = TRIALS,
    seed: int = 0,
    resamples: Count | None = None,
    covariates: str = "gaussian",
    workers: int | None = None,
    **parameters: Values,
) -> Simulated | Results[Simulated]:
    """Draw `trials` data sets of n = round(alpha·d) samples, and run the real procedures on each.

    Several quantities share their trials. Estimates are of the limit B → ∞ unless `resamples` gives B.
    `covariates` are "gaussian" or "rademacher". A seed gives the same result for any `workers`; by default
    a long run takes every core, or the joblib backend that is active. Ctrl-C returns the trials done.

    >>> import symboot as sb
    >>> ridge = sb.Ridge(alpha=2, lam=1)
    >>> true, jackknife = sb.simulate([ridge.var_true, ridge.var_jk], d=50, trials=20)
    >>> abs(jackknife.mean - jackknife.theory) < 4 * jackknife.stderr
    True
    """
    several = isinstance(quantities, Sequence) and not isinstance(quantities, str)
    listed: list[Any] = list(quantities) if isinstance(quantities, Sequence) and several else [quantities]
    if not all(isinstance(each, Question) for each in listed):
        raise InputError(f'simulate takes quantities, such as sb.Ridge()["var_pb"], not {quantities!r}')
    listed = [quantity.with_resamples(resamples) for quantity in listed]
    grid = grid_for(listed, parameters)
    results = simulate_on(listed, grid, d=d, trials=trials, seed=seed, covariates=covariates, workers=workers)
    return results if several else results[0]


@kept_filters
def simulate_on(
    quantities: Sequence[Question],
    grid: Grid,
    *,
    d: int,
    trials: int,
    seed: int,
    covariates: str,
    workers: int | None,
) -> Results[Simulated]:
    """`simulate` on a grid that `grid_for` has checked."""
    measured = {quantity: measurable(quantity.formula) for quantity in quantities}
    atoms = atoms_in(*measured.values())
    if not atoms:
        raise InputError(
            f"{quantities[0]} holds no bias, variance or overlap to simulate; evaluate it instead"
        )
    if grid.size > MAX_POINTS:
        raise InputError(f"a simulation takes at most {MAX_POINTS:,} points, not {grid.size:,}")
    points = [grid.exact_point(index) for index in range(grid.size)]
    experiments = [Experiment(quantities[0].model.problem, point, d, covariates) for point in points]
    for experiment in experiments:
        check_atoms(experiment, atoms)
    size = max(trial_bytes(experiment, atoms) for experiment in experiments)
    check_run(trials, seed, workers, size)
    if trials * grid.size * len(atoms) > MAX_VALUES:
        raise InputError(f"trials, points and terms multiply to more than {MAX_VALUES:,}; split the sweep")
    # The theory comes first, so that nothing slow is left to do after Ctrl-C.
    theories = theory_or_nan(quantities, grid)
    run = run_trials(functools.partial(measure, experiments, atoms), trials, seed, workers, size)
    samples = np.reshape(run.results, (-1, grid.size, len(atoms)))

    def shaped(values: Floats) -> Result:
        return np.reshape(values, grid.shape) if grid.shape else float(values[0])

    results, at = Results[Simulated](), parameters_of(grid)
    for quantity, theory in zip(quantities, theories, strict=True):
        formulas = (substitute(measured[quantity], point) for point in points)
        means, errors = np.transpose([estimate(f, atoms, samples[:, i]) for i, f in enumerate(formulas)])
        limit = None if np.isnan(theory).all() else shaped(theory)
        results.append(
            Simulated(quantity, shaped(means), shaped(errors), limit, d, len(samples), run.interrupted, at)
        )
    return results


def theory_or_nan(quantities: Sequence[Question], grid: Grid) -> np.ndarray:
    """A row for each quantity, with nan where it has no value, which does not cost the others theirs."""
    try:
        return np.array(values_on(quantities, grid, None, "nan"), dtype=float)
    except SymbootError:
        if len(quantities) > 1:
            return np.vstack([theory_or_nan([quantity], grid) for quantity in quantities])
    return np.full((1, grid.size), math.nan)
