import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

import symboot as sb
from symboot.api.views.evaluation import grid_for
from symboot.simulation.data import Experiment, draw_data


@pytest.fixture(autouse=True)
def no_theory(monkeypatch):
    """The simulation must stand without it."""
    monkeypatch.setattr(
        "symboot.api.views.trials.values_on", lambda each, grid, *_: np.full((len(each), grid.size), np.nan)
    )


@pytest.fixture
def setting_of():
    def setting(model, d, covariates="gaussian", **parameters):
        model = sb.Model(model) if isinstance(model, str) else model
        return Experiment(model.problem, grid_for([model.var_true], parameters).exact_point(0), d, covariates)

    return setting


@pytest.fixture
def sample(setting_of):
    """X, y and the objective of one seeded data set."""

    def draw(model, d, **parameters):
        setting = setting_of(model, d, **parameters)
        _, X, y = draw_data(setting, np.random.default_rng(0))
        return X, y, setting.objective

    return draw


@pytest.fixture
def logistic_regression():
    """scikit-learn's, whose newer versions take alpha = 1/C in place of C."""
    has_alpha = "alpha" in LogisticRegression().get_params()
    return lambda lam, **options: LogisticRegression(
        **{"alpha": lam} if has_alpha else {"C": 1 / lam}, **options
    )
