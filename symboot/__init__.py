"""Exact high-dimensional asymptotics of the bootstrap, subsampling and the jackknife.

Start with `Ridge()["var_pb - var_true"]`. Names load on first use, which keeps `import symboot` instant.
"""

import functools
import importlib
import os
import re

__version__ = "0.1.0"


@functools.cache
def _modules() -> dict[str, str]:
    """The module of each public name. `__init__.pyi` lists them, for type checkers and for us."""
    with open(os.path.join(os.path.dirname(__file__), "__init__.pyi"), encoding="utf-8") as stub:
        return {name: module for module, name in re.findall(r"from (\S+) import (\w+) as", stub.read())}


def __getattr__(name: str) -> object:
    if name == "__all__":
        return __dir__()
    if name not in _modules():
        raise AttributeError(f"module 'symboot' has no attribute '{name}'")
    globals()[name] = getattr(importlib.import_module(_modules()[name]), name)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted(_modules())
