"""A ridge quantity as a manuscript would state it: in a few named unknowns, which a "where" block defines."""

from collections.abc import Sequence
from dataclasses import dataclass

import sympy as sp

from symboot.engines.choice import engine_for
from symboot.language.question import Question
from symboot.problem import atoms
from symboot.problem.names import HEADS, SCHEMES
from symboot.problem.parameters import Delta, rho, substitute
from symboot.problem.schemes import FRESH_LABELS, FULL, Source
from symboot.problem.weights import Bernoulli
from symboot.support import columns, display
from symboot.support.equations import Equations, cases, equation_rows
from symboot.theory.ridge import overlaps
from symboot.theory.ridge.compact import Unknowns
from symboot.theory.ridge.root import Part, Root, parts_in, roots_in
from symboot.theory.ridge.spectral_explicit import SpectralFunction, in_symbols


@dataclass(frozen=True, repr=False)
class ClosedForm(display.Displayable):
    """`quantity` equals `expr`. An equation in `where` uses only the unknowns of later ones.

    An unknown without a radical is the positive root of its equation, and is the only one not on a left side.
    """

    quantity: Question
    expr: sp.Expr
    where: Equations

    def __str__(self) -> str:
        lines = []
        for value, conditions in cases(self.expr):
            said = f"  if {' and '.join(map(display.text, conditions))}" if conditions else "  otherwise"
            lines.append(f"{self.quantity} = {display.text(value)}{said * (value != self.expr)}")
        given = ", ".join(map(display.text, self.quantity.model.settings()))
        return "\n".join(lines) + self.where.clause() + (given and f"\n  with {given}")

    def latex(self) -> str:
        """With its definitions, in lines that fit one column of two. It needs amsmath, and has no dollar signs."""
        rows = [*equation_rows(self.quantity.formula, self.expr), *self.where.rows(where=True)]
        if given := ", ".join(display.latex(x, slashes=True) for x in self.quantity.model.settings()):
            rows[-1].append(rf"\quad ({given})")
        return columns.block(rows)

    def record(self) -> dict[str, object]:
        where = list(map(display.text, self.where))
        return {"quantity": str(self.quantity), "expr": display.text(self.expr), "where": where}


def closed_form(question: Question, paper: bool = False) -> ClosedForm:
    (form,), where = closed_forms([question], paper)
    if where and where[0].lhs == form:  # not m_fr = m, where m = …
        form = where.pop(0).rhs
    return ClosedForm(question, form, where)


def closed_forms(questions: Sequence[Question], paper: bool = False) -> tuple[list[sp.Expr], Equations]:
    """Of one model, in the same unknowns."""
    model, names = questions[0].model, _Names(questions, paper)
    estimates = {names.fresh("rho_tilde"): atoms.Q(FULL), names.fresh("Delta_tilde"): atoms.TrainError()}

    def in_parts(formula: sp.Expr) -> sp.Expr:
        unknowns = Unknowns.PAPER if paper else Unknowns.OWN
        question = Question(model, formula)
        return engine_for(question.model.problem).closed_form(question, unknowns)

    forms = []
    for question in questions:
        form = in_parts(question.formula)
        # A form without unknowns is short already, and a limit must see the estimates move.
        if form.has(atoms.Placeholder) and model.fixed.get("lam") != 0:
            form = in_parts(_plugged_in(question.formula, *estimates))
        forms.append(form)
    used = {x: in_parts(atom.symbol) for x, atom in estimates.items() if sp.Tuple(*forms).has(x)}
    return in_symbols(*forms) if sp.Tuple(*forms).has(SpectralFunction) else names.defined(forms, used)


def _plugged_in(formula: sp.Expr, norm: sp.Symbol, noise: sp.Symbol) -> sp.Expr:
    """The paper's residual bootstrap is fresh labels, with these estimates for ρ and Δ (Eq. 141)."""
    formula = atoms.resolve(formula, lambda atom: True, "")  # which takes out any finite B
    twins = {
        atom.symbol: overlaps.gaussian_form(HEADS[atom.head](FRESH_LABELS).symbol).xreplace(
            {rho: norm, Delta: noise}
        )
        for atom in atoms.atoms_in(formula)
        if isinstance(atom, atoms.OfFit | atoms.OfPair | atoms.Variance | atoms.Bias2)
        if {fit.source for fit in atom.fits} == {Source.PLUG_IN}
    }
    return formula.xreplace(twins)


def _radicals(root: Root) -> dict[str, sp.Expr]:
    """The parts of a root with Bernoulli weights."""
    v, b = sp.S(root.radical()), root.margin + root.penalty
    radical = sp.sqrt(b**2 + 4 * root.penalty)
    doubled = {"u": radical - b, "a": b + 2 - radical}
    return {"v": v} | {part: sp.Mul(sp.S.Half, x, evaluate=x.is_number) for part, x in doubled.items()}


class _Names:
    """Symbols for the parts of roots, which clash with no parameter, and the equations that define them."""

    def __init__(self, questions: Sequence[Question], paper: bool) -> None:
        self._fixed, self._paper = questions[0].model.fixed, paper
        self._norm = substitute(rho, self._fixed)
        self._taken = {symbol.name for question in questions for symbol in question.domains}

    def fresh(self, name: str) -> sp.Symbol:
        while name in self._taken:
            name += "0"
        return sp.Symbol(name, real=True)

    def defined(
        self, forms: list[sp.Expr], estimates: dict[sp.Expr, sp.Expr]
    ) -> tuple[list[sp.Expr], Equations]:
        forms = list(map(self._in_unknowns, forms))
        where = [(name, self._in_unknowns(value)) for name, value in estimates.items()]
        used = parts_in(*forms, *(value for _, value in where))
        roots = sorted({part.root for part in used}, key=lambda root: (root.law != FULL.weights, str(root)))
        symbols: dict[sp.Expr, sp.Expr] = {}
        for root, tag in zip(roots, self._tags(roots), strict=True):
            found = self._definitions(root, {part.part for part in used if part.root == root})
            for part in parts_in(*(side for pair in found for side in pair)):
                letter, power = "m" if part.part == "a" and self._paper else part.part[0], part.part[1:]
                symbols[part.symbol] = self.fresh(letter + tag + ("_" if tag and power else "") + power)
            where += found
        named = (sp.Eq(*(side.xreplace(symbols) for side in pair), evaluate=False) for pair in where)
        return [form.xreplace(symbols) for form in forms], Equations(named)

    def _in_unknowns(self, form: sp.Expr) -> sp.Expr:
        """In the paper's, the part a stands for m from here on, and no sum has ρ below a line."""
        if not self._paper:
            return form

        def cleared(total: sp.Expr) -> sp.Expr:
            powers = (sp.S(term.as_powers_dict().get(rho, 0)) for term in total.args)
            k = max([0, *(-power for power in powers if power.is_Integer)])
            return sp.Add(*(term * rho**k for term in total.args)) / rho**k

        for root in roots_in(form):
            form = form.xreplace({root["a"]: root["a"] / self._norm, root["u"]: root.penalty * root["v"]})
        return sp.Add(*(term.replace(lambda x: x.is_Add, cleared) for term in sp.Add.make_args(form)))

    def _tags(self, roots: list[Root]) -> list[str]:
        """Of a fit that has a short name and the model's own values, that name; of any other, a number."""
        known = {Root(SCHEMES[tag].fit.weights): tag for tag in ("pb", "ss", "fr")} | {
            overlaps.BAYES_ROOT: "bo"
        }
        named = {root.at(self._fixed): f"_{tag}" for root, tag in known.items()}
        return [named.get(root, str(i)) if len(roots) > 1 else "" for i, root in enumerate(roots, start=1)]

    def _definitions(self, root: Root, used: set[str]) -> list[tuple[sp.Expr, sp.Expr]]:
        a, u, v = root["a"], root["u"], root["v"]
        if not isinstance(root.law, Bernoulli):
            of_v = root.equation(v).args
        elif self._paper:
            of_v = v, _radicals(root)["u"] / root.penalty
        else:
            values = _radicals(root) | ({"a": 1 - u} if "u" in used else {})
            return [(root[k], values[k]) for k in sorted(used)]
        found = [(root[k], root.leverage(v, Part(root, k).power or 2)) for k in sorted(used) if k[0] == "T"]
        found += [(a, (self._norm if self._paper else 1) * (1 - root.penalty * v))] * ("a" in used)
        return [*found, *[(u, root.penalty * v)] * ("u" in used), of_v]
