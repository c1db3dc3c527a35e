import contextlib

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
