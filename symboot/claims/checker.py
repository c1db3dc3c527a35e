"""Checking one claim: read it, hand it to the right judge, and state what the verdict rests on."""

import contextlib
import math
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import sympy as sp

from symboot.algebra.domain import Domain, EmptyError
from symboot.api.model import Model, as_model
from symboot.claims import witnesses
from symboot.claims.asymptotic import Asymptotics
from symboot.claims.identity import Identity
from symboot.claims.inequality import Inequality
from symboot.claims.side_conditions import side_conditions
from symboot.claims.statement import Statement, chain_latex, parse_claim, space_of
from symboot.claims.verdict import (
    PROVED,
    REFUTED,
    SUPPORTED,
    UNDECIDED,
    VERDICTS,
    Verdict,
    range_latex,
    ranges_text,
)
from symboot.engines.choice import engine_for
from symboot.engines.optima import without_searches
from symboot.errors import InputError, NoAnswerError, SymbootError, UnsupportedError, suggestion
from symboot.language.moving import require_reachable
from symboot.language.ranges import ranges_from
from symboot.language.region import Over, Place, Region, widest
from symboot.language.setup import Setup
from symboot.language.space import Space
from symboot.language.values import Count, Scalar, check_fixed, untangled
from symboot.problem.calculus import searched, with_operands
from symboot.problem.parameters import Parameter, offset
from symboot.support import display
from symboot.support.exclusive import exclusive
from symboot.support.remarks import silence
from symboot.theory.series.moving import OpenSignError

WEAKEST_FIRST = (REFUTED, UNDECIDED, SUPPORTED, PROVED)
ABS_OFFSET = Parameter("abs_offset", positive=True)
LEAST_OFFSET = sp.Rational(
    1, 1000
)  # that is hunted, beside 0: a smaller intercept has its digits only in Arb


class _Finding(NamedTuple):
    verdict: Verdict
    exceptions: Sequence[Place] = ()
    window: Over | None = None
    """The ranges that were searched, where the verdict rests on that."""


def check(
    claim: str,
    model: Model | str = "ridge",
    *,
    set: Mapping[str, Scalar] | None = None,
    over: Mapping[str, Sequence[Scalar]] | None = None,
    expect: str | None = None,
    resamples: Count | None = None,
    simulate: Mapping[str, Scalar] | int | None = None,
    **parameters: Scalar,
) -> Verdict:
    """Check a `claim` about a `model`, given as an object or by name. The result works in an `assert`.

    Parameters are fixed by keyword or in `set`, and given ranges in `over`. The others take all their values:
    no default is ever used. `expect` is the verdict that passes, `resamples` applies to every estimate, and
    `simulate={"d": 200}` also holds both sides to a simulation.

    >>> import symboot as sb
    >>> sb.check("var_jk <= 2*var_true", over={"lam": ["1/8", "inf"]}).verdict
    'proved'
    >>> sb.check("var_jk - var_true ~ Delta/alpha").correction
    'var_jk - var_true ~ Delta/alpha^2'
    """
    if expect is not None and expect not in VERDICTS:
        hint = suggestion(str(expect), VERDICTS) or f"; choose from {', '.join(VERDICTS)}"
        raise InputError(f"expect = '{expect}' is not a verdict{hint}")
    named = as_model(model)
    stated = side_conditions(claim)
    values, within = stated.values, stated.ranges
    links = parse_claim(stated.claim, named, values, set or {}, parameters)
    setup = space_of(links, named).fixing(values).fixing(set or {}).fixing(parameters).model
    links = [link.with_resamples(resamples) for link in links]
    region = _region(links, setup, {**within, **(over or {})} if within else over or {})
    with silence():
        finding = _with_rounding(_weakest(links, region), links)
    verdict = stated.respected_in(finding.verdict)
    limit = str(links[0].limit) if links[0].is_asymptotic else None
    if simulate is not None:
        from symboot.claims.by_simulation import confronted

        verdict = confronted(
            verdict, links, region, simulate if isinstance(simulate, Mapping) else {"d": simulate}
        )
    ranges = {**region.over, **(finding.window or {})}
    places = [sorted(place, key=display.text) for place in widest(finding.exceptions)]
    in_words = [limit and f"as {limit}", *map(display.text, setup.settings()), ranges_text(ranges)]
    in_words += [] if resamples is None else [f"{resamples} resamples"]
    typeset = [links[0].limit.latex()] * bool(limit) + [*map(display.latex, setup.settings())]
    typeset += [*(range_latex(*bound) for bound in ranges.items()), *map(_excluded, places)]
    return verdict.but(
        label=claim,
        claim=claim,
        limit=limit,
        exceptions=tuple(" and ".join(map(display.text, place)) for place in places),
        conditions=", ".join(filter(None, in_words)),
        expect=expect,
        formula=chain_latex(links) + (rf"\quad ({', '.join(typeset)})" if typeset else ""),
    )


def _excluded(place: Sequence[sp.Eq]) -> str:
    sides = (
        ", ".join(display.latex(x, slashes=True) for x in side)
        for side in zip(*(eq.args for eq in place), strict=True)
    )
    return r" \ne ".join(side if len(place) == 1 else f"({side})" for side in sides)


@exclusive
def _region(links: Sequence[Statement], model: Setup, over: Mapping[str, Sequence[Scalar]]) -> Region:
    space = space_of(links, model)
    limit = links[0].limit
    is_moving = links[0].is_asymptotic and space.moves_in(limit)
    ranges = ranges_from(over, space, products=is_moving)
    space = Space(space.model.within(ranges), *space.formulas).naming(*ranges, limit.variable, limit.point)
    check_fixed(model.fixed, space.domains | ranges)
    if links[0].is_asymptotic:
        require_reachable(limit, ranges, model.fixed)
    region = Region.of(space, ranges, limit.variable if is_moving else None)
    if not witnesses.has_interior(region):
        conditions = ", ".join(f"{display.text(x)} {domain}" for x, domain in region.coupled)
        raise InputError(
            f"no parameters were found inside their ranges with {conditions}; widen one, or use `set`"
        )
    return region


@exclusive
def _weakest(links: Sequence[Statement], region: Region) -> _Finding:
    """A chain is as strong as its weakest link."""
    findings = []
    for link in links:
        findings.append(_find(link, region, links))
        if findings[-1].verdict.verdict == REFUTED:
            break
    weakest = min(range(len(findings)), key=lambda i: WEAKEST_FIRST.index(findings[i].verdict.verdict))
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
    places = [place for each in findings for place in each.exceptions] if verdict.holds else []
    return _Finding(verdict, places, findings[weakest].window)


def _with_rounding(finding: _Finding, links: Sequence[Statement]) -> _Finding:
    """A SciPy law's moments are floats, so algebra on them is no proof."""
    atoms = with_operands(*(formula for link in links for formula in link.formulas))
    if all(fit.weights.digits == math.inf for atom in atoms for fit in atom.fits):
        return finding
    verdict = finding.verdict
    reason = f"{verdict.reason}, but with a law's moments rounded to floats"
    if verdict.verdict == PROVED:
        verdict = verdict.but(verdict=SUPPORTED, reason=reason, certificate=None)
    elif re.search(r"\d{12}", verdict.first_difference or ""):  # a rounded moment is part of the difference
        verdict = Verdict(UNDECIDED, reason)
    return finding._replace(verdict=verdict)


def _find(statement: Statement, region: Region, chain: Sequence[Statement] = ()) -> _Finding:
    try:
        if finding := _with_searches_solved(statement, region):
            return finding
        if statement.is_asymptotic:
            return _at_the_limit(statement, region)
        if offset in region.domains and region.domains[offset].low <= 0:
            return _for_each_sign(statement, region, chain)
        judge = (
            Identity(statement, region)
            if statement.relation == "=="
            else Inequality(statement, region, chain)
        )
        verdict = judge.decide()
    except (NoAnswerError, UnsupportedError) as error:
        return _Finding(Verdict(UNDECIDED, str(error)))
    rests_on_window = verdict.verdict == SUPPORTED or (verdict.verdict != PROVED and not judge.is_exact)
    return _Finding(verdict, judge.exceptions, judge.hunt.box.window() if rests_on_window else None)


def _for_each_sign(statement: Statement, region: Region, chain: Sequence[Statement]) -> _Finding:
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
    verdict, _, window = min(findings, key=lambda each: WEAKEST_FIRST.index(each.verdict.verdict))
    if verdict.verdict == SUPPORTED:
        verdict = verdict.but(reason=f"{verdict.reason}, and likewise for any other sign of the offset")
    places = [place for each in findings for place in each.exceptions]
    return _Finding(verdict.but(correction=None), places, window)


def _with_searches_solved(statement: Statement, region: Region) -> _Finding | None:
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
    return _Finding(verdict.but(reason=reason), [*places, *_exceptions(statement, region, doubtful)], window)


def _at_the_limit(statement: Statement, region: Region) -> _Finding:
    try:
        series = Asymptotics(statement, region)
        verdict = series.decide()
        doubtful = series.doubtful_values() if verdict.verdict == PROVED else []
    except OpenSignError as split:
        return _on_each_side(statement, region, split)
    return _Finding(verdict, _exceptions(statement, region, doubtful))


def _on_each_side(statement: Statement, region: Region, split: OpenSignError) -> _Finding:
    """A claim must hold on both sides of a threshold."""
    findings = {}
    for condition, domain in split.sides().items():
        with contextlib.suppress(EmptyError):
            side = region.within({split.key: domain})
            found = _find(statement, side)
            if found.verdict.verdict == REFUTED and not witnesses.has_interior(side):
                found = _Finding(Verdict(UNDECIDED, "no parameters were found; exclude that with `over`"))
            findings[display.text(condition)] = found
    if not findings:
        raise EmptyError(f"the ranges leave no room on either side of {display.text(split.equality)}")
    where, (verdict, *_) = min(
        findings.items(), key=lambda item: WEAKEST_FIRST.index(item[1].verdict.verdict)
    )
    if verdict.holds:
        places = [place for each in findings.values() for place in each.exceptions]
        reasons = {side: each.verdict.reason for side, each in findings.items()}
        reason = "; ".join(f"if {side}, {why}" for side, why in reasons.items())
        if len({*reasons.values()}) == 1:
            reason = f"on each side of {display.text(split.equality)}, {verdict.reason}"
        return _Finding(verdict.but(reason=reason), places + _exceptions(statement, region, split.places))
    false = {side: each.verdict for side, each in findings.items() if each.verdict.verdict == REFUTED}
    regions = [f"{side} and ({each.region})" if each.region else side for side, each in false.items()]
    everywhere = len(false) == len(findings) and not any(each.region for each in false.values())
    is_shared = len({each.verdict.correction for each in findings.values()}) == 1
    return _Finding(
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
        is_proved = there is not None and there.verdict.verdict == PROVED
        places += (
            [further | {equation} for further in there.exceptions]
            if there and is_proved
            else [frozenset([equation])]
        )
    return places
