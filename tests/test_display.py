"""How results are written: by symboot, by SymPy's printers, by `lambdify`, in LaTeX and in figures."""

import contextlib
import logging
import warnings
from concurrent.futures import ThreadPoolExecutor

import matplotlib
import mpmath
import numpy as np
import pytest
import sympy as sp

import symboot as sb
from symboot.algebra.moments import J
from symboot.api.views import figures as plotting
from symboot.report import figures
from symboot.support.escaping import escape_latex

ridge = sb.Ridge()
RESULTS = {
    "model": lambda: ridge,
    "quantity": lambda: sb.Logistic().var_pb,
    "series": lambda: sb.Logistic(rho=1, lam=1).var_true.series(1),
    "rate": lambda: ridge.var_true.rate(),
    "table": sb.table,
    "verdict": lambda: sb.check("var_true ~ Delta/alpha"),
    "record": lambda: ridge.test_error.minimize(alpha=2),
    "simulated": lambda: ridge.var_true.simulate(alpha=2, lam=1, d=5, trials=2),
    "learning": lambda: sb.ActiveLearning(sb.Sign()),
    "advice": lambda: sb.advise(sb.Ridge(lam=1), n=80, d=40),
}


@pytest.mark.parametrize("make", RESULTS.values(), ids=RESULTS)
def test_sympys_printers_show_every_result(make):
    result = make()
    first_line = str(result).splitlines()[0][:30]
    for shown in (result, [result, sb.alpha], (result,), {1: result}):
        for printer in (sp.sstr, sp.pretty, sp.srepr):
            assert first_line in printer(shown)
        assert sp.latex(result) in sp.latex(shown)


@pytest.mark.parametrize(
    ("typed", "text", "latex"),
    [
        (
            "(r + 1)*(2*lam + 1)^2*(1 - r)*rho",
            "rho*(1 - r)*(2*lam + 1)**2*(r + 1)",
            r"\rho \left(1 - r\right) \left(2 \lambda + 1\right)^{2} \left(r + 1\right)",
        ),
        ("exp(-1/2)/r", "exp(-1/2)/r", r"\frac{1}{r e^{\frac{1}{2}}}"),
        ("4*exp(3/2) + 1 - 2*lam", "1 - 2*lam + 4*exp(3/2)", r"1 - 2 \lambda + 4 e^{\frac{3}{2}}"),
    ],
)
def test_the_order_of_terms_and_factors(typed, text, latex):
    assert (str(ridge[typed]), ridge[typed].latex()) == (text, latex)


@pytest.mark.parametrize("module", ["numpy", "scipy", "math", None])
def test_lambdify_computes_the_moments(module):
    series = sb.Logistic(lam=1).var_true.series(2).removeO().subs(sb.alpha, 10)
    function, points = sp.lambdify(sb.rho, series, module), [1e-30, 0.01, 1, 3]
    expected = [float(series.subs(sb.rho, sp.Rational(x)).evalf(20)) for x in points]
    values = list(map(function, points)) if module == "math" else function(np.array(points))
    assert values == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize("k", [1, 2, 16])
def test_float_moments_have_every_digit(k):
    points = np.geomspace(1e-20, 1e20, 9)
    exact = [float(J(k, sp.Rational(x)).evalf(20)) for x in points]
    assert sp.lambdify(sb.rho, J(k, sb.rho))(points) == pytest.approx(exact, rel=1e-14, abs=0)


def test_moments_at_the_ends_of_their_range():
    values = sp.lambdify(sb.rho, J(2, sb.rho), "numpy")(np.array([[0, np.inf], [-1, np.nan]]))
    np.testing.assert_array_equal(values, [[1 / 16, 0], [np.nan, np.nan]])


def test_moments_have_mpmaths_precision():
    with mpmath.workdps(40):
        exact = mpmath.quad(lambda z: mpmath.npdf(z, 0, 2) / (2 + 2 * mpmath.cosh(z)) ** 2, range(-60, 61, 6))
        assert abs(sp.lambdify(sb.rho, J(2, sb.rho), "mpmath")(4) - exact) < 1e-39
        assert abs(sp.lambdify([], J(2, 4), "mpmath")() - exact) < 1e-39


def test_a_moment_never_sets_the_global_precision(monkeypatch):
    real = mpmath.MPContext.prec

    def set_precision(context, bits):
        assert context is not mpmath.mp
        real.fset(context, bits)

    monkeypatch.setattr(mpmath.MPContext, "prec", property(real.fget, set_precision))
    assert str(J(1, sp.Rational(1, 10**60)).evalf(70)) == "0.24" + "9" * 59 + "375000000"


@pytest.mark.parametrize(
    ("text", "latex"),
    [
        ("σ ≥ −1", r"\ensuremath{\sigma} \ensuremath{\geq} \ensuremath{-}1"),
        ("θ̂", r"\ensuremath{\hat{\ensuremath{\theta}}}"),
        ("Clarte\u0301 ș", r"Clart{\'e} \textcommabelow{s}"),
        ("$x$\n＼par％", r"\$x\$ \textbackslash{}par\%"),
    ],
)
def test_text_stays_text(text, latex):
    assert escape_latex(text) == latex


@pytest.mark.parametrize("character", "漢ж✅\x00\x7f\u202e\udc80")
def test_a_character_without_a_form_is_named(character):
    with pytest.raises(sb.InputError, match=rf"U\+{ord(character):04X}"):
        escape_latex(f"a{character}")


@pytest.mark.slow
def test_every_character_that_is_accepted_compiles(pdflatex, tmp_path):
    accented = (base + chr(mark) for base in "aθ≤_" for mark in [*range(0x300, 0x370), 0x20D7])
    forms = []
    for letter in [*map(chr, range(0x20000)), *accented]:
        with contextlib.suppress(sb.InputError):
            forms.append(escape_latex(letter))
    assert len(forms) > 2000
    captions = (" ".join(f"a{form}a" for form in forms[i : i + 50]) for i in range(0, len(forms), 50))
    body = "\n".join(rf"\begin{{table}}\caption{{{caption}}}\end{{table}}\clearpage" for caption in captions)
    for _ in range(2):  # the second pass reads the captions back
        pdflatex(
            r"\documentclass{article}\hfuzz=\maxdimen\begin{document}\listoftables" + body + r"\end{document}"
        )
    assert b"Missing character" not in (tmp_path / "document.log").read_bytes()


@pytest.mark.slow
def test_figures_from_threads_repeat_and_leave_settings_alone():
    def draw(index):
        if index % 2:
            return plotting.figure_bytes(figures.drawn(figures.FIGURES[0], rows), "pdf")
        ax = ridge.var_pb.plot(alpha=(1, 10), lam=1, ax=plotting.new_figure().subplots())
        return plotting.figure_bytes(ax.figure, "svg")

    def settings():
        return dict(matplotlib.rcParams), list(warnings.filters), logging.getLogger("fontTools").level

    rows = figures.theory_rows(figures.FIGURES[0])
    before, serial = settings(), [draw(0), draw(1)]
    with ThreadPoolExecutor(4) as pool:
        threaded = list(pool.map(draw, range(4)))
    assert threaded[1::2] == [serial[1]] * 2
    assert settings() == before
    assert logging.getLogger("fontTools").level == logging.NOTSET
