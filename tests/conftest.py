import gc
import json
import shutil
import subprocess
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import hypothesis
import matplotlib
import pytest
from threadpoolctl import threadpool_limits

from symboot.cli import main

gc.set_threshold(50_000)  # a tenth of the time went on searching SymPy's caches for cycles
matplotlib.use("agg")
hypothesis.settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=60, database=None
)
hypothesis.settings.load_profile("seeded")


def pytest_generate_tests(metafunc):
    """A test that takes `ridge_row` runs once for each row of data/ridge.json, and so on."""
    for name in metafunc.fixturenames:
        path = Path(__file__).parent / "data" / f"{name.removesuffix('_row')}.json"
        if name.endswith("_row") and path.exists():
            rows = json.loads(path.read_text(encoding="utf-8"))
            metafunc.parametrize(
                name, [pytest.param(row, marks=[pytest.mark.slow] * row.pop("slow", False)) for row in rows]
            )


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Of the quick cases of a test marked `mostly_slow`, every fifth stays quick."""
    seen = Counter()
    for item in items:
        if item.get_closest_marker("mostly_slow") and not item.get_closest_marker("slow"):
            if seen[item.function] % 5:
                item.add_marker("slow")
            seen[item.function] += 1


@pytest.fixture(autouse=True, scope="session")
def one_thread():
    """Tests run side by side, and would fight over cores."""
    import numpy  # noqa: F401

    with threadpool_limits(1):
        yield


@pytest.fixture(scope="session")
def root():
    return Path(__file__).parents[1]


@pytest.fixture
def cli(capsys):
    def run(*arguments):
        status = main(list(map(str, arguments)))
        out, err = capsys.readouterr()
        return SimpleNamespace(status=status, out=out, err=err, json=lambda: json.loads(out))

    return run


@pytest.fixture
def pdflatex(tmp_path):
    """Compiles a document in tmp_path, and fails on an error or on a line that sticks out."""
    if shutil.which("pdflatex") is None:
        pytest.skip("needs pdflatex")

    def compile_(source):
        (tmp_path / "document.tex").write_text(source, encoding="utf-8")
        command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "document.tex"]
        run = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8", errors="replace")
        assert run.returncode == 0, run.stdout[-2000:]
        assert "Overfull" not in run.stdout
        return run.stdout

    return compile_
