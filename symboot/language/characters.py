"""The characters beyond ASCII that stand for a plain one. Any other keeps its identity, to be read or refused."""

import re
import unicodedata

# Script, fraktur and double-struck letters are not here: 𝔼 is not E, and 𝟙 is not 1.
_TYPEFACE = re.compile(
    "MATHEMATICAL (BOLD |ITALIC |SANS-SERIF |MONOSPACE )+(SMALL|CAPITAL|DIGIT|RHO)"
    "|FULLWIDTH|HALFWIDTH|LATIN SMALL LIGATURE [FS]"
)
_OTHER_FORMS = "ℎℓϱϴ𝒪𝓞ℴ‑⩵﹐﹒﹕﹘﹙﹚﹛﹜﹡﹢﹣﹤﹥﹦﹨"
_WITHOUT_EFFECT = re.compile(
    "[\u200b-\u200d\u2060\ufeff]"  # joiners, and spaces of no width
    "|[\u200e\u202a\u202c\u202d\u2066\u2068\u2069]"  # left-to-right marks; the others reorder what is shown
    "|(?<=[A-Za-z_])\u00ad(?=[A-Za-z_])"  # outside a word, a soft hyphen may be a PDF's minus
    "|(?<=[₀-₉])\u2063(?=[₀-₉])"  # the invisible comma between indices
)


def plain(text: str) -> str:
    """Without differences of typeface or width, and without what has no effect on a reader."""
    return text if text.isascii() else _WITHOUT_EFFECT.sub("", "".join(map(_plain, text)))


def _plain(character: str) -> str:
    same = character in _OTHER_FORMS or _TYPEFACE.match(unicodedata.name(character, ""))
    return flattened(character) if same else character


def flattened(text: str) -> str:
    """On the baseline: 2 for ² and for ₂, and 1⁄2 for ½."""
    return unicodedata.normalize("NFKC", text)
