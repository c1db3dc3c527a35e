import numpy as np
import pytest
from scipy.special import expit, ndtr

import symboot as sb
from symboot.problem.labels import LABELS
from symboot.simulation.data import draw_data, draw_labels

VALUES = {"Delta": 2.0, "outliers": 0.1, "outlier_scale": 3.0, "noise": 4.0, "dof": 6.0}
Z = 0.7
MEAN_AND_MEAN_SQUARE = {
    "gaussian": (Z, Z**2 + 2),
    "contaminated": (Z, Z**2 + 2 * (0.9 + 0.1 * 9)),
    "laplace": (Z, Z**2 + 2),
    "student": (Z, Z**2 + 2 * 6 / 4),
    "logistic": (2 * expit(Z) - 1, 1),
    "sign": (2 * ndtr(Z / 2) - 1, 1),
    "poisson": (np.exp(Z), np.exp(Z) + np.exp(2 * Z)),
}


@pytest.mark.parametrize("name", LABELS)
def test_labels_have_their_moments(name):
    y = draw_labels(LABELS[name], np.full(200_000, Z), VALUES, np.random.default_rng(0))
    for values, expected in zip((y, y**2), MEAN_AND_MEAN_SQUARE[name], strict=True):
        assert abs(values.mean() - expected) <= 4 * values.std() / len(y) ** 0.5


def test_a_sparse_teacher_has_its_norm_and_its_density(setting_of):
    setting = setting_of("lasso", 50, alpha=1.234, lam=1, rho=3, density=0.2)
    teacher, X, _ = draw_data(setting, np.random.default_rng(0))
    assert np.mean(teacher**2) == pytest.approx(3)
    assert np.count_nonzero(teacher) == 10
    assert X.shape == (62, 50)


def test_rademacher_covariates_are_signs(setting_of):
    X = draw_data(setting_of("ridge", 100, "rademacher", alpha=2, lam=1), np.random.default_rng(0)).X
    assert set(X.ravel()) == {-0.1, 0.1}
    assert abs(X.mean()) < 4 * 0.1 / X.size**0.5


def test_what_cannot_be_drawn_is_refused(setting_of):
    rng = np.random.default_rng(0)
    with pytest.raises(sb.InputError, match="all zeros"):
        draw_data(setting_of("lasso", 10, alpha=1, lam=1, density=0.01), rng)
    with pytest.raises(sb.NoAnswerError, match="lower rho"):
        draw_data(setting_of("poisson", 10, alpha=5, lam=1, rho=1e4), rng)
