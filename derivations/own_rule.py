# %% [markdown]
# # A two-stage rule of your own
#
# Fit once, then fit again with each sample weighted by its first margin y·u. A rule is a function of two NumPy
# arrays: the first fit's predictions u, and the labels y.

# %%
import numpy as np

import symboot as sb

logistic, at = sb.Logistic(rho=4), {"alpha": 5, "lam": 0.1}
boosted = sb.TwoStage(logistic, weight=lambda u, y: 1 / (1 + np.exp(y * u)))
print(boosted.evaluate(**at))

# %% [markdown]
# `chi` is the extra term: a sample's pull g₀ on the first fit moves the second fit's prediction on it by χ·g₀,
# even if the second fit leaves it out. The same rule can be run on data, for any expression in the results.

# %%
for result in sb.simulate([boosted.test_error, boosted.q01, boosted["m/sqrt(q)"]], d=200, trials=20, **at):
    print(result)
    assert abs(result.mean - result.theory) < 4 * result.stderr

# %% [markdown]
# Say where a rule jumps or bends, so that the quadrature can end its panels there. A rule can also replace the
# labels, or the loss, which may mention u.

# %%
rules = {
    "one fit": sb.TwoStage(logistic),
    "drop the clearly wrong": sb.TwoStage(logistic, weight=lambda u, y: y * u > -1, breaks=[-1, 1]),
    "self-training": sb.TwoStage(logistic, label=lambda u, y: np.sign(u)),
    "stay near the first fit": sb.TwoStage(logistic, loss="log(1 + exp(-y*z)) + (z - u/2)^2"),
}
errors = {name: rule.test_error.evaluate(**at) for name, rule in rules.items()}
print(errors)
assert abs(errors["one fit"] / logistic.test_error.evaluate(**at) - 1) < 1e-6
