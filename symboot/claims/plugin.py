"""The pytest plugin: one test for each claim in a `*.claims.toml`.

Pytest loads it in every project, so it imports nothing of symboot's until it meets such a file.
"""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from symboot.claims.files import Claim


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.File | None:
    return ClaimsFile.from_parent(parent, path=file_path) if file_path.name.endswith(".claims.toml") else None


class ClaimsFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        from symboot.claims.files import read_claims
        from symboot.errors import InputError

        try:
            claims = read_claims(self.path)
        except InputError as error:
            raise self.CollectError(str(error)) from None
        for claim in claims:
            yield ClaimItem.from_parent(self, name=" ".join(claim.label.split()), claim=claim)


class ClaimItem(pytest.Item):
    def __init__(self, *, claim: Claim, **node: Any) -> None:
        super().__init__(**node)
        self.claim = claim

    def runtest(self) -> None:
        verdict = self.claim.check()
        if not verdict.ok:
            pytest.fail(f"{verdict}\n{self.path}:{verdict.line}", pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, self.claim.line - 1, f"claim {self.name}"
