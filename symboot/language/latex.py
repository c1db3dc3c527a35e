"""LaTeX, translated into the plain syntax that the parser reads. No macro is defined or run."""

import itertools
import re
from collections.abc import Collection
from dataclasses import dataclass

from symboot.errors import InputError
from symboot.language.markup import BREAK, MAX_WRITTEN_OUT, lexemes
from symboot.problem.calculus import GOALS
from symboot.problem.names import FAMILIES, HEADS, QUANTITIES, SCHEMES
from symboot.problem.schemes import NAMED
from symboot.support.letters import GREEK

MAX_DEPTH = 60

_SIGNS = {
    "*": r"\cdot \times \ast",
    "/": r"\div",
    "^": r"\wedge",
    "~": r"\sim \simeq",
    "->": r"\to \rightarrow \longrightarrow",
    "<=": r"\le \leq \leqslant",
    ">=": r"\ge \geq \geqslant",
    "<": r"\lt",
    ">": r"\gt",
    "==": r"\equiv",
    "|": r"\vert \mid",
    "inf": r"\infty",
    "∈": r"\in",
}
_COMMANDS = {command: sign for sign, commands in _SIGNS.items() for command in commands.split()}
_COMMANDS |= {f"\\{word}": name for name, words in GREEK.items() for word in (name, *words)}
_FUNCTIONS = {f"\\{name}": name for name in "log exp cosh sinh tanh min max".split()}
_FUNCTIONS |= {r"\ln": "log", r"\arctan": "atan", r"\partial": "diff"}
_FRACTIONS = r"\frac \dfrac \tfrac \cfrac \nicefrac".split()
_FONTS = (
    r"\mathrm \text \textrm \textnormal \mbox \operatorname \mathit \mathsf \mathbf \boldsymbol \bm".split()
)
_CLOSING = {"(": ")", "[": "]", "{": "}", r"\{": r"\}", r"\lvert": r"\rvert", r"\evaluated": r"\rvert"}
_OF_DATA = {"D": "true", "D|X": "cond"}
_OVERLAPS = dict(zip("v v1 m m1 b q q11 Q11 q12 Q12".split(), "v v m m b q q q q12 q12".split(), strict=True))
_ERRORS = {"test": "test_error", "train": "train_error"}
_ERRORS |= {kind: f"test_error_{kind}" for kind in ("random", "held_out")}
_NAME = r"[A-Za-z_]\w*"
_VARIABLE = re.compile(rf"\b{_NAME}\b(?!\()")  # not the m of m(ss); a product has a space before its bracket


def is_latex(text: str) -> bool:
    return bool(re.search(r"[\\$]|_\{|(?<![A-Za-z_])e\^\{|\{e\}", text))


def from_latex(text: str, parameters: Collection[str] = ()) -> str:
    """With the names that a where block defines written out. It may not define the model's `parameters`."""
    main, _, block = _Reader(lexemes(text)).sequence(None).partition(" where ")
    main, definitions = main.strip(f" ,{BREAK}"), _definitions(block)
    if BREAK in main:
        raise InputError(r"a line after \\ must start with an operator; give each formula on its own")
    if taken := definitions.keys() & parameters:  # the quantities would not see it
        raise InputError(
            rf"'where' cannot set the parameter {min(taken)}; fix its value, or end a claim with \quad (... = ...)"
        )
    if unused := definitions.keys() - set(_VARIABLE.findall(" ".join([main, *definitions.values()]))):
        raise InputError(f"after 'where', {min(unused)} is defined, but the formula does not use it")
    for _ in definitions:
        main = _VARIABLE.sub(lambda name: definitions.get(name[0], name[0]), main)
        if len(main) > MAX_WRITTEN_OUT:
            raise InputError(f"the 'where' block writes out past the limit of {MAX_WRITTEN_OUT:,} characters")
    if circular := definitions.keys() & set(_VARIABLE.findall(main)):
        raise InputError(f"after 'where', {min(circular)} is defined in terms of itself")
    return main


def _definitions(block: str) -> dict[str, str]:
    definitions: dict[str, str] = {}
    for entry in filter(str.strip, re.split(rf"{BREAK}|(?:,| and )(?= *{_NAME} *=)", block)):
        if not (parts := re.fullmatch(rf" *({_NAME}) *=(.+?)[ ,]*", entry)) or parts[1] in definitions:
            raise InputError(f"after 'where', define each name once, as in u = 1 - a, not '{entry.strip()}'")
        definitions[parts[1]] = f"({parts[2]})"
    if len(definitions) > MAX_DEPTH:
        raise InputError(f"a 'where' block is past the limit of {MAX_DEPTH} definitions")
    return definitions


@dataclass
class _Scripted:
    base: str
    lower: str = ""
    upper: str = ""


def _is_operand(lexeme: str) -> bool:
    if lexeme in _COMMANDS:
        return _COMMANDS[lexeme].isalpha()
    if lexeme in (*_CLOSING.values(), "as", "where"):
        return False
    return bool(re.match(r"[^\W_]|_\w|\.\d|[\\([{]", lexeme))


def is_scheme(text: str) -> bool:
    return re.split("[ ,(]", text)[0] in SCHEMES | FAMILIES | NAMED


class _Reader:
    def __init__(self, ahead: list[str]) -> None:
        self._ahead, self._depth = ahead[::-1], 0

    def _peek(self) -> str:
        """The next lexeme, past any space."""
        while self._ahead and self._ahead[-1] == " ":
            self._ahead.pop()
        return self._ahead[-1] if self._ahead else ""

    def _take(self) -> str:
        return self._ahead.pop() if self._peek() else ""

    def sequence(self, opening: str | None) -> str:
        """Up to the bracket that closes `opening`, or to the end."""
        parts: list[str] = []
        follows = ""
        while (lexeme := self._peek()) and lexeme not in _CLOSING.values():
            is_operand = _is_operand(lexeme)
            part = self._operand(is_first=not parts) if is_operand else _COMMANDS.get(self._take(), lexeme)
            if follows.isdigit() and lexeme in _FRACTIONS and re.fullmatch(r"[\d()/]+", part):
                raise InputError(rf"'{lexeme}' after '{follows}' can be read in two ways; add + or \cdot")
            # SymPy writes 2^r 3^r, where the parser would miss an operator.
            is_factor = lexeme[0].isdigit() and "^" in part and follows and not follows.isdigit()
            parts.append(f"({part})" if is_factor else part)
            follows = part if is_operand and parts[-2:-1] not in (["^"], ["/"]) else ""
        if (found := self._take()) != _CLOSING.get(opening or "", ""):
            fault = f"'{opening}' is never closed" if opening else f"'{found}' closes nothing"
            raise InputError(f"unbalanced brackets: {fault}")
        return " ".join(parts)

    def _argument(self, command: str) -> str:
        """A group, or else one digit or command, as TeX takes it."""
        if self._peek() == "{":
            return self._primary().base[1:-1]
        if re.fullmatch(r"\d.+", self._peek()) and command != "_":
            self._ahead[-1:] = [self._ahead[-1][1:], self._ahead[-1][0]]
        if not _is_operand(self._peek()):
            raise InputError(f"'{command}' needs an argument in braces")
        return self._primary().base

    def _seen_primary(self, is_first: bool = False, is_argument: bool = False) -> _Scripted:
        """Braces and fonts group, but a reader of the page does not see that."""
        lexeme, item = self._peek(), self._primary()
        after = next((x for x in reversed(self._ahead) if x != " "), "")
        is_alone = is_first and after in ("", *_CLOSING.values())
        if lexeme in ("{", *_FONTS) and item.base.startswith("(") and not is_alone:
            inside = _outside_brackets(item.base[1:-1])
            if re.search(". [-+] ", inside) or (after == "^" and (is_argument or " " in inside)):
                raise InputError(
                    f"braces are not printed, so {item.base} can be read in two ways; use brackets"
                )
        return item

    def _operand(self, is_first: bool = False) -> str:
        item = self._scripts(self._seen_primary(is_first))
        quantity = _quantity(item)
        if (quantity or (item.base in QUANTITIES and item.base not in HEADS)) and self._ahead[-1:] == ["("]:
            raise InputError(rf"{quantity or item.base} takes no argument; for a product, put \cdot after it")
        if quantity:
            return quantity
        if item.base in _FUNCTIONS:
            return self._applied(item)
        base = item.base
        if item.lower:
            base += item.lower if item.lower.isdigit() else f"_{item.lower.removeprefix('_')}"
            if not re.fullmatch(_NAME, base):
                raise InputError(
                    f"the subscript '{item.lower}' of '{item.base}' has no meaning in an expression"
                )
        if base == "E" and item.upper:
            return f"exp({item.upper})"
        return base + (f"^{{{item.upper}}}" if item.upper else "")

    def _scripts(self, item: _Scripted) -> _Scripted:
        """The parser reads a power such as ^-3 or ^+ itself. Space at the end is left, to be seen."""
        while True:
            sign, after = [*(x for x in self._ahead[:-5:-1] if x != " "), "", ""][:2]
            if sign not in ("_", "^") or (sign == "^" and not _is_operand(after)):
                return item
            self._take()
            if item.lower if sign == "_" else item.upper:
                raise InputError(f"a second '{sign}' after '{item.base}' can be read in two ways; add braces")
            if sign == "_":
                # An upright number belongs to a name such as m_2, and any other to m2.
                is_upright = r"\mathrm" in self._ahead[-2:]
                item.lower = self._argument(sign)
                item.lower = "_" * (is_upright and item.lower.isdigit()) + item.lower
            else:
                if re.fullmatch(r"[\d.].+", number := self._peek()):
                    raise InputError(f"in LaTeX, '^{number}' can be read in two ways; write ^{{{number}}}")
                item.upper = self._argument(sign)
            if not (item.lower if sign == "_" else item.upper):
                raise InputError(f"nothing follows '{sign}'")

    def _primary(self) -> _Scripted:
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise InputError(f"the LaTeX is nested past the limit of {MAX_DEPTH} levels")
        lexeme = self._take()
        item = self._estimate(lexeme) if lexeme in (r"\widehat", r"\hat") else _Scripted(self._base(lexeme))
        self._depth -= 1
        return item

    def _base(self, lexeme: str) -> str:
        if lexeme == r"\evaluated":
            inside = self.sequence(lexeme)
            return f"at({inside}, {self._argument('_') if self._take() == '_' else ''})"
        if lexeme in _CLOSING:
            return "abs" * (lexeme == r"\lvert") + f"({self.sequence(lexeme)})"
        if lexeme in _FRACTIONS:
            return f"(({self._argument(lexeme)})/({self._argument(lexeme)}))"
        if lexeme == r"\sqrt":
            index = self._primary().base if self._peek() == "[" else None
            radicand = self._argument(lexeme)
            return f"(({radicand})^(1/{index}))" if index else f"sqrt({radicand})"
        if lexeme == r"\tilde":
            return f"{self._argument(lexeme)}_tilde"
        if lexeme in (*_FONTS, r"\mathcal"):
            return self._styled(lexeme, self._argument(lexeme))
        if lexeme.startswith("\\") and lexeme not in _COMMANDS | _FUNCTIONS:
            raise InputError(f"the LaTeX command '{lexeme}' has no meaning in an expression")
        return "E" if lexeme == "e" else _COMMANDS.get(lexeme, lexeme)

    def _styled(self, font: str, content: str) -> str:
        is_expectation = content == "E" and self._peek() == "["
        if is_expectation or (font == r"\mathcal" and content not in ("O", "o", "D")):
            raise InputError(f"'{font}{{{content}}}' has no meaning in an expression")
        if font == r"\operatorname" and content not in ("Var", "Bias", "O", "o"):
            return self._applied(self._scripts(_Scripted(content)))
        if font == r"\mathit" and content == "E":
            return "e"
        return content if re.fullmatch(r"\w*", content) or is_scheme(content) else f"({content})"

    def _estimate(self, hat: str) -> _Scripted:
        """The hat may cover the scripts, or stop before them."""
        is_group = self._peek() == "{" and self._take()
        item = self._scripts(self._primary()) if _is_operand(self._peek()) else _Scripted("")
        if item.base not in ("Var", "Bias") or (is_group and self._take() != "}"):
            raise InputError(
                rf"'{hat}' has a meaning only on Var and Bias, as in \widehat{{\mathrm{{Var}}}}_{{pb}}"
            )
        if self._scripts(item).lower.replace(" ", "") in _OF_DATA:
            raise InputError(f"'{hat}' marks an estimate, so its subscript must be a scheme, such as pb")
        return item

    def _applied(self, function: _Scripted) -> str:
        """Without brackets, a function takes one operand."""
        name = _FUNCTIONS.get(function.base, function.base)
        is_diff, is_search = function.base == r"\partial", name in GOALS and bool(function.lower)
        if bool(function.lower) != (is_diff or is_search) or not re.fullmatch(r"\d*", function.upper):
            raise InputError(f"'{function.base}' cannot be read with these scripts; write it as {name}(...)")
        if not _is_operand(self._peek()):
            raise InputError(f"'{function.base}' needs its argument in brackets")
        argument = self._applied_to(function.base, is_diff, is_search)
        if is_diff:
            return f"diff({argument}, {function.lower}, {function.upper or 1})"
        if is_search:
            variable, _, ends = function.lower.partition(" ∈ ")
            argument = f"({', '.join(filter(None, [argument, variable, ends[1:-1]]))})"
        call = name + (argument if _outside_brackets(argument) == ")" else f"({argument})")
        return f"({call}^{function.upper})" if function.upper else call

    def _applied_to(self, command: str, is_diff: bool, is_search: bool) -> str:
        """A function takes a bracket, and an operator also its power. Either takes one operand without brackets."""
        if not (is_diff or is_search):
            if self._peek() == "{" and self._ahead[-2:-1] == ["("]:  # as SymPy writes it
                return self._argument(command)
            if self._peek() in _CLOSING:
                return self._seen_primary(is_argument=True).base
        is_bracketed = self._peek() in _CLOSING
        self._depth += 1  # `_primary` checks it
        argument = self._operand()
        self._depth -= 1
        goes_on = is_search and not is_bracketed and self._peek() in (*"+-*/", r"\cdot", r"\times")
        if goes_on or _is_operand(self._peek()):
            raise InputError(f"what '{command}' applies to can be read in two ways; add brackets")
        return argument


def _outside_brackets(text: str) -> str:
    depths = itertools.accumulate((c in "({") - (c in ")}") for c in text)
    return "".join(c for c, depth in zip(text, depths, strict=True) if not depth)


def _quantity(item: _Scripted) -> str | None:
    """In our notation, or the paper's."""
    lower, power = item.lower.replace(" ", ""), f"^{{{item.upper}}}" if item.upper else ""
    if item.base == "epsilon" and lower == "test" and is_scheme(item.upper):
        return f"test_error({item.upper.replace(', B =', ',')})"
    if item.base == "epsilon" and lower in _ERRORS:
        return _ERRORS[lower] + power
    if item.base == "Var" and lower == "bo":
        return "var_bayes" + power
    if item.base in ("Var", "Bias") and (lower or power):
        if not lower or (item.base == "Bias" and item.upper != "2"):
            raise InputError(
                rf"write {item.base} as in \mathrm{{{item.base}}}{'^2' * (item.base == 'Bias')}_{{pb}}"
            )
        scheme = re.sub(r"^D(?: \| X)?\b", lambda data: _OF_DATA[data[0].replace(" ", "")], item.lower)
        scheme = scheme.replace(", B =", ",")
        return f"var({scheme}){power}" if item.base == "Var" else f"bias2({scheme})"
    head = _OVERLAPS.get(item.base + lower.replace(",", ""))
    return f"{head}({item.upper})" if head and is_scheme(item.upper) else None
