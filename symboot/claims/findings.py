"""Handing a statement to the right judge, case by case where it must be, and keeping the weakest verdict."""

import contextlib
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import sympy as sp

from symboot.algebra.domain import Domain, EmptyError
from symboot.claims import witnesses
from symboot.claims.asymptotic import Asymptotics
from symboot.claims.identity import Identity
from symboot.claims.inequality import Inequality
from symboot.claims.statement import Statement, space_of
from symboot.claims.verdict import PROVED, REFUTED, SUPPORTED, UNDECIDED, Verdict
from symboot.engines.choice import engine_for
from symboot.engines.optima import without_searches
from symboot.errors import NoAnswerError, SymbootError, UnsupportedError
from symboot.language.ranges import Over
from symboot.language.region import Place, Region
from symboot.language.space import Space
from symboot.language.values import untangled
from symboot.problem.calculus import searched
from symboot.problem.parameters import Parameter, offset
from symboot.support import display
from symboot.support.exclusive import exclusive
from symboot.theory.series.moving import OpenSignError

WEAKEST_FIRST = (REFUTED, UNDECIDED, SUPPORTED, PROVED)
ABS_OFFSET = Parameter("abs_offset", positive=True)
# The least that is hunted, beside 0. A smaller intercept has its digits only in Arb.
LEAST_OFFSET = sp.Rational(1, 1000)


class Finding(NamedTuple):
    verdict: Verdict
    exceptions: Sequence[Place] = ()
    window: Over | None = None
    """The ranges that were searched, where the verdict rests on that."""


def _strength(finding: Finding) -> int:
    return WEAKEST_FIRST.index(finding.verdict.verdict)


def _all_exceptions(findings: Iterable[Finding]) -> list[Place]:
    return [place for each in findings for place in each.exceptions]


@exclusive
def judged(links: Sequence[Statement], region: Region) -> Finding:
    """A chain is as strong as its weakest link."""
    findings = []
    for link in links:
        findings.append(_find(link, region, links))
        if findings[-1].verdict.verdict == REFUTED:
            break
    weakest = min(range(len(findings)), key=lambda i: _strength(findings[i]))
    verdict = findings[weakest].verdict
    if len(links) > 1 and verdict.verdict == PROVED:
        proofs = (
            f"{link}:\n{each.verdict.certificate}"
            for link, each in zip(links, findings, strict=True)
            if each.verdict.certificate
        )
        verdict = verdict.but(reason="each link is proved exactly", certificate="\n\n".join(proofs) or None)
    elif len(links) > 1:
        verdict = verdict.but(reason=f"for {links[weakest]}, {verdict.reason}")
    places = _all_exceptions(findings) if verdict.holds else []
    return Finding(verdict, places, findings[weakest].window)


def _find(statement: Statement, region: Region, chain: Sequence[Statement] = ()) -> Finding:
    try:
        if finding := _with_searches_solved(statement, region):
            return finding
        if statement.is_asymptotic:
            return _at_the_limit(statement, region)
        if offset in region.domains and region.domains[offset].low <= 0:
            return _for_each_sign(statement, region, chain)
        is_identity = statement.relation == "=="
        judge = Identity(statement, region) if is_identity else Inequality(statement, region, chain)
        verdict = judge.decide()
    except (NoAnswerError, UnsupportedError) as error:
        return Finding(Verdict(UNDECIDED, str(error)))
    rests_on_window = verdict.verdict == SUPPORTED or (verdict.verdict != PROVED and not judge.is_exact)
    return Finding(verdict, judge.exceptions, judge.hunt.box.window() if rests_on_window else None)


def _for_each_sign(statement: Statement, region: Region, chain: Sequence[Statement]) -> Finding:
    """A hunt is in logs, so it takes each sign of the offset apart, and 0 too."""
    domain, findings = region.domains[offset], []
    others = {key: x for key, x in region.over.items() if key != offset}
    for side in (1, -1, 0):
        low, high = sorted(max(side * end, 0) if side else 0 for end in domain.ends)
        if not (high > 0 if side else domain.holds(0)):
            continue
        model = region.model.with_fixed(untangled({**region.model.fixed, offset.name: side * ABS_OFFSET}))
        sizes = Domain(low or min(high, 1) * LEAST_OFFSET, high, True, high != sp.oo)
        over = others | {ABS_OFFSET: sizes} if side and offset in region.over else others
        findings.append(_find(statement, Region.of(Space(model, *region.space.formulas), over), chain))
        if findings[-1].verdict.verdict == REFUTED:
            break
    verdict, _, window = min(findings, key=_strength)
    if verdict.verdict == SUPPORTED:
        verdict = verdict.but(reason=f"{verdict.reason}, and likewise for any other sign of the offset")
    return Finding(verdict.but(correction=None), _all_exceptions(findings), window)


def _with_searches_solved(statement: Statement, region: Region) -> Finding | None:
    formulas = sp.Tuple(*statement.formulas)
    if not (searched(formulas) and engine_for(region.model.problem).has_proofs):
        return None
    if (settled := without_searches(formulas, region)) is None:
        return None
    plain = statement.with_formulas(settled[0])
    verdict, places, window = _find(
        plain, Region.of(space_of([statement, plain], region.model), region.over, region.moving)
    )
    reason = (
        f"each optimum is proved global, or each root the only one; that leaves {plain}, and {verdict.reason}"
    )
    doubtful = list(dict.fromkeys(min(place, key=str) for place in settled[1])) if verdict.holds else []
    return Finding(verdict.but(reason=reason), [*places, *_exceptions(statement, region, doubtful)], window)


def _at_the_limit(statement: Statement, region: Region) -> Finding:
    try:
        series = Asymptotics(statement, region)
        verdict = series.decide()
        doubtful = series.doubtful_values() if verdict.verdict == PROVED else []
    except OpenSignError as split:
        return _on_each_side(statement, region, split)
    return Finding(verdict, _exceptions(statement, region, doubtful))


def _on_each_side(statement: Statement, region: Region, split: OpenSignError) -> Finding:
    """A claim must hold on both sides of a threshold."""
    findings = {}
    for condition, domain in split.sides().items():
        with contextlib.suppress(EmptyError):
            side = region.within({split.key: domain})
            found = _find(statement, side)
            if found.verdict.verdict == REFUTED and not witnesses.has_interior(side):
                found = Finding(Verdict(UNDECIDED, "no parameters were found; exclude that with `over`"))
            findings[display.text(condition)] = found
    if not findings:
        raise EmptyError(f"the ranges leave no room on either side of {display.text(split.equality)}")
    where = min(findings, key=lambda side: _strength(findings[side]))
    verdict = findings[where].verdict
    if verdict.holds:
        places = _all_exceptions(findings.values())
        reasons = {side: each.verdict.reason for side, each in findings.items()}
        reason = "; ".join(f"if {side}, {why}" for side, why in reasons.items())
        if len({*reasons.values()}) == 1:
            reason = f"on each side of {display.text(split.equality)}, {verdict.reason}"
        return Finding(verdict.but(reason=reason), places + _exceptions(statement, region, split.places))
    false = {side: each.verdict for side, each in findings.items() if each.verdict.verdict == REFUTED}
    regions = [f"{side} and ({each.region})" if each.region else side for side, each in false.items()]
    everywhere = len(false) == len(findings) and not any(each.region for each in false.values())
    is_shared = len({each.verdict.correction for each in findings.values()}) == 1
    return Finding(
        verdict.but(
            reason=f"if {where}, {verdict.reason}",
            region=None if everywhere else " or ".join(regions) or None,
            correction=verdict.correction if is_shared else None,
        )
    )


def _is_simple(equation: sp.Eq) -> bool:
    """Whether it gives a parameter a value that a claim can be checked at, in reasonable time."""
    return bool(equation.lhs.is_Symbol) and all(
        node.is_number
        or isinstance(node, sp.Abs | sp.log | sp.exp)
        or (node.is_Pow and (node.exp.is_Integer or not node.base.is_Add))
        for node in equation.rhs.atoms(sp.Function, sp.Pow)
    )


def _exceptions(statement: Statement, region: Region, doubtful: Sequence[sp.Eq]) -> list[Place]:
    """The thin sets where a generic proof breaks down, less those on which the claim is proved anew."""
    places: list[Place] = []
    for equation in doubtful:
        there = None
        try:
            if engine_for(region.model.problem).has_proofs and _is_simple(equation):
                # A hunt among searches is dear, and proves nothing.
                is_hunted = searched(sp.Tuple(*statement.formulas)) and not statement.is_asymptotic
                there = (_with_searches_solved if is_hunted else _find)(statement, region.on(equation))
        except EmptyError:
            continue
        except SymbootError:
            pass
        if there is not None and there.verdict.verdict == PROVED:
            places += [further | {equation} for further in there.exceptions]
        else:
            places.append(frozenset([equation]))
    return places
