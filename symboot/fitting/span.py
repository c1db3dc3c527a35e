"""The span of the samples. A ridge fit lies in it, and so does its limit, the fit of least norm."""

from typing import NamedTuple

import numpy as np

from symboot.fitting.losses import Array

DEPENDENT = 1e-13
"""A column this near the span of others, relative to its own length, differs from it only by rounding."""
LEFT_BY_ROUNDING = 1e-11  # of a sum over all eigenvectors


class Span(NamedTuple):
    """X = design·basisᵀ, with orthonormal columns in `basis` and independent ones in `design`."""

    design: Array
    basis: Array


class Factors(NamedTuple):
    """A span whose design is left·triangle, up to the scale of each row; `left` has orthonormal columns."""

    span: Span
    left: Array
    triangle: Array
    lower: bool


def factorise(X: Array) -> Factors:
    """Right for any rank, and whatever the scales of the columns, but several times slower than a fit."""
    lengths = np.linalg.norm(X, axis=0)
    row_scales = abs(X / np.where(lengths > 0, lengths, 1)).max(axis=1, keepdims=True)
    left, rows, order = _pivoted_qr(X / np.where(row_scales > 0, row_scales, 1))
    unsorted = np.argsort(order)
    if len(rows) == X.shape[1]:
        return Factors(Span(X[:, order], np.eye(len(order))[unsorted]), left, rows, lower=False)
    basis, triangle = np.linalg.qr(rows.T)
    return Factors(Span(row_scales * left @ triangle.T, basis[unsorted]), left, triangle.T, lower=True)


def gram_spectrum(X: Array) -> Array:
    """The eigenvalues of XᵀX that are more than rounding."""
    spectrum = np.linalg.eigvalsh(X.T @ X if len(X) > X.shape[1] else X @ X.T)
    return spectrum[spectrum > DEPENDENT * spectrum.max(initial=0)]


def weighted_spectrum(X: Array, weights: Array) -> tuple[Array, Array, float]:
    """`gram_spectrum`, with the mean of the columns' `weights` along each eigenvector, and the weight left over."""
    if (weights == 1).all():
        spectrum = gram_spectrum(X) if X.size else np.zeros(0)
        return spectrum, np.ones(len(spectrum)), len(weights) - len(spectrum)
    _, singular, vectors = np.linalg.svd(X, full_matrices=False)
    seen = singular > DEPENDENT * singular.max(initial=0)
    along = vectors[seen] ** 2 @ weights
    left = float(weights.sum() - along.sum())
    return singular[seen] ** 2, along, left if left > LEFT_BY_ROUNDING * weights.sum() else 0.0


def _pivoted_qr(X: Array) -> tuple[Array, Array, Array]:
    """Q, R and an order with X[:, order] = Q·R, where R has as many rows as X has rank.

    Unlike LAPACK's, it drops what rounding leaves of a long dependent column, which may outweigh a short
    independent one.
    """
    outer, R = np.linalg.qr(X) if len(X) > X.shape[1] else (None, X.copy())
    order, negligible, mirrors = np.arange(X.shape[1]), DEPENDENT * np.linalg.norm(X, axis=0), []
    for k in range(len(R)):
        rest = R[k:, k:]
        lengths = np.sqrt(np.einsum("ij,ij->j", rest, rest))
        spent = lengths <= negligible[order[k:]]
        if spent.all():
            break
        rest[:, spent] = 0
        pivot = k + int(np.argmax(lengths * ~spent))
        R[:, [k, pivot]], order[[k, pivot]] = R[:, [pivot, k]], order[[pivot, k]]
        mirror = rest[:, 0].copy()
        mirror[0] += np.copysign(lengths[pivot - k], mirror[0])
        mirrors.append(mirror / np.linalg.norm(mirror))
        _reflect(rest, mirrors[-1])
    Q = np.eye(len(R), len(mirrors))
    for k in reversed(range(len(mirrors))):
        _reflect(Q[k:, k:], mirrors[k])
    return Q if outer is None else outer @ Q, np.triu(R[: len(mirrors)]), order


def _reflect(block: Array, mirror: Array) -> None:
    block -= np.outer(2 * mirror, mirror @ block)
