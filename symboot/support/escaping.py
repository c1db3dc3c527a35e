"""Users' text as LaTeX text, in forms that need no package."""

import re
import unicodedata

from symboot.errors import InputError
from symboot.support.lines import character_name

_LATEX_ESCAPES = str.maketrans(
    {c: "\\" + c for c in "%&_#{}$"}
    | {
        c: rf"\text{name}{{}}"
        for c, name in zip(
            "\\~^<>|", ("backslash", "asciitilde", "asciicircum", "less", "greater", "bar"), strict=True
        )
    }
    | dict.fromkeys("\t\n\v\f\r\x85\u2028\u2029", " ")
)
_LETTER = re.compile(".[\u0300-\u036f\u20d0-\u20ff]{0,3}", re.DOTALL)  # with its accents
# The part of pylatexenc's table that LaTeX itself defines. The rest needs packages, and some of it has none.
_IN_LATEX = re.compile(
    "[\u00a0-ňŊ-žƒˆˇ˘˝฿Α-Ωα-ωϑϕϖϱϵ\u2000-\u200a‐‒-‖‘-‚“-„†-•…‰′-‴‹›⁄"
    "‱※‽⁎⁒₡₤₦₩₫€₱℃ℏℓ№℗℘℞™℧℮ℵ␢␣◯♪〈〉"
    "←-↙↦↩↪⇀⇌⇐-⇕∀∂∃∆-∌∏-∓∕∗-∙∝∞∠∣∥∧-∫∮∶∼≀≃≅≈≍≐≔≕≠≡≤≥≪≫≺≻≼≽⊂⊃⊆⊇⊎⊑-⊙⊢-⊥⋀-⋆⋈⋮⋯⋱⌈-⌋△▽○◦⟨⟩⟵-⟺⟼⪯⪰]"
)
_ONLY_IN_T1 = re.compile(r"\\(k|DH|dh|TH|th|DJ|dj|NG|ng|guil\w+|quote\w+base)\b")
_MATHEMATICS = {
    "→": r"\to",
    "√": r"\surd",
    "∅": r"\emptyset",
    "∖": r"\setminus",
    "⩽": r"\leq",
    "⩾": r"\geq",
    "≲": r"\mathrel{\raisebox{-.4ex}{$\stackrel{\textstyle<}{\scriptstyle\sim}$}}",
    "≳": r"\mathrel{\raisebox{-.4ex}{$\stackrel{\textstyle>}{\scriptstyle\sim}$}}",
}
_TEXT_ACCENTS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0323\u0326\u0327\u0331",
        "` ' ^ ~ = u . \" r H v d textcommabelow c b".split(),
        strict=True,
    )
)
_MATH_ACCENTS = dict(
    zip(
        "\u0301\u0302\u0303\u0304\u0305\u0307\u0308\u20d7",
        "acute hat tilde bar bar dot ddot vec".split(),
        strict=True,
    )
)
_STRUCK_OUT = "\u0338"
_WITHOUT_INK = re.compile("[\u200b-\u200e\u202a\u202c\u202d\u2060-\u2064\u2066\u2068\u2069\ufeff]")
_TYPEFACES = {"<super>": r"\textsuperscript{%s}", "<sub>": r"\textsubscript{%s}"} | dict.fromkeys(
    ["<font>", "<wide>", "<narrow>", "<small>", "<noBreak>", "<compat>"], "%s"
)


def escape_specials(words: str) -> str:
    """Only the characters that LaTeX would take for markup."""
    return words.translate(_LATEX_ESCAPES)


def escape_latex(words: object) -> str:
    """Users' text as LaTeX text that needs no package. A character without such a form is refused."""
    return _LETTER.sub(lambda letter: _escape_letter(letter[0]), unicodedata.normalize("NFC", str(words)))


def require_whole(source: str, what: str) -> None:
    """Refuse users' own LaTeX if it would leave a group or a formula open, or close one of ours."""
    from pylatexenc.latexwalker import LatexWalker, LatexWalkerError  # slow to import, and seldom needed

    try:
        nodes, *_ = LatexWalker(f"{{{source}}}", tolerant_parsing=False).get_latex_nodes()
    except LatexWalkerError:
        nodes = []
    if len(nodes) != 1:
        raise InputError(
            rf"{what} is LaTeX, so its braces and dollar signs must pair up, and % is written \%"
        )


def _escape_letter(letter: str) -> str:
    if (escaped := escape_specials(letter)).isascii() and escaped.isprintable():
        return escaped
    return _latex_form(letter)


def _latex_form(letter: str) -> str:
    """Of one character with its accents."""
    if len(letter) == 1 and (form := _listed(letter) or _restyled(letter)) is not None:
        return form
    decomposed = unicodedata.normalize("NFD", letter)
    base, mark = decomposed[:-1], decomposed[-1]
    if re.fullmatch("[A-Za-zÆæØø]", base) and mark in _TEXT_ACCENTS:
        return rf"\{_TEXT_ACCENTS[mark]}{{{escape_latex(base)}}}"
    if re.fullmatch("[A-Za-zΑ-ω]", unicodedata.normalize("NFKC", base)) and mark in _MATH_ACCENTS:
        return rf"\ensuremath{{\{_MATH_ACCENTS[mark]}{{{escape_latex(base)}}}}}"
    if base and mark == _STRUCK_OUT:
        return rf"\ensuremath{{\not\mathrel{{\mbox{{{escape_latex(base)}}}}}}}"
    raise InputError(f"{character_name(letter[-1])} has no form in plain LaTeX; write it in other characters")


def _listed(character: str) -> str | None:
    from pylatexenc.latexencode import get_builtin_uni2latex_dict  # slow to import, and seldom needed

    if character in _MATHEMATICS:
        return rf"\ensuremath{{{_MATHEMATICS[character]}}}"
    form: str | None = get_builtin_uni2latex_dict().get(ord(character))
    if form is None or not _IN_LATEX.match(character):
        return None
    if _ONLY_IN_T1.search(form):
        return rf"{{\fontencoding{{T1}}\selectfont{form}}}"
    return form if form.endswith("}") else f"{{{form}}}"


def _restyled(character: str) -> str | None:
    if _WITHOUT_INK.match(character):
        return ""
    style, name = unicodedata.decomposition(character).partition(" ")[0], unicodedata.name(character, "")
    simpler = unicodedata.normalize("NFKC", character)
    if "A" <= simpler <= "Z" and "DOUBLE-STRUCK" in name:
        return rf"{{\usefont{{U}}{{msb}}{{m}}{{n}}{simpler}}}"
    if "A" <= simpler <= "Z" and style == "<font>" and "SCRIPT" in name:
        return rf"\ensuremath{{\mathcal{{{simpler}}}}}"
    if style == "<fraction>":
        above, below = simpler.split("⁄")
        return rf"\textsuperscript{{{above}}}/\textsubscript{{{below}}}"
    if character == "ᐟ":
        return r"\textsuperscript{/}"
    return _TYPEFACES[style] % escape_latex(simpler) if style in _TYPEFACES and simpler != character else None
