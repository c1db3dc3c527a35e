"""What the usual methods say on the same data."""

import functools
from collections.abc import Iterator, Mapping

import numpy as np

from symboot.errors import NoAnswerError, suggestion
from symboot.fitting.losses import Array
from symboot.fitting.regression import Regression
from symboot.support import display
from symboot.support.progress import track

FROM_ONE_FIT, RESAMPLED = ("model-based", "sandwich", "jackknife"), ("bootstrap", "subsampling")
RESAMPLES, SUBSAMPLING_RATE = 200, 0.8


class Methods(Mapping[str, float]):
    """Each method's variance over ours, summed over the coefficients that have one.

    Reading "bootstrap" or "subsampling" runs that method. It is infinite if some resample has no fit.
    """

    def __init__(
        self, regression: Regression, ours: Array, dispersion: float | None, resamples: int | None, seed: int
    ) -> None:
        self._regression, self._ours, self._dispersion, self._seed = regression, ours, dispersion, seed
        self._resamples, self._is_asked = resamples or RESAMPLES, resamples is not None

    @functools.cached_property
    def _variances(self) -> dict[str, Array]:
        return self._regression.textbook_variances(self._dispersion)

    def stderr(self, method: str) -> Array:
        """The standard error that `method` gives each coefficient."""
        if method not in self:
            raise KeyError(f"there is no method '{method}'{suggestion(str(method), self)}")
        if method not in self._variances:
            self._variances[method] = self._resampled(method)
        return np.sqrt(self._variances[method][1:])

    def _resampled(self, method: str) -> Array:
        n, random = len(self._regression.y), np.random.default_rng(self._seed)
        kept = min(round(SUBSAMPLING_RATE * n), n - 1)
        fits = []
        for _ in track(range(self._resamples), self._resamples, method):
            rows = random.integers(n, size=n) if method == "bootstrap" else random.permutation(n)[:kept]
            try:
                fits.append(self._regression.refit(1.0 * np.bincount(rows, minlength=n)))
            except NoAnswerError:
                return np.full_like(self._regression.coefficients, np.inf)
        return np.var(fits, axis=0, ddof=1) / (1 if method == "bootstrap" else 1 - kept / n)

    @np.errstate(invalid="ignore", divide="ignore")
    def __getitem__(self, method: str) -> float:
        known = np.isfinite(self._ours)
        return float(np.sum(self.stderr(method)[known] ** 2) / np.sum(self._ours[known] ** 2))

    def __iter__(self) -> Iterator[str]:
        return iter(FROM_ONE_FIT + RESAMPLED)

    def __len__(self) -> int:
        return len(FROM_ONE_FIT + RESAMPLED)

    def __contains__(self, method: object) -> bool:
        return method in FROM_ONE_FIT + RESAMPLED

    def so_far(self) -> dict[str, float | None]:
        """With None for resampling that nobody has asked for."""
        return {name: self[name] if self._is_asked or name in self._variances else None for name in self}

    def __repr__(self) -> str:
        def cells(ratio: float | None) -> list[str]:
            if ratio is None or np.isinf(ratio):
                return ["-", "not run; set resamples" if ratio is None else "some resamples have no fit"]
            if np.isnan(ratio):
                return ["-", "there are none of ours to compare"]
            error = ratio**0.5 - 1
            words = f"{abs(error):.0%} {'larger' if error > 0 else 'smaller'}"
            return [f"{ratio:.2f}", "the same" if words.startswith("0%") else words]

        rows = [[name, *cells(ratio)] for name, ratio in self.so_far().items()]
        if rows[-1][1] != "-":
            rows[-1][2] += f", being those of {SUBSAMPLING_RATE:.0%} of the rows"
        return "\n".join(display.aligned([["method", "variance/ours", "its standard errors are"], *rows]))
