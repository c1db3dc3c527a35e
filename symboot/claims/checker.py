"""Checking one claim: read it, have it judged, and state what the verdict rests on."""

import math
import re
from collections.abc import Mapping, Sequence

import sympy as sp

from symboot.api.model import Model, as_model
from symboot.claims import witnesses
from symboot.claims.findings import Finding, judged
from symboot.claims.ranges import range_latex, ranges_text
from symboot.claims.reading import parse_claim
from symboot.claims.side_conditions import side_conditions
from symboot.claims.statement import Statement, chain_latex, space_of
from symboot.claims.verdict import PROVED, SUPPORTED, UNDECIDED, VERDICTS, Verdict
from symboot.errors import InputError, suggestion
from symboot.language.moving import require_reachable
from symboot.language.ranges import ranges_from
from symboot.language.region import Region, widest
from symboot.language.space import Space
from symboot.language.values import Count, Scalar, check_fixed
from symboot.problem.calculus import with_operands
from symboot.support import display
from symboot.support.exclusive import exclusive
from symboot.support.remarks import silence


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
    region = _region(links[0], space_of(links, setup), {**within, **(over or {})} if within else over or {})
    with silence():
        finding = _with_rounding(judged(links, region), links)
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
def _region(claim: Statement, space: Space, over: Mapping[str, Sequence[Scalar]]) -> Region:
    limit, model = claim.limit, space.model
    is_moving = claim.is_asymptotic and space.moves_in(limit)
    ranges = ranges_from(over, space, products=is_moving)
    space = Space(space.model.within(ranges), *space.formulas).naming(*ranges, limit.variable, limit.point)
    check_fixed(model.fixed, space.domains | ranges)
    if claim.is_asymptotic:
        require_reachable(limit, ranges, model.fixed)
    region = Region.of(space, ranges, limit.variable if is_moving else None)
    if not witnesses.has_interior(region):
        conditions = ", ".join(f"{display.text(x)} {domain}" for x, domain in region.coupled)
        raise InputError(
            f"no parameters were found inside their ranges with {conditions}; widen one, or use `set`"
        )
    return region


def _with_rounding(finding: Finding, links: Sequence[Statement]) -> Finding:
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
