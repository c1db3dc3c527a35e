"""The outcome of checking a claim."""

import dataclasses
import re
import textwrap
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from symboot.claims.ranges import number_text
from symboot.problem.parameters import exact
from symboot.support import columns, display
from symboot.support.frames import frame

if TYPE_CHECKING:
    import pandas

PROVED, SUPPORTED, REFUTED, UNDECIDED = VERDICTS = ("proved", "supported", "refuted", "undecided")
ERROR = "error"


@dataclass(frozen=True, repr=False)
class Verdict(display.Displayable):
    """True in an `assert` when `ok`. A claim that could not be read has the verdict "error".

    >>> import symboot as sb
    >>> verdict = sb.check("var_jk <= var_true")
    >>> verdict.verdict, verdict.holds, verdict.correction
    ('refuted', False, 'var_jk >= var_true')
    """

    verdict: str
    reason: str
    exceptions: tuple[str, ...] = ()
    """Thin sets of parameters on which a proof does not hold."""
    region: str | None = None
    """Where a refuted claim is false, if that is not nearly everywhere."""
    first_difference: str | None = None
    correction: str | None = None
    counterexample: dict[str, Any] | None = None
    """The parameters `at` which the two sides have the values `left` and `right`."""
    holds_over: dict[str, list[str]] | None = None
    """For a refuted inequality, an `over` on which it is proved."""
    certificate: str | None = None
    """The proof of an inequality, in words."""
    simulation_agrees: bool | None = None
    """None unless a simulation was asked for."""
    limit: str | None = None
    """What an asymptotic claim is about: "alpha -> inf"."""
    label: str = ""
    claim: str = ""
    conditions: str = ""
    """The values and ranges under which it was checked."""
    caption: str | None = None
    expect: str | None = None
    formula: str | None = None
    """The claim as LaTeX."""
    file: str | None = None
    line: int | None = None

    @property
    def holds(self) -> bool:
        return self.verdict in (PROVED, SUPPORTED)

    @property
    def ok(self) -> bool:
        return self.holds if self.expect in (None, SUPPORTED) else self.verdict == self.expect

    def __bool__(self) -> bool:
        return self.ok

    def but(self, **changes: Any) -> "Verdict":
        return dataclasses.replace(self, **changes)

    def record(self) -> dict[str, Any]:
        first = {"label": self.label, "verdict": self.verdict, "ok": self.ok}
        return first | dataclasses.asdict(self) | {"exceptions": list(self.exceptions)}

    def to_frame(self) -> "pandas.DataFrame":
        """One row, with the fields of `record`."""
        return frame([self.record()])

    def details(self) -> list[str]:
        entries = {
            "except at": "; ".join(map(_shortened, self.exceptions)),
            "false where": self.region,
            "first difference": self.first_difference and _shortened(self.first_difference),
            "correct statement": self.correction,
            "proved with": self.holds_over and _as_toml(self.holds_over),
            "counterexample": self.counterexample and _described(self.counterexample),
        }
        return [
            "; ".join(map(_shortened, self.reason.split("; "))),
            *(f"{heading}: {entry}" for heading, entry in entries.items() if entry),
        ]

    def headline(self) -> str:
        if self.expect == self.verdict:
            expected = " as expected"
        else:
            expected = "" if self.ok or not self.expect else f", expected {self.expect}"
        named = self.claim if self.label in ("", self.claim) else f"{self.label}: {self.claim}"
        named += f" ({self.conditions})" if self.conditions else ""
        return " ".join(f"{self.verdict}{expected}: {named}".removesuffix(": ").split())

    def __str__(self) -> str:
        return "\n    ".join([self.headline(), *self.details()])

    def latex(self) -> str:
        pieces = re.split(r"(?=\\quad \()", self.formula or "")
        return columns.block([[*pieces, rf"\qquad\text{{({self.verdict})}}"]])

    def _repr_markdown_(self) -> str:
        # As code, so that nothing in it is markup.
        details = textwrap.indent("\n".join(self.details()), "    ")
        return f"{self._repr_latex_()}\n\n{details}"


def counterexample(fixed: Mapping[str, Any], names: Iterable[str], values: Iterable[float]) -> dict[str, Any]:
    at = {name: float(value) for name, value in sorted(fixed.items()) if value.is_number}
    return {"at": at} | dict(zip(names, values, strict=True))


def _as_toml(over: Mapping[str, list[str]]) -> str:
    def quoted(text: str, bare: str) -> str:
        return text if re.fullmatch(bare, text) else f'"{text}"'

    ends = {key: ", ".join(quoted(end, r"inf|[\d.e+-]+") for end in both) for key, both in over.items()}
    entries = ("{} = [{}]".format(quoted(key, r"\w+"), text) for key, text in ends.items())
    return f"over = {{ {', '.join(entries)} }}"


def _shortened(text: str) -> str:
    """A coefficient can fill a page; the fields keep it whole."""
    return text if len(text) <= 400 else f"{text[:120]} ... {text[-60:]}"


def _described(counterexample: dict[str, Any]) -> str:
    where = ", ".join(f"{name} = {number_text(exact(value))}" for name, value in counterexample["at"].items())
    values = ", ".join(f"{name} = {value:.10g}" for name, value in counterexample.items() if name != "at")
    return f"at {where}: {values}" if where else values
