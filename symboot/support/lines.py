"""Users' text inside a message, where it must not pass for anything else."""

import re
import sys
import unicodedata
from collections.abc import Iterable

# Controls, line breaks, bidirectional overrides, and the bytes of a file name that could not be decoded.
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def one_line(text: object) -> str:
    """With line breaks and other controls spelt out, and nothing that GitHub Actions obeys.

    Its runner takes for a command any line that starts with :: after its indent, or that holds ##[.
    """
    line = _CONTROL.sub(lambda control: ascii(control[0])[1:-1], str(text)).replace("##[", r"##\[")
    return line.replace("::", r"\::", 1) if line.lstrip().startswith("::") else line


def complain(message: object) -> None:
    print(one_line(f"symboot: {message}"), file=sys.stderr)


def listing(noun: str, items: Iterable[object], most: int = 5) -> str:
    """Such as "row 7", or "columns 'a', 'b' and 12 more"."""
    shown = [f"'{item}'" if isinstance(item, str) else str(item) for item in items]
    *first, last = shown if len(shown) <= most + 1 else [*shown[:most], f"{len(shown) - most} more"]
    return f"{noun}s {', '.join(first)} and {last}" if first else f"{noun} {last}"


def character_name(character: str) -> str:
    code = f"U+{ord(character):04X} {unicodedata.name(character, '')}".rstrip()
    return f"'{character}' ({code})" if character.isprintable() else code


def explained(error: Exception) -> str:
    """An exception that symboot did not raise on purpose."""
    if isinstance(error, MemoryError):
        return "out of memory; try a smaller problem"
    if isinstance(error, OverflowError) or "integer string conversion" in str(error):
        return "a number is too large to work with; try values with fewer digits"
    return f"unexpected {type(error).__name__}: {error}; please report this fault in symboot"
