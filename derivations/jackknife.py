# %% [markdown]
# # The jackknife as a limit
#
# Subsampling's variance and squared bias vanish like 1 − r and (1 − r)². The jackknife is what is left of them
# at r = 1, so it is a first and a second derivative of Eq. 134 in r.

# %%
import sympy as sp

import symboot as sb
from symboot import Delta, alpha, lam, r, rho

v, w = sp.symbols("v w", positive=True)  # of the full fit, and of a subsample


def overlap(v1, v2, share=1):
    """Eq. 134; `share` is r for a subsample with itself."""
    m1, m2 = 1 - lam * v1, 1 - lam * v2
    T = m1 * m2 / (alpha * share)
    return rho * m1 * m2 + T * (Delta + rho * lam**2 * v1 * v2) / (1 - T)


# %% [markdown]
# A subsample's w solves λw + αr·w/(1 + w) = 1, which gives dw/dr.

# %%
equation = lam * w + alpha * r * w / (1 + w) - 1
slope = -equation.diff(r) / equation.diff(w)


def d_dr(expr):
    return expr.diff(r) + slope * expr.diff(w)


def at_full_sample(expr):
    return sp.factor(expr.subs({r: 1, w: v}).subs(alpha, (1 - lam * v) * (1 + v) / v))


var_jk = at_full_sample(-d_dr(overlap(w, w, share=r) - overlap(w, w)))
# The squared bias is a second difference of the overlap, so its limit is a mixed derivative.
bias2_jk = at_full_sample(overlap(v, w).diff(v, w) * slope**2)
print(var_jk, bias2_jk, sep="\n")

# %%
for name, formula in (("var_jk", var_jk), ("bias2_jk", bias2_jk)):
    assert sb.check(f"{name} == {formula.subs(v, sp.Symbol('v_fr'))}").verdict == "proved"

# %% [markdown]
# r = 0.99 is no substitute near the interpolation threshold.

# %%
limit, near = sb.evaluate([sb.Ridge().bias2_jk, sb.Ridge().bias2_ss], alpha=1, lam=1e-4, r=0.99)
print(limit, near)
assert limit > 1.3 * near
