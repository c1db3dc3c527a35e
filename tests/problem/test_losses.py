import dataclasses

import numpy as np
import pytest
import sympy as sp

import symboot as sb
from symboot import y, z
from symboot.problem.losses import BUILT_IN, HINGE, HUBER, LOGISTIC, LOSSES, Loss, u
from symboot.problem.parameters import POSITIVE, Parameter
from symboot.problem.problem import PROBLEMS

AT = {"alpha": 2, "lam": 0.5}


@pytest.mark.parametrize("loss", BUILT_IN, ids=lambda loss: loss.name)
def test_a_built_in_loss_passes_the_checks_that_it_skips(loss):
    assert dataclasses.replace(loss, name="copy").expr == loss.expr


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Loss("cauchy", sp.log(1 + (y - z) ** 2)), "not convex"),
        (lambda: Loss("square", sp.log(1 + (y - z) ** 2)), "not convex"),
        (lambda: Loss("cauchy", sp.log(1 + (y - sp.Symbol("z")) ** 2)), "not convex"),
        (lambda: Loss("stray", (y - z) ** 2 * sp.Symbol("k")), "has k"),
        (lambda: Loss("text", "(y - z)**2"), "SymPy expressions"),
        (lambda: Loss("flat", y**2), "depend on z"),
        (lambda: Loss("absolute", abs(y - z)), "not smooth"),
        (lambda: Loss("absolute", abs(y - z), strip=0), "two `corners`"),
        (lambda: Loss("square", (y - z) ** 2, strip=-1), "strip >= 0"),
        (lambda: Loss("peak", -abs(y - z), strip=0, corners=((y, 1), (y, -1))), "not convex"),
        (lambda: dataclasses.replace(HINGE, expr=2 * HINGE.expr), "`corners`.*disagree"),
        (lambda: dataclasses.replace(LOGISTIC, expr=2 * LOGISTIC.expr), "`stable_derivatives`.*disagree"),
    ],
)
def test_a_faulty_loss_is_refused_when_it_is_made(build, message):
    with pytest.raises(sb.InputError, match=message):
        build()


@pytest.mark.parametrize(
    "loss",
    [
        "(y - z)^2/2 + exp(-1000*(z - 0.37)^2)/100",
        (y - z) ** 2 / 2 + sp.exp(-(10**10) * (y - z - 7) ** 2) / 10**6,
        "z^4/12 - 1.3*z^3/3 + 1.6899*z^2/2 - y*z",
        "(y - z)^2/2 - z^4/1e12",
        "log(cosh(y - z)) + exp(-(z - 900)^2)",
        "(y - z)^2*(1 - 2*exp(-100*(y - 3)^2))",
    ],
    ids=str,
)
def test_a_narrow_or_far_concave_stretch_is_found(loss):
    with pytest.raises(sb.InputError, match="not convex"):
        sb.Ridge(loss=loss)


@pytest.mark.parametrize(
    "loss",
    [
        "(y - z)^4",
        "exp(exp(z^2)) - y*z",
        "exp(exp(exp(100*z))) + z^2",
        "z^2 - log(1 + tanh(y - z))",
        "log(2*cosh(z)) - tanh(y)*z",
    ],
)
def test_overflow_and_cancellation_are_not_taken_for_concavity(loss):
    assert sb.Ridge(loss=loss).problem.loss.smooth


@pytest.mark.parametrize(
    "use",
    [
        lambda loss: sb.gamp(np.eye(3), np.ones(3), loss=loss, lam=1),
        lambda loss: sb.leave_one_out(np.eye(3), np.ones(3), loss=loss, lam=1),
        lambda loss: sb.TwoStage(sb.Ridge(), loss=loss),
    ],
)
def test_every_way_in_checks_a_typed_loss(use):
    with pytest.raises(sb.InputError, match="not convex"):
        use("log(1 + (y - z)^2)")


def test_convexity_is_checked_at_the_labels_and_parameters_in_use(monkeypatch):
    k = Parameter("k", positive=True)
    monkeypatch.setitem(LOSSES, "gamma", Loss("gamma", (y + 2) * sp.exp(-z) + z))
    monkeypatch.setitem(LOSSES, "wavy", Loss("wavy", (y - z) ** 2 + k * sp.cos(y - z), domains={k: POSITIVE}))
    monkeypatch.setitem(LOSSES, "second", Loss("second", (y - z - u) ** 2))
    assert sb.Ridge(loss="wavy").var_true.evaluate(k=1, **AT) > 0
    for refused in (
        lambda: sb.Ridge(loss="gamma"),
        lambda: sb.Ridge(loss="wavy").var_true.evaluate(k=3, **AT),
        lambda: sb.TwoStage(sb.Logistic(loss="gamma"), label=lambda u, y: 3 * y),
        lambda: sb.TwoStage(sb.Ridge(), loss="(1 + u)*(y - z)^2"),
    ):
        with pytest.raises(sb.InputError, match="not convex"):
            refused()
    with pytest.raises(sb.InputError, match="second stage"):
        sb.Ridge(loss="second")


@pytest.mark.slow
def test_a_registered_loss_gives_what_the_typed_one_does(monkeypatch):
    """Its symbols are the user's own, and its derivatives overflow at these outliers."""
    a, b = sp.symbols("y z")
    monkeypatch.setitem(LOSSES, "log_cosh", Loss("log_cosh", sp.log(sp.cosh(a - b))))
    at = AT | {"outliers": 0.1, "outlier_scale": 150}
    named, typed = (sb.Huber(loss=loss).var_true.evaluate(**at) for loss in ("log_cosh", "log(cosh(y - z))"))
    assert named == pytest.approx(typed, rel=1e-9)


def test_a_registered_ramp_is_integrated_as_the_built_in_one(monkeypatch):
    monkeypatch.setitem(LOSSES, "ramp", dataclasses.replace(HUBER, name="ramp"))
    own, built_in = (sb.Huber(loss=name, threshold=1).var_true.evaluate(**AT) for name in ("ramp", "huber"))
    assert own == pytest.approx(built_in, rel=1e-7)


@pytest.mark.parametrize("digits", [None, 15])
def test_pi_and_e_in_a_loss(digits):
    value = sb.Ridge(loss="pi*(y - z)^2/(2*E)").var_true.evaluate(digits=digits, **AT)
    assert float(value) == pytest.approx(
        sb.Ridge().var_true.evaluate(alpha=2, lam=np.e / np.pi / 2), rel=1e-9
    )


@pytest.mark.parametrize(
    ("name", "loss"),
    [
        ("ridge", "(y-z)^2/2"),
        ("ridge", "0.5*z^2 - y*z + cosh(y)"),
        ("lasso", (sp.Symbol("z") - y) ** 2 / 2),
        ("logistic", "log(1 + exp(y*z)) - y*z"),
        ("logistic", "log(cosh(y*z/2)) - y*z/2"),
        ("sign", "-log(1/(1 + exp(-y*z)))"),
        ("poisson", "exp(z) - y*(z + 1)"),
    ],
    ids=str,
)
def test_a_typed_loss_is_the_named_one_that_it_equals(name, loss):
    assert sb.Model(name, loss=loss) == sb.Model(name)


def test_a_typed_loss_need_equal_a_named_one_only_at_the_labels():
    assert sb.Sign(loss="(1 - y*z)^2/2") == sb.Sign(loss="square")
    assert sb.Ridge(loss="(1 - y*z)^2/2") != sb.Ridge()


def test_a_typed_square_loss_has_closed_forms_and_series():
    typed = sb.Ridge(loss="(y-z)^2/2")
    assert typed.var_true.expr == sb.Ridge().var_true.expr
    assert str(typed.var_pb.series(2)) == str(sb.Ridge().var_pb.series(2))


@pytest.mark.parametrize(
    "loss", ["(y - z)^2", "(y - z)^2/2 + z^4/1e15", "(y^2 - z)^2/2", "(y - z)^2/2 + (z - 0.37)^4"]
)
def test_a_loss_that_is_nearly_a_likelihood_is_not_one(loss):
    assert not sb.Ridge(loss=loss).problem.is_likelihood


@pytest.mark.parametrize("loss", ["log(1 + exp(-y*z))", "exp(z) - y*z"])
def test_a_typed_loss_stays_typed_on_labels_that_the_named_one_refuses(loss):
    assert not sb.Ridge(loss=loss).problem.loss.is_built_in
    assert sb.leave_one_out(np.eye(2), [-0.5, 2], loss, lam=1) == pytest.approx([0, 0])


def test_a_loss_that_is_the_likelihood_on_signs_alone_keeps_its_form_in_a_second_stage():
    """A second stage may give it other labels, on which it is not the logistic loss."""
    typed, named = sb.Logistic(loss="log(1 + exp(z)) - (1 + y)*z/2"), sb.Logistic()
    stages = [sb.TwoStage(model, label=lambda u, y: y / 2) for model in (typed, named)]
    stages.append(sb.TwoStage(named, label=lambda u, y: y / 2, loss="log(1 + exp(z)) - (1 + y)*z/2"))
    own, other, explicit = (stage.evaluate(**AT).q for stage in stages)
    assert own == pytest.approx(explicit, rel=1e-6) != other
    assert str(typed.var_pb.series(2)) == str(named.var_pb.series(2))
    assert typed.var_rb.evaluate(**AT) == pytest.approx(named.var_rb.evaluate(**AT), rel=1e-6)
    assert not sb.Logistic(loss="log(1 + exp(z)) - y*z").problem.is_likelihood


def test_a_likelihood_needs_its_own_labels_and_an_l2_penalty():
    assert [name for name, problem in PROBLEMS.items() if problem.is_likelihood] == [
        "ridge",
        "logistic",
        "poisson",
    ]
    assert not sb.Logistic(penalty="lasso").problem.is_likelihood
    assert not sb.Poisson(loss="square").problem.is_likelihood
