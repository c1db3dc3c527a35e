"""Table 1's twelve quantities to order 20: symboot against a ring_series script, and against sympy.series.

Each side runs in a fresh process, is timed after its imports, and ends with exact polynomial coefficients in
its own form. The two results are compared term by term.
"""

import time

import sympy as sp
from sympy.polys.ring_series import rs_mul, rs_series_inversion, rs_square, rs_trunc
from timing import in_fresh_process, show

import symboot as sb
import symboot.theory.series.expansion
import symboot.theory.series.ridge

ORDER, CAP = 20, 20
NAMES = [f"{head}_{tag}" for head in ("var", "bias2") for tag in ("true", "cond", "ss", "jk", "pb", "rb")]


def ring_series_script():
    """What a practised SymPy user would write: truncated polynomials in x = 1/alpha, with s = 1/r."""
    _, x, lam, Delta, rho, s = sp.ring("x lam Delta rho s", sp.QQ)
    n = ORDER + 1

    def mul(*factors):
        product = factors[0]
        for factor in factors[1:]:
            product = rs_mul(product, factor, x, n)
        return product

    def in_powers(v, coefficients, precision):
        total = 0 * x
        for c in reversed(coefficients):
            total = rs_mul(total + c, v, x, precision)
        return total

    def root(moments):
        """Newton's method on sum (-1)^(k-1) E[p^k] v^k = x(1 - lam v), doubling the precision."""
        signed, v, precision = [(-1) ** k * m for k, m in enumerate(moments)], x, 2
        while precision < n + 1:
            precision = min(2 * precision, n + 1)
            value = in_powers(v, signed[:precision], precision) - x * (1 - lam * v)
            slope = (
                1 + lam * x + in_powers(v, [k * c for k, c in enumerate(signed[1:precision], 2)], precision)
            )
            v -= rs_mul(value, rs_series_inversion(slope, x, precision), x, precision)
        return v

    def centred(T, u1, u2, noise):
        return mul(rs_series_inversion(1 - T, x, n) - 1, noise + rho * mul(u1, u2))

    def between(u1, u2, noise=Delta):
        return centred(rs_trunc(x * mul(1 - u1, 1 - u2), x, n), u1, u2, noise)

    def distance(u1):
        return rho * rs_square(u1 - u, x, n) + s2 + between(u1, u1) - 2 * between(u, u1)

    bell = [int(sp.bell(k)) for k in range(1, n + 2)]
    v, v_pb = rs_trunc(root([1] * (n + 1)), x, n), root(bell)
    u, u_pb, u_ss = lam * v, rs_trunc(lam * v_pb, x, n), lam * v.compose(x, s * x)
    T_pb = in_powers(v_pb, [(-1) ** k * (k - 1) * m for k, m in enumerate(bell, 1)], n + 1).exquo(x)
    s2, c_cond = between(u, u), between(u, u, 0)
    var_ss = (s * (s2.compose(x, s * x) - between(u_ss, u_ss))).exquo(s - 1)
    bias2_ss = (s**2 * distance(u_ss)).exquo((s - 1) ** 2)
    var_jk, bias2_jk = var_ss.subs(s, 1), bias2_ss.subs(s, 1)
    shrink = rs_square(rs_series_inversion(1 + v, x, n), x, n)
    variances = [
        s2,
        s2 - c_cond,
        var_ss,
        var_jk,
        centred(T_pb, u_pb, u_pb, Delta) - between(u_pb, u_pb),
        mul(var_jk, shrink),
    ]
    biases = [
        rho * mul(u, u),
        rho * mul(u, u) + c_cond,
        bias2_ss,
        bias2_jk,
        distance(u_pb),
        mul(bias2_jk, shrink),
    ]
    return dict(zip(NAMES, variances + biases, strict=True))


def with_ring_series():
    started = time.perf_counter()
    series = ring_series_script()
    seconds = time.perf_counter() - started
    _, lam, Delta, rho, s = series["var_true"].ring.gens
    at = [(lam, 2), (Delta, 3), (rho, 5), (s, 7)]
    return seconds, {
        name: [sp.Rational(str(f.evaluate(at).get((k,), 0))) for k in range(ORDER + 1)]
        for name, f in series.items()
    }


def with_symboot():
    ridge = sb.Ridge()
    started = time.perf_counter()
    series = {name: ridge[name].series(ORDER) for name in NAMES}
    seconds = time.perf_counter() - started
    at = {sb.lam: 2, sb.Delta: 3, sb.rho: 5, sb.r: sp.Rational(1, 7)}
    return seconds, {
        name: [f.coefficient(k).xreplace(at) for k in range(ORDER + 1)] for name, f in series.items()
    }


def with_sympy_series(name):
    x = sp.Symbol("x", positive=True)
    closed_form = sb.Ridge()[name].expr.subs(sb.alpha, 1 / x)
    started = time.perf_counter()
    sp.series(closed_form, x, 0, 5)
    return time.perf_counter() - started


if __name__ == "__main__":
    ours, ours_terms = min((in_fresh_process(with_symboot) for _ in range(3)), key=lambda run: run[0])
    theirs, their_terms = min((in_fresh_process(with_ring_series) for _ in range(3)), key=lambda run: run[0])
    assert ours_terms == their_terms
    show(f"symboot, twelve quantities to order {ORDER}", ours)
    show(f"ring_series, twelve quantities to order {ORDER}", theirs, f"{theirs / ours:.1f}x")
    for name in ("var_true", "var_jk", "bias2_ss"):
        seconds = in_fresh_process(with_sympy_series, name, cap=CAP)
        show(
            f"sympy.series, {name} alone to order 4",
            seconds or CAP,
            f"{seconds / ours:.0f}x" if seconds else "unfinished",
        )
