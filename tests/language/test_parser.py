import contextlib
import sys
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

import symboot as sb

ridge = sb.Ridge()


@pytest.mark.parametrize(
    ("typed", "plain"),
    [
        ("lambda + λ + \\lambda", "3*lam"),
        ("Δ(1−r)", "Delta*(1 - r)"),
        ("Delta(1-r)/(r alpha)", "Delta*(1 - r)/(r*alpha)"),
        ("ρλ²/α⁴", "rho*lam**2/alpha**4"),
        ("α⁻³ × 2", "2/alpha^3"),
        ("alpha^{-3}", "1/alpha^3"),
        ("𝛼 + ∆", "alpha + Delta"),
        ("-alpha^2", "-(alpha^2)"),
        ("2^3^2", "512"),
        ("0.1 + 1e-2", "11/100"),
        ("¾ lam", "3*lam/4"),
        ("|var_pb − var_true|", "abs(var_pb - var_true)"),
        ("var(ss(r)) + bias2(m_of_n(1))", "var_ss + bias2_pb"),
        ("q12(pb, fr)", "q12_fr_pb"),
        ("var(ss(1))", "var_jk"),
        ("3½", "7/2"),
        ("-13 ½ α", "-27*alpha/2"),
        ("3\u2064½", "7/2"),
        ("α^1⁄2 + 12⁄5", "sqrt(alpha) + 12/5"),
        ("α²⁻¹", "alpha"),
        ("α⁻¹ᐟ² α⁽¹⁺²⁾", "alpha^(5/2)"),
        ("2ʳ + 3²ʳ", "2^r + 3^(2*r)"),
        ("E^-r²", "exp(-r^2)"),
        ("α²√(λ) + sqrt[rho] + \\sqrt{4}", "alpha^2*sqrt(lam) + sqrt(rho) + 2"),
        ("q₁₂_pb + varₛₛ - var_ₛₛ", "q12_pb"),
        ("𝑣𝑎𝑟_𝑝𝑏 × 𝟐 ＋ 𝜚", "2*var_pb + rho"),
        ("2\u2062r\u2062rho", "2*r*rho"),
        ("\u202aal\u00adpha\u202c", "alpha"),
        ("2E–3", "1/500"),
        ("var_pb\u00a0-\u200b var_true", "var_pb - var_true"),
    ],
)
def test_spellings(typed, plain):
    assert ridge[typed] == ridge[plain]


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("1/2alpha", "ambiguous"),
        ("Delta/alpha(1 - r)", "ambiguous"),
        ("(var_pb - 1", "unbalanced"),
        ("var_pb - 1)", "unbalanced"),
        ("(var_pb]", "unbalanced"),
        ("var_bp", "did you mean 'var_pb'"),
        ("sqr(alpha)", "did you mean 'sqrt'"),
        ("var(bayes)", "did you mean 'bayesian'"),
        ("var_pb var_true", "operator is missing"),
        ("α2", "operator is missing"),
        ("0,5", "with a point"),
        ("9^9^9", "limit"),
        ("((9^99)^99)^99", "limit"),
        ("(alpha^50)^50", "limit"),
        ("1e999999999", "limit"),
        ("exp(exp(exp(99)))", "limit"),
        ("(" * 50 + "1" + ")" * 50, "nested"),
        ("-" * 100 + "1", "nested"),
        ("1+" * 3000 + "1", "limit"),
        ("", "empty"),
        ("1/0", "divides by zero"),
        ("sqrt(-1)", "negative"),
        ("var(ss(2))", r"in \(0, 1\]"),
        ("var(weights(0, 1/2, 2, 1/2))", "as in weights"),
        ("√[3](8)", "root with an index"),
        ("2 ³√(8)", "root with an index"),
        ("∛(8)", "root with an index"),
        ("√2α", "in brackets"),
        ("2₁", "SUBSCRIPT ONE"),
        ("Δᵣ", "SUBSCRIPT SMALL LETTER R"),
        ("q1₂_pb", "SUBSCRIPT TWO"),
        ("3¹⁄₂", "SUBSCRIPT TWO"),
        ("1②", "CIRCLED DIGIT TWO"),
        ("𝔼[var_pb]", "DOUBLE-STRUCK CAPITAL E"),
        ("1\u00ad2", "SOFT HYPHEN"),
        ("1\u20642", "INVISIBLE PLUS"),
        ("\u202e12", "RIGHT-TO-LEFT OVERRIDE"),
        ("2\u20623", "operator is missing"),
        ("α²⁾⁽³", "unbalanced"),
        *((typed, "two ways") for typed in ["1/2½", "α^-2½", "1.5½", "3½²", "α^2³", "α²^3", "2\u2062½"]),
        ("__import__('os')", "no meaning"),
    ],
)
def test_a_refusal_names_the_cause_in_one_line(typed, message):
    with pytest.raises(sb.InputError, match=message) as refusal:
        ridge[typed]
    assert "\n" not in str(refusal.value)


WORDS = "var_pb alpha lam 2 0 0.5 ( ) ( ) + - * / ^ | , : var q12 ss pb weights sqrt log exp t ²".split()


@given(st.lists(st.sampled_from(WORDS), max_size=12).map(" ".join))
def test_any_text_is_read_or_refused_and_what_is_read_reads_back(text):
    quantity = None
    with contextlib.suppress(sb.SymbootError):
        quantity = ridge[text]
    assert quantity is None or ridge[str(quantity)] == quantity


def test_only_a_digit_in_another_typeface_continues_a_number():
    for character in map(chr, range(128, sys.maxunicode + 1)):
        flat = unicodedata.normalize("NFKC", character)
        if flat != character and flat.isascii() and flat.strip("().,").isdigit():
            name, read = unicodedata.name(character), None
            with contextlib.suppress(sb.InputError):
                read = ridge["7" + character].formula
            if name.startswith(("MATHEMATICAL", "FULLWIDTH")) and "DOUBLE-STRUCK" not in name:
                assert read == 70 + int(flat), name
            else:
                assert read == (7 ** int(flat) if name.startswith("SUPERSCRIPT") else None), name


def test_names_and_values_of_parameters_are_read_alike():
    quantity = ridge["var(moments(1, m2))"]
    assert quantity.fixing({"m₂": "2½", "𝜆": 1}) == quantity.fix(m2="5/2", lam=1)
    for spelling in ("m²", "m②", "ˡᵃᵐ"):
        with pytest.raises(sb.InputError, match=f"unknown parameter '{spelling}'"):
            quantity.fixing({spelling: 2})
