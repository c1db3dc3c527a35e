"""The names of fits and schemes, typeset."""

from symboot.problem.schemes import Fit

_WORDS = {"rb_paper": "rb,paper", "m_of_n": r"m\,of\,n", "poisson_mix": "mix"}


def upright(text: str) -> str:
    for word, shown in _WORDS.items():
        text = text.replace(word, shown)
    return r"\mathrm{" + text.replace("_", r"\_").replace("**", r"{\wedge}").replace(" ", "") + "}"


def fit_latex(fit: Fit) -> str:
    return upright(str(fit))
