"""Typeset mathematics that fits one column of a two-column page: its width, and where to break it."""

import re
from collections.abc import Sequence

import sympy as sp

from symboot.support import display, ordering

COLUMN, PAGE = 22.9, 34.5  # ems, in LaTeX's article class with two columns and with one
LINE = 20.0  # leaves room for an indent, and for the error of `width`

Row = list[str]
"""A formula, in pieces between which a line may break."""

_WIDTHS = {
    0: r"\right \bigl \bigr \mathrm \mathit \mathcal \widehat \tilde \text \operatorname \limits $",
    0.2: r"\left",
    0.3: r"\, , . | [ ] i l f t j \iota",
    0.45: r"( ) r",
    0.85: r"\Delta \sqrt m w \cdot",
    1.3: r"+ - = < > \times \le \ge \leq \geq \approx \log \int \quad \infty \to",
    1.8: r"\sum",
}
_WIDTH = {word: size for size, words in _WIDTHS.items() for word in words.split()}


def width(latex: str) -> float:
    """An estimate in ems, on the generous side."""
    ahead = re.findall(r"\\[A-Za-z]+|\\.|\S", latex)[::-1]

    def one() -> float:
        word = ahead.pop() if ahead else "}"
        if word == "{":
            return group()
        if word == r"\frac":
            return max(one(), one()) + 0.4
        if word in "^_":
            script = one()
            is_stacked = ahead[-1:] == ["_" if word == "^" else "^"] and ahead.pop()
            return 0.75 * max(script, one() if is_stacked else 0) + 0.05
        return _WIDTH.get(word, 0.78 if word.isupper() else 0.5 if word.isdigit() else 0.57)

    def group() -> float:
        total = 0.0
        while ahead and ahead[-1] != "}":
            total += one()
        del ahead[-1:]
        return total

    return group()


def pieces(expr: sp.Expr, room: float = LINE) -> list[str]:
    """The expression, cut so that each piece fits the `room`. A piece after the first starts with an operator."""
    whole = display.latex(expr)
    if isinstance(expr, sp.Expr) and width(whole) > room:
        if expr.is_Add:
            return of_sum(ordering.as_written(expr), room)
        if expr.is_Mul:
            return _of_product(expr, room)
        if expr.is_Pow and expr.exp.is_Rational:
            return _between(r"\bigl[", expr.base, rf"\bigr]^{{{expr.exp}}}", room)
        if isinstance(expr, sp.Abs):
            return _between(r"\bigl|", expr.args[0], r"\bigr|", room)
        if isinstance(expr, sp.log | sp.exp):
            return _between(rf"\{expr.func}\bigl[", expr.args[0], r"\bigr]", room)
    return [whole]


def of_sum(terms: Sequence[sp.Expr], room: float = LINE) -> list[str]:
    cut: list[str] = []
    for term in terms:
        first, *rest = pieces(term, room - 1)
        cut += [f"+ {first}" if cut and not first.startswith("-") else first, *rest]
    return cut


def _between(opening: str, inside: sp.Expr, closing: str, room: float) -> list[str]:
    cut = of_sum(ordering.as_written(inside), room - 1)
    cut[0] = f"{opening} {cut[0]}"
    cut[-1] += f" {closing}"
    return cut


def _of_product(expr: sp.Expr, room: float) -> list[str]:
    """The short factors make one fraction, and the long ones follow it."""
    number, factors = expr.as_coeff_mul()
    short = sorted(factors, key=lambda factor: width(display.latex(factor)))
    long: list[sp.Expr] = []

    def product(factors: list[sp.Expr]) -> str:
        return display.latex(sp.Mul(*[number] * (number != 1), *factors, evaluate=False))

    while short and (width(product(short)) > room or (len(short) == 1 and short[0].is_Add)):
        above = [factor for factor in short if sp.denom(factor) == 1]
        below = [factor for factor in short if factor not in above]
        long.insert(0, (above if above and width(product(above)) > room else below or above)[-1])
        short.remove(long[0])
    cut = [product(short)] if short or abs(number) != 1 else []
    for factor in long:
        first, *rest = (
            _between(r"\bigl[", factor, r"\bigr]", room - 1) if factor.is_Add else pieces(factor, room - 1)
        )
        cut += [rf"\times {first}" if cut else "- " * (number == -1) + first, *rest]
    return cut


def block(rows: Sequence[Row], room: float = LINE + 1) -> str:
    """One line if that fits, and otherwise an `aligned` environment, which needs amsmath."""
    lines = []
    for line, *rest in rows:
        for piece in rest:
            if width(line) + width(piece) > room:
                lines.append(line)
                line = r"\quad " + piece.removeprefix(r"\quad").lstrip()
            else:
                line += " " + re.sub(r"^\\times (?=\\bigl|\\left)", "", piece)
        lines.append(line)
    if len(lines) == 1:
        return lines[0]
    return "\\begin{aligned}\n" + " \\\\\n".join(f"&{line}" for line in lines) + "\n\\end{aligned}"


def braced(cases: Sequence[tuple[Row, Row]]) -> str:
    """Values behind one brace, with their conditions beside them if there is room, and otherwise after them."""
    lines = [(" ".join(value), " ".join(condition).removeprefix(r"\quad")) for value, condition in cases]
    rows = map(" & ".join, lines)
    if sum(max(map(width, column)) for column in zip(*lines, strict=True)) > LINE - 2:
        rows = map(
            r"\displaystyle {}".format, (block([value + condition], LINE) for value, condition in cases)
        )
    return r"\begin{cases} " + r" \\ ".join(rows) + r" \end{cases}"
