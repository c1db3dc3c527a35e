"""From text, typed or pasted from a PDF, to tokens."""

import re
import unicodedata
from dataclasses import dataclass

from symboot.errors import InputError

MAX_LENGTH = 4000

_SUPERSCRIPTS = re.compile("[⁺⁻]?[⁰¹²³⁴⁵⁶⁷⁸⁹]+(?:[ᐟ⁄][⁰¹²³⁴⁵⁶⁷⁸⁹]+)?")
_FRACTIONS = re.compile("[¼-¾⅐-⅞]")
_SPELLINGS = {
    "alpha": "α \\alpha",
    "lam": "λ lambda \\lambda",
    "Delta": "Δ ∆ \\Delta",
    "rho": "ρ \\rho",
    "pi": "π \\pi",
    "Theta": "Θ \\Theta",
    "inf": "∞ oo \\infty",
    "sqrt": "√ \\sqrt",
    "abs": "Abs",
    "log": "ln \\log",
    "-": "− – — ‐",
    "*": "× · ⋅ ∗ \\cdot \\times",
    "/": "÷ ⁄ ∕ ᐟ",
    "^": "** ˆ",
    "~": "∼ ≃ \\sim",
    "->": "→ ⟶ \\to",
    ">=": "≥ ⩾",
    "<=": "≤ ⩽",
    "==": "≡",
}
_CANONICAL = {spelling: word for word, spellings in _SPELLINGS.items() for spelling in spellings.split()}
_TOKEN = re.compile(
    r"(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+−]?[0-9]+)?)"
    r"|\\?[A-Za-z_][A-Za-z_0-9]*|\*\*|->|[<>=]=|\S"
)
_PUNCTUATION = {*"+-*/^()[]{}|,:~=<>", "->", "<=", ">=", "=="}


@dataclass(frozen=True)
class Token:
    kind: str
    """"number", "name", "end", or the punctuation itself."""
    text: str


def tokenize(text: str) -> list[Token]:
    if len(text) > MAX_LENGTH:
        raise InputError(f"the expression has {len(text):,} characters, and the limit is {MAX_LENGTH:,}")
    # Normalising would flatten α² to α2 and ¾ to 3/4, so their grouping is spelt out first.
    text = _FRACTIONS.sub(r"(\g<0>)", _SUPERSCRIPTS.sub(r"^(\g<0>)", text))
    visible = "".join(c for c in unicodedata.normalize("NFKC", text) if unicodedata.category(c) != "Cf")
    tokens = []
    for match in _TOKEN.finditer(visible):
        word = _CANONICAL.get(match[0], match[0])
        if match["number"]:
            tokens.append(Token("number", word.replace("−", "-")))
        elif word in _PUNCTUATION:
            tokens.append(Token(word, word))
        elif word.isascii() and word.isidentifier():
            tokens.append(Token("name", word))
        else:
            raise InputError(f"'{word}' has no meaning in an expression")
    return [*tokens, Token("end", "the end")]


def canonical_name(spelling: str) -> str:
    """`lam` for `lambda` or `λ`, and so on."""
    word = unicodedata.normalize("NFKC", spelling).strip()
    return _CANONICAL.get(word, word)
