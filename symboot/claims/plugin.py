"""The pytest plugin: one test for each claim in a `*.claims.toml`.

Pytest loads it in every project, so it imports nothing heavy until it meets such a file.
"""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from symboot.errors import InputError
from symboot.support.lines import one_line

if TYPE_CHECKING:
    from symboot.claims.files import Claim


if pytest.__version__.startswith("6."):  # it refuses to start with a hook that takes `file_path`

    def pytest_collect_file(path: Path, parent: pytest.Collector) -> pytest.File | None:
        return _collector(Path(path), parent, fspath=path)

else:

    def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.File | None:  # type: ignore[misc]
        return _collector(file_path, parent, path=file_path)


def _collector(source: Path, parent: pytest.Collector, **place: Any) -> ClaimsFile | None:
    if not source.name.endswith(".claims.toml"):
        return None
    file = ClaimsFile.from_parent(parent, **place)
    # Pytest starts lines with a file's id.
    if one_line(file.nodeid) != file.nodeid:
        file = ClaimsFile.from_parent(parent, nodeid=one_line(file.nodeid), **place)
    file.name, file.source = one_line(file.name), source
    return file


class ClaimsFile(pytest.File):
    source: Path

    def collect(self) -> Iterator[pytest.Item]:
        from symboot.claims.files import read_claims

        try:
            claims = read_claims(self.source)
        except InputError as error:
            raise self.CollectError(one_line(error)) from None
        for claim in claims:
            yield ClaimItem.from_parent(self, name=one_line(" ".join(claim.label.split())), claim=claim)


class ClaimItem(pytest.Item):
    def __init__(self, *, claim: Claim, **node: Any) -> None:
        super().__init__(**node)
        self.claim = claim

    def runtest(self) -> None:
        verdict = self.claim.check()
        if not verdict.ok:
            lines = [*str(verdict).split("\n"), f"{verdict.file}:{verdict.line}"]
            pytest.fail("\n".join(map(one_line, lines)), pytrace=False)

    def reportinfo(self) -> tuple[str, int, str]:
        return one_line(self.claim.file), self.claim.line - 1, f"claim {self.name}"
