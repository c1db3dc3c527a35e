import re
import subprocess
import sys

import pytest

import symboot as sb
from symboot.claims import checker

# This is format version 1, which every later release must read as it stands.
FILE = """version = 1
model = "ridge"

[[claim]]
label = "pb-error"
claim = "var_pb - var_true ~ Delta*(3 - 4*lam)/alpha^3"

[[claim]]
label = "50% & #1 {a_b}"
caption = "100% of α & more_#"
claim = "var_pb - var_true = Theta(alpha^-4)"
set = { lam = "3/4" }

[[claim]]
label = "as-printed"
claim = "abs(var_pb - var_true) ~ Delta*(4*lam + 7)/alpha^3"
expect = "refuted"

[[claim]]
label = "efron_stein"
claim = "var_jk >= var_true"
over = { alpha = [0.1, 100], lam = [0.01, 10] }
"""
FALSE = '\n[[claim]]\nlabel = "a, b: 5%"\nclaim = "var_true ~ 1/alpha"\n'


@pytest.fixture
def saved(tmp_path):
    def save(text, encoding="utf-8"):
        path = tmp_path / "draft.claims.toml"
        path.write_bytes(text.encode(encoding))
        return path

    return save


@pytest.mark.parametrize(
    "text",
    [
        FILE,
        "\ufeff" + FILE.replace("\n", "\r\n"),
        FILE.replace("Delta*(3 - 4*lam)/alpha^3", "Δ × (3 − 4λ)/α³"),
        FILE.replace('"3/4"', "0.75"),
    ],
)
def test_a_file_as_people_save_it(cli, saved, text):
    run = cli("check", saved(text), "--format", "json")
    assert run.status == 0
    assert [(row["verdict"], row["ok"], row["line"]) for row in run.json()] == [
        ("proved", True, 6),
        ("proved", True, 11),
        ("refuted", True, 16),
        ("proved", True, 21),
    ]


@pytest.mark.parametrize(
    ("text", "encoding", "message"),
    [
        ("", "utf-8", "no claims"),
        (FILE.replace("[[claim]]", "[[claims]]"), "utf-8", "did you mean 'claim'"),
        (FILE.replace("version = 1", "version = 2"), "utf-8", "version 2"),
        (FILE.replace('"ridge"', "“ridge”"), "utf-8", "line 2.*straight quotes"),
        (f"```toml\n{FILE}```", "utf-8", "Markdown fence"),
        pytest.param(FILE.replace('"3/4"', "9" * 5000), "utf-8", "line 12 is past the limit", id="digits"),
        pytest.param(FILE.replace('"3/4"', "[" * 2000 + "]" * 2000), "utf-8", "nested past", id="arrays"),
        pytest.param(FILE.replace("= 1", "= 0x" + "f" * 5000), "utf-8", "version is past", id="hex"),
        (FILE, "utf-16", "not UTF-8"),
    ],
)
def test_a_broken_file_is_named(cli, saved, text, encoding, message):
    run = cli("check", saved(text, encoding))
    assert run.status == 2
    assert re.search(f"draft.claims.toml: .*{message}", run.err)


def test_a_missing_file(cli):
    run = cli("check", "nowhere.claims.toml")
    assert (run.status, run.err) == (2, "symboot: nowhere.claims.toml: No such file or directory\n")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("expect =", "expected =", "toml:16: claim 'as-printed': unknown key 'expected'"),
        ('"as-printed"', '"pb-error"', "repeated from line 6"),
        ("4*lam + 7)", "4*lam + 7", "unbalanced"),
        pytest.param('"as-printed"', "0x" + "f" * 5000, "label is past the limit", id="hex"),
        pytest.param('expect = "refuted"', "caption" + ".a" * 990 + " = 1", "nested past", id="tables"),
        ('expect = "refuted"', "set = 3", "set must be a table"),
        ('expect = "refuted"', "set = { model = 3 }", "unknown parameter 'model'"),
    ],
)
def test_one_bad_claim_hides_no_other(cli, saved, old, new, message):
    run = cli("check", saved(FILE.replace(old, new)), "--format", "json")
    assert run.status == 2
    assert message in run.err
    assert [row["verdict"] for row in run.json()] == ["proved", "proved", "error", "proved"]


def test_a_failure_is_annotated_at_its_line(cli, saved):
    path = saved(FILE + FALSE)
    run = cli("check", path, "--format", "github")
    (annotation,) = (line for line in run.out.splitlines() if line.startswith("::"))
    assert run.status == 1
    assert annotation.startswith(f"::error file={path},line=26,title=a%2C b%3A 5%25::refuted")
    assert "%0Acorrect statement: var_true ~ Delta/alpha" in annotation


def test_a_statement_needs_no_file(cli):
    assert "simulation" in cli("check", "var_jk >= var_true", "--set", "alpha=2", "--simulate", 40).out
    assert cli("check", "var_pb - var_true = O(alpha^-4)", "--set", "λ=3/4").status == 0
    assert cli("check", "var_pb <= var_true", "--over", "alpha=5:50", "--over", "lam=0.01:0.1").status == 1


def test_macros_print_what_holds_and_nothing_else(cli, saved, tmp_path, pdflatex):
    cli("check", saved(FILE + FALSE), "--macros", tmp_path / "claims.tex")
    document = r"\documentclass{article}\input{claims}\begin{document}%s\end{document}"
    uses = r"\symbootclaim{pb-error} $\symbootclaim{efron_stein}$ \symbootclaim{efron\_stein}\par"
    odd = r"\symbootclaim{50\% \& \#1 \{a\_b\}} \symbootcaption{50\% \& \#1 \{a\_b\}}"
    assert "Output written" in pdflatex(document % (uses + odd))
    with pytest.raises(AssertionError, match="No proved or supported claim"):
        pdflatex(document % r"\symbootclaim{as-printed}")


def test_pytest_collects_one_test_for_each_claim(saved, tmp_path):
    saved(FILE + FALSE)
    run = subprocess.run(
        [sys.executable, "-m", "pytest", "-q"], cwd=tmp_path, capture_output=True, encoding="utf-8"
    )
    assert "1 failed, 4 passed" in run.stdout
    assert "correct statement: var_true ~ Delta/alpha" in run.stdout


def test_macros_keep_the_ranges_and_never_replace_a_claims_file(cli, saved, tmp_path):
    path = saved(FILE)
    assert cli("check", "--macros", path, path).status == 2
    assert path.read_text(encoding="utf-8") == FILE
    cli("check", path, "--macros", tmp_path / "claims.tex")
    assert r"(\alpha \in [0.1, 100], \lambda \in [0.01, 10])" in (tmp_path / "claims.tex").read_text(
        encoding="utf-8"
    )


def test_an_unexpected_exception_hides_no_other_claim(cli, saved, monkeypatch):
    def check(claim, *model, real=checker.check, **options):
        return 1 / 0 if "abs" in claim else real(claim, *model, **options)

    monkeypatch.setattr(checker, "check", check)
    run = cli("check", saved(FILE), "--format", "json")
    assert run.status == 2
    assert [row["verdict"] for row in run.json()] == ["proved", "proved", "error", "proved"]


def test_a_decimal_that_no_float_holds_is_exact(saved):
    path = saved('[[claim]]\nclaim = "var_true ~ 1e-400/alpha"\nset = { Delta = 1e-400, lam = 0.0e5 }')
    assert [verdict.verdict for verdict in sb.check_file(path)] == ["proved"]


def test_labels_and_captions_beyond_ascii(cli, saved, tmp_path, pdflatex):
    text = FILE.replace("pb-error", "σ ≥ 5% − é").replace("100% of α", "θ̂ ∈ ℝ, 𝛼⁻¹ ≲ ⅓")
    cli("check", saved(text), "--macros", tmp_path / "claims.tex")
    uses = r"\symbootclaim{σ ≥ 5\% − é}\par\symbootcaption{σ ≥ 5\% − é} \symbootcaption{50\% \& \#1 \{a_b\}}"
    pdflatex(r"\documentclass{article}\input{claims}\begin{document}" + uses + r"\end{document}")
    run = cli("check", saved(FILE.replace("pb-error", "pb ✅")), "--macros", tmp_path / "claims.tex")
    assert run.status == 2
    assert "claim 'pb ✅', '✅' (U+2705 WHITE HEAVY CHECK MARK)" in run.err


INTRUDER = r"::warning::a\n::warning::b\r::warning::c\u2028::warning::d ##[warning]e"
ODD_NAME = "::warning::a\n::warning::b.claims.toml"


@pytest.fixture
def intruding(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    entries = [f'claim = "var_true ~ 1"\n"{INTRUDER}" = 1', f'claim = "{INTRUDER}"']
    entries += [
        f'claim = "var_true ~ 1"\n{key} = "{INTRUDER}"' for key in ("model", "label", "caption", "expect")
    ]
    (tmp_path / ODD_NAME).write_text("".join(f"[[claim]]\n{entry}\n" for entry in entries), encoding="utf-8")
    (tmp_path / f"{ODD_NAME}\n{ODD_NAME}").write_text("broken", encoding="utf-8")


def assert_no_command(output):
    assert "warning::b" in output
    assert not [
        line for line in output.splitlines() if line.lstrip().startswith("::warning") or "##[" in line
    ]


@pytest.mark.parametrize("form", ["text", "json", "github"])
def test_no_text_of_a_user_becomes_a_workflow_command(cli, intruding, form):
    run = cli("check", ".", ODD_NAME, "::warning::missing", "--format", form)
    assert_no_command(run.out + run.err)


@pytest.mark.slow
@pytest.mark.parametrize("option", ["-rA", "-vv", "--collect-only"])
def test_nor_under_pytest(intruding, option):
    command = [sys.executable, "-m", "pytest", "--continue-on-collection-errors", option]
    assert_no_command(subprocess.run(command, capture_output=True, encoding="utf-8").stdout)
