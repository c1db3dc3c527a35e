"""Verdicts for others to read: a summary, GitHub annotations, and LaTeX macros."""

from collections import Counter
from collections.abc import Sequence

from symboot.claims.verdict import Verdict
from symboot.display import escape_latex
from symboot.errors import InputError


def summary(verdicts: Sequence[Verdict]) -> str:
    lines = []
    for verdict in verdicts:
        place = f"  ({verdict.file}:{verdict.line})" if verdict.line and not verdict.ok else ""
        lines.append(f"{'ok  ' if verdict.ok else 'FAIL'} {verdict.headline()}{place}")
        routine = (
            verdict.ok and verdict.verdict == "proved" and ";" not in verdict.reason and len(verdicts) > 1
        )
        lines += [f"       {' '.join(detail.split())}" for detail in verdict.details()[routine:]]
    counts = ", ".join(f"{count} {name}" for name, count in Counter(v.verdict for v in verdicts).items())
    failed = sum(not verdict.ok for verdict in verdicts)
    return "\n".join([*lines, f"{len(verdicts) - failed} ok, {failed} failed ({counts})"])


def annotation(verdict: Verdict) -> str:
    def data(words: object) -> str:
        return str(words).replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")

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
        label = " ".join(verdict.label.split())
        # A manuscript may type _ and & with or without a backslash.
        escaped = escape_latex(label)
        spellings = {
            text for raw in (escaped, escaped.replace(r"\_", "_")) for text in (raw, raw.replace(r"\&", "&"))
        }
        spellings |= set() if set(label) & set("%#{}\\") or "^^" in label else {label}
        for spelling in sorted(spellings) if verdict.holds else ():
            if claims.setdefault(spelling, verdict) is not verdict:
                raise InputError(f"two claims are labelled '{verdict.label}', and a macro can name only one")
    return render("macros.tex", claims=claims)
