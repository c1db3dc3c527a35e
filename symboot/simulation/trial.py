"""One trial: a teacher, a data set, the procedures run on it, and each atom read off their fits."""

import dataclasses
import functools
import zlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import sympy as sp

from symboot.errors import InputError, NoAnswerError, UnsupportedError
from symboot.fitting.fits import ROWS_AT_ONCE, Refitter, fit
from symboot.fitting.leave_one_out import jackknife_shifts
from symboot.fitting.losses import Array, HingeLoss
from symboot.problem import atoms
from symboot.problem.calculus import At
from symboot.problem.parameters import substitute, whole_number
from symboot.problem.schemes import FULL, Fit, Pair, Scheme, Shared, Source
from symboot.problem.second_stage import SecondStage
from symboot.problem.weights import UNIT
from symboot.simulation import measures, two_stage
from symboot.simulation.data import Experiment, Rng, draw_covariates, draw_data, draw_labels
from symboot.simulation.support import obstacle

DRAWS = 32
"""Fits a trial behind an estimate of the limit B → ∞. Any number from two up leaves it unbiased."""
FRESH_DATA_DRAWS = 8  # fewer, since each needs covariates and a factorisation of its own
MAX_RESAMPLES = 100_000


class Draws(NamedTuple):
    fits: Array
    """Shape (draws, d): one independent draw a row, or the full fit alone where nothing is redrawn."""
    first: tuple[Array, Array, Array] | None
    """The X, y and weights of the first row, where they are kept."""


def _placed(experiment: Experiment, atom: atoms.Atom) -> tuple[Experiment, atoms.Atom]:
    """`at` is the same procedure in another experiment."""
    if not isinstance(atom, At):
        return experiment, atom
    point = {**experiment.point, **atom.point_from(experiment.point)}
    return dataclasses.replace(experiment, point=point), atom.of.atom


def check_atoms(whole: Experiment, wanted: Sequence[atoms.Atom]) -> None:
    """Refuse whatever cannot be measured in this setting, before any trial runs."""
    for asked in wanted:
        if reason := obstacle(whole.problem, asked):
            raise UnsupportedError(f"{asked} cannot be simulated for {whole.problem}: {reason}")
        experiment, atom = _placed(whole, asked)
        for each in atom.fits:
            each.weights.at(experiment.point)
        if isinstance(atom, atoms.OfScheme):
            dropped = _dropped(experiment, atom.scheme)
            if _resamples(experiment, atom) and dropped == 0 and atom.is_from_resamples:
                raise InputError(
                    "subsampling at r = 1 is the jackknife, with n resamples; leave `resamples` out"
                )


def trial_bytes(experiment: Experiment, wanted: Sequence[atoms.Atom]) -> float:
    """An upper estimate of the memory that `measure` takes."""
    elsewhere = [_placed(experiment, atom) for atom in wanted if isinstance(atom, At)]
    if elsewhere:
        here = [atom for atom in wanted if not isinstance(atom, At)]
        own = trial_bytes(experiment, here) if here else 0
        return own + sum(trial_bytes(other, [atom]) for other, atom in elsewhere)
    n, d = float(experiment.n), float(experiment.d)
    schemes = [atom for atom in wanted if isinstance(atom, atoms.OfScheme)]
    fits = sum(_resamples(experiment, atom) or DRAWS for atom in schemes) + DRAWS * len(wanted)
    objective = (
        (experiment.margin_objective or experiment.objective) if any(atom.fits for atom in wanted) else None
    )
    matrices = 5 * n * d + 4 * min(n, d) ** 2
    if objective and not objective.is_smooth:
        linear_program = objective.l2 == 0 if objective.l1 == 0 else isinstance(objective.loss, HingeLoss)
        matrices += 4 * d * d + (60 * n * d if linear_program else 0)
    return 8 * (matrices + 12 * ROWS_AT_ONCE * (n + d) + 3 * fits * d)


@np.errstate(all="ignore")
def measure(experiments: Sequence[Experiment], wanted: Sequence[atoms.Atom], rng: Rng) -> Array:
    """One trial: its values, of shape (experiments, atoms). No value depends on what else is measured beside it."""
    key = int(rng.integers(2**63))
    return np.array([_measured(experiment, wanted, key) for experiment in experiments])


def _measured(whole: Experiment, wanted: Sequence[atoms.Atom], key: int) -> list[float]:
    trials: dict[frozenset[tuple[str, sp.Expr]], Trial] = {}
    values = []
    for experiment, atom in (_placed(whole, asked) for asked in wanted):
        if (point := frozenset(experiment.point.items())) not in trials:
            trials[point] = Trial(experiment, key)
        values.append(trials[point].value(atom))
    return values


def _resamples(experiment: Experiment, atom: atoms.OfScheme) -> int | None:
    if atom.resamples is None:
        return None
    count = substitute(sp.sympify(atom.resamples), experiment.point)
    return whole_number("resamples", int(count) if count.is_Integer else count, 1, MAX_RESAMPLES)


def _dropped(experiment: Experiment, scheme: Scheme) -> float | None:
    """The share of the n samples that a rescaled scheme really leaves out; 0 for the jackknife."""
    if scheme.dropped is None:
        return None
    rate, n = 1 - substitute(scheme.dropped, experiment.point), experiment.n
    kept = round(float(rate) * n)
    if rate != 1 and kept in (0, n):
        raise InputError(f"r = {float(rate):g} keeps {kept} of {n} samples; raise d, or use the jackknife")
    return 1 - kept / n


class Trial:
    def __init__(self, experiment: Experiment, key: int) -> None:
        self.experiment, self._key = experiment, key
        self.data = draw_data(experiment, self._stream("data"))
        self._draws: dict[tuple[Fit, str], Draws] = {}
        self._both_fits: dict[SecondStage, tuple[Array, Array]] = {}

    @functools.cached_property
    def full(self) -> Refitter:
        return Refitter(self.data.X, self.data.y, self.experiment.objective)

    @functools.cached_property
    def _predictor(self) -> Array:
        """The full fit. On separable labels a logistic one has no end, but turns towards the largest margin."""
        experiment, (_, X, y) = self.experiment, self.data
        try:
            return self.full.theta
        except NoAnswerError:
            if (margin := experiment.margin_objective) is None:
                raise
            theta = fit(X, y, margin)
            if (y * (X @ theta)).min() <= 0:
                raise
            return theta

    def value(self, atom: atoms.Atom) -> float:
        experiment, (_, X, y) = self.experiment, self.data
        match atom:
            case atoms.Variance() | atoms.Bias2():
                variance, bias2 = self._spread(atom.scheme, _resamples(experiment, atom))
                return variance if isinstance(atom, atoms.Variance) else bias2
            case atoms.C() | atoms.Q12():
                return self._overlap(atom.pair, across=isinstance(atom, atoms.C))
            case atoms.V() | atoms.Intercept() | atoms.Shrinkage() | atoms.M() | atoms.S2() | atoms.Q():
                return self._of_fit(atom)
            case atoms.TestError():
                return self._test_error(self._predictor)
            case atoms.BaggedError():
                return self._bagged_error(atom.scheme, _resamples(experiment, atom))
            case atoms.TrainError():
                return self._resolved(measures.prediction_error(experiment, y, X @ self._predictor), y)
            case atoms.BayesVariance():
                return experiment.values["rho"] and measures.posterior_variance(experiment, self.data)
            case atoms.OfTwoStages("test_error_random"):
                return self._test_error(two_stage.within_budget(experiment, self.data, np.arange(len(y))))
            case atoms.OfTwoStages("test_error" | "test_error_held_out" as name):
                return self._test_error(self._two_fits(held_out=name == "test_error_held_out")[1])
            case atoms.OfTwoStages("m" | "q" | "q01" as name):
                teacher, first, second = map(
                    experiment.measured, (self.data.teacher, *self._two_fits(held_out=False))
                )
                return float(np.mean(second * {"m": teacher, "q": second, "q01": first}[name]))
        raise UnsupportedError(f"{atom} has no procedure at finite size; evaluate it instead")

    def _test_error(self, theta: Array) -> float:
        error = measures.held_out_error(self.experiment, self.data.teacher, theta, self._stream("test"))
        return self._resolved(error, self.data.y)

    def _bagged_error(self, scheme: Scheme, resamples: int | None) -> float:
        fits = self.draws(scheme.fit, scheme.shared, resamples or DRAWS).fits
        error = self._test_error(fits.mean(axis=0))
        if resamples or len(fits) == 1:
            return error
        # Each half has twice the noise of the mean of all, which takes the term in 1/B away.
        return 2 * error - float(np.mean([self._test_error(half.mean(axis=0)) for half in np.split(fits, 2)]))

    def _two_fits(self, held_out: bool) -> tuple[Array, Array]:
        """Of the problem's second stage; with `held_out`, on a first fit that is held out whatever it says."""
        stage = self.experiment.problem.second
        assert stage is not None
        stage = dataclasses.replace(stage, held_out=True) if held_out else stage
        if stage not in self._both_fits:
            self._both_fits[stage] = two_stage.both_fits(
                stage, self.experiment, self.data, self._stream("first")
            )
        return self._both_fits[stage]

    def _resolved(self, square: float, operands: Array) -> float:
        """A mean square of differences; zero if it is only rounding, so that 0/0 is not taken for a number."""
        return 0.0 if abs(square) < self.experiment.resolution**2 * np.mean(operands**2) else square

    def _of_fit(self, atom: atoms.OfFit) -> float:
        experiment, teacher, (fits, first) = (
            self.experiment,
            self.data.teacher,
            self.draws(atom.fit, Shared.DATA),
        )
        match atom:
            case atoms.V():
                assert first is not None
                return measures.response(experiment, *first, fits[0])
            case atoms.Intercept():
                return float(np.mean(experiment.intercept(fits)))
            case atoms.M():
                source = teacher if atom.fit.source is Source.TEACHER else self.full.theta
                return np.mean(experiment.measured(fits) * experiment.measured(source))
            case atoms.Shrinkage():
                teacher, fits = experiment.predictive(teacher), experiment.predictive(fits)
                shrinkage = np.mean((teacher - fits) * teacher) / np.mean(teacher**2)
                return 0.0 if abs(shrinkage) < self.experiment.resolution else shrinkage
        if isinstance(atom, atoms.Q):
            return np.mean(experiment.measured(fits) ** 2)
        return self._resolved(np.mean(self._across(fits) ** 2), experiment.predictive(fits))

    def _across(self, fits: Array) -> Array:
        """The part of each fit whose predictions are uncorrelated with the teacher's."""
        teacher, fits = map(self.experiment.predictive, (self.data.teacher, fits))
        return fits - np.outer(fits @ teacher / (teacher @ teacher), teacher)

    def _overlap(self, pair: Pair, across: bool) -> float:
        first, second = (self.draws(each, pair.shared) for each in (pair.first, pair.second))
        a, b = (
            (self._across if across else self.experiment.measured)(draws.fits) for draws in (first, second)
        )
        product = _squared_mean(a) if first is second else np.mean(a.mean(axis=0) * b.mean(axis=0))
        return self._resolved(product, self.experiment.predictive(first.fits) if across else a)

    def _spread(self, scheme: Scheme, resamples: int | None) -> tuple[float, float]:
        """The variance and the squared bias: as a user with B resamples finds them, or their limit."""
        dropped = _dropped(self.experiment, scheme)
        if dropped == 0:
            return self._jackknife
        centre = self.full.theta if scheme.is_estimate else self.data.teacher
        fits, scale = self.draws(scheme.fit, scheme.shared, resamples).fits, dropped or 1
        centre, fits = map(self.experiment.measured, (centre, fits))
        if resamples or len(fits) == 1:
            variance, bias2 = fits.var(axis=0).mean(), np.mean((fits - centre).mean(axis=0) ** 2)
        else:
            variance, bias2 = fits.var(axis=0, ddof=1).mean(), _squared_mean(fits - centre)
        # Wherever the variance is more than rounding, so is the noise in the bias.
        variance = self._resolved(variance, fits)
        return variance / scale, (bias2 if variance else self._resolved(bias2, fits)) / scale**2

    @functools.cached_property
    def _jackknife(self) -> tuple[float, float]:
        shifts, theta = map(self.experiment.measured, (jackknife_shifts(self.full), self.full.theta))
        n = self.experiment.n
        variance = self._resolved((n - 1) * shifts.var(axis=0).mean(), theta)
        return variance, (n - 1) ** 2 * np.mean(shifts.mean(axis=0) ** 2) if variance else 0.0

    def draws(self, of: Fit, shared: Shared, count: int | None = None) -> Draws:
        """Draws of a fit that have `shared` in common with this trial's data set, and with one another."""
        of = Fit(of.weights.at(self.experiment.point), of.source)
        if of.source is not Source.TEACHER:
            shared = Shared.COVARIATES
        count = count or (FRESH_DATA_DRAWS if shared is Shared.NOTHING else DRAWS)
        name = f"{of.weights.name}{of.weights.args} {of.source.name} {shared.name} {count}"
        if (of, name) not in self._draws:
            self._draws[of, name] = self._draw(of, shared, count, self._stream(name))
        return self._draws[of, name]

    def _draw(self, of: Fit, shared: Shared, count: int, rng: Rng) -> Draws:
        experiment, full, n = self.experiment, self.full, self.experiment.n
        if of == FULL and shared is Shared.DATA:
            return Draws(full.theta[None], (full.X, full.y, np.ones(n)))
        if shared is Shared.NOTHING:
            fresh = (draw_data(experiment, rng, self.data.teacher) for _ in range(count))
            return Draws(
                np.array([fit(X, y, full.objective, of.weights.sample(rng, n)) for _, X, y in fresh]), None
            )
        if of.source is Source.PLUG_IN:
            X = draw_covariates(experiment, rng)
            full = Refitter(X, self._labels(of.source, X, 1, rng)[0], full.objective)
        fits, first = [], None
        for done in range(0, count, ROWS_AT_ONCE):
            rows = min(ROWS_AT_ONCE, count - done)
            labels = full.y[None] if shared is Shared.DATA else self._labels(of.source, full.X, rows, rng)
            weights = (
                None if of.weights == UNIT else np.array([of.weights.sample(rng, n) for _ in range(rows)])
            )
            fits.append(full.refit(labels, weights))
            first = first or (full.X, labels[0], np.ones(n) if weights is None else weights[0])
        return Draws(np.vstack(fits), first)

    def _labels(self, source: Source, X: Array, rows: int, rng: Rng) -> Array:
        """Rows of new labels, from the teacher or from the fitted model."""
        theta, offset, values = self.data.teacher, self.experiment.offset, self.experiment.values
        if source is not Source.TEACHER:
            theta, offset = self.full.theta, 0.0
            values["Delta"] = float(np.mean((self.data.y - self.data.X @ theta) ** 2))
        return draw_labels(
            self.experiment.problem.labels, np.tile(X @ theta + offset, (rows, 1)), values, rng
        )

    def _stream(self, name: str) -> Rng:
        return np.random.default_rng(
            [self._key, self.experiment.n, self.experiment.d, zlib.crc32(name.encode())]
        )


def _squared_mean(draws: Array) -> float:
    """‖E draw‖²/d without bias: the mean product of two distinct draws."""
    own_noise = draws.var(axis=0, ddof=1).mean() / len(draws) if len(draws) > 1 else 0
    return np.mean(draws.mean(axis=0) ** 2) - own_noise
