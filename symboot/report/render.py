"""Jinja for LaTeX. The delimiters `<@= value @>`, `<@ block @>` and `<@# comment #@>` never occur in TeX."""

from pathlib import Path
from typing import Any

import jinja2

from symboot.display import escape_latex
from symboot.errors import InputError


def render(template: str, overrides: str | Path | None = None, **context: Any) -> str:
    """A template in the folder `overrides` takes the place of the packaged one of the same name."""
    if overrides is not None and not Path(overrides).is_dir():
        raise InputError(f"the templates folder {overrides} does not exist")
    own = [] if overrides is None else [jinja2.FileSystemLoader(overrides, encoding="utf-8-sig")]
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader([*own, jinja2.PackageLoader("symboot.report")]),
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
    environment.filters["text"] = escape_latex
    try:
        return environment.get_template(template).render(context)
    except jinja2.TemplateSyntaxError as error:
        raise InputError(f"{error.filename}, line {error.lineno}: {error.message}") from None
    except jinja2.TemplateError as error:
        raise InputError(f"in the template {template}, or one that it includes: {error}") from None
