"""A covariance as users give it: by name, as an array, or as a file."""

from __future__ import annotations

import os
import re
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

import sympy as sp

from symboot.errors import InputError
from symboot.language.values import symbolic
from symboot.problem.covariance import ANY, IDENTITY, Autoregressive, Covariance, Eigenvalues
from symboot.support.files import reading

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

Given: TypeAlias = "str | os.PathLike[str] | ArrayLike | Covariance"
FORMS = "identity, any, ar1(0.8), spectrum(0.1: 0.5, 1.9: 0.5), or a file of a matrix or of its eigenvalues"
SHARES_ROUNDING = 1e-6
WIDEST = 10**50  # of an eigenvalue or its inverse, so that a few of them multiply to a float
MOST_CORRELATION = 1 - sp.Rational(1, 10**9)
_CALL = re.compile(r"\s*(ar1|ar\(1\)|spectrum)\s*\((.*)\)\s*", re.IGNORECASE | re.DOTALL)


def covariance_from(given: Given, folder: Path = Path()) -> Covariance:
    """A file is looked for from `folder`."""
    if isinstance(given, Covariance):
        return given
    if isinstance(given, str):
        if named := {"identity": IDENTITY, "any": ANY}.get(given.strip().lower()):
            return named
        if call := _CALL.fullmatch(given):
            return _spectrum(call[2]) if call[1].lower() == "spectrum" else _autoregressive(call[2])
    from symboot.language import matrices, matrix_files  # late, as they need NumPy

    if not isinstance(given, str | os.PathLike):
        return _listed(matrices.eigenvalues(given))
    if not os.path.isfile(folder / given):
        raise InputError(f"the covariance '{str(given)[:80]}' is no file, and no name; write {FORMS}")
    with reading(given):
        return _listed(matrices.eigenvalues(matrix_files.read(folder / given)))


def _number(meaning: str, text: str) -> sp.Rational:
    value = symbolic(meaning, text, ())
    if not value.is_number:
        raise InputError(f"{meaning} must be a number, not {text.strip()}")
    return value if value.is_Rational else sp.Rational(str(value.evalf(50)))


def _short(value: sp.Rational) -> str:
    return min(str(value), f"{float(value):.6g}", key=lambda text: (sp.Rational(text) != value, "/" in text))


def _autoregressive(text: str) -> Covariance:
    phi = _number("the correlation of ar1", text)
    if abs(phi) > MOST_CORRELATION:
        raise InputError(
            f"the correlation of ar1 must be between -1 and 1, and 1e-9 short of either, not {text}"
        )
    return Autoregressive(f"ar1({_short(phi)})", abs(phi)) if phi else IDENTITY


def _spectrum(text: str) -> Covariance:
    rows = [entry.split(":") for entry in text.strip().removesuffix(",").split(",")]
    if any(len(row) not in (2, 3) for row in rows):
        raise InputError(
            "write a spectrum as eigenvalue: share, with the teacher's energy as a third field if it has one,"
            f" as in spectrum(0.1: 0.5: 3, 1.9: 0.5), not spectrum({text[:80]})"
        )
    meanings = ("an eigenvalue", "a share", "the teacher's energy")
    shares = Counter[tuple[sp.Expr, sp.Expr]]()
    entries = [list(map(_number, meanings, row)) for row in rows]
    for entry in entries:
        for meaning, value in zip(meanings, entry, strict=False):
            if value < 0:
                raise InputError(
                    f"{meaning} must not be negative, and one in the spectrum is {_short(value)}"
                )
        shares[entry[0], (*entry, sp.S.One)[2]] += entry[1]
    if abs(shares.total() - 1) > SHARES_ROUNDING:
        raise InputError(f"the shares of a spectrum must sum to 1, not {float(shares.total()):.7g}")
    values, energies = zip(*(kept := sorted(key for key in shares if shares[key])), strict=True)
    if any(values) and not any(x * t for x, t in kept):
        raise InputError("the teacher's energy is zero wherever the eigenvalue is not, so rho would be zero")
    name = f"spectrum({', '.join(': '.join(map(_short, entry)) for entry in entries)})"
    return _checked(
        Eigenvalues(name, values, tuple(map(shares.get, kept)), energies if len({*energies}) > 1 else None)
    )


def _listed(values: list[float]) -> Covariance:
    counts = Counter(sorted(values))
    name = f"of {len(values):,} eigenvalues"
    return _checked(Eigenvalues(name, tuple(counts), tuple(counts.values()), count=len(values)))


def _checked(covariance: Eigenvalues) -> Covariance:
    positive = [x for x in covariance.values if x]
    if not positive:
        raise InputError("every eigenvalue of the covariance is zero, so the features are all zero")
    if positive[0] * WIDEST < 1 or positive[-1] > WIDEST:
        raise InputError("an eigenvalue is past the limits of 1e-50 and 1e50; rescale the features")
    return IDENTITY if tuple(map(float, covariance.values)) == (1,) else covariance
