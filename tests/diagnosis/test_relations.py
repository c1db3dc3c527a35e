import numpy as np
import pytest

import symboot as sb


def test_a_repeated_measurement_shares_its_interval():
    """Two copies under the penalty lam are one column, √2 times as long."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((80, 5))
    y = X[:, 0] + rng.standard_normal(80)
    twice = sb.diagnose(np.column_stack([X[:, 0], X]), y, lam=2)
    once = sb.diagnose(X * [2**0.5, 1, 1, 1, 1], y, lam=2)
    for shared, whole in zip(twice.interval(), once.interval(), strict=True):
        assert shared[:2] == pytest.approx([whole[0] / 2**0.5] * 2, rel=1e-4)


def test_log_cosh_takes_large_residuals():
    rng = np.random.default_rng(1)
    X = rng.standard_normal((200, 2))
    fit = sb.diagnose(X, 3000 * X[:, 0] + 1000 * rng.standard_normal(200), "log(cosh(y - z))")
    assert abs(fit.coefficients[0] - 3000) < 4 * fit.stderr[0] < 1000
