from fractions import Fraction

import numpy as np
import pytest
import sympy as sp
from hypothesis import given
from hypothesis import strategies as st

from symboot import Delta, NoAnswerError, lam, r, rho
from symboot.algebra.bounded import Bounded
from symboot.algebra.domain import rational
from symboot.algebra.field import Field, factored
from symboot.algebra.signs import sign, zeros
from symboot.algebra.tape import Tape
from symboot.algebra.twofold import Twofold
from symboot.problem.parameters import FRACTION, NONNEGATIVE, POSITIVE, Domain

BOUNDS = ((lam, NONNEGATIVE), (Delta, NONNEGATIVE), (rho, POSITIVE), (r, FRACTION))
leaves = st.sampled_from([lam, rho, sp.Rational(3, 7), sp.Integer(-2)])
rational_functions = st.recursive(
    leaves,
    lambda parts: st.one_of(
        st.builds(lambda a, b: a + b, parts, parts),
        st.builds(lambda a, b: a * b, parts, parts),
        st.builds(lambda a, b: a / (1 + b**2), parts, parts),
    ),
    max_leaves=6,
)


@given(rational_functions)
def test_the_field_agrees_with_sympy(expr):
    assert sp.cancel(factored(expr) - expr) == 0


@given(rational_functions, st.floats(0.01, 100), st.floats(0.01, 100))
def test_a_bounded_float_is_within_its_bound(expr, x, y):
    point = {lam: sp.Rational(x), rho: sp.Rational(y)}
    (result,) = Tape([expr])(lambda leaf: Bounded.rounded(np.float64(point.get(leaf, leaf))))
    assert abs(Fraction(result.value) - Fraction(str(expr.xreplace(point)))) <= result.error


@given(rational_functions, st.fractions(1, 100), st.fractions(1, 100))
def test_a_twofold_number_is_within_its_bound(expr, x, y):
    point = {lam: sp.Rational(x), rho: 1 / sp.Rational(y)}
    (result,) = Tape([expr])(lambda leaf: Bounded.rounded(Twofold.of(point.get(leaf, leaf))))
    assert abs(result.value.exact() - expr.xreplace(point)) <= result.error


@pytest.mark.parametrize("expr", [sp.sqrt(lam) - 1, sp.cbrt(lam) - 1, sp.log(lam), abs(1 - lam), sp.exp(lam)])
def test_functions_of_a_twofold_number_keep_what_a_float_would_lose(expr):
    point = {lam: 1 + sp.Rational(1, 7 * 10**12)}
    (result,) = Tape([expr])(lambda leaf: Bounded.rounded(Twofold.of(point.get(leaf, leaf))))
    value = result.value.exact() if isinstance(result.value, Twofold) else sp.Rational(result.value)
    assert abs((value - expr.xreplace(point)).evalf(20)) <= result.error < 1e-15 * abs(result.value)


def test_an_array_of_floats_means_what_each_does_alone():
    random = np.random.default_rng(0)
    fractions = np.round(10 ** random.uniform(0, 15, 600)) / random.integers(1, 1100, 600)
    floats = np.array(
        [0, -1 / 3, 1 / 1000, 1 / 999, 610 / 987, 1e22, *fractions, *np.geomspace(1e-40, 1e40, 200)]
    )
    numbers = Twofold.meant_by(floats)
    for x, low in zip(floats.tolist(), numbers.low.tolist(), strict=True):
        assert low == float(Fraction(str(rational(x))) - Fraction(x))


def test_a_cancelled_difference_is_not_trusted():
    one = Bounded.rounded(1.0)
    assert not (Bounded.rounded(1 + 1e-12) + Bounded.rounded(-1.0)).within(1e-6)
    assert (one + one).within(1e-15)


def test_adjoined_roots_obey_their_relations():
    field = Field([lam], extensible=True)
    root = field(sp.sqrt(lam))
    assert (root * root - field(lam)).is_zero()
    with pytest.raises(NoAnswerError, match="divides by zero"):
        (root * root - field(lam)).inverse()


@pytest.mark.parametrize(
    ("expr", "expected"),
    [
        (1 - r, 1),
        (r**2 - 1, -1),
        (3 - 4 * lam, None),
        (lam**2 - lam + 1, 1),
        (Delta - lam * rho, None),
        (-((lam - 1) ** 2), -1),
    ],
)
def test_signs(expr, expected):
    assert sign(sp.factor(expr), BOUNDS) == expected


def test_narrow_bounds_settle_a_sign():
    assert sign(3 - 4 * lam, ((lam, Domain(1, 2)),)) == -1


def test_zeros_lie_in_the_domain():
    found = {
        (eq.lhs, eq.rhs) for eq in zeros(Delta * rho * (3 - 4 * lam) * (lam + 7) * (1 - r) * (2 - r), BOUNDS)
    }
    assert found == {(Delta, 0), (lam, sp.Rational(3, 4)), (r, 1)}
