# %% [markdown]
# # The residual bootstrap's squared bias
#
# The residual bootstrap draws labels from θ̂ on the covariates X that θ̂ was fitted on. Along an eigenvector of
# XᵀX with eigenvalue s, θ̂ has the mean square f(s) = (ρs² + Δs)/(s + λ)², and a refit shrinks it by
# λ/(s + λ). So the squared bias is λ²⟨f/(s + λ)²⟩. Eq. 141 takes θ̂ to be independent of X, which gives
# λ²⟨f⟩⟨1/(s + λ)²⟩ instead.

# %%
import sympy as sp

import symboot as sb
from symboot import Delta, lam, rho

s, shifted, v = sp.symbols("s shifted v_fr", positive=True)
f = (rho * s**2 + Delta * s) / (s + lam) ** 2

# %% [markdown]
# ⟨1/(s + λ)⟩ is v, and the higher powers follow from dv/dλ = −v²(1 + v)/(1 + λv²).

# %%
powers = [sp.S.One, v]
for k in range(1, 4):
    powers.append(-(powers[k].diff(lam) - powers[k].diff(v) * v**2 * (1 + v) / (1 + lam * v**2)) / k)


def spectral_mean(expr):
    in_inverse = sp.expand(expr.subs(s, shifted - lam))
    return sp.factor(sum(in_inverse.coeff(shifted, -k) * power for k, power in enumerate(powers)))


real = lam**2 * spectral_mean(f / (s + lam) ** 2)
independent = lam**2 * spectral_mean(f) * spectral_mean(1 / (s + lam) ** 2)
assert sb.check(f"bias2_rb == {real}").verdict == "proved"
assert sb.check(f"bias2_rb_paper == {independent}").verdict == "proved"

# %% [markdown]
# The two first differ at α⁻⁴, but with fewer samples than features they are far apart, and simulation decides.

# %%
ridge, at = sb.Ridge(), {"alpha": 0.5, "lam": 0.01}
print((ridge.bias2_rb - ridge.bias2_rb_paper).rate())
simulated = ridge.bias2_rb.simulate(d=200, trials=20, **at)
print(simulated, "against", ridge.bias2_rb_paper.evaluate(**at))
assert abs(simulated.mean - simulated.theory) < 4 * simulated.stderr
assert abs(simulated.mean - ridge.bias2_rb_paper.evaluate(**at)) > 100 * simulated.stderr
