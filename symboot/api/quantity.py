"""A quantity: an expression in biases, variances and overlaps, tied to a model, with its four views."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, overload

import sympy as sp

from symboot.engines import cases
from symboot.engines.choice import engine_for
from symboot.language.moving import limit_from, require_reachable
from symboot.language.question import Question
from symboot.language.ranges import Over, Ranges, ranges_from
from symboot.language.setup import Setup
from symboot.language.values import Count, Scalar, Values
from symboot.problem.limits import LARGE_ALPHA, Limit
from symboot.problem.names import QUANTITIES
from symboot.support.remarks import told
from symboot.theory.series.expansion import Expansion
from symboot.theory.series.results import Rate, Series, definitions

if TYPE_CHECKING:  # a view that needs NumPy is loaded when it is called, which keeps start-up short
    import mpmath
    from matplotlib.axes import Axes

    from symboot.api.views.evaluation import Errors
    from symboot.api.views.formula import ClosedForm
    from symboot.api.views.sweeps import Sweep
    from symboot.api.views.trials import Simulated
    from symboot.support.equations import Equations
    from symboot.support.record import Record


class Quantity(Question):
    """See it as a closed form (`expr`), a series (`series`, `rate`), numbers (`evaluate`) or `simulate` it.

    A model gives quantities, and they combine with numbers, SymPy expressions and one another. Every view takes
    parameter values as keywords, and `resamples=B` for a finite number of resamples.

    >>> import symboot as sb
    >>> ridge = sb.Ridge()
    >>> sb.alpha * (ridge.var_pb - ridge.var_true)
    alpha*(var_pb - var_true)  [ridge]
    """

    def __init__(self, model: Setup, formula: sp.Expr) -> None:
        super().__init__(model, formula)
        if formula.is_Symbol and str(formula) in QUANTITIES:
            self.__doc__ = f"{formula}. {QUANTITIES[str(formula)]}"

    @property
    def expr(self) -> sp.Expr:
        """The closed form, as plain SymPy. Only ridge has one.

        >>> import symboot as sb
        >>> sb.Ridge(lam=0, alpha=3).var_true.expr
        Delta/2
        """
        with told():
            return engine_for(self.model.problem).closed_form(self)

    def closed_form(
        self, *, paper: bool = False, resamples: Count | None = None, **parameters: Scalar
    ) -> ClosedForm:
        """The closed form in a few named unknowns, with their definitions. With `paper` they are its m and v.

        >>> import symboot as sb
        >>> sb.Ridge().var_cond.closed_form()
        var_cond = Delta*a**2/(alpha - a**2)
          where a = (alpha + lam - sqrt(4*lam + (alpha + lam - 1)**2) + 1)/2
        """
        from symboot.api.views.formula import closed_form

        return closed_form(self.fixing(parameters).with_resamples(resamples), paper)

    @property
    def equations(self) -> Equations:
        """The equations that define the named functions in `expr`, such as the pair bootstrap's v.

        >>> import symboot as sb
        >>> sb.Ridge().var_pb.equations[1].lhs
        T_pb(alpha, lam)
        """
        from symboot.theory.ridge.explicit import defining_equations

        return defining_equations(expr := self.expr) or definitions(expr)

    def _sympy_(self) -> sp.Expr:
        return self.expr

    def expansion(self, over: Over | None = None, limit: Limit = LARGE_ALPHA) -> Expansion:
        """The lazy expansion behind `series` and `rate`; `over` narrows parameters, to settle signs."""
        return engine_for(self.model.problem).expansion(self, over, limit)

    def series(
        self,
        order: int = 4,
        *,
        limit: str | None = None,
        over: Ranges | None = None,
        resamples: Count | None = None,
        **parameters: Scalar,
    ) -> Series:
        """The exact expansion at the `limit`, by default α → ∞, through that power of its small variable.

        Parameters that are not given stay symbolic, and a given one may move with the limit. Where they decide the
        form, the result has `cases`, unless `over` gives ranges that choose one.

        >>> import symboot as sb
        >>> sb.Ridge().var_true.series(2, lam=0)
        Delta/alpha + Delta/alpha**2 + O(alpha**-3)
        >>> sb.Ridge().var_jk.series(0, limit="lam -> 0", over={"alpha": [1, "inf"]})
        Delta*alpha/(alpha - 1)**2 + O(lam**1)
        """
        return cases.series(*self._at(limit, over, resamples, parameters), order)

    def rate(
        self,
        *,
        limit: str | None = None,
        over: Ranges | None = None,
        resamples: Count | None = None,
        **parameters: Scalar,
    ) -> Rate:
        """The signed leading term, and where its coefficient vanishes. The arguments are those of `series`.

        >>> import symboot as sb
        >>> sb.Ridge()["var_pb - var_true"].rate(Delta=1)
        (3 - 4*lam)/alpha**3  (vanishes at lam = 3/4)
        >>> sb.Ridge().var_true.rate(limit="lam -> 0", alpha=1)
        Delta/(2*sqrt(lam))  (vanishes at Delta = 0)
        """
        return cases.rate(*self._at(limit, over, resamples, parameters))

    def _at(
        self,
        limit: str | None,
        over: Ranges | None,
        resamples: Count | None,
        parameters: Mapping[str, Scalar],
    ) -> tuple[Question, Over, Limit]:
        question = self.fixing(parameters).with_resamples(resamples)
        ranges, where = ranges_from(over or {}, question, products=True), limit_from(limit, question)
        require_reachable(where, ranges, question.model.fixed)
        return question, ranges, where

    @overload
    def evaluate(  # type: ignore[overload-overlap]
        self,
        *,
        digits: None = None,
        resamples: Count | None = None,
        errors: Errors = "raise",
        **parameters: Scalar,
    ) -> float: ...
    @overload
    def evaluate(
        self,
        *,
        digits: None = None,
        resamples: Count | None = None,
        errors: Errors = "raise",
        **parameters: Values,
    ) -> Sweep: ...
    @overload
    def evaluate(
        self, *, digits: int, resamples: Count | None = None, errors: Errors = "raise", **parameters: Values
    ) -> mpmath.mpf: ...
    def evaluate(
        self,
        *,
        digits: int | None = None,
        resamples: Count | None = None,
        errors: Errors = "raise",
        **parameters: Values,
    ) -> float | Sweep | mpmath.mpf:
        """A float, or an array if `parameters` are arrays, which broadcast. With `digits`, mpmath numbers.

        With `errors="nan"`, a point that has no answer is nan, and a warning counts them.
        The array has `to_frame()`, which sets each value beside its parameters.

        >>> import symboot as sb
        >>> round(sb.Ridge().var_pb.evaluate(alpha=2, lam=1), 6)
        0.169854
        >>> sb.Logistic().var_true.evaluate(alpha=[1, 10], lam=1).round(4)
        array([0.1177, 0.2071])
        """
        from symboot.api.views.evaluation import evaluate

        return evaluate([self], digits=digits, resamples=resamples, errors=errors, **parameters)[0]

    def simulate(
        self,
        *,
        d: int,
        trials: int | None = None,
        seed: int = 0,
        resamples: Count | None = None,
        covariates: str = "gaussian",
        workers: int | None = None,
        **parameters: Values,
    ) -> Simulated:
        """The mean and standard error of the real procedure in `d` dimensions; see `symboot.simulate`.

        >>> import symboot as sb
        >>> result = sb.Ridge().var_jk.simulate(alpha=2, lam=1, d=50, trials=10)
        >>> abs(result.mean - result.theory) < 4 * result.stderr
        True
        """
        from symboot.api.views import trials as view

        count = view.TRIALS if trials is None else trials
        return view.simulate(
            self,
            d=d,
            trials=count,
            seed=seed,
            resamples=resamples,
            covariates=covariates,
            workers=workers,
            **parameters,
        )

    def minimize(
        self,
        over: str = "lam",
        *,
        between: Sequence[Scalar] | None = None,
        resamples: Count | None = None,
        **parameters: Values,
    ) -> Record:
        """The value of the parameter `over` at which this is least, in its whole range or `between` two numbers.

        >>> import symboot as sb
        >>> best = sb.Ridge().test_error.minimize(alpha=2, Delta=0.5)
        >>> round(best.lam, 6), round(best.value, 4)
        (0.5, 0.7808)
        """
        from symboot.api.views.minimize import minimize

        with told():
            return minimize(self.with_resamples(resamples), over, between, parameters)[1]

    def plot(
        self,
        *,
        series: int | None = None,
        limit: str | None = None,
        simulate: int | Mapping[str, Values] | None = None,
        resamples: Count | None = None,
        level: Scalar | None = None,
        ax: Axes | None = None,
        **parameters: Values,
    ) -> Axes:
        """The curve against the parameter that is given as (from, to), or a phase diagram over two; see `symboot.plot`.

        >>> import symboot as sb
        >>> sb.Ridge().var_pb.plot(alpha=(0.1, 100), lam=1).get_xscale()
        'log'
        """
        from symboot.api.views.plotting import plot

        return plot(
            self,
            series=series,
            limit=limit,
            simulate=simulate,
            resamples=resamples,
            level=level,
            ax=ax,
            **parameters,
        )
