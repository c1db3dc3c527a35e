# %% [markdown]
# # How much of a labelling budget to spend at random
#
# Label a random share `initial` of the samples, fit, spend the rest of the `budget` nearest that fit's
# boundary, and fit again. Too small an `initial` selects by a poor fit; too large leaves nothing to select.

# %%
import numpy as np
from matplotlib import pyplot

import symboot as sb

learning, at = sb.ActiveLearning(), {"alpha": 8, "budget": 0.3}
figure, (left, middle, right) = pyplot.subplots(1, 3, figsize=(11, 3.4), layout="constrained")
learning.plot(ax=left, lam=0.1, initial=(0.005, 0.3), **at).set_title(r"$\lambda = 0.1$")
best = learning.best_initial(lam=0.1, **at)
print(best)
assert best.test_error < best.test_error_random

# %% [markdown]
# At small λ the error peaks where the first fit crosses its interpolation threshold. Under the square loss that is
# at α·initial = 1, and makes a double descent; with noisy labels it is where the samples stop being separable.
# The default model has none: its samples are always separable, and its curve keeps a single dip.

# %%
square, noisy = sb.ActiveLearning(sb.Sign(loss="square")), sb.ActiveLearning(sb.Logistic())
square.plot(ax=middle, lam=0.01, initial=(0.005, 0.3), **at).set_title(r"square loss, $\lambda = 0.01$")
noisy.plot(ax=right, alpha=12, budget=0.5, lam=0.01, initial=(0.005, 0.5)).set_title(
    r"logistic labels, $\lambda = 0.01$"
)


def turns(learner):
    errors = learner.test_error.evaluate(lam=0.01, initial=np.linspace(0.01, 0.3, 15), **at)
    return np.count_nonzero(np.diff(np.sign(np.diff(errors))))


assert (turns(learning), turns(square)) == (1, 3)
