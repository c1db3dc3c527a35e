"""A quantity: an expression in biases, variances and overlaps, tied to a model, with its four views."""

from __future__ import annotations

import dataclasses
import functools
import numbers
import operator
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import sympy as sp

from symboot import engines
from symboot.errors import InputError
from symboot.language.values import fixed_with
from symboot.problem.atoms import OfScheme, Placeholder, atoms_in
from symboot.problem.names import QUANTITIES
from symboot.problem.parameters import POSITIVE, REAL, Domain, alpha, exact, r, resample_count, substitute
from symboot.problem.weights import WeightLaw
from symboot.support import display

if TYPE_CHECKING:
    from symboot.api.model import Model
    from symboot.theory.series.expansion import Expansion
    from symboot.theory.series.results import Rate, Series

RESAMPLES = Domain(1, includes_low=True, typical=(2, 200))


def _arithmetic(
    operation: Callable[[Any, Any], Any],
) -> tuple[Callable[..., Quantity], Callable[..., Quantity]]:
    def apply(self: Quantity, other: Any, reflected: bool = False) -> Any:
        if isinstance(other, Quantity):
            operand = other.formula
            shared_model([self, other])
        elif isinstance(other, numbers.Number | sp.Expr):
            operand = exact(other)
        else:
            return NotImplemented
        operands = (operand, self.formula) if reflected else (self.formula, operand)
        return Quantity(self.model, exact(operation(*operands), "the result"))

    return apply, functools.partialmethod(apply, reflected=True)  # type: ignore[return-value]


class Quantity(display.Displayable):
    """See it as a closed form (`expr`), a series (`series`, `rate`), numbers (`evaluate`) or `simulate` it.

    Every view takes parameter values as keywords, and `resamples=B` for a finite number of resamples.
    """

    _op_priority = 20.0  # SymPy then leaves `lam * quantity` to us

    def __init__(self, model: Model, formula: sp.Expr) -> None:
        self.model = model
        self.formula = formula
        """A SymPy expression in the parameters and in placeholders for the atoms."""
        for law in self.laws:
            law.at(model.fixed)  # checks the law's arguments
        for meaning, expr, domain in self._of_resamples:
            if (value := substitute(expr, model.fixed)).is_number:
                domain.check(meaning, value)
        if formula.is_Symbol and str(formula) in QUANTITIES:
            self.__doc__ = f"{formula}. {QUANTITIES[str(formula)]}"

    __add__, __radd__ = _arithmetic(operator.add)
    __sub__, __rsub__ = _arithmetic(operator.sub)
    __mul__, __rmul__ = _arithmetic(operator.mul)
    __truediv__, __rtruediv__ = _arithmetic(operator.truediv)
    __pow__, __rpow__ = _arithmetic(operator.pow)

    def __neg__(self) -> Quantity:
        return Quantity(self.model, -self.formula)

    def __abs__(self) -> Quantity:
        return Quantity(self.model, sp.Abs(self.formula))

    def sqrt(self) -> Quantity:
        return Quantity(self.model, sp.sqrt(self.formula))

    def log(self) -> Quantity:
        return Quantity(self.model, sp.log(self.formula))

    def exp(self) -> Quantity:
        return Quantity(self.model, sp.exp(self.formula))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Quantity) and (self.model, self.formula) == (other.model, other.formula)

    def __hash__(self) -> int:
        return hash((self.model, self.formula))

    @functools.cached_property
    def laws(self) -> list[WeightLaw]:
        """The weight laws of its fits."""
        return list(dict.fromkeys(fit.weights for atom in atoms_in(self.formula) for fit in atom.fits))

    @functools.cached_property
    def _finite(self) -> list[OfScheme]:
        return [a for a in atoms_in(self.formula) if isinstance(a, OfScheme) and a.resamples is not None]

    @property
    def counts(self) -> list[sp.Expr]:
        """Its finite numbers of resamples."""
        return [sp.S(atom.resamples) for atom in self._finite]

    @functools.cached_property
    def parameters(self) -> list[sp.Symbol]:
        """The parameters that this quantity depends on and that are not fixed."""
        problem, atoms = self.model.problem, atoms_in(self.formula)
        used = {symbol for symbol in self.formula.free_symbols if not isinstance(symbol, Placeholder)}
        if any(atom.fits for atom in atoms):
            used |= set(problem.domains) - {r}
        elif atoms:
            used |= {alpha, *problem.labels.domains, *problem.teacher.domains}
        used = used.union(*(law.symbols for law in self.laws), *(B.free_symbols for B in self.counts))
        free = {s for symbol in used for s in substitute(symbol, self.model.fixed).free_symbols}
        return [symbol for symbol in problem.domains if symbol in free] + sorted(
            free - set(problem.domains), key=str
        )

    @functools.cached_property
    def domains(self) -> dict[sp.Symbol, Domain]:
        """The model's parameters and any that the expression brings, each with the values it may take."""
        brought = {symbol: _assumed(symbol) for symbol in self.parameters}
        brought |= {B: RESAMPLES for B in self.counts if B.is_Symbol}
        brought |= {
            arg: domain for law in self.laws for _, arg, domain in law.requirements() if arg.is_Symbol
        }
        return self.model.problem.domains | brought | self.model.problem.domains

    @property
    def _of_resamples(self) -> list[tuple[str, sp.Expr, Domain]]:
        rescaled = (atom for atom in self._finite if atom.scheme.dropped is not None)
        return [(f"1 - r in {a} (the jackknife has no B)", a.scheme.dropped, POSITIVE) for a in rescaled]

    @functools.cached_property
    def constraints(self) -> list[tuple[str, sp.Expr, Domain]]:
        """Expressions in the parameters that must lie in a domain, each with what it is."""
        requirements = [requirement for law in self.laws for requirement in law.requirements()]
        requirements += [("the number of resamples", count, RESAMPLES) for count in self.counts]
        return self._of_resamples + [
            (what if x.is_Symbol else f"{what} ({x})", x, domain)
            for what, x, domain in requirements
            if x.free_symbols and domain != self.domains.get(x)
        ]

    def fix(self, *, resamples: Any = None, **parameters: Any) -> Quantity:
        """The same quantity with more parameters fixed."""
        return self.fixing(parameters).with_resamples(resamples)

    def fixing(self, parameters: Mapping[str, Any]) -> Quantity:
        """`fix`, for names that come from a file and must not pass for keywords."""
        if not parameters:
            return self
        fixed = fixed_with(self.model.fixed, parameters, self.domains)
        return Quantity(self.model.with_fixed(fixed), self.formula)

    def with_resamples(self, resamples: Any) -> Quantity:
        """Each estimate as it comes out of B resamples. The truths and the jackknife have no B."""
        if resamples is None:
            return self
        count = resample_count(resamples)
        finite = {
            atom.symbol: dataclasses.replace(atom, resamples=count).symbol
            for atom in atoms_in(self.formula)
            if isinstance(atom, OfScheme) and atom.resamples is None and atom.scheme.is_estimate
            if atom.scheme.dropped != 0
        }
        return Quantity(self.model, self.formula.xreplace(finite))

    @property
    def expr(self) -> sp.Expr:
        """The closed form, as plain SymPy."""
        from symboot.theory.ridge.explicit import explicit

        engines.require_closed_form(self.model.problem)
        return explicit(self.formula, tuple(self.model.fixed.items()), self._bounds({}))

    @property
    def equations(self) -> list[sp.Eq]:
        """The equations that define the named functions in `expr`, such as the pair bootstrap's v."""
        from symboot.theory.ridge.explicit import defining_equations

        return defining_equations(self.expr)

    def _bounds(self, over: Mapping[sp.Expr, Domain]) -> tuple[tuple[sp.Expr, Domain], ...]:
        free = {
            symbol: domain for symbol, domain in self.domains.items() if symbol.name not in self.model.fixed
        }
        return tuple((free | dict(over)).items())

    def _sympy_(self) -> sp.Expr:
        return self.expr

    def expansion(self, over: Mapping[sp.Expr, Domain] | None = None) -> Expansion:
        """The lazy expansion behind `series` and `rate`; `over` narrows parameters, to settle signs."""
        from symboot.theory.series.expansion import Expansion

        model = self.model
        engine = engines.series_engine(model.problem)
        return Expansion(engine, model.problem, self.formula, model.fixed, self._bounds(over or {}))

    def series(self, order: int = 4, **parameters: Any) -> Series:
        """The exact expansion at α → ∞, through α^−order."""
        return self.fix(**parameters).expansion().series(order)

    def rate(self, **parameters: Any) -> Rate:
        """The signed leading term at α → ∞, and where its coefficient vanishes."""
        return self.fix(**parameters).expansion().rate()

    def evaluate(self, *, digits: int | None = None, resamples: Any = None, **parameters: Any) -> Any:
        """A float, or an array if parameters are arrays. With `digits`, mpmath numbers."""
        from symboot.api.views.evaluation import evaluate

        return evaluate([self], digits=digits, resamples=resamples, **parameters)[0]

    def simulate(self, **options: Any) -> Any:
        """The mean and standard error of the real procedure at finite size; see `symboot.simulate`."""
        from symboot.api.views.trials import simulate

        return simulate(self, **options)

    def minimize(
        self, over: str = "lam", *, between: Any = None, resamples: Any = None, **parameters: Any
    ) -> Any:
        """The value of the parameter `over` at which this is least, and its `value` there."""
        from symboot.api.views.minimize import minimize

        return minimize(self.with_resamples(resamples), over, between, parameters)[1]

    def plot(self, **options: Any) -> Any:
        """The curve against the parameter that is given as (from, to); see `symboot.plot`."""
        from symboot.api.views.plotting import plot

        return plot(self, **options)

    def __str__(self) -> str:
        return display.text(self.formula)

    def __repr__(self) -> str:
        return f"{self}  [{self.model}]"

    def latex(self) -> str:
        return display.latex(self.formula)

    def _repr_latex_(self) -> str:
        context = [
            rf"\text{{{display.escape_latex(self.model.problem)}}}",
            *map(display.latex, self.model.settings()),
        ]
        return rf"$\displaystyle {self.latex()}\qquad[{', '.join(context)}]$"


def _assumed(symbol: sp.Symbol) -> Domain:
    return Domain(0, includes_low=not symbol.is_positive) if symbol.is_nonnegative else REAL


def shared_model(quantities: Sequence[Quantity]) -> Model:
    if (
        not isinstance(quantities, Sequence)
        or not quantities
        or not all(isinstance(q, Quantity) for q in quantities)
    ):
        raise InputError(f'expected a list of quantities, such as [sb.Ridge()["var_pb"]], not {quantities!r}')
    model = quantities[0].model
    for other in quantities[1:]:
        if other.model != model:
            raise InputError(
                f"cannot mix two models, ({model}) and ({other.model}); evaluate each on its own"
            )
    return model
