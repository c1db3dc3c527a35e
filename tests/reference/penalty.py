"""The penalty's side of the state evolution (Eq. 72)."""

import numpy as np

from . import gaussian


class Penalty:
    """l2·θ²/2 + l1·|θ|. A coefficient is f(b), for the field b = m̂θ* + √q̂ ξ.

    A share `density` of the teacher's coefficients θ* are Gaussian, and the others are zero.
    """

    def __init__(self, rho, l2=0, l1=0, density=1):
        self.l2, self.l1, self.kinks = l2, l1, [-l1, l1]
        teachers = [(density, rho / density), (1 - density, 0)]
        self.teachers = [(share, variance) for share, variance in teachers if share]

    def _coefficient(self, field, b):
        """f and f′."""
        return np.array([b - np.clip(b, -self.l1, self.l1), abs(b) > self.l1]) / (self.l2 + field.v)

    def means(self, field):
        """E θ*f (by Stein's lemma), E f², E f′ and E f′²."""
        total = 0
        for share, teacher in self.teachers:
            b, weights = gaussian.one(field.m**2 * teacher + field.q, self.kinks)
            f, slope = self._coefficient(field, b)
            total += share * np.array([field.m * teacher * slope, f**2, slope, slope**2]) @ weights
        return total

    def product(self, first, second, common):
        """E f₁f₂, where the noises of the two fields have the covariance `common`."""
        total = 0
        for share, teacher in self.teachers:
            b1, b2, weights = gaussian.two(
                first.m**2 * teacher + first.q,
                second.m**2 * teacher + second.q,
                first.m * second.m * teacher + common,
                self.kinks,
                self.kinks,
            )
            total += share * self._coefficient(first, b1)[0] @ weights @ self._coefficient(second, b2)[0]
        return total
