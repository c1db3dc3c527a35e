"""In a real IPython kernel."""

import time

import pytest
from jupyter_client.manager import start_new_kernel


@pytest.fixture(scope="module")
def kernel():
    manager, client = start_new_kernel()
    client.execute_interactive("import symboot as sb; ridge = sb.Ridge()", timeout=60)
    yield manager, client
    client.stop_channels()
    manager.shutdown_kernel(now=True)


def shown(client, code):
    messages = []
    reply = client.execute_interactive(code, output_hook=messages.append, timeout=60)
    assert reply["content"]["status"] == "ok"
    assert not [message for message in messages if message["msg_type"] == "error"]
    return next(message["content"]["data"] for message in messages if message["msg_type"] == "execute_result")


@pytest.mark.parametrize(
    ("code", "typeset", "plain"),
    [
        ("sb.Ridge(lam=1)", r"\lambda = 1", "ridge, lam = 1"),
        ("ridge.var_pb - ridge.var_true", r"\widehat{\mathrm{Var}}", "var_pb - var_true"),
        ("ridge.var_true.series(2)", r"O\left(\alpha^{-3}\right)", "Delta/alpha"),
        ("(ridge.var_pb - ridge.var_true).rate()", r"3 - 4 \lambda", "lam = 3/4"),
        ("sb.table(ridge, coefficients=True)", r"\begin{array}", "Pair resampling"),
        ("ridge.var_pb.expr", r"u^{\mathrm{pb}}", "u_pb(alpha, lam)"),
        ("ridge.var_pb.equations", r"\sum", "v_pb(alpha, lam)"),
        ("ridge.var_pb.closed_form()", r"\text{where}", "where T ="),
        ("sb.check('var_true ~ Delta/alpha')", r"\sim", "proved"),
    ],
)
def test_objects_are_typeset_and_readable(kernel, code, typeset, plain):
    data = shown(kernel[1], code)
    assert typeset in data["text/latex"]
    assert plain in data["text/plain"]


@pytest.mark.parametrize("typed", ["ridge.var_p", 'ridge["var_p'])
def test_names_complete(kernel, typed):
    matches = kernel[1].complete(typed, reply=True, timeout=60)["content"]["matches"]
    assert any("var_pb" in match for match in matches)


@pytest.mark.parametrize("name", ["ridge.var_pb", "quantity"])
def test_a_question_mark_gives_the_definition(kernel, name):
    kernel[1].execute_interactive("quantity = ridge['var_pb']", timeout=60)
    text = kernel[1].inspect(name, reply=True, timeout=60)["content"]["data"]["text/plain"]
    assert "q_pb - q12_pb (Eq. 20)" in text


def test_results_are_shown_after_init_printing(kernel):
    kernel[1].execute_interactive("import sympy; sympy.init_printing(use_latex='mathjax')", timeout=60)
    data = shown(kernel[1], "[ridge.var_pb, ridge.var_true.series(1), sb.table(ridge)]")
    kernel[1].execute_interactive("sympy.init_printing(pretty_print=False, use_latex=False)", timeout=60)
    assert "Delta/alpha" in data["text/plain"]
    assert r"\frac{\Delta}{\alpha}" in data["text/latex"]
    assert "tabular" not in data["text/latex"]


@pytest.mark.slow
def test_an_interrupt_leaves_the_session_usable(kernel):
    manager, client = kernel
    client.execute("ridge['bias2_ss/(var_pb - var_true)'].series(60).terms")
    time.sleep(1)
    manager.interrupt_kernel()
    assert client.get_shell_msg(timeout=60)["content"]["ename"] == "KeyboardInterrupt"
    time.sleep(0.3)  # the kernel drops what is sent just after an error
    assert "3 - 4*lam" in shown(client, "ridge['var_pb - var_true'].rate()")["text/plain"]
