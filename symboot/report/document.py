"""Writing the report: report.tex, its figures and their data, and on request the PDF."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from symboot.api.views.figures import figure_bytes
from symboot.errors import InputError, NoAnswerError
from symboot.report import figures
from symboot.report.content import content
from symboot.report.render import render
from symboot.support.files import write_whole

MARK = "% Written by symboot report, which will overwrite this file.\n"
PDF_MARK = "/Creator (symboot report)"
NO_TEX = (
    "pdflatex was not found; install TeX Live (on Debian or Ubuntu: apt install texlive-latex-recommended),"
    " MacTeX or MiKTeX, or leave out --pdf"
)


def report_source(simulation: bool, templates: str | Path | None = None) -> str:
    sizes = {"dimension": figures.DIMENSION, "trials": figures.TRIALS, "rate": figures.RATE}
    return MARK + render(
        "report.tex", templates, figures=figures.FIGURES, simulation=simulation, **sizes, **content()
    )


def write_report(
    folder: str | Path,
    *,
    simulation: bool = True,
    pdf: bool = False,
    templates: str | Path | None = None,
    seed: int = 0,
) -> list[Path]:
    """Write the report into `folder` and list its files. The same call gives the same bytes.

    `simulation` adds the finite-size checks, drawn from `seed`, and `pdf` runs LaTeX. A template in the folder
    `templates` replaces the packaged one of the same name.

    >>> import tempfile, symboot as sb
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     "report.tex" in [path.name for path in sb.write_report(folder, simulation=False)]
    True
    """
    folder = Path(folder)
    if pdf and shutil.which("pdflatex") is None:
        raise InputError(NO_TEX)
    names = [f"{figure.name}.{ending}" for figure in figures.FIGURES for ending in ("csv", "pdf")]
    _refuse_to_overwrite(folder, ["report.tex", *names], MARK.rstrip())
    if pdf:
        _refuse_to_overwrite(folder, ["report.pdf"], PDF_MARK)
    files: dict[str, bytes] = {"report.tex": report_source(simulation, templates).encode()}
    folder.mkdir(parents=True, exist_ok=True)
    simulated = figures.simulated_rows(seed) if simulation else {}
    for figure in figures.FIGURES:
        rows = figures.theory_rows(figure) + simulated.get(figure.name, [])
        files[f"{figure.name}.csv"] = figures.as_csv(rows).encode()
        files[f"{figure.name}.pdf"] = figure_bytes(figures.drawn(figure, rows), "pdf")
    for name, data in files.items():
        write_whole(folder / name, data)
    if pdf:
        write_whole(folder / "report.pdf", _compiled(folder))
    return [folder / name for name in [*files, *["report.pdf"] * pdf]]


def _refuse_to_overwrite(folder: Path, names: list[str], mark: str) -> None:
    """The mark in the first file vouches for them all."""
    first = folder / names[0]
    if first.is_file() and mark.encode() in first.read_bytes():
        return
    if taken := [name for name in names if (folder / name).exists()]:
        raise InputError(f"{folder / taken[0]} was not written by symboot; move it, or choose another folder")


def _compiled(folder: Path) -> bytes:
    """TeX's auxiliary files go to a scratch folder, and its clock is stopped so that the PDF repeats."""
    environment = os.environ | {"SOURCE_DATE_EPOCH": "0"}
    with tempfile.TemporaryDirectory() as scratch:
        command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape"]
        source = rf"\pdfinfo{{{PDF_MARK}}}\input{{report.tex}}"
        for _ in range(2):  # the second pass fills in the references
            run = subprocess.run(
                [*command, f"-output-directory={scratch}", "-jobname=report", source],
                cwd=folder,
                env=environment,
                capture_output=True,
                encoding="utf-8",
                errors="replace",
            )
            if run.returncode:
                cause = next((line for line in run.stdout.splitlines() if line.startswith("!")), "")
                hint = "; install the TeX package that has it" if "not found" in cause else ""
                raise NoAnswerError(
                    f"pdflatex stopped on {folder / 'report.tex'}: {cause.lstrip('! ')}{hint}"
                )
        return Path(scratch, "report.pdf").read_bytes()
