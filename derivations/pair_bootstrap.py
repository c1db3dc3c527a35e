# %% [markdown]
# # The pair bootstrap's series
#
# The equation for v reads 1/α = φ(v)/(1 − λv) with φ(v) = Σ (−1)ᵏ⁻¹ E[pᵏ] vᵏ. So v follows from the moments
# of the weights, which for Poisson(1) are the Bell numbers, and nothing needs to be truncated.

# %%
import sympy as sp

import symboot as sb
from symboot import Delta, alpha, lam, rho

ridge = sb.Ridge()
print(ridge.v_pb.series(3))
exact = (ridge.var_pb - ridge.var_true).rate()
print(exact)

# %% [markdown]
# ## What Eqs. 164-171 truncate
#
# Eq. 165 keeps E[p] and E[p²] in φ. Eq. 171 takes E[(pv/(1 + pv))²] as 2v² − 10v³ + 15v⁴, where the exact
# term in v⁴ is 45v⁴. Both are right to the order that Eqs. 166-173 show, but the error of the variance
# appears one order later. Here is the same calculation with either set of coefficients.

# %%
x = sp.Symbol("x")  # 1/α


def truncated(expr):
    return sp.rem(sp.expand(expr), x**5, x)


def variance_error(in_phi, in_square):
    v = sp.S.Zero
    for _ in range(4):
        v = truncated(x * (1 - lam * v) - sum(c * v**k for k, c in enumerate(in_phi, start=2)))
    T = sp.expand(truncated(sum(c * v**k for k, c in enumerate(in_square, start=2))) / x)
    T12 = truncated(x * (1 - lam * v) ** 2)
    geometric = truncated(sum(T**k - T12**k for k in range(1, 4)))
    variance = truncated(geometric * truncated(Delta + rho * lam**2 * v**2))
    return sp.factor(variance.coeff(x, 3) - ridge.var_true.series(3).coefficient(3))


as_printed = variance_error(in_phi=[-2], in_square=[2, -10, 15])
in_full = variance_error(in_phi=[-2, 5, -15], in_square=[2, -10, 45])
print(as_printed, "against", in_full)
assert sp.expand(as_printed + Delta * (4 * lam + 7)) == 0
assert sp.expand(in_full - exact.coefficient) == 0

# %% [markdown]
# ## Eq. 140
#
# At λ = 0 the variance is El Karoui and Purdom's Theorem 2, with κ = 1/α and f = E[1/(1 + pv)²].

# %%
kappa, at = sp.Rational(1, 3), {"alpha": 3, "lam": 0}
v = ridge.v_pb.evaluate(**at)
f = sum(sp.exp(-1) / sp.factorial(p) / (1 + p * v) ** 2 for p in range(30))
theorem = kappa / (1 - kappa - f) - 1 / (1 - kappa)
assert abs(theorem / ridge.var_pb.evaluate(**at) - 1) < 1e-12
print(sb.Ridge(lam=0).var_pb.expr.subs(alpha, 3).evalf())
