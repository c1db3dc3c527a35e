# %% [markdown]
# # Rates for logistic and Poisson regression
#
# For a loss A(z) − yz, write the label as A′(z) + ε. At large α the fit is near the teacher: 1 − a, s² and v
# are all of order 1/α. A sample's force solves g = ε − [A′(z + δ) − A′(z)], with δ = −(1 − a)z + sξ + vg.
# Here is the leading order by hand; symboot carries the same expansion to any order.
#
# To first order E h = E g² = E A″, so v and s² are both 1/(α E A″). For 1 − a we need the mean force.

# %%
import sympy as sp

import symboot as sb
from symboot import lam, rho

z, beta, U, V, S = sp.symbols("z beta U V S")
A2, A3, eps, x = sp.symbols("A2 A3 eps x")
g = eps
for _ in range(2):  # beta stands for 1/√α
    delta = beta * x + beta**2 * (V * g - U * z)
    g = sp.expand(eps - A2 * delta - A3 * delta**2 / 2)
mean_force = g.coeff(beta, 2).subs(eps, 0).subs(x**2, S)
assert mean_force == U * z * A2 - S * A3 / 2

# %% [markdown]
# The teacher's direction balances when λρ = α E[zg]. By Stein's lemma E[zA‴] = ρE A⁗ and
# E[z²A″] = ρ(E A″ + ρE A⁗). For the logistic model E A″ = J₁ and E A⁗ = J₁ − 6J₂; for Poisson both are e^(ρ/2).

# %%
logistic, poisson = sb.Logistic(), sb.Poisson()
J1, J2 = logistic["J1"].formula, logistic["J2"].formula
for model, second, fourth in ((logistic, J1, J1 - 6 * J2), (poisson, sp.exp(rho / 2), sp.exp(rho / 2))):
    shrinkage = (lam + fourth / (2 * second)) / (second + rho * fourth)  # α(1 − a)
    assert sp.simplify(model.var_true.rate().coefficient - 1 / second) == 0
    assert sp.simplify(model.bias2_true.rate().coefficient - rho * shrinkage**2) == 0

# %% [markdown]
# J₁ − 6J₂ is negative: unpenalised, a logistic fit is too long. The penalty cancels that at one λ, where the
# squared bias falls from α⁻² to α⁻⁴. A Poisson fit is too short already, so it has no such λ.

# %%
(balance,) = logistic.bias2_true.rate().vanishes_at
print(balance, "=", balance.rhs.subs(rho, 1).evalf(30), "at rho = 1")
assert logistic.bias2_true.rate(lam=balance.rhs).exponent == 4
assert abs(logistic.bias2_true.minimize(alpha=1e4).lam - balance.rhs.subs(rho, 1)) < 1e-4
assert poisson.bias2_true.rate().vanishes_at == []

# %%
print(sb.table(sb.Logistic(rho=1, lam=1), coefficients=True))
