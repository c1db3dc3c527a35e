"""The names of fits and schemes, typeset."""

import re

from symboot.problem.schemes import NAMED, Fit
from symboot.support.letters import name_latex

WORDS = {"rb_paper": "rb,paper", "m_of_n": r"m\,of\,n", "poisson_mix": "mix"}
_SIGNS = {"**": r"{\wedge}", "*": r"{\cdot}", " ": "", "E": "{e}"}


def upright(text: str) -> str:
    if text in NAMED and (symbol := NAMED[text].symbol):
        return symbol

    def shown(match: re.Match[str]) -> str:
        if match["power"]:
            return f"^{{{match['power']}}}"
        if match[0] in WORDS or match[0] in _SIGNS:
            return (WORDS | _SIGNS)[match[0]]
        word, letter = match[0].replace("_", r"\_"), name_latex(match[0])
        return word if letter == rf"\mathrm{{{word}}}" else letter

    return r"\mathrm{" + re.sub(r"\*\*(?P<power>[0-9]+)(?!\w|\*\*)|\*\*?| |[A-Za-z_]\w*", shown, text) + "}"


def fit_latex(fit: Fit) -> str:
    return upright(str(fit))
