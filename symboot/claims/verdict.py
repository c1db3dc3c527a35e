"""The outcome of checking a claim."""

import dataclasses
import textwrap
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from symboot import display

PROVED, SUPPORTED, REFUTED, UNDECIDED = VERDICTS = ("proved", "supported", "refuted", "undecided")
ERROR = "error"


@dataclass(frozen=True, repr=False)
class Verdict(display.Displayable):
    """True in an `assert` when `ok`. A claim that could not be read has the verdict "error"."""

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
        return self.holds if self.expect is None else self.verdict == self.expect

    def __bool__(self) -> bool:
        return self.ok

    def but(self, **changes: Any) -> "Verdict":
        return dataclasses.replace(self, **changes)

    def record(self) -> dict[str, Any]:
        first = {"label": self.label, "verdict": self.verdict, "ok": self.ok}
        return first | dataclasses.asdict(self) | {"exceptions": list(self.exceptions)}

    def details(self) -> list[str]:
        entries = {
            "except at": "; ".join(map(_shortened, self.exceptions)),
            "false where": self.region,
            "first difference": self.first_difference and _shortened(self.first_difference),
            "correct statement": self.correction,
            "counterexample": self.counterexample and _described(self.counterexample),
        }
        return [
            "; ".join(map(_shortened, self.reason.split("; "))),
            *(f"{heading}: {entry}" for heading, entry in entries.items() if entry),
        ]

    def headline(self) -> str:
        expected = "" if self.expect is None else " as expected" if self.ok else f", expected {self.expect}"
        named = self.claim if self.label in ("", self.claim) else f"{self.label}: {self.claim}"
        named += f" ({self.conditions})" if self.conditions else ""
        return " ".join(f"{self.verdict}{expected}: {named}".removesuffix(": ").split())

    def __str__(self) -> str:
        return "\n    ".join([self.headline(), *self.details()])

    def latex(self) -> str:
        return rf"{self.formula or ''}\qquad\text{{({self.verdict})}}"

    def _repr_markdown_(self) -> str:
        # As code, so that nothing in it is markup.
        details = textwrap.indent("\n".join(self.details()), "    ")
        return f"{self._repr_latex_()}\n\n{details}"


def counterexample(fixed: Mapping[str, Any], names: Iterable[str], values: Iterable[float]) -> dict[str, Any]:
    at = {name: float(value) for name, value in sorted(fixed.items()) if value.is_number}
    return {"at": at} | dict(zip(names, values, strict=True))


def _shortened(text: str) -> str:
    """A coefficient can fill a page; the fields keep it whole."""
    return text if len(text) <= 400 else f"{text[:120]} ... {text[-60:]}"


def _described(counterexample: dict[str, Any]) -> str:
    where = ", ".join(f"{name} = {value:.10g}" for name, value in counterexample["at"].items())
    values = ", ".join(f"{name} = {value:.10g}" for name, value in counterexample.items() if name != "at")
    return f"at {where}: {values}" if where else values
