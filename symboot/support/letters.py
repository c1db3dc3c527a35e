"""Names that are letters: the Greek alphabet as it is typed and typeset, and a letter with an index."""

import re
import unicodedata

_ALPHABET = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi omicron pi rho sigma tau upsilon"
    " phi chi psi omega"
)
_OTHER_SPELLINGS = {
    "lam": "lambda",
    "Delta": "∆",
    "epsilon": "ϵ varepsilon",
    "theta": "ϑ vartheta",
    "kappa": "ϰ varkappa",
    "mu": "\u00b5",
    "pi": "ϖ",
    "rho": "varrho",
    "sigma": "ς varsigma",
    "phi": "ϕ varphi",
    "Omega": "\u2126",
}
# TeX has no command for these. The inner braces tell them from the Latin letters that they look like.
LOOKALIKES = {"omicron": r"\mathit{{o}}"} | {
    name: rf"\mathrm{{{{{letter}}}}}"
    for name, letter in zip(
        "Alpha Beta Epsilon Zeta Eta Iota Kappa Mu Nu Omicron Rho Tau Chi".split(),
        "ABEZHIKMNOPTX",
        strict=True,
    )
}


def _character(word: str) -> str:
    size = "SMALL" if word.islower() else "CAPITAL"
    return unicodedata.lookup(f"GREEK {size} LETTER {word.upper().replace('MBD', 'MD')}")


_WORDS = {"lam" if word == "lambda" else word: word for word in f"{_ALPHABET} {_ALPHABET.title()}".split()}
GREEK = {name: [_character(word), *_OTHER_SPELLINGS.get(name, "").split()] for name, word in _WORDS.items()}
"""The name of each letter in an expression, with its other spellings."""
_LATEX = {name: f"\\{word}" for name, word in _WORDS.items()} | LOOKALIKES | {"e": r"\mathit{e}"}


def name_latex(name: str) -> str:
    """A letter with its index, as in S₁ and κ₂, and any other name as an upright word."""
    parts = re.fullmatch("([A-Za-z]+)(?:([0-9]+)|_([A-Za-z0-9]+))?", name)
    if parts is None or not (parts[1] in _LATEX or len(parts[1]) == 1):
        return r"\mathrm{" + name.replace("_", r"\_") + "}"
    letter, number, word = _LATEX.get(parts[1], parts[1]), parts[2], parts[3]
    if word == "tilde":
        return rf"\tilde{{{letter}}}"
    return letter + (f"_{{{number}}}" if number else rf"_{{\mathrm{{{word}}}}}" if word else "")
