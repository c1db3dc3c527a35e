"""One way to show results: as text in a terminal, and as typeset mathematics in Jupyter."""

from collections.abc import Iterable, Sequence
from typing import Any

import sympy as sp
from sympy.printing.str import StrPrinter


class Displayable:
    """Subclasses give `__str__` and `latex`."""

    def latex(self) -> str:
        raise NotImplementedError

    def __repr__(self) -> str:
        return str(self)

    def _latex(self, printer: Any) -> str:  # for sympy.latex
        return self.latex()

    def _repr_latex_(self) -> str:
        return rf"$\displaystyle {self.latex()}$"


class _Printer(StrPrinter):
    def _print_Equality(self, equation: sp.Eq) -> str:
        return f"{self._print(equation.lhs)} = {self._print(equation.rhs)}"

    def _print_Abs(self, expr: sp.Expr) -> str:
        return f"abs({self._print(expr.args[0])})"

    def _as_ordered_terms(self, expr: sp.Expr, order: Any = None) -> list[sp.Expr]:
        return _positive_first(expr)


def _positive_first(expr: sp.Expr) -> list[sp.Expr]:
    terms: list[sp.Expr] = expr.as_ordered_terms()
    positive = next((term for term in terms if not term.could_extract_minus_sign()), terms[0])
    return [positive, *(term for term in terms if term is not positive)]


def text(expr: sp.Basic) -> str:
    """In the syntax that symboot and SymPy both read."""
    return str(_Printer().doprint(expr))


def latex(expr: sp.Basic, slashes: bool = False) -> str:
    from sympy.printing.latex import LatexPrinter

    printer = LatexPrinter({"fold_short_frac": slashes})
    printer._as_ordered_terms = lambda expr, order=None: _positive_first(expr)
    return str(printer.doprint(expr))


def aligned(rows: Iterable[Sequence[str]], left: int | None = None) -> list[str]:
    """Rows as lines of even columns. Only the first `left` columns are flush left; by default all."""
    table = list(rows)
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    template = "  ".join(
        f"{{:{'<' if left is None or i < left else '>'}{width}}}" for i, width in enumerate(widths)
    )
    return [template.format(*row).rstrip() for row in table]


def markdown_table(heading: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [heading, ["---"] * len(heading), *rows])


def signed_sum(terms: list[str]) -> str:
    return " ".join(
        [terms[0], *(f"- {t[1:].lstrip()}" if t.startswith("-") else f"+ {t}" for t in terms[1:])]
    )


_SYMBOLS = {"α": "alpha", "λ": "lambda", "Δ": "Delta", "ρ": "rho", "θ": "theta", "∞": "infty", "→": "to"}
_LATEX_ESCAPES = str.maketrans(
    {c: "\\" + c for c in "%&_#{}$"}
    | {
        c: rf"\text{name}{{}}"
        for c, name in zip(
            "\\~^<>|", ("backslash", "asciitilde", "asciicircum", "less", "greater", "bar"), strict=True
        )
    }
    | {c: rf"\ensuremath{{\{name}}}" for c, name in _SYMBOLS.items()}
    | {"\n": " ", "\r": " "}
)


def escape_latex(words: object) -> str:
    """Users' text as LaTeX text."""
    return str(words).translate(_LATEX_ESCAPES)
