"""symboot list"""

import argparse
from collections.abc import Iterable, Sequence

from symboot.cli import options, output
from symboot.engines import capabilities
from symboot.language.covariance import FORMS
from symboot.language.parser import OPERATORS
from symboot.problem.labels import LABELS
from symboot.problem.losses import LOSSES
from symboot.problem.names import FAMILIES, HEADS, QUANTITIES, SCHEMES
from symboot.problem.penalties import PENALTIES
from symboot.problem.problem import NORMS
from symboot.support import display


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_model(parser)
    options.add_output(parser, "text", "json")


def _aligned(rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"  {line}" for line in display.aligned(rows))


def run(arguments: argparse.Namespace) -> None:
    problem = options.fixed_model(arguments).problem
    if arguments.format == "json":
        records = [
            {"name": name, "meaning": e.meaning, "definition": e.formula, "equation": e.equations}
            | {"views": capabilities.views(problem, e.atom)}
            for name, e in QUANTITIES.items()
        ]
        output.emit(arguments, output.as_json(records))
        return
    parameters = (
        (
            s.name,
            str(domain.settable),
            "" if domain.default is None else f"numbers take {domain.default} unless told",
        )
        for s, domain in problem.domains.items()
    )
    parts: dict[str, Iterable[str]] = {"--labels": LABELS, "--loss": LOSSES, "--penalty": PENALTIES}
    parts |= {"--covariance": [FORMS], "--norm": NORMS}
    sections = {
        "Quantities": _aligned((name, str(entry)) for name, entry in QUANTITIES.items()),
        f"Schemes, for {', '.join(f'{head}(...)' for head in HEADS)}; q12 takes one or two": "  "
        + ", ".join([*SCHEMES, *(example for _, example in FAMILIES.values())]),
        "Calculus, on any expression A": _aligned((example,) for example in OPERATORS.values()),
        f"Parameters of {problem}": _aligned(parameters),
        f"Models ({capabilities.LEGEND})": _aligned(capabilities.table()),
        "Parts of a model": _aligned((option, ", ".join(names)) for option, names in parts.items()),
    }
    output.emit(arguments, "\n\n".join(f"{title}\n{body}" for title, body in sections.items()))
