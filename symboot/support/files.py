"""Reading a user's file, and writing one whole or not at all, changing nothing about it but its content."""

import contextlib
import os
import re
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from symboot.errors import InputError

MAX_LINKS = 40  # as many as Linux follows
_DESCRIPTOR = re.compile(r"(?:/dev|/proc/(?P<process>\d+)(?:/task/\d+)?)/fd/(?P<number>\d{1,9})")


@contextlib.contextmanager
def reading(path: str | os.PathLike[str]) -> Iterator[None]:
    """What is wrong with the file, or with its content, becomes an error that names it."""
    try:
        yield
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path}: it is not UTF-8 text; save it with that encoding") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def write_whole(path: str | Path, content: str | bytes) -> None:
    data = content.encode() if isinstance(content, str) else content
    try:
        target = _followed(Path(path))
        descriptor = _DESCRIPTOR.fullmatch(str(target))
        if descriptor and descriptor["process"] in (None, str(os.getpid())):
            sys.stdout.flush()  # what was printed comes first
            with open(int(descriptor["number"]), "wb", closefd=False) as stream:
                stream.write(data)
        elif descriptor or (os.path.lexists(target) and not target.is_file()):  # a device or a pipe
            with target.open("ab") as stream:
                stream.write(data)
        else:
            _replace(target, data)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None


def _followed(path: Path) -> Path:
    """Through links, but not past an open descriptor: /dev/stdout is a stream, even if it feeds a file."""
    for _ in range(MAX_LINKS):
        path = Path(os.path.realpath(path.parent), path.name)
        if _DESCRIPTOR.fullmatch(str(path)) or not path.is_symlink():
            break
        path = path.parent / path.readlink()
    return path


def _replace(target: Path, data: bytes) -> None:
    old = target.stat() if target.exists() else None
    if old:
        target.open("ab").close()  # a rename would go through even if the file is read-only
    draft = target.with_name(f".symboot-{os.urandom(8).hex()}.tmp")
    draft.touch(0o600 if old else 0o666, exist_ok=False)
    try:
        new = draft.stat()
        # A new file would lose the old one's other names and its owner. The draft still shows that there is room.
        in_place = old and (old.st_nlink > 1 or (old.st_uid, old.st_gid) != (new.st_uid, new.st_gid))
        if old and not in_place:
            shutil.copystat(target, draft)
        draft.write_bytes(data)
        if in_place:
            draft.unlink()
            target.write_bytes(data)
        else:
            draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
