"""The parts of a model, from the names or expressions that users give."""

from collections.abc import Mapping
from typing import TypeVar

import sympy as sp

from symboot.errors import InputError, suggestion
from symboot.language.parser import CONSTANTS, LOSS_FUNCTIONS, parse
from symboot.problem.labels import u, y, z
from symboot.problem.losses import LOSSES, Loss, user_loss

T = TypeVar("T")
LIKENESS = 0.7  # for a suggestion; stricter than usual, as the choices are listed anyway


def _key(name: str) -> str:
    return str(name).strip().lower().replace("_", "-")


def choose(kind: str, name: str, choices: Mapping[str, T]) -> T:
    """The choice called `name`, whatever its case; `kind` names it in the error."""
    choices = {_key(key): choice for key, choice in choices.items()}
    if _key(name) not in choices:
        hint = f"; choose from {', '.join(choices)}" + suggestion(_key(name), choices, cutoff=LIKENESS)
        raise InputError(f"unknown {kind} '{name}'{hint}")
    return choices[_key(name)]


def loss_from(loss: str | sp.Expr, second_stage: bool = False) -> Loss:
    """A loss by its name, or from an expression in y and z; in a second stage, u too."""
    if isinstance(loss, sp.Expr):
        return user_loss(loss, second_stage)
    if (
        not isinstance(loss, str)
        or _key(loss) in map(_key, LOSSES)
        or (loss.strip().isalpha() and len(loss) > 1)
    ):
        return choose("loss", loss, LOSSES)
    return user_loss(parse(loss, {"y": y, "z": z, "u": u} | CONSTANTS, LOSS_FUNCTIONS), second_stage)
