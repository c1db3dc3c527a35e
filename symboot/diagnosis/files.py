"""A table in a text file, as people save one."""

import csv
import io
import re
import sys
import unicodedata
from collections.abc import Collection
from pathlib import Path

import pandas as pd

from symboot.diagnosis import data
from symboot.errors import InputError

SEPARATORS = (",", ";", "\t", "|")
# Not pandas' own list, as None is often a level.
MISSING = ("", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "<NA>", ".", "?")
_THOUSANDS = r"[1-9]\d{0,2}[.,]\d{3}\b"


def tidy(name: str) -> str:
    return unicodedata.normalize("NFC", name).strip()


def read_text(path: str, encoding: str) -> str:
    try:
        content = io.BytesIO(sys.stdin.buffer.read() if path == "-" else Path(path).read_bytes())
        return io.TextIOWrapper(content, encoding).read()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except (UnicodeError, LookupError):
        raise InputError(
            f"{path} is not text in {encoding}; save it as CSV in UTF-8, or give its --encoding, such as cp1252"
        ) from None


def read_table(
    text: str,
    target: str,
    separator: str | None,
    decimal: str | None,
    dropped: Collection[str],
    categorical: Collection[str],
) -> pd.DataFrame:
    """Rows are counted from 1, below the header. A first column without a heading holds their names."""
    if separator and len(separator := separator.replace(r"\t", "\t")) > 1:
        raise InputError(rf"the separator must be one character, or \t, not '{separator}'")
    text = text.removeprefix("\ufeff")
    try:
        separator = separator or max(
            SEPARATORS, key=lambda sep: (target in (row := _header(text, sep)), len(row))
        )
        text = re.sub(rf"(?m)^[ {re.escape(separator)}]+$", "", text)  # a spreadsheet's empty rows
        names = _header(text, separator)
        if sum(map(bool, names)) < 2:
            raise ValueError("it names one column at most; remove any title, or give --separator")
        data.known(target, names)
        decimal = decimal or _decimal_mark(text, separator)
        options = {"sep": separator, "skipinitialspace": True, "keep_default_na": False}
        # This raises at a longer second row, whose extra fields pandas would take for an index.
        pd.read_csv(io.StringIO(text), header=None, nrows=2, **options)
        codes = {names.index(data.known(name, names)): str for name in categorical}
        frame = pd.read_csv(
            io.StringIO(text), na_values=MISSING, decimal=decimal, dtype=codes, low_memory=False, **options
        )
        frame.index, frame.columns = range(1, len(frame) + 1), names
    except InputError:
        raise
    except (ValueError, csv.Error) as error:
        reason = str(error).rpartition("error: ")[2].strip()
        raise InputError(
            f"this is not a table with every column's heading in the first line: {reason}"
        ) from None
    for j, name in enumerate(names[1:], 1):
        if not name and frame.iloc[:, j].notna().any():
            raise InputError(f"column {j + 1} has values but no heading in the first line")
    frame = data.as_frame(frame.drop(columns="", errors="ignore"))
    frame = frame.drop(columns=[data.known(name, frame.columns) for name in dropped])
    for name in frame.select_dtypes(exclude=["number", "bool"]):
        cells = frame[name].map(lambda cell: tidy(str(cell)), na_action="ignore").astype(object)
        frame[name] = _categories(cells) if name in categorical else _with_plain_numbers(cells, decimal)
    return frame


def _header(text: str, separator: str) -> list[str]:
    lines = (line[0] for line in re.finditer(r".+\n?", text) if line[0].strip())
    return list(map(tidy, next(csv.reader(lines, delimiter=separator, skipinitialspace=True), [])))


def _decimal_mark(text: str, separator: str) -> str:
    """The mark of a number that cannot be read as thousands, as 1.234 can."""

    def field(number: str) -> re.Match[str] | None:
        return re.search(
            rf'(?m)(?:^|[{re.escape(separator)}]) *"?-?({number})"? *(?:$|[{re.escape(separator)}])', text
        )

    if separator == ",":
        return "."
    for mark in ",.":
        if field(rf"(?!{_THOUSANDS})\d+[{mark}]\d+"):
            return mark
    if separator == ";" and (unclear := field(_THOUSANDS)):
        raise InputError(f"'{unclear[1]}' may have a decimal mark or count thousands; give --decimal")
    return "."


def _categories(cells: pd.Series) -> pd.Categorical:
    """Codes stay as they are written, so that 1.1 is not 1.10, but are in the order of their numbers."""
    levels = pd.Series(cells.dropna().unique()).sort_values(key=lambda each: each.str.casefold())
    return pd.Categorical(
        cells, levels.sort_values(key=lambda each: pd.to_numeric(each, "coerce"), kind="stable")
    )


def _with_plain_numbers(cells: pd.Series, decimal: str) -> pd.Series:
    """pandas leaves a whole column as text for one cell that it cannot read."""
    cells = cells.str.replace(r"^−(?=\d)", "-", regex=True)
    if decimal == ".":
        return cells
    points = cells.str.fullmatch(r"[-+]?\d*\.\d+", na=False)
    data.refuse(cells, points, "but this file's decimal mark is a comma")
    return cells.str.replace(r"^([-+]?\d+),(?=\d+$)", r"\1.", regex=True)
