# %% [markdown]
# # A weight law whose error cancels to higher order
#
# A series needs only the moments of the weights, and they may be symbols. So we can solve for the moments that
# remove one term of the variance's error after another.

# %%
import sympy as sp

import symboot as sb

m2, m3, m4 = sp.symbols("m2 m3 m4", positive=True)
ridge = sb.Ridge()
error = (ridge.variance(sb.Weights(moments=[1, m2, m3, m4])) - ridge.variance()).series(3)
(best,) = sp.solve(list(error.terms.values()), [m2, m3, m4], dict=True)
print(best)

# %% [markdown]
# The first two are those of Poisson(1), which is why the pair bootstrap's error is as small as α⁻³. Its fourth
# moment, 15, is right only at λ = 3/4. Take λ = 1, and look for a law on five values with these moments.

# %%
assert (best[m2], best[m3], best[m4].subs(sb.lam, sp.Rational(3, 4))) == (2, 5, 15)
values, probabilities = [0, 1, 2, 3, 5], sp.symbols("p0:5")
moments = [1, 1, *(best[m].subs(sb.lam, 1) for m in (m2, m3, m4))]
equations = [
    sum(p * x**k for p, x in zip(probabilities, values, strict=True)) - m for k, m in enumerate(moments)
]
law = sb.Weights(values, [sp.solve(equations)[p] for p in probabilities])
print(law)

# %%
ridge = sb.Ridge(lam=1)
designed, usual = ridge.variance(law) - ridge.var_true, ridge.var_pb - ridge.var_true
print(designed.rate(), "against", usual.rate())
assert (designed.rate().exponent, usual.rate().exponent) == (4, 3)
assert abs(designed.evaluate(alpha=1000)) < abs(usual.evaluate(alpha=1000)) / 10
