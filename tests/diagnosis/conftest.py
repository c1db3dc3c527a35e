import numpy as np
import pytest
from scipy.special import expit


@pytest.fixture
def random():
    return np.random.default_rng(20)


@pytest.fixture
def labels(random):
    """Draws a model's labels at the predictions z."""

    def draw(model, z):
        if model == "logistic":
            return random.random(len(z)) < expit(z)
        return random.poisson(np.exp(z)) if model == "poisson" else z + random.normal(size=len(z))

    return draw


@pytest.fixture
def sample(random, labels):
    """X with columns that are not centred, and labels with an offset."""

    def draw(model="ridge", n=80, d=6):
        X = random.normal(1, size=(n, d))
        return X, labels(model, 0.3 + 0.6 * (X[:, 0] - X[:, 1]))

    return draw
