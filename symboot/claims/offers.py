"""What a refuted inequality's points say of where it is false, and of a range on which it is true."""

from collections.abc import Callable, Iterator

import numpy as np
import sympy as sp

from symboot.claims.box import Points
from symboot.claims.hunt import Hunt
from symboot.claims.region import EmptyError, Over, Region
from symboot.claims.verdict import number_text
from symboot.problem.parameters import Delta, Domain, exact, rho

ROUND = np.array([float(f"{m}e{k}") for k in range(-4, 5) for m in (1, 2, 5)])
LEAST_SHARE = 0.04  # of the points: a range that keeps fewer is not worth offering
MOST_PROOFS = 4
ENOUGH_FOR_A_REGION = 20  # failing points


def _columns(hunt: Hunt) -> dict[sp.Expr, Points]:
    columns = hunt.box.columns(hunt.points)
    if Delta in columns and rho in columns:
        columns[Delta / rho] = columns[Delta] / columns[rho]
    return columns


def _cuts(hunt: Hunt) -> Iterator[tuple[float, sp.Expr, Domain]]:
    """Ranges of one parameter that leave out every failing point, each with the share of points that it keeps."""
    for key, values in _columns(hunt).items():
        failing = values[hunt.margins < 0]
        own = hunt.region.over.get(key) or hunt.region.domains.get(key, Domain(0, includes_low=True))
        beyond = [(x, own.ends[1]) for x in ROUND[ROUND > failing.max()][:3]]
        beyond += [(own.ends[0], x) for x in ROUND[ROUND < failing.min()][::-1][:3]]
        for rank, (low, high) in enumerate(beyond):
            share = float(np.mean((float(low) <= values) & (values <= float(high))))
            if share > LEAST_SHARE and float(low) < float(high):
                ends = [end if isinstance(end, sp.Expr) else exact(float(end)) for end in (low, high)]
                yield share / (1 + rank % 3), key, Domain(*ends, *(bool(own.holds(end)) for end in ends))


def offer(hunt: Hunt, is_proved_on: Callable[[Region], bool]) -> dict[str, list[str]] | None:
    """An `over` on which the statement is proved: one range narrowed, or else the typical ones."""
    region = hunt.region
    cuts = sorted(_cuts(hunt), key=lambda cut: -cut[0])[:MOST_PROOFS]
    candidates: list[Over] = [{key: domain} for _, key, domain in cuts]
    typical = {
        s: Domain(*map(exact, d.typical), True, True)
        for s, d in region.natural.items()
        if s not in region.over
    }
    columns = hunt.box.columns(hunt.points[hunt.margins < 0])
    if (
        typical
        and not np.all(
            [
                (d.typical[0] <= columns[s]) & (columns[s] <= d.typical[1])
                for s, d in region.natural.items()
                if s in typical
            ],
            axis=0,
        ).any()
    ):
        candidates.append(typical)
    for narrower in candidates:
        try:
            within = region.within(narrower)
        except EmptyError:
            continue
        inside = hunt.box.admitted(hunt.points, within) & (hunt.margins > 0)
        if inside.any() and is_proved_on(within):
            return {str(key): list(map(number_text, domain.ends)) for key, domain in within.over.items()}
    return None


def where_false(hunt: Hunt) -> str | None:
    """The ranges that hold every failing point, as far as they are narrower than those of all points."""
    failed, narrow = hunt.margins < 0, []
    for key, values in _columns(hunt).items() if failed.sum() >= ENOUGH_FOR_A_REGION else ():
        low, high = values[failed].min(), values[failed].max()
        sides = [f"{key} >= {low:.3g}"] * bool(np.mean(values < low) > 0.15)
        narrow += sides + [f"{key} <= {high:.3g}"] * bool(np.mean(values > high) > 0.15)
    return f"at sampled points with {', '.join(narrow)}" if narrow else None
