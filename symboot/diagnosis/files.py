"""A table in a text file, as people save one."""

import io
import re
import sys
import unicodedata
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from symboot.diagnosis import data
from symboot.errors import InputError

SEPARATORS = (",", ";", "\t", "|")
# Not pandas' own list, as None is often a level.
MISSING = ("", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "<NA>", ".", "?")


def tidy(name: str) -> str:
    return unicodedata.normalize("NFC", name).strip()


def read_table(
    path: str, separator: str | None, decimal: str | None, encoding: str, dropped: Iterable[str]
) -> pd.DataFrame:
    """Rows are counted from 1, below the header. A first column without a heading holds their names."""
    if separator and len(separator := separator.replace(r"\t", "\t")) > 1:
        raise InputError(rf"the separator must be one character, or \t, not '{separator}'")
    try:
        text = (sys.stdin.buffer.read() if path == "-" else Path(path).read_bytes()).decode(encoding)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except (UnicodeError, LookupError):
        raise InputError(
            f"{path} is not text in {encoding}; save it as CSV in UTF-8, or give its --encoding, such as cp1252"
        ) from None

    def read(sep: str, **options: object) -> pd.DataFrame:
        stream = io.StringIO(text, newline=None)
        return pd.read_csv(stream, sep=sep, skipinitialspace=True, keep_default_na=False, **options)

    try:
        separator = separator or max(SEPARATORS, key=lambda sep: read(sep, header=None, nrows=1).shape[1])
        text = re.sub(rf"(?m)^[ {re.escape(separator)}]+\r?$", "", text)  # a spreadsheet's empty rows
        # A spreadsheet separates with semicolons where its decimal mark is a comma.
        decimal = decimal or ("," if separator == ";" and re.search(r"(?m)(^|;) *-?\d+,\d", text) else ".")
        # With the next row, as pandas would take its extra fields for an index.
        names = list(map(tidy, read(separator, header=None, nrows=2, dtype=str).iloc[0]))
        frame = read(separator, na_values=MISSING, decimal=decimal, low_memory=False)
    except ValueError as error:
        raise InputError(
            f"{path} is not a table with its header in the first line: {str(error).rpartition('error: ')[2].strip()}"
        ) from None
    for j, name in enumerate(names[1:], 1):
        if not name and frame.iloc[:, j].notna().any():
            raise InputError(f"column {j + 1} of {path} has values but no heading")
    frame.index, frame.columns = range(1, len(frame) + 1), names
    frame = data.as_frame(frame.drop(columns="", errors="ignore"))
    frame = frame.drop(columns=[data.known(tidy(name), frame.columns) for name in dropped])
    for name in frame.select_dtypes(exclude=["number", "bool"]):
        frame[name] = cells = frame[name].map(lambda cell: tidy(str(cell)), na_action="ignore")
        if decimal == ",":  # pandas leaves the whole column as text for one cell that is no such number
            data.refuse(
                cells, cells.str.fullmatch(r"[-+]?\d*\.\d+"), "but this file's decimal mark is a comma"
            )
            frame[name] = cells.str.replace(r"^([-+]?\d+),(?=\d+$)", r"\1.", regex=True)
    return frame
