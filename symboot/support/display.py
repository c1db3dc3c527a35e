"""One way to show results: as text in a terminal, and as typeset mathematics in Jupyter."""

from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal

import sympy as sp
from sympy.printing.latex import LatexPrinter
from sympy.printing.printer import Printer
from sympy.printing.str import StrPrinter

from symboot.support import ordering
from symboot.support.letters import name_latex


class Displayable:
    """Subclasses give `__str__` and `latex`."""

    def latex(self) -> str:
        raise NotImplementedError

    def __repr__(self) -> str:
        return str(self)

    def _repr_latex_(self) -> str:
        return rf"$\displaystyle {self.latex()}$"

    # Without these hooks, SymPy's printers go by the class's name, and take a Quantity or a Series for theirs.

    def _latex(self, printer: Printer) -> str:
        return self.latex()

    def _sympystr(self, printer: Printer) -> str:
        return str(self)

    def _sympyrepr(self, printer: Printer) -> str:
        return repr(self)

    def _pretty(self, printer: Printer) -> object:
        return printer.emptyPrinter(repr(self))


class _InOurOrder(Printer):
    def __init__(self, **settings: object) -> None:
        super().__init__({"order": "none", **settings})

    def _as_ordered_terms(self, expr: sp.Expr, order: str | None = None) -> list[sp.Expr]:
        return ordering.as_written(expr)


def _digits(integer: int) -> str:
    """`str` refuses more than 4,300 digits."""
    return str(Decimal(int(integer)))


class _Text(_InOurOrder, StrPrinter):
    def _print_Equality(self, equation: sp.Eq) -> str:
        return f"{self._print(equation.lhs)} = {self._print(equation.rhs)}"

    def _print_Abs(self, expr: sp.Expr) -> str:
        return f"abs({self._print(expr.args[0])})"

    def _print_Mul(self, expr: sp.Expr) -> str:
        return str(super()._print_Mul(sp.Mul(*sorted(expr.args, key=ordering.rank), evaluate=False)))

    def _print_Rational(self, number: sp.Rational) -> str:
        return _digits(number.p) + (f"/{_digits(number.q)}" if number.q > 1 else "")

    _print_Integer = _print_Rational


class _Latex(_InOurOrder, LatexPrinter):
    def _print_Mul(self, expr: sp.Expr) -> str:
        means = [factor for factor in expr.args if isinstance(factor, sp.Sum | sp.Integral)]
        if len(means) == 1 and (scale := expr / means[0]) != -1 and not scale.is_Add:
            return f"{self._print(scale)} {self._print(means[0])}"  # not above a fraction's line
        # A factor that goes below the line ranks as it will stand there.
        factors = sorted(expr.args, key=lambda f: ordering.rank(1 / f if _is_reciprocal(f) else f))
        return str(super()._print_Mul(sp.Mul(*factors, evaluate=False)))

    def _print_Symbol(self, symbol: sp.Symbol, style: str = "plain") -> str:
        return name_latex(symbol.name)

    def _print(self, expr: object, **options: object) -> str:
        """Braces mark e as LaTeX, in which alone it is read as Euler's number."""
        return "{e}" if expr is sp.E else str(super()._print(expr, **options))

    def _print_Pow(self, expr: sp.Pow) -> str:
        """SymPy 1.15 has other ways to write 1/x and e^(1/2)."""
        if expr.base is sp.E:
            return f"e^{{{self._print(expr.exp)}}}"
        if expr.exp.is_Rational and expr.exp < 0 and not expr.base.is_Rational:
            return str(super()._print_Mul(expr))
        return str(super()._print_Pow(expr))

    def _print_Rational(self, number: sp.Rational) -> str:
        if number.q == 1:
            return _digits(number.p)
        above, below = _digits(abs(number.p)), _digits(number.q)
        fraction = (
            f"{above} / {below}" if self._settings["fold_short_frac"] else rf"\frac{{{above}}}{{{below}}}"
        )
        return f"- {fraction}" if number < 0 else fraction


def _is_reciprocal(factor: sp.Expr) -> bool:
    return isinstance(factor, sp.Pow | sp.exp) and factor.exp.could_extract_minus_sign()


def text(expr: sp.Basic) -> str:
    """In the syntax that symboot and SymPy both read."""
    return str(_Text().doprint(expr))


def typed(expr: sp.Basic) -> str:
    """As users type it, with ^ for a power."""
    return text(expr).replace("**", "^")


def bracketed(expr: sp.Expr, show: Callable[[sp.Expr], str] = text) -> str:
    """So that it can take a power."""
    return f"({show(expr)})" if expr.is_Add else show(expr)


def latex(expr: sp.Basic, slashes: bool = False) -> str:
    return str(_Latex(fold_short_frac=slashes).doprint(expr))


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
