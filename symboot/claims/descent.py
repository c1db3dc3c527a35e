"""Going downhill from a hunt's thinnest margins: a compass search from several points at once."""

import math

import numpy as np

from symboot.claims.box import Points
from symboot.claims.hunt import Hunt

FIRST_STEP, LONGEST_STEP = 0.12, 0.5  # as shares of a range, in logs
LEAST_GAIN = 1e-5  # the share of the margin that a move must take off
NEAR = 0.3  # as a share of a range: starts nearer than this on every axis would find the same dip
ROUNDS_IN_A_TIE = 12  # each point there needs higher precision
FAR_DECADES = (30, 100, 200, 300)
STEADY = 0.5  # a fall that keeps this share of its pace over the last decades may have no floor


def descend(hunt: Hunt, starts: Points, resolve: bool = True) -> None:
    """Each search goes on for as long as it gains. Without `resolve`, none starts where the sides tie."""
    box, effort = hunt.box, hunt.effort
    if not box.axes or not len(starts) or hunt.has_found:
        return
    points, margins, steps = starts, hunt.add(starts, resolve), np.full(len(starts), FIRST_STEP)
    in_tie, last = (abs(margins) < hunt.resolution) & resolve, np.zeros_like(starts)
    moves = np.vstack([np.eye(len(box.axes)), -np.eye(len(box.axes))])
    for done in range(effort.rounds):
        # A search that sinks into a tie is following the sides to where they merge, and ends there.
        floor = np.where(in_tie & (done < ROUNDS_IN_A_TIE), 0, hunt.resolution)
        live = (steps > effort.finest_step) & (margins > floor)
        if not live.any() or hunt.has_found or hunt.failure:
            return
        points, margins, steps = points[live], margins[live], steps[live]
        last, in_tie = last[live], in_tie[live]
        # Ridges such as α·r = 1 run across the axes, so the last gain is repeated, and more is tried at random.
        oblique = box.rng.standard_normal((len(points), len(moves) if hunt.is_exact else 1, len(box.axes)))
        directions = np.concatenate([np.broadcast_to(moves, (len(points), *moves.shape)), oblique], axis=1)
        jumps = np.concatenate([directions * steps[:, None, None] * box.spans, 2 * last[:, None]], axis=1)
        tried = box.clipped(np.maximum(points, box.low)[:, None] * np.exp(jumps))  # [start, move, axis]
        is_new = (tried != points[:, None]).any(axis=2)
        found = np.full(is_new.shape, math.inf)
        for tied in (True, False):
            chosen = is_new & (in_tie == tied)[:, None]
            found[chosen] = np.nan_to_num(hunt.add(tried[chosen], resolve=tied), nan=math.inf)
        best = (np.arange(len(points)), found.argmin(axis=1))
        gained = found[best] < margins * (1 - LEAST_GAIN)
        # Moves that gain one by one are tried together next.
        together = ((found < margins[:, None])[:, : len(moves), None] * jumps[:, : len(moves)]).sum(axis=1)
        last = np.where(gained[:, None], (together + jumps[best]) / 2, 0)
        points = np.where(gained[:, None], tried[best], points)
        margins = np.where(gained, found[best], margins)
        steps = np.where(gained, np.minimum(1.5 * steps, LONGEST_STEP), steps / 3)


def follow_ends(hunt: Hunt) -> None:
    """Exact points far beyond the window, where a log or a small power may yet cross its bound."""
    box = hunt.box
    if not box.axes or not len(hunt.points) or hunt.failure:
        return
    lowest = hunt.points[np.argmin(np.where(hunt.margins > 0, hunt.margins, math.inf))]
    for start in np.unique(np.vstack([box.plain([1], 1), lowest]), axis=0):
        for way in box.ways_out(start):
            margins = []
            for decades in FAR_DECADES:
                point = np.where(way, [float(f"1e{int(side) * decades}") for side in way], start)
                values = box.exactly(point)
                margin = hunt.difference(values) if hunt.region.admits(values) else None
                if not margin:
                    break
                if margin < 0 or hunt.statement.relation == "==":
                    hunt.record(point[None], np.array([-1.0]))
                    return
                margins.append(margin)
            else:
                far, farther, farthest = margins[-3:]
                if farther - farthest > STEADY * (far - farther) > hunt.resolution * far:
                    moved = (
                        f"{key} = {x:g}" for key, x, side in zip(box.axes, point, way, strict=True) if side
                    )
                    hunt.still_falling = ", ".join(moved)


def best_starts(hunt: Hunt) -> Points:
    """Low points that are not near one another.

    Sides that merge at large α hold the lowest margins of all, so each decade of margin gets some starts too.
    """
    count, margins = hunt.effort.starts, hunt.margins
    logs = np.log(np.maximum(hunt.points, hunt.box.low)) / hunt.box.spans
    is_close = margins < 100 * hunt.resolution
    groups = [(is_close, 1 + count // 16), (~is_close, count)]
    groups += [((low <= margins) & (margins < 10 * low), count // 4) for low in (0.01, 0.1, 1)]
    chosen: list[int] = []
    for group, wanted in groups:
        rows = np.flatnonzero(group & (margins > 0))
        rows = rows[np.argsort(margins[rows], kind="stable")]
        for index in range(wanted):
            for other in chosen[-1:] if index else chosen:
                rows = rows[abs(logs[rows] - logs[other]).max(axis=1, initial=0) > NEAR]
            chosen += rows[:1].tolist()
    return hunt.points[chosen]
