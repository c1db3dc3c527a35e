"""Claims files: TOML with a list of [[claim]] tables."""

import math
import re
import sys
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from symboot.claims.verdict import ERROR, Verdict
from symboot.errors import InputError, SymbootError, suggestion
from symboot.language.sizes import MAX_DIGITS_TYPED
from symboot.support.files import reading
from symboot.support.frames import Results
from symboot.support.lines import explained, one_line

VERSION = 1
MAX_BYTES = 10_000_000
MAX_NESTING = 10  # no key takes more than a table of lists
_TOO_LARGE = 10**MAX_DIGITS_TYPED
_PART_KEYS = {"labels": str, "loss": str, "penalty": str, "covariance": str, "norm": str, "intercept": bool}
_MODEL_KEYS = {"model": str} | _PART_KEYS
_FILE_KEYS = {"version": int, "claim": list} | _MODEL_KEYS
_CLAIM_KEYS = _MODEL_KEYS | {
    "label": str,
    "claim": str,
    "caption": str,
    "set": dict,
    "over": dict,
    "expect": str,
    "resamples": int,
    "simulate": dict,
}
_KINDS = {
    str: "text in quotes",
    int: "a whole number",
    bool: "true or false",
    dict: "a table, { name = value }",
    list: "[[claim]]",
}
_HEADER = re.compile(r"\s*\[\[\s*claim\s*\]\]")
_STATEMENT = re.compile(r"\s*claim\s*=")


@dataclass(frozen=True)
class Claim:
    """One entry of a file. What is wrong with an entry is found by `check`, so that the others still run."""

    entry: Mapping[str, Any]
    defaults: Mapping[str, Any]
    file: str
    line: int
    first_with_label: int | None = None

    @property
    def label(self) -> str:
        return self._text("label") or self._text("claim") or f"claim at line {self.line}"

    def _text(self, key: str) -> str | None:
        value = self.entry.get(key)
        return value if isinstance(value, str) else None

    def check(self) -> Verdict:
        try:
            verdict = self._check()
        except Exception as error:  # whatever goes wrong with one claim, the others are still checked
            reason = error if isinstance(error, SymbootError) else explained(error)
            verdict = Verdict(ERROR, one_line(reason), claim=self._text("claim") or "")
        return verdict.but(label=self.label, caption=self._text("caption"), file=self.file, line=self.line)

    def _check(self) -> Verdict:
        from symboot.api.model import Model
        from symboot.claims.checker import check
        from symboot.language.covariance import covariance_from

        _validate(self.entry, _CLAIM_KEYS)
        if self.first_with_label is not None:
            raise InputError(f"the label '{self.label}' is repeated from line {self.first_with_label}")
        if "claim" not in self.entry:
            raise InputError('the statement is missing; add claim = "..."')
        # A claim that names its own model does not inherit the file's changes to another.
        options = {**({} if "model" in self.entry else self.defaults), **self.entry}
        parts = {key: options[key] for key in _PART_KEYS if key in options}
        if "covariance" in parts:
            parts["covariance"] = covariance_from(parts["covariance"], Path(self.file).parent)
        asked = {
            key: options[key] for key in ("set", "over", "expect", "resamples", "simulate") if key in options
        }
        return check(options["claim"], Model(options.get("model", "ridge"), **parts), **asked)


def _validate(table: Mapping[str, Any], keys: Mapping[str, type]) -> None:
    for key, value in table.items():
        if key not in keys:
            raise InputError(
                f"unknown key '{key}'{suggestion(key, keys) or '; the keys are ' + ', '.join(keys)}"
            )
        if not (keys[key] is list and type(value) is list):  # each claim answers for its own values
            _require_small(key, value)
        if type(value) is not keys[key] and (key, type(value)) != ("covariance", list):
            raise InputError(f"{key} must be {_KINDS[keys[key]]}, not {value!r}")


def _require_small(key: str, value: object, depth: int = 0) -> None:
    if depth > MAX_NESTING:
        raise InputError(f"{key} is nested past the limit of {MAX_NESTING} levels")
    if isinstance(value, int) and abs(value) >= _TOO_LARGE:
        raise InputError(f"a number in {key} is past the limit of {MAX_DIGITS_TYPED} digits")
    for part in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        _require_small(key, part, depth + 1)


def _decimal(text: str) -> float | str:
    """One that a float cannot hold, such as 1e-400, stays text and is read exactly."""
    value = float(text)
    is_zero_or_named = not re.match("[^eE]*[1-9]", text)
    return value if is_zero_or_named or sys.float_info.min <= abs(value) < math.inf else text.replace("_", "")


def _parsed(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text, parse_float=_decimal)
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"broken TOML: {error}{_toml_hint(text, str(error))}") from None
    except RecursionError:
        raise InputError(f"a value is nested past the limit of {MAX_NESTING} levels") from None
    except ValueError:  # Python's own limit on the digits of an integer
        longest = max(re.finditer("[0-9_]+", text), key=lambda digits: len(digits[0]))
        line = text.count("\n", 0, longest.start()) + 1
        raise InputError(
            f"the number at line {line} is past the limit of {MAX_DIGITS_TYPED} digits"
        ) from None


def read_claims(path: str | Path) -> list[Claim]:
    with reading(path):
        if Path(path).stat().st_size > MAX_BYTES:
            raise InputError(f"it is past the limit of {MAX_BYTES // 10**6} MB; split it")
        text = Path(path).read_text(encoding="utf-8-sig")
        content = _parsed(text)
        version = content.get("version", VERSION)
        _require_small("version", version)
        if type(version) is int and version != VERSION:
            raise InputError(f"it has format version {version}, and this symboot reads version {VERSION}")
        _validate(content, _FILE_KEYS)
        entries = content.get("claim", [])
        if not entries or not all(isinstance(entry, dict) for entry in entries):
            raise InputError("it has no claims; each one starts with a line [[claim]]")

    defaults = {key: content[key] for key in _MODEL_KEYS if key in content}
    claims = []
    first_line: dict[str, int] = {}
    for entry, line in zip(entries, _lines(text, len(entries)), strict=True):
        label = entry["label"] if isinstance(entry.get("label"), str) else None
        claims.append(Claim(entry, defaults, str(path), line, first_line.get(label) if label else None))
        first_line.setdefault(label or "", line)
    return claims


def _toml_hint(text: str, message: str) -> str:
    place = re.search(r"line (\d+), column (\d+)\)$", message)
    if place is None:
        return ""
    culprit = text.split("\n")[int(place[1]) - 1][int(place[2]) - 1 :][:1]
    if culprit and culprit in "“”‘’„":
        return "; use straight quotes"
    if culprit == "`":
        return "; remove the Markdown fence"
    if culprit.isspace() and not culprit.isascii():
        return "; replace the non-breaking space with a plain one"
    return f"; put '{culprit}' in quotes" if not culprit.isascii() else ""


def _lines(text: str, count: int) -> list[int]:
    """The line of each claim's statement, which tomllib does not report."""
    lines: list[int] = []
    for number, line in enumerate(text.split("\n"), start=1):
        if _HEADER.match(line):
            lines.append(number)
        elif lines and _STATEMENT.match(line):
            lines[-1] = number
    return lines if len(lines) == count else [1] * count


def check_file(path: str | Path) -> Results[Verdict]:
    """The verdict on every claim in a file; `assert all(check_file(path))` passes if they all do.

    >>> import pathlib, tempfile, symboot as sb
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "paper.claims.toml")
    ...     _ = path.write_text('version = 1\\n[[claim]]\\nlabel = "a"\\nclaim = "var_true ~ Delta/alpha"')
    ...     [verdict.verdict for verdict in sb.check_file(path)]
    ['proved']
    """
    return Results(claim.check() for claim in read_claims(path))
