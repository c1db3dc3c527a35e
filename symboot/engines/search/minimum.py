"""The global minimum of a curve: scan its whole range, then find the bottom of each of the lowest dips."""

import math

import numpy as np
import sympy as sp

from symboot.engines.search.curves import Array, Curve
from symboot.engines.search.scan import around, landmarks, other_scales, scales, within
from symboot.errors import NoAnswerError
from symboot.problem.calculus import Search
from symboot.problem.parameters import Domain
from symboot.support import display
from symboot.support.remarks import remark

WIDEST_TIE = 2  # a minimum that is uncertain by more than this factor is none
SHARPNESS = 1e-7  # relative: how far from a sharp bottom Brent's method may stop
BESIDE_A_POLE = 1e-6  # no true minimum loses half its depth within this relative distance
WORDS = {"argmin": ("falls", "falling", "lowest"), "argmax": ("rises", "rising", "highest")}


class MinimumSearch:
    def __init__(self, curve: Curve, domain: Domain, zeros: set[sp.Expr], search: Search) -> None:
        self._subject, self._goal, self._may_tie = display.text(search.of), search.goal, search.may_tie
        self._falls, self._falling, self._lowest_word = WORDS[search.goal]
        self.curve, self.domain, effort = curve, domain, curve.effort
        self._marks, further = landmarks(zeros, domain, effort), other_scales(curve)
        further = further[abs(np.log10(further)) < effort.first]
        self.scan = within(domain, scales(domain, effort, effort.first), around(self._marks, effort), further)
        self.values = curve(self.scan)
        self._bottoms: dict[float, tuple[float, float]] = {}
        """The value at the bottom of each dip, and by how much the true one may be lower."""

    def minimum(self, must_be_unique: bool) -> tuple[float, float, float]:
        """Where the curve is least, between its neighbours in the scan. A least value needs no unique place."""
        if not (self.values < math.inf).any():
            raise self.curve.failure
        self._check_bounded()
        self._extend()
        if len(self._lowest()) > 1:
            self.values = self.curve.magnified(self.scan, self.values)
        self._refine()
        self._check_bounded()
        best = self._best(must_be_unique)
        left, x, right = np.take(self.scan, [best - 1, best, best + 1], mode="clip").tolist()
        value = self.curve.value(x)
        beside = (self.curve.value(x * (1 + side * BESIDE_A_POLE)) for side in (-1, 1))
        if value < -1 / BESIDE_A_POLE and any(other > value / 2 for other in beside):
            raise self._unbounded(x)
        if must_be_unique:
            self._check_unique(x)
        return left, x, right

    def _check_unique(self, x: float) -> None:
        value, doubt = self._bottoms.get(x, (math.nan, 0.0))
        ties = [other for other, (y, more) in self._bottoms.items() if abs(y - value) <= doubt + more]
        if len(ties) > 1:
            places = ", ".join(f"{each:.6g}" for each in sorted(ties))
            message = f"{self._subject} is {self._lowest_word} at each of {self.curve.over} = {places}; {self._advice}"
            if not self._may_tie:
                raise NoAnswerError(message)
            remark(message)

    def _check_bounded(self) -> None:
        if (self.values == -math.inf).any():
            raise self._unbounded(self.scan[np.nanargmin(self.values)])

    def _add(self, scan: Array, values: Array) -> None:
        self.scan, first = np.unique(np.concatenate([self.scan, scan]), return_index=True)
        self.values = np.concatenate([self.values, values])[first]

    def _lowest(self) -> Array:
        """The indices of the lowest point, and of those in a row with it that cannot be told from it."""
        best = np.nanargmin(self.values)
        higher = ~(self.values <= self.values[best] + self.curve.noise(self.values[best]))
        runs = np.cumsum(higher)
        return np.flatnonzero((runs == runs[best]) & ~higher)

    def _dips(self) -> list[slice]:
        """Each local minimum of the scan that is deeper than the noise, with its neighbours; lowest first."""
        values = self.values
        padded = np.pad(np.fmin(values, math.inf), 1, constant_values=math.inf)
        sides = np.pad(values, 1, constant_values=math.nan)
        with np.errstate(invalid="ignore"):
            is_deep = np.fmax(sides[:-2], sides[2:]) - values > self.curve.noise(values)
        dips = np.flatnonzero((values < padded[:-2]) & (values <= padded[2:]) & is_deep)
        return [slice(max(i - 1, 0), i + 2) for i in sorted(dips, key=values.__getitem__)]

    def _extend(self) -> None:
        """Go on past an end of the scan for as long as the curve falls there, or is as low as anywhere."""
        curve, effort = self.curve, self.curve.effort
        for reach in range(effort.first + effort.stride, effort.farthest + 1, effort.stride):
            known = np.concatenate([self.scan, scales(self.domain, effort, effort.first)])
            wider, lowest = np.setdiff1d(scales(self.domain, effort, reach), known), self._lowest()
            in_dips = (i for near in self._dips() for i in range(near.start + 1, near.stop))
            gaps = [*lowest, lowest[-1] + 1, *in_dips]
            further = wider[np.isin(np.searchsorted(self.scan, wider), gaps)]
            if further.size:
                self._add(further, curve(further))

    def _refine(self) -> None:
        """Add the bottom of each of the lowest dips, since a sharp one may hide between two points."""
        curve = self.curve
        brackets = [(self.scan[near], self.values[near]) for near in self._dips()]
        for scan, values in brackets[: self.curve.effort.dips]:
            if scan[0] == 0 == self.domain.low:  # already approached through every scale
                continue
            x, value = self.curve.bottom(scan, values)
            is_tail = len(scan) < 3 and not {self.domain.low, self.domain.high} & {*scan.tolist()}
            beside = [] if is_tail else abs(curve(x * np.array([1 - SHARPNESS, 1 + SHARPNESS])) - value)
            # The benefit of the doubt lets a zero of |a − b| beat a tail that only tends to zero.
            doubt = np.fmax.reduce([*beside, curve.noise(np.array(value))])
            if value < np.nanmin(values):
                self._add(np.array([x]), np.array([value - doubt]))
            else:
                x, value = float(scan[np.nanargmin(values)]), np.nanmin(values)
            self._bottoms |= {} if is_tail else {x: (value, doubt)}

    def _best(self, must_be_unique: bool) -> int:
        """The index of the minimum, if the lowest point is one."""
        curve, scan, last = self.curve, self.scan, len(self.scan) - 1
        first, final = self._lowest()[[0, -1]]
        if scan[first] == 0 == self.domain.low and (final < last or not must_be_unique):
            return 0
        edges = [
            scan[i] for i, beyond in ((first, first - 1), (final, final + 1)) if self._is_edge(i, beyond)
        ]
        sizes, is_constant = abs(scan[[first, final]]), (first, final) == (0, last)
        if edges and not is_constant:
            raise NoAnswerError(
                f"{self._subject} keeps {self._falling}, or levels off, as far as {curve.over} = {edges[0]:.3g};"
                f" {self._advice}"
            )
        if must_be_unique and (is_constant or sizes.max() > WIDEST_TIE * sizes.min() > 0):
            raise NoAnswerError(
                f"{self._subject} is {self._lowest_word} for {curve.over} from {scan[first]:.2g} to {scan[final]:.2g},"
                " and too flat there to have an optimum that can be found"
            )
        return int(np.nanargmin(self.values))

    def _is_edge(self, i: int, beyond: int) -> bool:
        """Whether the search stops at point i, although the parameter's range does not."""
        scan = self.scan
        if not 0 <= beyond < len(scan):
            return scan[i] not in (self.domain.low, self.domain.high)
        if scan[beyond] == 0 == self.domain.low:
            return True
        has_failed = math.isnan(self.values[beyond]) and scan[i] not in self._marks
        return has_failed and self.curve.ends_at(scan[i], scan[beyond])

    def _unbounded(self, x: float) -> NoAnswerError:
        return NoAnswerError(
            f"{self._subject} {self._falls} without bound at {self.curve.over} = {x:.6g}; {self._advice}"
        )

    @property
    def _advice(self) -> str:
        return f"bound the search, as in {self._goal}(A, {self.curve.over}, FROM, TO) or between=(FROM, TO)"
