"""How far a fit moves when one sample is left out, where a Newton step is too rough.

Without a rare category's only positive sample, for one, the loss there flattens and the fit runs on.
Coordinates are those in which the full fit's Hessian is the identity, so W is X times a root of its inverse. For
k deletions at once, moves have shape (k, d), and the shifts of the predictions have shape (k, n).
"""

import functools

import numpy as np

from symboot.fitting.losses import Array, ArrayLoss

MAX_STEPS = 50  # most deletions take one, and few more than ten
SMALL_FIRST_STEP = 0.03  # of the move: such a correction is taken on trust, and is the last
SMALL_STEP = 0.005  # the same for later ones, where the loss has shown that it may be far flatter than it was
LONGEST_STEP = 3  # times the one that the full fit's curvature suggests; a first try is no less than a third
MAX_CUTS = 30  # of a step that overshoots, each by half

_dot = functools.partial(np.vecdot, keepdims=True)


class Deletions:
    """The objectives without each of the samples `rows`, around the fit whose predictions are z, in W's precision."""

    def __init__(self, W: Array, y: Array, z: Array, loss: ArrayLoss) -> None:
        self._W, self._y, self._z, self._loss = W, y.astype(W.dtype), z.astype(W.dtype), loss
        self._slope, self._curvature = loss.slope(self._y, self._z), loss.curvature(self._y, self._z)

    def _excess(self, rows: Array, shifts: Array) -> Array:
        """Each sample's slope, less what the full fit's quadratic model expects of it."""
        slopes = self._loss.slope(self._y, self._z - shifts)
        slopes[np.arange(len(rows)), rows] = 0
        slopes -= self._slope
        slopes += self._curvature * shifts
        return slopes

    def _energy(self, rows: Array, moves: Array) -> Array:
        """Squared lengths, as the Hessian without the sample measures them."""
        return _dot(moves, moves) - self._curvature[rows, None] * _dot(moves, self._W[rows]) ** 2

    @np.errstate(all="ignore")
    def refined(self, rows: Array, moves: Array, shifts: Array) -> Array:
        """θ̂ − θ₋ᵢ from its Newton step `moves`, by nonlinear conjugate gradients. `shifts` is overwritten."""
        W, found, places = self._W, moves.copy(), np.arange(len(rows))
        excess, direction, last_pull, last_energy = self._excess(rows, shifts), 0 * moves, 0 * moves, np.inf
        # A Newton step that runs into a wall of the loss, or overflows, is first cut back.
        descent = self._energy(rows, moves)
        wild = ~(_dot(excess, shifts) - _dot(moves, moves) > -descent / 2)[:, 0]
        moves = moves.copy()
        moves[wild], shifts[wild], excess[wild] = self._along(
            rows[wild], 0 * moves[wild], 0 * shifts[wild], moves[wild], descent[wild]
        )
        for count in range(MAX_STEPS):
            pull, own, curvature = excess @ W - moves, W[rows], self._curvature[rows, None]
            # By Sherman and Morrison, the Hessian without the sample.
            step = pull + own * curvature * _dot(own, pull) / (1 - curvature * _dot(own, own))
            direction = step + np.fmax(_dot(step, pull - last_pull) / last_energy, 0) * direction
            direction = np.where(_dot(direction, pull) > 0, direction, step)
            small = SMALL_STEP if count else SMALL_FIRST_STEP
            done = (_dot(step, pull) <= small**2 * self._energy(rows, moves))[:, 0]
            found[places[done]] += step[done]
            state = places, rows, moves, shifts, direction, pull, _dot(step, pull)
            places, rows, moves, shifts, direction, last_pull, last_energy = (a[~done] for a in state)
            if not len(rows):
                break
            moves, shifts, excess = self._along(rows, moves, shifts, direction, _dot(direction, last_pull))
            found[places] = moves
        return found

    def _along(
        self, rows: Array, moves: Array, shifts: Array, direction: Array, descent: Array
    ) -> tuple[Array, Array, Array]:
        """Moves, shifts and excess near the least objective along `direction`, where it starts with that descent."""
        change = direction @ self._W.T

        def at(length: Array) -> tuple[Array, Array]:
            excess = self._excess(rows, shifts + length * change)
            return excess, _dot(excess, change) - _dot(moves + length * direction, direction)

        # The secant's root, which an exponential wall would put next to zero.
        steepness = np.nan_to_num(1 - at(np.ones_like(descent))[1] / descent, nan=np.inf)
        length = 1 / np.clip(steepness, 1 / LONGEST_STEP, LONGEST_STEP)
        for _ in range(MAX_CUTS):
            excess, left = at(length)
            overshot = ~(left > -descent / 2)
            if not overshot.any():
                break
            length[overshot] /= 2
        return moves + length * direction, shifts + length * change, excess
