"""LaTeX cut into lexemes, without what only affects its looks."""

import itertools
import re

from symboot.errors import InputError
from symboot.problem.names import FAMILIES
from symboot.problem.notation import WORDS
from symboot.problem.schemes import NAMED
from symboot.support.letters import LOOKALIKES

BREAK = "\n"
MAX_WRITTEN_OUT = 20_000  # characters of LaTeX, and of its translation once a where block is substituted

_SIZE = r"\\(?:left|right|middle|[bB]igg?[lrm]?)(?![A-Za-z])"
_DISPLAYS = (
    r"(?:equation|align|aligned|gather|gathered|multline|multlined|split|eqnarray|displaymath|math)\*?"
)
RELATION = r"[=<>]|\\(?:sim|simeq|[lg](?:t|eq?|eqslant)|equiv)(?![A-Za-z])"
ENDING = r"(?:[\s.,$]|\\[])]|\\(?:end|label|tag)\{[^{}]*\}|\\q?quad *\([0-9][0-9.]*[a-z]?\))*"
"""What may follow a formula: stops, the end of its display, and its number."""
_OPERATOR = rf"[-+*/~]|\\(?:times|cdot|to)(?![A-Za-z])|{RELATION}"
_TILDE_IS_SPACE = rf"(?=\\)(?:{RELATION})|[$&]|~[=<>]~"  # otherwise it is itself the relation
_REWRITES = {  # in this order
    r"(?<!\\)%.*\n": " ",
    r"\s+": " ",
    rf"(?=\\q?quad){ENDING}\Z": "",
    r"\\! ?(?=\(|\\left\(|\\big)": "",  # an argument, not a factor
    r"\$ \$|\\\\(?:\[[-\d. ]+[a-z]{2}\])?": BREAK,
    r"\\(?:left|[bB]igg?l) ?(?:\||\\l?vert(?![A-Za-z]))": r"\\lvert ",
    r"\\(?:right|[bB]igg?r) ?(?:\||\\r?vert(?![A-Za-z]))": r"\\rvert ",
    r"\\left ?\.(?=.*\\rvert +_)": r"\\evaluated ",
    r"\\(?:left|right) ?\.|(?<![_^])\{\}(?=[ _^+-])": "",
    _SIZE: "",
    r"\{\\wedge\}": "^",
    r"\{\\cdot\}": "*",
    r"\\arg ?(?:\\[,!] ?)?\\(min|max)": r"\\operatorname{arg\1}",
    r"\\operatorname\*": r"\\operatorname",
    rf"\\(?:begin|end)\{{{_DISPLAYS}\}}|\\(?:label|tag|hspace)\*?\{{[^{{}}]*\}}|\\[][(),;:! ]|[$&]": " ",
    r"\\(?:q?quad|(?:en|thin|med|thick)space|(?:display|text)style|nonumber|notag|rm|ensuremath)(?![A-Za-z])": " ",
    r"\\(?:text|textrm|mathrm|mbox)\{ *(as|where|and) *\}": r" \1 ",
    r" +": " ",
    rf"[ .,;{BREAK}]+\Z": "",
}
_OF_SCHEME = r"((?:Var|Bias)[{}^2]*_\{|test\}+\^\{)"
_LEXEME = re.compile(
    r"\\[A-Za-z]+|\\[^_]|(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+−]?[0-9]+)?|->|[<>=]=|\*\*"
    r"|[A-Za-z](?=_[0-9])|(?:[A-Za-z]|\\_)(?:[A-Za-z0-9]|\\_|_(?=[A-Za-z0-9]))*|.",
    re.DOTALL,
)


def lexemes(text: str) -> list[str]:
    """Commands, numbers, words, single characters, spaces, and a BREAK between two formulas."""
    for name, scheme in list(NAMED.items()):
        for ending in ("}", ",B=") if scheme.symbol else ():
            text = re.sub(_OF_SCHEME + re.escape(f"{scheme.symbol}{ending}"), rf"\1{name}{ending}", text)
    for name, shown in (WORDS | {"held_out": r"held\,out"}).items():
        text = re.sub(rf"(?<![A-Za-z_]){re.escape(shown)}" + r"(?=\()" * (name in FAMILIES), name, text)
    for name, shown in LOOKALIKES.items():
        text = text.replace(shown, f" {name}")
    if re.search(_TILDE_IS_SPACE, text):
        text = text.replace("~", " ")
    for pattern, replacement in _REWRITES.items():
        text = re.sub(pattern, replacement, text)
    if environment := re.search(r"\\begin\{[^{}]*\}", text):
        raise InputError(f"'{environment[0]}' has no meaning in an expression")
    if number := re.search(r"(?<![\w.])(?!1e)[0-9]+e[-+][1-9][0-9]*", text):
        raise InputError(
            rf"in LaTeX, '{number[0]}' can be read in two ways; add spaces, or use \cdot 10^{{...}}"
        )
    return [lexeme.replace(r"\_", "_") for lexeme in _LEXEME.findall(_joined(text))]


def _joined(text: str) -> str:
    """Lines are one formula where an operator stands at the break."""

    def relates(line: str) -> bool:  # as a subscript's B=20 does not
        return bool(re.search(rf"(?:{RELATION}|~)(?![^{{}}]*\}})", line.partition(" where ")[0]))

    lines, is_related = text.split(BREAK), False
    for before, line in itertools.pairwise(lines):
        is_related |= relates(before)
        if re.match(" *[-+]", line) and (re.search(r"[-+] *$", before) or (is_related and relates(line))):
            raise InputError(
                f"the line '{line.strip()}' can be read in two ways; join it to the last, or give it alone"
            )
    text = re.sub(rf"{BREAK} *(?={_OPERATOR})", " ", text)
    return re.sub(" +", " ", re.sub(rf"({_OPERATOR}) *{BREAK}", r"\1 ", text))
