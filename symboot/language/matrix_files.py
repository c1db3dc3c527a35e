"""An array of numbers in a file."""

import csv
import itertools
from pathlib import Path

import numpy as np

from symboot.errors import InputError

MAX_BYTES = 2 * 10**9


def read(path: Path) -> np.ndarray:
    """A .npy file, or a table as text, perhaps with a title and with names on its rows and columns."""
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"it is past the limit of {MAX_BYTES // 10**9} GB; give its eigenvalues")
    try:
        if path.suffix.lower() == ".npy":
            return np.load(path, allow_pickle=False)
        return _table(path.read_text(encoding="utf-8-sig"))
    except (InputError, UnicodeDecodeError):  # both are ValueErrors
        raise
    except (ValueError, EOFError, csv.Error) as error:
        raise InputError(f"it is not an array of numbers: {error}") from None


def _value(cell: str) -> float | None:
    try:
        return float(cell.replace(",", ".").replace("−", "-"))
    except ValueError:
        return None


def _are_counted(cells: list[str]) -> bool:
    """Whether they are 0, 1, 2, ..., the names that pandas writes for want of others."""
    return [cell.strip() for cell in cells] == list(map(str, range(len(cells))))


def _table(text: str) -> np.ndarray:
    lines = ["" if line.lstrip().startswith("# ") else line.rstrip() for line in text.splitlines()]
    last = next((line for line in reversed(lines) if any(map(str.isdigit, line))), "")
    delimiter = next((mark for mark in ";\t,|" if mark in last), " ")
    rows, is_named = {}, False
    for number, row in enumerate(csv.reader(lines, delimiter=delimiter, skipinitialspace=True), start=1):
        if cells := [*itertools.dropwhile(lambda cell: not cell.strip(), reversed(row))][::-1]:
            rows[number] = cells
    while rows and all(_value(cell) is None for cell in rows[min(rows)]):  # a title, or names
        words = rows.pop(top := min(rows))
        is_named = not words[0].strip()
        if len(words) == len(rows.get(top + 1, ())) == len(rows.get(top + 2, ())):
            break  # those were names, so any more text stands where a number should
    if not rows:
        raise InputError("it has no numbers")
    first, *rest = rows.values()
    if first == ["0"] and rest and not any(row[0].strip().isdigit() for row in rest):
        raise InputError(
            f"line {min(rows)} is 0, which may be a heading; delete it, or write 0.0 for an eigenvalue"
        )
    has_corner = bool(rest) and not first[0].strip() and all(row[0].strip() for row in rest)
    if has_corner or (len(first) == len(rest) > 1 and _are_counted(first)):
        del rows[min(rows)]
    names, width = [row[0] for row in rows.values()], len(rows[min(rows)])
    is_named |= has_corner or all(_value(name) is None for name in names)
    is_named |= width - 1 == len(names) > 1 and _are_counted(names)
    for number, row in rows.items():
        if len(row) != width:
            raise InputError(f"line {number} has a length of {len(row)}, and line {min(rows)} of {width}")
        if wrong := [cell for cell in row[is_named:] if _value(cell) is None]:
            raise InputError(f"line {number} has '{wrong[0][:40]}', which is not a number")
    return np.array([list(map(_value, row[is_named:])) for row in rows.values()])
