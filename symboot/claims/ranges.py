"""Exact numbers and ranges as verdicts state them."""

import re
from collections.abc import Mapping

import sympy as sp

from symboot.problem.parameters import Domain
from symboot.support import display


def number_text(number: sp.Expr) -> str:
    """Exactly: as a decimal if that ends soon, and otherwise as a fraction or a formula."""
    if number.is_infinite or (number.is_Rational and sp.Rational(repr(float(number))) == number):
        short = f"{float(number):g}"
        return short if float(short) == float(number) else repr(float(number)).removesuffix(".0")
    return display.typed(number)


def _brackets(domain: Domain) -> tuple[str, str]:
    return "(["[domain.includes_low], ")]"[domain.includes_high]


def ranges_text(ranges: Mapping[sp.Expr, Domain]) -> str:
    return ", ".join(
        "{} in {}{}, {}{}".format(key, _brackets(x)[0], *map(number_text, x.ends), _brackets(x)[1])
        for key, x in ranges.items()
    )


def range_latex(key: sp.Expr, domain: Domain) -> str:
    def end(number: sp.Expr) -> str:
        decimal = re.fullmatch(r"([\d.]+)(?:e([-+]\d+))?", number_text(number))
        if decimal is None or decimal[2] is None:
            return decimal[1] if decimal else display.latex(number, slashes=True)
        return rf"{decimal[1]} \cdot 10^{{{int(decimal[2])}}}".removeprefix(r"1 \cdot ")

    opening, closing = _brackets(domain)
    return rf"{display.latex(key, slashes=True)} \in {opening}{', '.join(map(end, domain.ends))}{closing}"
