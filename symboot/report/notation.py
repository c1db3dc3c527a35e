"""How a table writes its entries, in plain text and in LaTeX."""

import re

import sympy as sp

from symboot.problem.limits import Limit
from symboot.support import columns, display
from symboot.support.escaping import escape_latex
from symboot.theory.series.results import Power, Rate

NOTE_SCALE = 0.85  # of \footnotesize


class Plain:
    dash = "-"
    moments = "Jk = E[s'(z)^k] for z ~ N(0, rho), where s is the logistic function."

    def math(self, expr: sp.Basic) -> str:
        return display.typed(expr)

    def listed(self, equations: list[sp.Eq]) -> list[str]:
        return list(map(self.math, equations))

    def about(self, number: sp.Expr) -> str:
        return f" = {float(number.evalf(20)):.6g}"

    def mark(self, letter: str) -> str:
        return f" [{letter}]"

    def wrap(self, source: str) -> str:
        return source

    def words(self, text: str) -> str:
        return text

    def limit(self, limit: Limit) -> str:
        return self.wrap(str(limit))

    def relation(self, relation: sp.Rel) -> str:
        return self.math(relation)

    def power(self, base: sp.Expr, exponent: sp.Expr) -> str:
        shown = display.bracketed(base)
        return shown if exponent == 1 else f"{shown}^{exponent if exponent.is_Integer else f'({exponent})'}"

    def _order(self, limit: Limit, power: Power) -> str:
        base, exponent = limit.power(power)
        return ("1/" if exponent < 0 else "") + self.power(base, abs(exponent)) if exponent else "1"

    def rate(self, rate: Rate) -> str:
        if rate.exponent is not None:
            return self.wrap(self._order(rate.limit, rate.exponent))
        return self.wrap(
            "0" if rate.zero_through is None else f"o({self._order(rate.limit, rate.zero_through)})"
        )


class Markdown(Plain):
    def math(self, expr: sp.Basic) -> str:
        return self.wrap(super().math(expr))

    def wrap(self, source: str) -> str:
        return f"`{source}`"

    def words(self, text: str) -> str:
        return re.sub(r"[][\\`*_|<>$&~]", r"\\\g<0>", text)


def _flat(expr: sp.Expr) -> str:
    return display.latex(expr, slashes=True)


class Latex(Plain):
    dash = "--"
    moments = (
        r"$J_k = \mathrm{E}[\sigma'(z)^k]$ for $z \sim \mathcal{N}(0, \rho)$,"
        r" where $\sigma$ is the logistic function."
    )

    def math(self, expr: sp.Basic) -> str:
        source = self._in_line(expr) if isinstance(expr, sp.Expr) else self._equation(expr)
        # TeX breaks a line of mathematics only outside \left … \right.
        return self.wrap(source.replace(r"\left(", "(").replace(r"\right)", ")"))

    def listed(self, equations: list[sp.Eq]) -> list[str]:
        """Short ones share a line, or a table with its notes would be taller than a page."""
        lines: list[str] = []
        for entry in super().listed(equations):
            joined = rf"{lines[-1]},\quad {entry}" if lines else ""
            if joined and NOTE_SCALE * columns.width(joined) <= columns.COLUMN:
                lines[-1] = joined
            else:
                lines.append(entry)
        return lines

    def about(self, number: sp.Expr) -> str:
        return rf" $\approx {sp.latex(number.evalf(20).evalf(6))}$"

    def _equation(self, equation: sp.Eq) -> str:
        return f"{self._in_line(equation.lhs)} = {self._in_line(equation.rhs)}"

    def _in_line(self, expr: sp.Expr) -> str:
        """With a slash, as a table's cell has no height for a stacked fraction."""
        if expr.could_extract_minus_sign() and not expr.is_Add:
            return "-" + self._grouped(-expr) if (-expr).is_Add else "-" + self._in_line(-expr)
        above, below = sp.fraction(sp.factor_terms(expr) if expr.is_Add and "/" in str(expr) else expr)
        if below == 1:
            return _flat(above)
        denominator = rf"\left({_flat(below)}\right)" if below.is_Mul else self._grouped(below)
        return f"{self._grouped(above)}/{denominator}"

    def _grouped(self, expr: sp.Expr) -> str:
        return rf"\left({_flat(expr)}\right)" if expr.is_Add else _flat(expr)

    def mark(self, letter: str) -> str:
        return rf"\enspace{{\footnotesize[{letter}]}}"

    def wrap(self, source: str) -> str:
        return f"${source}$"

    def words(self, text: str) -> str:
        # After the \\ that ends a row, TeX would take these for its options.
        return "{}" * text.startswith(("[", "*")) + escape_latex(text)

    def limit(self, limit: Limit) -> str:
        return self.wrap(limit.latex())

    def relation(self, relation: sp.Rel) -> str:
        return self.wrap(_flat(relation))

    def power(self, base: sp.Expr, exponent: sp.Expr) -> str:
        return self._grouped(base) + ("" if exponent == 1 else f"^{{{exponent}}}")


class Notebook(Latex):
    """For MathJax, which takes any character inside \\text but these four."""

    dash = "–"
    mark = Plain.mark

    def words(self, text: str) -> str:
        return re.sub(r"[\\${}]", r"\\\g<0>", text)
