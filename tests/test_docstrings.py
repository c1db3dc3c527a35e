"""The examples in docstrings run, and every public function has one."""

import doctest
import importlib
import inspect
from pathlib import Path

import pytest

import symboot as sb

PACKAGE = Path(sb.__file__).parent
WITH_EXAMPLES = sorted(
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts)
    for path in PACKAGE.rglob("*.py")
    if ">>> " in path.read_text(encoding="utf-8")
)


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=[pytest.mark.slow] * (name == "symboot.report.document"))
        for name in WITH_EXAMPLES
    ],
)
def test_examples_print_what_they_show(name):
    result = doctest.testmod(importlib.import_module(name))
    assert result.attempted and not result.failed


def test_every_public_function_shows_an_example():
    functions = [each for name in sb.__all__ if inspect.isfunction(each := getattr(sb, name))]
    assert len(functions) > 5
    assert [function.__name__ for function in functions if ">>> " not in (function.__doc__ or "")] == []
