# %% [markdown]
# # Table 1 at other limits
#
# The paper holds λ fixed as α grows. Beside a mean loss, a fixed penalty is λ = κα instead, and the ranking of the
# methods changes on the way there.

# %%
import sympy as sp

import symboot as sb
from symboot import Delta, alpha, lam

errors = {}
for penalty in ("kappa*sqrt(alpha)", "kappa*alpha"):
    table = sb.table(sb.Ridge(lam=penalty), coefficients=True)
    print(table, end="\n\n")
    errors[penalty] = {row["quantity"]: row["error_rate"] for row in table.records()}

# %% [markdown]
# At κ√α the pair bootstrap's variance leads the jackknife's by half an order. At κα they tie, and the error of
# every squared bias stays of order one.

# %%
slow, fast = errors.values()
assert (slow["var_pb"], slow["var_jk"]) == (2.5, 2)
assert fast["var_pb"] == fast["var_jk"] == 2
assert {fast[f"bias2_{tag}"] for tag in ("ss", "jk", "pb", "rb")} == {0}

# %% [markdown]
# ## The interpolation peak
#
# The point α = 1, λ = 0 can be reached by removing the penalty, or along α from either side.

# %%
ways = {"lam -> 0": sb.Ridge(alpha=1), "alpha -> 1-": sb.Ridge(lam=0), "alpha -> 1+": sb.Ridge(lam=0)}
peak = {
    name: [model[name].rate(limit=limit).expr for limit, model in ways.items()]
    for name in ("var_true", "var_jk", "var_rb")
}
for name, terms in peak.items():
    print(name, dict(zip(ways, terms, strict=True)))

# %% [markdown]
# The jackknife diverges with twice the true power. The residual bootstrap stays bounded, and has three limits.

# %%
assert peak["var_true"] == [Delta / (2 * sp.sqrt(lam)), Delta / (1 - alpha), Delta / (alpha - 1)]
assert peak["var_jk"] == [Delta / (4 * lam), Delta / (1 - alpha) ** 2, Delta / (alpha - 1) ** 2]
assert peak["var_rb"] == [Delta / 4, 0, Delta]
