"""A proof of an inequality in words, for an appendix."""

import itertools
import re
from collections.abc import Iterator, Sequence

from flint import fmpq_mpoly

from symboot.algebra.positivity import Case
from symboot.algebra.products import Product
from symboot.engines.proofs import Argument
from symboot.support import display
from symboot.theory.ridge.inequalities import Proof

MOST_TERMS = 14  # a longer polynomial is named by its size
MOST_CUTS = 40


def summary(argument: Argument) -> str:
    cases = [case for _, proof in argument.parts for case in proof.cases]
    boxes = sum(case.cuts.count(None) for case in cases)
    where = f"on each of {boxes} pieces, " if boxes > 1 else ""
    return (
        f"by an exact certificate: {where}in positive variables, the difference has coefficients of one sign"
    )


def certificate(argument: Argument) -> str:
    lines = ["Every variable is positive."]
    lines += dict.fromkeys(f"{entry}." for _, proof in argument.parts for entry in proof.legend)
    for sides, proof in {frozenset(sides): proof for sides, proof in argument.parts}.items():
        where = " and ".join(sorted(map(display.text, sides)))
        for number, case in enumerate(proof.cases, start=1):
            title = ", ".join(
                filter(None, [where and f"where {where}", (len(proof.cases) > 1) * f"case {number}"])
            )
            lines += [f"{title[0].upper()}{title[1:]}:"] if title else []
            lines += ("  " * bool(title) + line for line in _case(case, proof))
    return "\n".join(lines)


def _case(case: Case, proof: Proof) -> Iterator[str]:
    names, fresh = list(proof.names), (f"s{k}" for k in itertools.count(1))
    for step in case.chart.steps:
        old = names[step.variable]
        if any(f.polynomial.degrees()[step.variable] for f in step.value.factors):
            names[step.variable] = next(fresh)
        yield f"Put {old} = {_product(step.value, names)}."
    clauses = (" and ".join(f"{_product(each, names)} >= 0" for each in clause) for clause in case.goal)
    exact = "The claim becomes" if len(case.goal) == 1 and not proof.strict else "The claim follows from"
    if proof.left_out is not None:
        exact = f"Without the positive term {display.text(proof.left_out)}, the claim follows from"
    yield f"{exact} {', or '.join(clauses) or 'the region being empty'}."
    if case.polynomials and case.chart.sides:
        yield f"That is needed only where {' and '.join(f'{_product(x, names)} > 0' for x in case.chart.sides)}."
    if len(case.cuts) == 1:
        yield "Each factor there is an even power, or has coefficients of one sign."
        return
    tree = " ".join("." if axis is None else names[axis] for axis in case.cuts[:MOST_CUTS])
    yield (
        f"The coefficients show it on each of {case.cuts.count(None)} boxes. A cut of s replaces it by s/(2 + s) and"
        f" by 1 + 2*s; depth first, with a dot for a box: {tree}{' (and so on)' * (len(case.cuts) > MOST_CUTS)}"
    )


def _product(product: Product, names: Sequence[str]) -> str:
    def part(side: int, number: int) -> list[str]:
        factors = ((f.polynomial, side * f.power) for f in product.factors if side * f.power > 0)
        return [str(number)] * (number != 1) + [_polynomial(f, names) + f"^{k}" * (k > 1) for f, k in factors]

    above, below = part(1, abs(int(product.constant.p))), part(-1, int(product.constant.q))
    divisor = "" if not below else f"/{below[0]}" if len(below) == 1 else f"/({'*'.join(below)})"
    return "-" * (product.constant < 0) + ("*".join(above) or "1") + divisor


def _polynomial(polynomial: fmpq_mpoly, names: Sequence[str]) -> str:
    if len(polynomial) > MOST_TERMS:
        return f"[{len(polynomial)} terms of degree up to {polynomial.total_degree()}]"
    text = re.sub(r"x(\d+)", lambda match: names[int(match[1])], str(polynomial))
    return text if len(polynomial) == 1 else f"({text})"
