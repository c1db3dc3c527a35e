"""The manual's examples run, the derivations hold, imports point one way, and the package installs."""

import ast
import os
import re
import runpy
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from symboot.engines import capabilities

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
SLOW = "calculus inequalities literature paper reference simulation two_stage active_learning".split()


def cases(paths):
    return [
        pytest.param(path, id=path.name, marks=[pytest.mark.slow] * (path.stem in SLOW)) for path in paths
    ]


@pytest.mark.parametrize("page", cases(PAGES))
def test_the_examples_run(page, tmp_path, monkeypatch, cli):
    """A `toml` block is saved under the name in its first line, and a `console` block shows real output."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "derivations").symlink_to(ROOT / "derivations")
    text, namespace = page.read_text(encoding="utf-8"), {}
    for language, block in re.findall(r"^```(\w+)\n(.*?)^```", text, re.S | re.M):
        if language == "python":
            exec(block, namespace)
        elif language == "toml":
            Path(block.split()[1]).write_text(block, encoding="utf-8")
        elif language == "sh":
            for line in re.findall(r"^symboot (.*)", block, re.M):
                assert cli(*shlex.split(line, comments=True)).status == 0, line
        elif language == "console":
            for line, output in re.findall(r"^\$ symboot (.*)\n((?:(?!\$ ).*\n)*)", block, re.M):
                assert cli(*shlex.split(line)).out == output
    for target in re.findall(r"\]\((?!http)([^)#]+)", text):
        assert (page.parent / target).exists()


def test_the_table_of_views_is_the_codes():
    page = (ROOT / "docs/models.md").read_text(encoding="utf-8")
    for row in capabilities.table():
        assert f"| {' | '.join(row)} |" in page


@pytest.mark.mostly_slow
@pytest.mark.parametrize("script", cases(sorted(ROOT.glob("derivations/*.py"))))
def test_a_derivation_passes_its_own_checks(script):
    assert re.search(r"^ *assert ", script.read_text(encoding="utf-8"), re.M)
    runpy.run_path(str(script))


@pytest.mark.slow
def test_a_wheel_and_a_git_url_install_outside_the_checkout(tmp_path):
    def run(*command):
        return subprocess.run(
            list(map(str, command)), cwd=tmp_path, check=True, capture_output=True, encoding="utf-8"
        ).stdout

    run(sys.executable, "-m", "venv", "env")
    pip, symboot = tmp_path / "env/bin/pip", tmp_path / "env/bin/symboot"
    run(pip, "wheel", "--no-deps", ROOT)
    for source in (*tmp_path.glob("*.whl"), f"git+{ROOT.as_uri()}"):
        run(pip, "install", source)
        assert run(symboot, "table", "--format", "latex") == (ROOT / "reports/table1.tex").read_text(
            encoding="utf-8"
        )
        run(pip, "uninstall", "--yes", "symboot")


@pytest.mark.slow
@pytest.mark.parametrize("version", ["6.2.5", "7.0.1"])
def test_an_old_pytest_collects_claims_and_its_own_tests(tmp_path, version):
    old, project = tmp_path / "old", tmp_path / "project"
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "-q", "--target", old, f"pytest=={version}"], check=True
    )
    project.mkdir()
    (project / "test_own.py").write_text("def test_own(): pass", encoding="utf-8")
    (project / "a.claims.toml").write_text('[[claim]]\nclaim = "var_true ~ 1/alpha"', encoding="utf-8")
    environment = os.environ | {
        "PYTHONPATH": f"{old}{os.pathsep}{ROOT}",
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
    }
    command = [sys.executable, "-m", "pytest", "-p", "symboot.claims.plugin"]
    command.append("--assert=plain")  # their rewriting of asserts predates the newest Pythons
    run = subprocess.run(command, cwd=project, env=environment, capture_output=True, encoding="utf-8")
    assert f"pytest-{version}" in run.stdout
    assert "correct statement: var_true ~ Delta/alpha" in run.stdout
    assert "1 failed, 1 passed" in run.stdout


def test_text_is_read_and_written_in_a_named_encoding():
    folders = ("symboot", "tests", "benchmarks", "derivations")
    for path in (path for folder in folders for path in ROOT.glob(f"{folder}/**/*.py")):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Call) and "encoding" not in (keywords := {k.arg for k in node.keywords}):
                name = ast.unparse(node.func).rpartition(".")[2]
                is_binary = re.search(r"'[rwax+]*b\+?'|, mode\b|\(mode\b|^os\.open", ast.unparse(node))
                is_text = name in ("read_text", "write_text") or (name == "open" and not is_binary)
                assert not is_text and (name not in ("run", "check_output") or "text" not in keywords), (
                    path,
                    node.lineno,
                )
