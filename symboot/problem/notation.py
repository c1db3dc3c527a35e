"""Atoms in the paper's notation."""

import sympy as sp

from symboot.problem import atoms
from symboot.problem.atoms import Atom
from symboot.problem.schemes import Fit, Shared

_HEADS = {"var": r"\mathrm{Var}", "bias2": r"\mathrm{Bias}", "q12": "q_{12}"}
_WORDS = {"rb_paper": "rb,paper", "m_of_n": r"m\,of\,n", "poisson_mix": "mix"}
_ALONE = {
    "test_error": r"\varepsilon_{\mathrm{test}}",
    "train_error": r"\varepsilon_{\mathrm{train}}",
    "var_bayes": r"\mathrm{Var}_{\mathrm{bo}}",
}


def _upright(text: str) -> str:
    for word, shown in _WORDS.items():
        text = text.replace(word, shown)
    return r"\mathrm{" + text.replace("_", r"\_").replace("**", r"{\wedge}").replace(" ", "") + "}"


def fit_latex(fit: Fit) -> str:
    return _upright(str(fit))


def atom_latex(atom: Atom) -> str:
    if not atom.subject:
        return _ALONE.get(str(atom)) or _upright(str(atom))
    head = _HEADS.get(atom.head, atom.head)
    if not isinstance(atom, atoms.OfScheme):
        return f"{{{head}^{{{_upright(atom.subject)}}}}}"
    square = "^2" if isinstance(atom, atoms.Bias2) else ""
    if not atom.scheme.is_estimate:
        given = r"\mathcal{D}" if atom.scheme.shared is Shared.NOTHING else r"\mathcal{D}|X"
        return f"{{{head}{square}_{{{given}}}}}"
    resamples = "" if atom.resamples is None else f",B={sp.latex(atom.resamples)}"
    return rf"{{\widehat{{{head}}}{{}}{square}_{{{_upright(str(atom.scheme))}{resamples}}}}}"
