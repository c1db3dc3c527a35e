"""The real residual bootstrap at large α: the two-stage equations, solved order by order.

The second fit responds as the first does, but to a label drawn at u₀ = ω₀ + v₀g₀, the first fit's
prediction. So its means are the same polynomials, taken at μ = A′(u₀) and at the offset

    βw = βb + βA·z + βB·√β·x₀ + β²X·g₀

where βb is added to the intercept, the fit is a₀ + βA along the teacher and 1 + βB along the first fit's noise,
and χ = v₀ + β²X.
As in `fits`, only these rescaled equations can be solved order by order, so `second_fit`'s are not reused.
"""

import functools

from flint import fmpq_mpoly

from symboot.algebra.field import Element
from symboot.algebra.lazy import LazySeries
from symboot.theory.series import local
from symboot.theory.series.averages import Averages, Mean, Unknowns, deferred, isolate
from symboot.theory.series.local import INDEX, RING, Substitution, mapped, monomial, variable

_UNIT_WEIGHTS = {f"P{k}_{fit}": 1 for fit in (1, 2) for k in range(1, local.MOST_MOMENTS + 1)}


def _set(series: LazySeries, values: dict[str, int]) -> LazySeries:
    return mapped(series, lambda c: c.subs({INDEX[name]: value for name, value in values.items()}))


def _means(responses: local.Responses, has_intercept: bool) -> dict[str, LazySeries]:
    """Means over everything but z, as series in β. `shrinkage` stands for the first fit's U."""
    first = local.renamed(
        _set(responses.force, {"p": 1}), {"mu": "mu0", "eps": "eps0", "x1": "x0", "V1": "V0"}
    )
    b0, b1 = (variable(name) * int(has_intercept) for name in ("b0", "b1"))
    w0 = b0 - variable("shrinkage") * variable("z")
    g0 = mapped(first, lambda c: local.replace_powers(c, "w1", lambda k: w0**k))
    offset = monomial(b1 + variable("A") * variable("z")) + monomial(variable("B") * variable("x0"), 1)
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
        "g0_g": mean(g0 * g, 2),  # this and the next three are divided by their leading power of β
        "g": mean(g, 2),
        "z_g": mean(monomial(variable("z")) * g, 2),
        "slope_in_x0": mean(mapped(g, lambda c: c.derivative(INDEX["x0"])), 3),
    }


def residual_bootstrap(averages: Averages, first: Unknowns) -> dict[str, LazySeries]:
    """Each atom of the residual bootstrap, by its head; `first` is the full fit."""
    field, over, one, beta, rho = averages.field, averages.over, averages.one, averages.beta, averages.rho
    local_means = _means(averages.responses, averages.solves_intercept)
    a0, V0, gain0, bend0 = one - beta * first.U, first.V, first.gain, first.bend
    penalty = averages.lam * over.inverse

    def of(name: str) -> LazySeries:
        return deferred(field, lambda: mean(local_means[name]))

    @functools.cache
    def centred() -> tuple[LazySeries, LazySeries]:
        return averages.centred(mean, "A", local_means["z_g"], rho * pull, local_means["g"])

    def along_noise() -> LazySeries:
        """The mean slope of g in the first fit's noise that leaves none of it in `tilt` and `carried`."""
        weight = gain * gain0 * gain0
        bent = rho * over.mean(tilt * bend0, is_taught=True) / (e00 * over.mean(weight))
        return over.weighted(penalty * b - kappa * (V0 / gain0), weight) - bent

    def solved_B() -> LazySeries:
        slope, rest = isolate(local_means["slope_in_x0"], "B")
        return (K - mean(rest)) / mean(slope)

    A, intercept = deferred(field, lambda: centred()[0]), deferred(field, lambda: centred()[1])
    B, K, e00, e01 = deferred(field, solved_B), deferred(field, along_noise), of("g0_g0"), of("g0_g")
    a, b = a0 + beta * A, one + beta * B
    kappa = deferred(field, lambda: e01 / (V0 * e00))
    gain = deferred(field, lambda: one / (of("h") + beta * penalty))
    held = penalty * a + beta * bend0 * (penalty * b - K)
    pull = deferred(field, lambda: over.weighted(held, gain, is_taught=True))
    # What a and b leave of the signal, over β, and of the first fit's noise, over β². Only a covariance leaves any.
    tilt, carried = gain * (pull - held), gain * ((K - penalty * b) * gain0 + kappa * V0)
    bent = beta * (rho * over.mean(tilt * tilt, is_taught=True) + beta * e00 * over.mean(carried * carried))
    own, shared = (of(name) - beta * beta * kappa * V0 * e01 for name in ("g2", "g_g"))
    square = gain * gain
    S, C = (bent + over.mean(square) * force for force in (own, shared))
    X = V0 * B + over.mean(gain * gain0 * (K - penalty * b))
    values = {"shrinkage": first.U, "b0": first.b, "V0": V0, "S0": first.S, "V1": over.mean(gain), "S1": S}
    values |= {"A": A, "b1": intercept, "B": B, "X": X, "C": C}
    if averages.family.dispersion != 1:  # Eq. 32: the residuals give the noise
        values["dispersion"] = e00
    mean: Mean = averages.over_z(values, {}, mu="mu0")

    def overlap(first: tuple[LazySeries, LazySeries], second: tuple[LazySeries, LazySeries]) -> LazySeries:
        """Of two multiples of the teacher and of the first fit's noise."""
        along, across = over.in_norm(first[0] * second[0], is_taught=True), over.in_norm(first[1] * second[1])
        return rho * along + beta * e00 * across

    parent = (a0 + beta * bend0, gain0)
    step = (beta * (A + beta * B * bend0 + tilt), beta * (B * gain0 + carried))
    refit, new = (parent[0] + step[0], parent[1] + step[1]), beta * over.in_norm(square)
    return {
        "v": beta * values["V1"],
        "b": LazySeries.monomial(field(averages.offset)) + beta * (first.b + intercept),
        "m": overlap(parent, refit),
        "q": overlap(refit, refit) + new * own,
        "q12": overlap(refit, refit) + new * shared,
        "var": new * (own - shared),
        "bias2": overlap(step, step) + new * shared,
    }
