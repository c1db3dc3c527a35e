"""Verdicts for others to read: a summary, and GitHub annotations."""

from collections import Counter
from collections.abc import Sequence

from symboot.claims.verdict import PROVED, Verdict
from symboot.support.lines import one_line


def summary(verdicts: Sequence[Verdict], certificates: bool = False) -> str:
    lines = []
    for verdict in verdicts:
        place = f"  ({verdict.file}:{verdict.line})" if verdict.line and not verdict.ok else ""
        lines.append(f"{'ok  ' if verdict.ok else 'FAIL'} {verdict.headline()}{place}")
        is_plain_proof = verdict.ok and verdict.verdict == PROVED and verdict.simulation_agrees is None
        routine = is_plain_proof and len(verdicts) > 1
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
