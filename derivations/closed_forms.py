# %% [markdown]
# # From the matrix equations to the closed forms
#
# Eqs. 18 and 19 couple two ridge fits through 2 × 2 matrices. Written out, they are linear in the overlaps.

# %%
import sympy as sp

import symboot as sb
from symboot import Delta, alpha, lam, rho

v1, v2, q1, q2, q12, g12 = sp.symbols("v1 v2 q1 q2 q12 g12", positive=True)

# %% [markdown]
# V is diagonal, with 1/v = λ + v̂ and v̂ = α E[G], G = p/(1 + pv). Since m̂ = ρv̂, we get m = ρ(1 − λv).

# %%
V = sp.diag(v1, v2)
m_hat = rho * sp.Matrix([1 / v1 - lam, 1 / v2 - lam])
m = V * m_hat
Q = sp.Matrix([[q1, q12], [q12, q2]])

# %% [markdown]
# The bracket in Eq. 19 is the covariance of the two residuals, and Q⁻¹ cancels out of it.

# %%
B = sp.ones(2, 1) * m.T * Q.inv() - sp.eye(2)
v_star = rho - (m.T * Q.inv() * m)[0]
residuals = ((v_star + Delta) * sp.ones(2, 2) + B * Q * B.T).applyfunc(sp.cancel)
assert sp.expand(residuals[0, 1] - (rho + Delta - m[0] - m[1] + q12)) == 0

# %% [markdown]
# With g₁₂ = E[G₁G₂] and T = α v₁v₂ g₁₂, the off-diagonal entry of Eq. 18 gives Proposition C.1.

# %%
(solution,) = sp.solve(q12 - v1 * v2 * (m_hat[0] * m_hat[1] / rho + alpha * g12 * residuals[0, 1]), q12)
T = alpha * v1 * v2 * g12
proposition = m[0] * m[1] / rho + T * (Delta + rho * lam**2 * v1 * v2) / (1 - T)
assert sp.cancel(solution - proposition) == 0

# %% [markdown]
# Independent weights have α g₁₂ = v̂₁v̂₂/α. That is Eq. 142, and symboot's formula for any two schemes.

# %%
independent = proposition.subs(g12, m_hat[0] * m_hat[1] / (rho * alpha) ** 2)
named = independent.subs({v1: sp.Symbol("v_ss"), v2: sp.Symbol("v_pb")})
verdict = sb.check(f"q12(ss, pb) == {named}")
assert verdict.verdict == "proved"
print(verdict)
