"""Verdicts for others to read: a summary, GitHub annotations, and LaTeX macros."""

from collections import Counter
from collections.abc import Sequence

from symboot.claims.verdict import Verdict
from symboot.errors import InputError
from symboot.support.escaping import escape_latex, escape_specials
from symboot.support.lines import one_line


def summary(verdicts: Sequence[Verdict], certificates: bool = False) -> str:
    lines = []
    for verdict in verdicts:
        place = f"  ({verdict.file}:{verdict.line})" if verdict.line and not verdict.ok else ""
        lines.append(f"{'ok  ' if verdict.ok else 'FAIL'} {verdict.headline()}{place}")
        routine = (
            verdict.ok and verdict.verdict == "proved" and ";" not in verdict.reason and len(verdicts) > 1
        )
        lines += [f"       {' '.join(detail.split())}" for detail in verdict.details()[routine:]]
        lines += [f"       | {line}" for line in (verdict.certificate or "").splitlines() if certificates]
    counts = ", ".join(f"{count} {name}" for name, count in Counter(v.verdict for v in verdicts).items())
    failed = sum(not verdict.ok for verdict in verdicts)
    return "\n".join([*map(one_line, lines), f"{len(verdicts) - failed} ok, {failed} failed ({counts})"])


def annotation(verdict: Verdict) -> str:
    def data(words: object) -> str:
        return "%0A".join(one_line(line).replace("%", "%25") for line in str(words).splitlines())

    properties = {"file": verdict.file, "line": verdict.line, "title": verdict.label}
    listed = (
        f"{key}={data(x).replace(':', '%3A').replace(',', '%2C')}" for key, x in properties.items() if x
    )
    message = "\n".join(filter(None, [verdict.headline(), verdict.caption, *verdict.details()]))
    return f"::error {','.join(listed)}::{data(message)}"


def macros(verdicts: Sequence[Verdict]) -> str:
    from symboot.report.render import render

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
