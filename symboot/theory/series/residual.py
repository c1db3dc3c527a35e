"""The real residual bootstrap at large α: the two-stage equations, solved order by order.

The second fit responds as the first does, but to a label drawn at u₀ = ω₀ + v₀g₀, the first fit's
prediction. So its means are the same polynomials, taken at μ = A′(u₀) and at the offset

    βw = βA·z + βB·√β·x₀ + β²X·g₀

where the fit is a₀ + βA along the teacher and 1 + βB along the first fit's noise, and χ = v₀ + β²X.
As in `smooth`, only these rescaled equations can be solved order by order, so `second_fit`'s are not reused.
"""

from flint import fmpq_mpoly

from symboot.algebra.field import Element
from symboot.algebra.lazy import LazySeries
from symboot.theory.series import local
from symboot.theory.series.averages import Averages, Unknowns, deferred, isolate
from symboot.theory.series.local import INDEX, RING, Substitution, mapped, monomial, variable

_UNIT_WEIGHTS = {f"P{k}_{fit}": 1 for fit in (1, 2) for k in range(1, local.MOST_MOMENTS + 1)}


def _set(series: LazySeries, values: dict[str, int]) -> LazySeries:
    return mapped(series, lambda c: c.subs({INDEX[name]: value for name, value in values.items()}))


def _means(responses: local.Responses) -> dict[str, LazySeries]:
    """Means over everything but z, as series in β. `shrinkage` stands for the first fit's U."""
    first = local.renamed(
        _set(responses.force, {"p": 1}), {"mu": "mu0", "eps": "eps0", "x1": "x0", "V1": "V0"}
    )
    g0 = mapped(
        first,
        lambda c: local.replace_powers(c, "w1", lambda k: (-variable("shrinkage") * variable("z")) ** k),
    )
    offset = monomial(variable("A") * variable("z")) + monomial(variable("B") * variable("x0"), 1)
    at_first_fit = Substitution(
        {
            "w1": offset + monomial(variable("X"), 2) * g0,
            "mu": monomial(variable("mu0") + variable("eps0")) - g0,
        },
        lambda c: Element(RING, c),
        monomial(RING.one.numerator),
    )
    alike = {"w2": "w1", "V2": "V1", "S2": "S1"}
    second = (responses.g, responses.h, responses.g2, local.renamed(responses.g_g[False], alike))
    g, h, g2, g_g = (at_first_fit(_set(series, _UNIT_WEIGHTS)) for series in second)

    def mean(series: LazySeries, over_beta: int = 0) -> LazySeries:
        def average(c: fmpq_mpoly) -> fmpq_mpoly:
            return responses.over_label(local.gaussian_mean(c, "x0", "S0"), "0")

        averaged = mapped(series, average)
        return LazySeries(RING, 0, lambda k: averaged[2 * k + over_beta])

    return {
        "h": mean(h),
        "g2": mean(g2),
        "g_g": mean(g_g),
        "g0_g0": mean(g0 * g0),
        "g0_g": mean(g0 * g, 2),  # this and the next two are divided by their leading power of β
        "z_g": mean(monomial(variable("z")) * g, 2),
        "slope_in_x0": mean(mapped(g, lambda c: c.derivative(INDEX["x0"])), 3),
    }


def residual_bootstrap(averages: Averages, first: Unknowns) -> dict[str, LazySeries]:
    """Each atom of the residual bootstrap, by its head; `first` is the full fit."""
    field, one, beta, lam, rho = averages.field, averages.one, averages.beta, averages.lam, averages.rho
    local_means = _means(averages.responses)
    a0, V0, S0 = one - beta * first.U, first.V, first.S

    def solved(name: str, equation: str, right_side: LazySeries) -> LazySeries:
        slope, rest = isolate(local_means[equation], name)
        return (right_side - mean(rest)) / mean(slope)

    e00 = deferred(field, lambda: mean(local_means["g0_g0"]))
    e01 = deferred(field, lambda: mean(local_means["g0_g"]))
    kappa = deferred(field, lambda: e01 / (V0 * e00))
    shared_force = beta * beta * kappa * V0 * e01
    V = deferred(field, lambda: (one - lam * beta * V) / mean(local_means["h"]))
    S = deferred(field, lambda: V * V * (mean(local_means["g2"]) - shared_force))
    C = deferred(field, lambda: V * V * (mean(local_means["g_g"]) - shared_force))
    A = deferred(field, lambda: solved("A", "z_g", lam * rho * (a0 + beta * A)))
    B = deferred(field, lambda: solved("B", "slope_in_x0", lam * (one + beta * B) - kappa))
    X = V0 * (B - V * kappa)
    values = {"shrinkage": first.U, "V0": V0, "S0": S0, "V1": V, "S1": S, "A": A, "B": B, "X": X, "C": C}
    if averages.family.dispersion != 1:  # Eq. 32: the residuals give the noise
        values["dispersion"] = e00
    mean: Substitution = averages.over_z(values, {}, mu="mu0")

    a, b = a0 + beta * A, one + beta * B
    q12 = rho * a * a + beta * (b * b * S0 + C)
    return {
        "v": beta * V,
        "m": rho * a * a0 + beta * b * S0,
        "q": q12 + beta * (S - C),
        "q12": q12,
        "var": beta * (S - C),
        "bias2": beta * (C + beta * (rho * A * A + beta * B * B * S0)),
    }
