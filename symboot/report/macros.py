"""LaTeX macros by which a manuscript quotes the claims that hold."""

from collections.abc import Sequence

from symboot.claims.verdict import Verdict
from symboot.errors import InputError
from symboot.report.render import render
from symboot.support.escaping import escape_latex, escape_specials


def macros(verdicts: Sequence[Verdict]) -> str:
    claims: dict[str, Verdict] = {}
    for verdict in verdicts:
        for spelling in _spellings(verdict) if verdict.holds else ():
            if claims.setdefault(spelling, verdict) is not verdict:
                raise InputError(f"two claims are labelled '{verdict.label}', and a macro can name only one")
    return render("macros.tex", claims=claims)


def _spellings(verdict: Verdict) -> list[str]:
    """How a manuscript may type the label: _ and & with or without a backslash, and α as it is or as LaTeX."""
    label = " ".join(verdict.label.split())
    try:
        escape_latex(verdict.caption or "")
        spellings = {escape_specials(label), escape_latex(label)}
    except InputError as error:
        raise InputError(f"no macros were written: in the claim '{label}', {error}") from None
    for special in "_&":
        spellings |= {spelling.replace("\\" + special, special) for spelling in spellings}
    return sorted(spellings if set(label) & set("%#{}\\") or "^^" in label else spellings | {label})
