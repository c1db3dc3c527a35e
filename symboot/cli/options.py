"""Options that several commands share, and their meaning."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

from symboot.errors import InputError

if TYPE_CHECKING:
    from symboot.api.model import Model
    from symboot.api.views.axis import Axis

MAX_SWEEP = 1_000_000

MODEL_PARTS = ("labels", "loss", "penalty", "covariance", "norm", "intercept")


def add_model(parser: argparse.ArgumentParser, default: str | None = "ridge") -> None:
    models = "ridge, logistic, poisson, sign, huber, hinge, lasso or elastic-net"
    parser.add_argument("--model", default=default, help=f"{models} (default: {default or 'ridge'})")
    parser.add_argument("--labels", help="replace the model's labels; see `symboot list`")
    parser.add_argument("--loss", help="replace its loss, by name or as a convex expression in y and z")
    parser.add_argument("--penalty", help="replace its penalty: ridge, lasso or elastic-net")
    parser.add_argument(
        "--covariance",
        help='of the features: "ar1(0.8)", "spectrum(0.1: 0.5, 1.9: 0.5)", any, or a file of a matrix or of its'
        " eigenvalues (default: identity)",
    )
    parser.add_argument(
        "--norm",
        help="of variances and biases: coefficients (the default) or predictions",
    )
    parser.add_argument(
        "--intercept",
        action="store_true",
        default=None,
        help="fit one; the teacher's is the parameter offset",
    )
    parser.add_argument(
        "--set", action="append", default=[], metavar="NAME=VALUE", help="set a parameter, such as lam=3/4"
    )


def add_sweep(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--sweep",
        action="append",
        default=[],
        metavar="NAME=FROM:TO:COUNT",
        help="log-spaced values; add :lin for even steps, or list them as NAME=A,B,C; several make a grid",
    )


def add_resamples(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--resamples", type=int, metavar="B", help="a finite number of resamples")


def add_over(parser: argparse.ArgumentParser, meaning: str) -> None:
    parser.add_argument("--over", action="append", default=[], metavar="NAME=FROM:TO", help=meaning)


def add_limit(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--limit", help='such as "lam -> 0" or "alpha -> 1+" (default: "alpha -> inf")')
    add_over(parser, "of a parameter, a ratio or a product, to choose one side of a threshold")


def add_output(parser: argparse.ArgumentParser, *formats: str) -> None:
    parser.add_argument("--format", choices=formats, default=formats[0], help=f"default: {formats[0]}")
    parser.add_argument("-o", "--output", metavar="FILE", help="write to FILE, whole or not at all")


def add_plot(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--plot", metavar="FILE", help="draw the sweeps as a .pdf, .png or .svg: curves, or a phase diagram"
    )
    parser.add_argument("--plot-series", type=int, metavar="N", help="add the series through order N")
    parser.add_argument("--plot-limit", metavar="LIMIT", help='of that series (default: "alpha -> inf")')


def plot_axis(arguments: argparse.Namespace, parameters: dict[str, Any]) -> Axis | None:
    """The sweep to draw, checked before any work is done."""
    if arguments.plot is None:
        if any(value is not None for name, value in vars(arguments).items() if name.startswith("plot_")):
            raise InputError("give --plot FILE too, to say where the plot goes")
        return None
    from symboot.api.views.axis import Axis
    from symboot.api.views.figures import file_format

    file_format(arguments.plot)
    if not Path(arguments.plot).parent.is_dir():
        raise InputError(f"cannot write {arguments.plot}: its folder does not exist")
    level, limit = vars(arguments).get("plot_level"), vars(arguments).get("plot_limit")
    if limit and arguments.plot_series is None:
        raise InputError("--plot-limit says where the series is taken; give --plot-series N too")
    return Axis.among(parameters, 0, level=level).towards(limit)


def model(arguments: argparse.Namespace) -> Model:
    from symboot.api.model import Model

    return Model(arguments.model, **{part: getattr(arguments, part) for part in MODEL_PARTS})


def assignments(words: list[str], option: str, example: str) -> dict[str, str]:
    from symboot.language.tokens import canonical_name

    values: dict[str, str] = {}
    for word in words:
        spelling, _, value = word.partition("=")
        name = canonical_name(spelling)
        if not name or not value.strip():
            raise InputError(f"write {option} as in {option} {example}, not '{word}'")
        if name in values:
            raise InputError(f"{name} is given twice")
        values[name] = value
    return values


def settings(arguments: argparse.Namespace) -> dict[str, Any]:
    return assignments(arguments.set, "--set", "lam=3/4")


def ranges(arguments: argparse.Namespace) -> dict[str, list[str]]:
    given = assignments(arguments.over, "--over", "alpha=0.1:100")
    return {name: text.split(":") for name, text in given.items()}


def fixed_model(arguments: argparse.Namespace) -> Model:
    """The model with --set fixed in it."""
    return model(arguments).fixing(settings(arguments))


def parameters(arguments: argparse.Namespace) -> dict[str, Any]:
    """--set and --sweep together. Each sweep lies along an axis of its own, so that they broadcast."""
    values: dict[str, Any] = settings(arguments)
    sweeps = assignments(arguments.sweep, "--sweep", "alpha=0.1:1000:50")
    size = 1
    for axis, (name, text) in enumerate(sweeps.items()):
        if name in values:
            raise InputError(f"{name} is both set and swept")
        values[name] = _sweep(name, text).reshape(-1, *[1] * (len(sweeps) - axis - 1))
        size *= values[name].size
    if size > MAX_SWEEP:
        raise InputError(f"the sweeps make {size:,} points, and the limit is {MAX_SWEEP:,}")
    return values


def _sweep(name: str, text: str) -> Any:
    import numpy as np

    from symboot.language.values import numeric
    from symboot.problem.grid import spaced

    if ":" not in text:
        return numeric(name, text.split(","), ())
    fields = [field.strip() for field in text.split(":")]
    spacing = fields.pop() if fields[-1] in ("lin", "log") else "log"
    if len(fields) != 3 or not fields[2].isdecimal():
        raise InputError(f"write a sweep as {name}=FROM:TO:COUNT with a whole COUNT, not '{text}'")
    if len(fields[2]) > 9 or not 1 <= int(fields[2]) <= MAX_SWEEP:
        raise InputError(f"a sweep must not be empty, nor exceed {MAX_SWEEP:,} points; this has {fields[2]}")
    first, last = np.asarray(numeric(name, fields[:2], ()), dtype=float).tolist()
    if not np.isfinite([first, last]).all():
        raise InputError(f"the ends of the sweep of {name} must be within the range of a float")
    if spacing == "log" and min(first, last) <= 0:
        raise InputError(f"a log-spaced sweep of {name} needs positive ends; add :lin for even steps")
    return spaced(first, last, int(fields[2]), spacing == "log")
