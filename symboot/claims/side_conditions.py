r"""What a claim in LaTeX states in a last `\quad (...)` or `, \quad ...`: a limit, values, ranges and exceptions."""

import re
from dataclasses import dataclass, field

from symboot.claims.verdict import REFUTED, UNDECIDED, Verdict
from symboot.errors import InputError
from symboot.language.markup import ENDING, MAX_WRITTEN_OUT, RELATION
from symboot.language.parser import CONSTANTS, parse
from symboot.problem.parameters import exact

_LISTED = rf"(?=.*(?:{RELATION}|\\(?:to|in|neq?)(?![A-Za-z]))).*?"
_BRACKETED = rf",? *\\q?quad *\((?P<bracketed>{_LISTED})\)"
_BARE = rf", *\\q?quad(?P<bare>{_LISTED})"
_SEPARATOR = re.compile(r"(?:(?<!\\)[,;]|\\text\{ *and *\})(?![^][()]*(?:\([^()]*\)[^][()]*)*[])])")
_RANGE = re.compile(r"(.+)\\in *(\[|\((?=0,))(.+),(.+)(?:\]|(?<=\\infty)\)) *")
_SIDE = rf"((?:(?!{RELATION}|\\(?:neq?|in|text|q?quad)(?![A-Za-z])).)+)"
_EXCEPTION = re.compile(rf"{_SIDE}\\neq?(?![A-Za-z]){_SIDE}", re.DOTALL)


@dataclass
class SideConditions:
    """Every name and value is still LaTeX."""

    claim: str
    """The rest, with its limit."""
    values: dict[str, str] = field(default_factory=dict)
    ranges: dict[str, list[str]] = field(default_factory=dict)
    exceptions: list[tuple[str, str]] = field(default_factory=list)
    """Sides that must differ. They are not held to: the checker finds its own."""

    def respected_in(self, verdict: Verdict) -> Verdict:
        """A point that the claim leaves out does not refute it."""
        if verdict.verdict != REFUTED or not verdict.counterexample:
            return verdict
        if not any(_may_meet(*sides, verdict.counterexample["at"]) for sides in self.exceptions):
            return verdict
        reason = "it fails at a point that its conditions may leave out; keep clear of that with `over`"
        return verdict.but(verdict=UNDECIDED, reason=reason, correction=None)


def side_conditions(claim: str) -> SideConditions:
    listed = _BRACKETED if "where" in claim else f"{_BRACKETED}|{_BARE}"  # definitions are bare too
    last = re.compile(rf"(?P<claim>.*?)(?:{listed}){ENDING}", re.DOTALL)
    if len(claim) > MAX_WRITTEN_OUT or not (parts := last.fullmatch(claim)):
        return SideConditions(claim)
    found = SideConditions(parts["claim"])
    for condition in _SEPARATOR.split(parts["bracketed"] or parts["bare"]):
        if re.search(r"\\to(?![A-Za-z])", condition):
            found.claim += r" \text{as} " + re.sub(r"\\(?:text|mbox|mathrm)\{ *(?:as|for) *\}", "", condition)
        elif within := _RANGE.fullmatch(condition):
            found.ranges[within[1]] = [within[3], within[4]]
            found.exceptions += [(within[1], "0")] * (within[2] == "(")
        elif setting := re.fullmatch(r"([^=<>]+)=([^=]+)", condition):
            found.values[setting[1]] = setting[2]
        elif sides := _EXCEPTION.fullmatch(condition):
            found.exceptions.append((sides[1], sides[2]))
        else:
            raise InputError(
                f"the condition '{condition.strip()}' is not a limit, a value or a closed range; try `over`"
            )
    return found


def _may_meet(left: str, right: str, point: dict[str, float]) -> bool:
    try:
        gap = parse(rf"{left} \, - ({right})", {name: exact(x) for name, x in point.items()} | CONSTANTS)
    except InputError:  # such as a pair of values
        return True
    return bool(abs(gap) < 1e-12)  # the point is in floats
