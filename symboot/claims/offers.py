"""What a refuted inequality's points say of where it is false, and of a range on which it is true."""

import contextlib
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import sympy as sp

from symboot.algebra.domain import EmptyError
from symboot.claims.box import Points
from symboot.claims.hunt import Hunt
from symboot.claims.ranges import number_text
from symboot.claims.statement import Statement
from symboot.engines.proofs import Arguer
from symboot.errors import NoAnswerError
from symboot.problem.parameters import NONNEGATIVE, Delta, Domain, exact, rho

ROUND = np.array([float(f"{m}e{k}") for k in range(-4, 5) for m in (1, 2, 5)])
LEAST_SHARE = 0.04  # of the points: a range that keeps fewer is not worth offering
MOST_PROOFS = 4
NOTABLE_SHARE = 0.15
ENOUGH_FOR_A_REGION = 20  # failing points


class _Cut(NamedTuple):
    share: float
    key: sp.Expr
    side: int
    domain: Domain


def _columns(hunt: Hunt, points: Points) -> dict[sp.Expr, Points]:
    columns = hunt.box.columns(points)
    if Delta in columns and rho in columns:
        columns[Delta / rho] = columns[Delta] / columns[rho]
    return columns


def _cuts(hunt: Hunt, spread: Points, tried: Counter[tuple[sp.Expr, int]]) -> Iterator[_Cut]:
    """Ranges of one parameter that leave out every failing point, by more each time that one is tried again."""
    everywhere = _columns(hunt, spread)
    for key, failing in _columns(hunt, hunt.points[hunt.margins < 0]).items():
        own = hunt.region.over.get(key) or hunt.region.domains.get(key, NONNEGATIVE)
        for side, beyond in ((1, ROUND[failing.max() < ROUND]), (-1, ROUND[failing.min() > ROUND][::-1])):
            for end in beyond[2 * tried[key, side] :][:1].tolist():
                share = float(np.mean(side * everywhere[key] >= side * end))
                low, high = (exact(end), own.ends[1]) if side == 1 else (own.ends[0], exact(end))
                if share > LEAST_SHARE and low < high:
                    yield _Cut(share / 2 ** tried[key, side], key, side, own.between(low, high))


def offer(hunt: Hunt, chain: Sequence[Statement], spread: Points) -> dict[str, list[str]] | None:
    """An `over` on which every link is proved: one range narrowed, or else the typical ones.

    `spread` are points all over the region, by which a range's size is judged.
    """
    region, arguer, tried = hunt.region, Arguer(thorough=False), Counter[tuple[sp.Expr, int]]()
    hunt.add(hunt.box.on_thresholds(spread[::4]), resolve=False)
    unranged = {symbol: x.typical for symbol, x in region.natural.items() if symbol not in region.over}
    typical = {
        symbol: Domain(exact(low), exact(high), True, True) for symbol, (low, high) in unranged.items()
    }
    for attempt in range(MOST_PROOFS + 1):
        cuts = _cuts(hunt, spread, tried) if attempt < MOST_PROOFS else ()
        cut = max(cuts, key=lambda cut: cut.share, default=None)
        with contextlib.suppress(EmptyError, NoAnswerError):
            within = region.within({cut.key: cut.domain} if cut else typical)
            margins = hunt.margins[hunt.box.admitted(hunt.points, within)]
            if np.any(margins > 0) and margins.min() >= 0 and all(x.argument(arguer, within) for x in chain):
                return {str(key): list(map(number_text, domain.ends)) for key, domain in within.over.items()}
        if cut is None:
            break
        tried[cut.key, cut.side] += 1
        hunt.add(hunt.box.at(arguer.proofs.suspects()), resolve=False)
    return None


def where_false(hunt: Hunt, spread: Points, margins: Points) -> str | None:
    """The bounds that every failing point keeps, as far as they leave out a good share of `spread`."""
    everywhere, narrow = _columns(hunt, spread), []
    for key, values in _columns(hunt, hunt.points[hunt.margins < 0]).items():
        low, high = values.min(), values.max()
        narrow += [f"{key} >= {low:.3g}"] * bool(np.mean(everywhere[key] < low) > NOTABLE_SHARE)
        narrow += [f"{key} <= {high:.3g}"] * bool(np.mean(everywhere[key] > high) > NOTABLE_SHARE)
    is_seen = narrow and np.count_nonzero(margins < 0) >= ENOUGH_FOR_A_REGION
    return f"at sampled points with {', '.join(narrow)}" if is_seen else None
