"""Jinja for LaTeX. The delimiters `<@= value @>`, `<@ block @>` and `<@# comment #@>` never occur in TeX."""

import shutil
import traceback
from pathlib import Path
from typing import Any

import jinja2

from symboot.errors import InputError, suggestion
from symboot.support.escaping import escape_latex

PACKAGED = Path(__file__).with_name("templates")


class Typeset(str):
    """LaTeX already, which the filter `text` leaves as it is."""


def render(template: str, overrides: str | Path | None = None, **context: Any) -> str:
    """A template in the folder `overrides` takes the place of the packaged one of the same name."""
    if overrides is not None:
        _check_folder(Path(overrides))
    own = [] if overrides is None else [jinja2.FileSystemLoader(overrides, encoding="utf-8-sig")]
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader([*own, jinja2.FileSystemLoader(PACKAGED)]),
        block_start_string="<@",
        block_end_string="@>",
        variable_start_string="<@=",
        variable_end_string="@>",
        comment_start_string="<@#",
        comment_end_string="#@>",
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["text"] = lambda words: words if isinstance(words, Typeset) else escape_latex(words)
    try:
        return environment.get_template(template).render(context)
    except Exception as error:  # a user's template can fail in any way that Python can
        frames = [
            frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename.endswith(".tex")
        ]
        if overrides is None or not frames:
            raise
        raise InputError(
            f"{frames[-1].filename}, line {frames[-1].lineno}: {str(error).splitlines()[0]}"
        ) from None


def _check_folder(folder: Path) -> None:
    """It may hold other files for its templates to include, but not a misspelt name."""
    if not folder.is_dir():
        raise InputError(f"the templates folder {folder} does not exist")
    packaged = [path.name for path in PACKAGED.iterdir()]
    for name in sorted({path.name for path in folder.glob("*.tex")} - set(packaged)):
        if hint := suggestion(name, packaged, cutoff=0.9):
            raise InputError(f"{folder / name} replaces no template{hint}")


def copy_templates(folder: str | Path) -> list[Path]:
    """The packaged templates, to edit. Files that are there already are kept."""
    Path(folder).mkdir(parents=True, exist_ok=True)
    missing = [path for path in sorted(PACKAGED.iterdir()) if not Path(folder, path.name).exists()]
    return [Path(shutil.copyfile(path, Path(folder, path.name))) for path in missing]
