"""The absolute loss, and Laplace and Student noise."""

import math

import numpy as np
import pytest
from scipy import integrate, optimize, special, stats

import symboot as sb
from symboot.fitting.arrays import checked_problem
from symboot.fitting.fits import fit

AT = {"alpha": 3, "lam": 0.5, "r": 0.7}
NAMES = (
    "var_true bias2_true var_cond bias2_cond var_jk var_ss bias2_ss var_pb bias2_pb test_error train_error"
)


def values(model, names, **at):
    return {name: model[name].evaluate(**AT | at) for name in names.split()}


@pytest.mark.parametrize(
    ("noise", "variance"),
    [({"labels": "laplace"}, 2), *(({"labels": "student", "dof": k}, 2 * k / (k - 2)) for k in (2.05, 7))],
)
def test_a_quadratic_loss_sees_only_the_variance_of_the_noise(noise, variance):
    doubled = values(sb.Ridge(loss="(y - z)^2", Delta=2, **noise), NAMES, lam=1)
    assert doubled == pytest.approx(values(sb.Ridge(Delta=variance), NAMES), rel=1e-9)


@pytest.mark.parametrize("dof", [0.5, 1, 3])
def test_the_absolute_fit_solves_its_equations_under_students_density(dof):
    model, (alpha, lam) = sb.Ridge(labels="student", loss="absolute", dof=dof), (AT["alpha"], AT["lam"])
    v, a, variance = values(model, "v_fr m_fr var_true").values()
    spread = math.sqrt((1 - a) ** 2 + variance)

    def inside(noise):
        """P(|e| < v), and E[v² − e²; |e| < v], for e = noise + N(0, spread²)."""
        low, high = (-v - noise) / spread, (v - noise) / spread
        mass = special.ndtr(high) - special.ndtr(low)
        edge = spread * ((noise + v) * stats.norm.pdf(high) - (noise - v) * stats.norm.pdf(low))
        return np.array([mass, (v * v - noise * noise - spread**2) * mass + edge]) * stats.t.pdf(noise, dof)

    mass, gap = 2 * integrate.quad_vec(inside, 0, v + 12 * spread, epsabs=1e-12)[0]
    assert (1 - lam * v, variance) == pytest.approx((alpha * mass, alpha * (v * v - gap)), rel=1e-7)


@pytest.mark.parametrize("at", [{}, {"alpha": 100, "lam": 300}])
def test_many_degrees_of_freedom_are_gaussian(at):
    student, names = sb.Ridge(labels="student", loss="absolute", dof=1e6), NAMES + " var_bayes"
    gaussian = values(sb.Ridge(loss="absolute"), names, **at)
    assert values(student, names, **at) == pytest.approx(gaussian, rel=1e-5)


def test_the_posterior_has_the_information_of_laplace_noise():
    assert 1e8 * sb.Ridge(labels="laplace").var_bayes.evaluate(alpha=1e8) == pytest.approx(1 / 2, rel=1e-3)


@pytest.mark.parametrize("dof", [1, 2])
def test_mean_squares_are_infinite_under_heavy_noise(dof):
    model = sb.Ridge(labels="student", loss="absolute", dof=dof)
    assert set(values(model, "test_error train_error test_error(pb)").values()) == {math.inf}
    with pytest.raises(sb.NoAnswerError, match="no finite"):
        model.test_error.simulate(**AT, d=10, trials=2)


@pytest.mark.parametrize(
    "parts", [{}, {"loss": "(y - z)^4"}, {"penalty": "lasso"}, {"covariance": "ar1(0.5)"}]
)
def test_an_unbounded_slope_has_infinite_variances_under_cauchy_noise(parts):
    model = sb.Ridge(labels="student", dof=1, **parts)
    assert set(values(model, "var_true var_cond var_pb var_jk test_error").values()) == {math.inf}


def test_ridge_keeps_its_bias_while_the_noise_has_a_mean():
    model, names = sb.Ridge(labels="student", dof=1.5), "bias2_true bias2_cond m_pb v_fr"
    assert values(model, names) == pytest.approx(values(sb.Ridge(), names), rel=1e-9)
    assert model.bias2_pb.evaluate(**AT) == math.inf


def test_ridge_has_closed_forms_while_the_noise_has_a_variance():
    student, model = sb.Ridge(labels="student"), sb.Ridge(labels="student", dof=5)
    closed = model.var_true.expr.subs({sb.alpha: 2, sb.lam: 1, sb.Delta: 1, sb.rho: 1})
    assert float(closed) == pytest.approx(student.var_true.evaluate(alpha=2, lam=1, dof=5), rel=1e-9)
    assert model.var_pb.rate().coefficient == 5 * sb.Delta / 3
    moved = model["at(var_true, dof=1)"]
    assert sb.evaluate([model.var_true, moved], **AT)[1] == math.inf
    for quantity in (student.var_true, student.var_true.fix(dof=2), moved):
        for view in (quantity.closed_form, quantity.rate):
            with pytest.raises(sb.UnsupportedError, match="dof above 2"):
                view()


def test_an_interpolating_absolute_fit_is_ridgeless():
    model = sb.Ridge(labels="student", loss="absolute", alpha=0.5, lam=0)
    ridge = sb.Ridge(Delta=3).var_pb.evaluate(alpha=0.5, lam=0)
    assert model.var_pb.evaluate(dof=[1, 3]) == pytest.approx([math.inf, ridge], rel=1e-7)


def test_a_steep_loss_has_no_finite_numbers_under_cauchy_noise():
    with pytest.raises(sb.NoAnswerError, match="infinite variance"):
        sb.Ridge(labels="student", loss="(y - z)^4", dof=1).bias2_pb.evaluate(**AT)


@pytest.mark.parametrize(
    ("parts", "lam"), [({}, 0), ({"covariance": "ar1(0.5)"}, 0), ({"penalty": "lasso"}, 1)]
)
def test_the_jackknife_is_infinite_without_an_l2_penalty(parts, lam):
    assert sb.Ridge(loss="abs(y - z)", **parts).var_jk.evaluate(alpha=3, lam=lam) == math.inf


@pytest.mark.parametrize("parts", [{"covariance": "ar1(0.5)"}, {"penalty": "elastic-net", "l1": 0.3}])
def test_the_jackknife_is_the_limit_of_subsampling(parts):
    model, roots = sb.Ridge(loss="absolute", lam=4, alpha=2, **parts), np.array([0.05, 0.07, 0.09, 0.11])
    limit = np.polyfit(roots, model.var_ss.evaluate(r=1 - roots**2), 3)[-1]
    assert limit == pytest.approx(model.var_jk.evaluate(), rel=1e-3)


@pytest.mark.parametrize(("n", "scale"), [(30, 1), (30, 1e5), (5, 1)])
@pytest.mark.parametrize(("lam", "l1"), [(0.5, 0), (0, 0.5), (0.5, 0.3), (0, 0)])
def test_an_absolute_fit_has_a_subgradient_of_zero(n, scale, lam, l1):
    rng = np.random.default_rng(n)
    X, y, weights = rng.normal(size=(n, 8)), scale * rng.standard_cauchy(n), rng.exponential(size=n)
    theta = fit(*checked_problem(X, y, "absolute", lam / scale, l1), weights)
    residuals = np.append(y - X @ theta, -theta) / scale
    rows, free = np.vstack([weights[:, None] * X, l1 * np.eye(8)]), abs(residuals) < 1e-8
    left = lam * theta / scale - np.sign(residuals[~free]) @ rows[~free]
    assert optimize.lsq_linear(rows[free].T, left, (-1, 1), "bvls").cost < 1e-14


@pytest.mark.slow
@pytest.mark.parametrize("noise", [{"labels": "laplace"}, {"labels": "student", "dof": 1.5}])
@pytest.mark.parametrize(
    "parts",
    [
        {"lam": 0},
        {"lam": 0.5, "intercept": True, "offset": 1},
        {"lam": 0.5, "covariance": "ar1(0.6)"},
        {"lam": 0.5, "penalty": "lasso", "density": 0.3},
    ],
)
def test_simulation_agrees(noise, parts):
    model = sb.Ridge(loss="absolute", alpha=4, **noise, **parts)
    for result in sb.simulate([model.var_true, model.var_cond, model.var_pb], d=40, trials=8, workers=1):
        assert abs(result.mean - result.theory) < 4 * result.stderr + 0.03 * result.theory
