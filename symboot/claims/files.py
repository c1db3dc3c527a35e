"""Claims files: TOML with a list of [[claim]] tables."""

import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from symboot.claims.verdict import ERROR, Verdict
from symboot.errors import InputError, SymbootError, suggestion

VERSION = 1
MAX_BYTES = 10_000_000
_MODEL_KEYS = {"model": str, "labels": str, "loss": str, "penalty": str}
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
_KINDS = {str: "text in quotes", int: "a whole number", dict: "a table, { name = value }", list: "[[claim]]"}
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
        return str(self.entry.get("label", self.entry.get("claim", f"claim at line {self.line}")))

    def check(self) -> Verdict:
        try:
            verdict = self._check()
        except SymbootError as error:
            verdict = Verdict(ERROR, str(error), claim=str(self.entry.get("claim", "")))
        caption = self.entry.get("caption")
        return verdict.but(label=self.label, caption=caption and str(caption), file=self.file, line=self.line)

    def _check(self) -> Verdict:
        from symboot.claims.checker import check
        from symboot.model import Model

        _validate(self.entry, _CLAIM_KEYS)
        if self.first_with_label is not None:
            raise InputError(f"the label '{self.label}' is repeated from line {self.first_with_label}")
        if "claim" not in self.entry:
            raise InputError('the statement is missing; add claim = "..."')
        # A claim that names its own model does not inherit the file's changes to another.
        options = {**({} if "model" in self.entry else self.defaults), **self.entry}
        parts = {key: options[key] for key in ("labels", "loss", "penalty") if key in options}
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
        if type(value) is not keys[key]:
            raise InputError(f"{key} must be {_KINDS[keys[key]]}, not {value!r}")


def read_claims(path: str | Path) -> list[Claim]:
    try:
        if Path(path).stat().st_size > MAX_BYTES:
            raise InputError(f"it is past the limit of {MAX_BYTES // 10**6} MB; split it")
        text = Path(path).read_text(encoding="utf-8-sig")
        content = tomllib.loads(text)
        version = content.get("version", VERSION)
        if type(version) is int and version != VERSION:
            raise InputError(f"it has format version {version}, and this symboot reads version {VERSION}")
        _validate(content, _FILE_KEYS)
        entries = content.get("claim", [])
        if not entries or not all(isinstance(entry, dict) for entry in entries):
            raise InputError("it has no claims; each one starts with a line [[claim]]")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path}: it is not UTF-8; save it with that encoding") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: broken TOML: {error}{_toml_hint(text, str(error))}") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None

    defaults = {key: content[key] for key in _MODEL_KEYS if key in content}
    claims = []
    first_line: dict[str, int] = {}
    for entry, line in zip(entries, _lines(text, len(entries)), strict=True):
        label = str(entry["label"]) if "label" in entry else None
        claims.append(Claim(entry, defaults, str(path), line, first_line.get(label) if label else None))
        first_line.setdefault(label or "", line)
    return claims


def _toml_hint(text: str, message: str) -> str:
    place = re.search(r"line (\d+), column (\d+)", message)
    if place is None:
        return ""
    culprit = text.split("\n")[int(place[1]) - 1][int(place[2]) - 1 :][:1]
    if culprit and culprit in "“”‘’„":
        return "; use straight quotes"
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


def check_file(path: str | Path) -> list[Verdict]:
    """The verdict on every claim in a file; `assert all(check_file(path))` passes if they all do."""
    return [claim.check() for claim in read_claims(path)]
