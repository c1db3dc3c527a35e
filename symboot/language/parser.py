"""A recursive-descent parser from tokens to a SymPy expression in atoms and parameters.

sum     = product {("+" | "-") product}
product = signed {("*" | "/") signed | power}     a juxtaposed factor may not follow a division
signed  = ("+" | "-") signed | power
power   = primary ["^" signed]
primary = number | name | function "(" sum ")" | head "(" scheme … ")" | operator "(" sum "," … ")"
        | "(" sum ")" | "|" sum "|"
"""

import contextlib
import functools
from collections.abc import Callable, Iterator, Mapping

import sympy as sp

from symboot.algebra.conditions import Condition, conditions_of, of_logarithm, of_power
from symboot.algebra.moments import MAX_MOMENT, J
from symboot.errors import InputError, suggestion
from symboot.language import sizes
from symboot.language.latex import is_latex
from symboot.language.tokens import Token, letters_meant, tokenize
from symboot.problem import calculus, operations
from symboot.problem.atoms import Placeholder
from symboot.problem.names import FAMILIES, HEADS, QUANTITIES, SCHEMES, named_atoms
from symboot.problem.parameters import Parameter, Point, resample_count, rho
from symboot.problem.problem import Problem
from symboot.problem.schemes import NAMED, Scheme

MAX_NESTING = 40
LIMIT_WORD = "as"  # it ends an expression, as in: as alpha -> inf
CONSTANTS = {"pi": sp.pi, "E": sp.E}
MOMENTS = {f"J{k}": J(k, rho) for k in range(MAX_MOMENT + 1)}
BRACKETS = {"(": ")", "[": "]", "{": "}"}
FUNCTIONS: dict[str, Callable[[sp.Expr], sp.Expr]] = {
    "sqrt": sp.sqrt,
    "log": sp.log,
    "exp": sizes.exponential,
    "abs": sp.Abs,
    "atan": sp.atan,
}
LOSS_FUNCTIONS = FUNCTIONS | {"cosh": sp.cosh, "sinh": sp.sinh, "tanh": sp.tanh, "erf": sp.erf}
OPERATORS = {
    "diff": "diff(A, lam) or diff(A, lam, 2)",
    "at": "at(A, lam=0) or at(A, lam=1, alpha=2*alpha)",
    **{goal: f"{goal}(A, lam) or {goal}(A, lam, 0.1, 10)" for goal in calculus.GOALS},
}
RESERVED = ("inf", "infinity", "nan", "lam", "alpha", "Delta", "rho", "r", "n", "d")
Functions = Mapping[str, Callable[[sp.Expr], sp.Expr]]


@functools.lru_cache(maxsize=64)
def vocabulary(problem: Problem) -> dict[str, sp.Expr]:
    """Every name that has a value in expressions about `problem`."""
    names = {name: atom.symbol for name, atom in named_atoms(problem).items()}
    if (family := problem.labels.family) and family.constants(rho)[:1] == [J(1, rho)]:
        names |= MOMENTS
    return names | {symbol.name: symbol for symbol in problem.domains} | CONSTANTS


def vocabulary_with(problem: Problem, fixed: Point) -> dict[str, sp.Expr]:
    """With the parameters that fixed values bring, as lam = kappa*alpha brings kappa."""
    return {symbol.name: symbol for x in fixed.values() for symbol in x.free_symbols} | vocabulary(problem)


def parse(
    text: str,
    names: Mapping[str, sp.Expr],
    functions: Functions = FUNCTIONS,
    *,
    may_declare: bool = False,
    problem: Problem | None = None,
) -> sp.Expr:
    parser = Parser(text, names, functions, problem)
    expr = parser.sum()
    if may_declare:
        parser.declare(expr)
    parser.finish(expr)
    return expr


class Parser:
    """It knows the OPERATORS if it is told the `problem`."""

    def __init__(
        self,
        text: str,
        names: Mapping[str, sp.Expr],
        functions: Functions = FUNCTIONS,
        problem: Problem | None = None,
    ) -> None:
        parameters = [name for name, value in names.items() if isinstance(value, Parameter)]
        self._tokens, self._position = tokenize(text, parameters), 0
        self._names, self._functions, self._problem = names, functions, problem
        self._is_latex, self._letters = is_latex(text), letters_meant(text)
        self._depth = self._open_bars = self._open_schemes = 0
        # A new name is a parameter if some scheme takes it as an argument, and otherwise a misspelling.
        self._new_names: dict[str, bool] = {}
        self.conditions: list[Condition] = []
        """What the text needs in order to have a value, even where that cancels."""

    def peek(self, ahead: int = 0) -> Token:
        return self._tokens[min(self._position + ahead, len(self._tokens) - 1)]

    def take(self) -> Token:
        self._position += 1
        return self.peek(-1)

    def accept(self, *kinds: str) -> str | None:
        return self.take().kind if self.peek().kind in kinds else None

    def declare(self, value: sp.Expr) -> None:
        """Beside a known parameter, a new name is a positive one, unless it looks like a misspelling."""
        if any(symbol.name in self._names for symbol in value.free_symbols):
            known = [name for name in (*self._names, *self._functions, *QUANTITIES) if len(name) > 2]
            for name in self._new_names:
                is_new = name in self._letters or not suggestion(name, known, cutoff=0.74)
                self._new_names[name] |= is_new and name not in RESERVED

    def finish(self, *parsed: sp.Expr) -> None:
        if self.peek().kind in BRACKETS.values():
            raise InputError(f"unbalanced brackets: '{self.peek().text}' closes nothing")
        if self.peek().kind != "end":
            hint = "; write decimals with a point" if self.peek().kind == "," else ""
            raise InputError(f"unexpected '{self.peek().text}' after '{self.peek(-1).text}'{hint}")
        for name, declared in self._new_names.items():
            if not declared:
                raise self._unknown(name)
        by_zero = any(argument == 0 and relation != ">=" for argument, relation in self.conditions)
        if by_zero or any(expr.has(sp.zoo, sp.nan) for expr in parsed):
            raise InputError("the expression divides by zero, or takes the log of zero")
        if any(expr.has(sp.I) for expr in parsed):
            raise InputError("the expression takes the root or the log of a negative number")

    def _unknown(self, name: str) -> InputError:
        hint = suggestion(name, [*self._names, *self._functions, *HEADS, *OPERATORS])
        return InputError(f"unknown name '{name}'{hint or '; `symboot list` shows the names'}")

    @contextlib.contextmanager
    def _nested(self) -> Iterator[None]:
        self._depth += 1
        if self._depth > MAX_NESTING:
            raise InputError(f"the expression is nested past the limit of {MAX_NESTING} levels")
        yield
        self._depth -= 1

    @contextlib.contextmanager
    def brackets(self) -> Iterator[None]:
        before, opening = self.peek(-1).text, self.accept(*BRACKETS)
        if opening is None:
            raise InputError(f"'{before}' needs its argument in brackets")
        bars, self._open_bars = self._open_bars, 0
        yield
        self._open_bars = bars
        if not self.accept(BRACKETS[opening]):
            if self.peek().kind in ("end", *BRACKETS.values()):
                raise InputError(f"unbalanced brackets: '{opening}' is never closed")
            raise InputError(f"unexpected '{self.peek().text}' before the closing '{BRACKETS[opening]}'")

    def sum(self, stop: Callable[[], bool] = lambda: False) -> sp.Expr:
        terms = [self._product()]
        while not stop() and (operator := self.accept("+", "-")):
            terms.append(self._product() if operator == "+" else -self._product())
        return sp.Add(*terms)

    def _product(self) -> sp.Expr:
        factors, divided = [self._signed()], False
        while True:
            if operator := self.accept("*", "/"):
                divided = operator == "/"
                factors.append(self._signed())
                if divided:
                    self.conditions += of_power(factors[-1], sp.S.NegativeOne)
                    factors[-1] = 1 / factors[-1]
            elif self.peek().text == LIMIT_WORD:
                return sp.Mul(*factors)
            elif self.peek().kind in ("name", *BRACKETS) or (self.peek().kind == "|" and not self._open_bars):
                factors.append(self._juxtaposed(factors[-1], divided))
            elif self.peek().kind == "number":
                raise InputError(f"an operator is missing before '{self.peek().text}'; a power needs ^")
            else:
                return sp.Mul(*factors)

    def _juxtaposed(self, previous: sp.Expr, divided: bool) -> sp.Expr:
        following = self.peek().text
        if divided:
            raise InputError(
                f"a product without * after a division is ambiguous (at '{following}');"
                " bracket it, as in 1/(2*alpha) or (1/2)*alpha"
            )
        factor = self._power()
        is_doubtful = isinstance(previous, Placeholder) and not self._is_latex
        if is_doubtful and (following in BRACKETS or factor.has(Placeholder)):
            raise InputError(f"an operator is missing after {previous}; parameters are set separately")
        return factor

    def _signed(self) -> sp.Expr:
        with self._nested():
            if operator := self.accept("+", "-"):
                return self._signed() if operator == "+" else -self._signed()
            return self._power()

    def _power(self) -> sp.Expr:
        base = self._primary()
        if not self.accept("^"):
            return base
        exponent = self._signed()
        self.conditions += of_power(base, exponent)
        return sizes.power(base, exponent)

    def _primary(self) -> sp.Expr:
        if self.peek().kind in BRACKETS:
            with self.brackets():
                return self.sum()
        token = self.take()
        if token.kind == "number":
            return sizes.number(token.text)
        if token.kind == "name":
            return self._named(token.text)
        if token.kind == "|":
            self._open_bars += 1
            inside = self.sum()
            self._open_bars -= 1
            if not self.accept("|"):
                raise InputError("unbalanced brackets: '|' is never closed")
            return sp.Abs(inside)
        if len(self._tokens) == 1:
            raise InputError("the expression is empty")
        raise InputError(f"expected a number, a name or a bracket, but found {_quoted(token)}")

    def _named(self, name: str) -> sp.Expr:
        if name in self._names and not (name == "test_error" and self._is_at_a_scheme()):
            return self._names[name]
        if name in OPERATORS and self._problem:
            with self.brackets():
                return self._operator(name, self._problem)
        if name in self._functions:
            with self.brackets():
                argument = self.sum()
            if name in ("sqrt", "log"):
                self.conditions += of_logarithm(argument) if name == "log" else of_power(argument, sp.S.Half)
            return self._functions[name](argument)
        if self.peek().kind == "(" and name in HEADS:
            with self.brackets():
                return self._atom(name)
        head, _, tag = name.partition("_")
        if head in HEADS and tag in NAMED:
            return HEADS[head](NAMED[tag]).symbol
        if self.peek().kind == "(" and len(name) > 2 and name not in (*self._new_names, *self._letters):
            raise self._unknown(name)
        self._new_names[name] = self._new_names.get(name, False) or self._open_schemes > 0
        return Parameter(name, positive=True)

    def _is_at_a_scheme(self) -> bool:
        return (
            self.peek().kind == "(" and self.peek(1).kind == "name" and self.peek(1).text not in self._names
        )

    def _operator(self, name: str, problem: Problem) -> sp.Expr:
        outer = len(self.conditions)
        formula = self.sum()
        inner, self.conditions[outer:] = self.conditions[outer:], []
        if name == "at":
            settings = self._settings(problem, formula)
            self.conditions += (Condition(operations.at(problem, x, settings), sign) for x, sign in inner)
            return operations.at(problem, formula, settings)
        variable, further = self._variable(name, problem, formula), []
        while self.accept(","):
            further.append(self._end())
        if len(further) not in (0, 1 if name == "diff" else 2):
            raise _usage(name)
        if name == "diff":
            order = next((int(x) if x.is_Integer else x for x in further), 1)
            slope = operations.diff(problem, formula, variable, order)
            self.conditions += inner + conditions_of(slope)
            return slope
        # A search minds for itself where its formula has a value, if it can still see that.
        is_whole = all(sign == "!=" for _, sign in conditions_of(formula))
        for argument, sign in inner:
            if is_whole and sign != "!=" and not (argument.is_nonnegative or calculus.searched(argument)):
                raise InputError(f"a root or a log of {argument} cancels inside {name}; leave it out")
        found = operations.search(problem, name, formula, variable, tuple(further))
        self.conditions.append(Condition(found.atom.exists, ">"))
        return found

    def _settings(self, problem: Problem, formula: sp.Expr) -> dict[sp.Symbol, sp.Expr]:
        settings: dict[sp.Symbol, sp.Expr] = {}
        while not settings or self.peek().kind == ",":
            variable = self._variable("at", problem, formula)
            if variable in settings:
                raise InputError(f"{variable} is given twice")
            if not self.accept("="):
                raise _usage("at")
            settings[variable] = self.sum()
            self.declare(settings[variable])
        return settings

    def _variable(self, operator: str, problem: Problem, formula: sp.Expr) -> sp.Symbol:
        """After a comma, a parameter of the model, or one that the formula has brought."""
        if not self.accept(",") or self.peek().kind != "name":
            raise _usage(operator)
        name = self.take().text
        if found := [symbol for symbol in calculus.parameters_of(problem, formula) if symbol.name == name]:
            if name in self._new_names:
                self._new_names[name] = True
            return found[0]
        if name not in self._names:
            raise self._unknown(name)
        if isinstance(self._names[name], Placeholder):
            raise InputError(
                f"a parameter must follow the comma, as in min(A, lam), and {name} is a quantity"
            )
        if self._names[name] not in problem.domains:
            raise InputError(operations.not_a_parameter(name))
        return self._names[name]

    def _end(self) -> sp.Expr:
        if self.peek().text == "inf":
            self.take()
            return sp.oo
        return self.sum()

    def _atom(self, head: str) -> sp.Expr:
        arguments: list[object] = [self._scheme()]
        if head in ("q12", "var", "bias2", "test_error") and self.accept(","):
            arguments.append(self._scheme() if head == "q12" else resample_count(self._argument()))
        return HEADS[head](*arguments).symbol

    def _scheme(self) -> Scheme:
        token = self.take()
        if token.text in FAMILIES and self.peek().kind == "(":
            family, example = FAMILIES[token.text]
            with self.brackets():
                arguments, separators = [self._argument()], ""
                while separator := self.accept(",", ":"):
                    arguments.append(self._argument())
                    separators += separator
            expected = {"weights": ":," * len(arguments), "moments": "," * len(arguments)}.get(token.text, "")
            if not expected.startswith(separators):
                raise InputError(f"write {token.text} as in {example}")
            return family(*arguments)
        if scheme := (NAMED | SCHEMES).get(token.text):
            return scheme
        if token.text in FAMILIES:
            raise InputError(f"write {token.text} as in {FAMILIES[token.text][1]}")
        known = [*SCHEMES, *FAMILIES, *NAMED]
        hint = suggestion(token.text, known) or f"; the schemes are {', '.join(dict.fromkeys(known))}"
        raise InputError(f"unknown scheme {_quoted(token)}{hint}")

    def _argument(self) -> sp.Expr:
        self._open_schemes += 1
        argument = self.sum()
        self._open_schemes -= 1
        if argument.has(Placeholder):
            raise InputError(f"a scheme's argument must be a number or a parameter, not {argument}")
        return argument


def _usage(operator: str) -> InputError:
    return InputError(f"write {operator} as in {OPERATORS[operator]}")


def _quoted(token: Token) -> str:
    return token.text if token.kind == "end" else f"'{token.text}'"
