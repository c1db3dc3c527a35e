"""From text, typed or pasted from a PDF, to tokens."""

import contextlib
import re
from collections.abc import Collection
from dataclasses import dataclass

from symboot.errors import InputError
from symboot.language.characters import flattened, plain
from symboot.language.latex import from_latex, is_latex
from symboot.language.markup import MAX_WRITTEN_OUT
from symboot.support.letters import GREEK
from symboot.support.lines import character_name

MAX_LENGTH = 4000

_SPELLINGS = {name: " ".join(spellings) for name, spellings in GREEK.items()} | {
    "inf": "∞ oo",
    "sqrt": "√",
    "abs": "Abs",
    "log": "ln",
    "-": "− – — ‐",
    "*": "× · ⋅ ∗",
    "/": "÷ ⁄ ∕",
    "^": "** ˆ",
    "~": "∼ ≃",
    "->": "→ ⟶",
    ">=": "≥ ⩾",
    "<=": "≤ ⩽",
    "==": "≡",
}
_CANONICAL = {spelling: word for word, spellings in _SPELLINGS.items() for spelling in spellings.split()}
_RAISED = "[⁰¹²³⁴-⁹⁺⁻⁽⁾ᐟᵃᵇᶜᵈᵉᶠᵍʰⁱʲᵏˡᵐⁿᵒᵖʳˢᵗᵘᵛʷˣʸᶻᴬᴮᴰᴱᴳᴴᴵᴶᴷᴸᴹᴺᴼᴾᴿᵀᵁⱽᵂ]"
_LOWERED_LETTER = "[ₐₑₕᵢⱼₖₗₘₙₒₚᵣₛₜᵤᵥₓ]"
_SUBSCRIPT = f"(?:(?<![0-9])[₀-₉]+)?{_LOWERED_LETTER}*"
_FRACTION = "[¼-¾⅐-⅞]|[0-9]+⁄[0-9]+(?![0-9.eE])"
_TOKEN = re.compile(
    # U+2064 is an invisible plus. U+2061 and U+2062, function application and times, act as a space.
    rf"(?:(?P<whole>[0-9]+)(?:[\s\u2064]+|(?![0-9])))?(?P<fraction>{_FRACTION})"
    r"|(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+−–—‐]?[0-9]+)?)"
    rf"|(?P<exponent>{_RAISED}+(?:⁄{_RAISED}+)*)"
    rf"|(?P<name>[A-Za-z_][A-Za-z_0-9]*{_SUBSCRIPT}(?:_[A-Za-z_0-9]*{_SUBSCRIPT})*)"
    r"|(?P<indexed>[Α-ω][₀-₉]+)"
    r"|\*\*|->|[<>=]=|[^\s\u2061\u2062]"
)
_LETTER_SUBSCRIPT = re.compile(f"_?({_LOWERED_LETTER}+)")
_ROOT_WITH_INDEX = re.compile(
    rf"(?:sqrt|√)\s*\[(?:[^][]*\]\s*[({{]|\s*[0-9]+\s*\]\s*\w)|(?<!\S){_RAISED}+(?:sqrt|√)|[∛∜]"
)
# Not a raw string: these are the commands as Python's and TOML's escapes leave them.
_EATEN = re.compile("\alpha|\frac|\rho|\right|\text|\times|\to |\varepsilon")
_PUNCTUATION = {*"+-*/^()[]{}|,:~=<>", "->", "<=", ">=", "=="}


@dataclass(frozen=True)
class Token:
    kind: str
    """"number", "name", "end", or the punctuation itself."""
    text: str


def tokenize(text: str, parameters: Collection[str] = ()) -> list[Token]:
    if len(text) > (limit := MAX_WRITTEN_OUT if is_latex(text) else MAX_LENGTH):
        raise InputError(f"the expression has {len(text):,} characters, and the limit is {limit:,}")
    if _EATEN.search(text):
        raise InputError(
            "a backslash was read as an escape; put LaTeX in '...' in TOML, and in r'...' in Python"
        )
    text = plain(text)
    text = from_latex(text, parameters) if is_latex(text) else text
    if root := _ROOT_WITH_INDEX.search(text):
        raise InputError(
            f"'{root[0]}' starts a root with an index; write it as a power, such as x^(1/3),"
            " and a square root as sqrt(x)"
        )
    return [*_tokens(text), Token("end", "the end")]


def _tokens(text: str) -> list[Token]:
    before: list[Token] = []
    previous = None
    for match in _TOKEN.finditer(text):
        tokens = _read(match)
        if previous and _is_ambiguous(match, tokens[0], previous, before):
            raise InputError(
                f"'{match[0]}' after '{previous[0]}' can be read in two ways; add brackets or an operator"
            )
        before += tokens
        previous = match
    return before


def _read(match: re.Match[str]) -> list[Token]:
    if match["fraction"]:
        whole = f"{match['whole']} + " if match["whole"] else ""
        return _tokens(f"({whole}{flattened(match['fraction']).replace('⁄', '/')})")
    if match["exponent"]:  # in braces, which a raised bracket cannot close
        return _tokens("^{" + re.sub("[ᐟ⁄]", "/", flattened(match[0])) + "}")
    if match["number"]:
        return [Token("number", "".join(_CANONICAL.get(c, c) for c in match[0]))]
    word = flattened(_LETTER_SUBSCRIPT.sub(r"_\1", match[0])) if match["name"] else match[0]
    stem, index = (word[0], flattened(word[1:])) if match["indexed"] else (word, "")
    word = _CANONICAL.get(stem, stem) + index
    if word in _PUNCTUATION:
        return [Token(word, word)]
    if word.isascii() and word.isidentifier():
        return [Token("name", word)]
    if word.isascii() and word.isprintable():
        raise InputError(f"'{word}' has no meaning in an expression")
    raise InputError(f"{character_name(word)} has no meaning at this place in an expression")


def _is_ambiguous(match: re.Match[str], first: Token, previous: re.Match[str], before: list[Token]) -> bool:
    """As are 1.5½, 1/2½ and α^2½, and the powers 3½², α²^3 and α^2³."""

    def operator(skipped: int) -> str:
        kinds = (token.kind for token in reversed(before[: len(before) - skipped]))
        return next((kind for kind in kinds if kind not in ("+", "-")), "")

    if match["fraction"]:
        return bool(previous["number"] or (match["whole"] and operator(0) in ("/", "^")))
    if first.kind == "^" and (previous["exponent"] or previous["whole"]):
        return True
    return bool(match["exponent"] and previous["number"] and operator(1) == "^")


def letters_meant(text: str) -> set[str]:
    """The Greek letters that are no misspellings here. Spelt out, delta is more likely a slip for Delta."""
    return GREEK.keys() - re.findall(r"(?<!\\)\b(?:delta|Alpha|Rho)\b", text)


def canonical_name(spelling: str) -> str:
    """`lam` for `lambda` or `λ`, and so on. What is not one name is left as it is."""
    word = spelling.strip()
    if not word.isascii() or is_latex(word):
        with contextlib.suppress(InputError):
            tokens = tokenize(word)
            if [token.kind for token in tokens] == ["name", "end"]:
                return tokens[0].text
    return _CANONICAL.get(word, word)
