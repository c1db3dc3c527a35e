import numpy as np
import pytest

import symboot as sb

pytestmark = pytest.mark.filterwarnings("ignore:.*(at an end of its range|lowest at each):UserWarning")

ridge = sb.Ridge()
BAGGED = "Delta + rho - 2*m_ss + q12_ss"
TWICE_SQUARE = sb.Ridge(loss=(sb.y - sb.z) ** 2)  # ridge at half the penalty, by the engine of other losses


@pytest.mark.slow
def test_the_best_penalty_is_the_noise_over_the_signal_at_every_scale():
    rng = np.random.default_rng(0)
    Delta = np.append([0.008, 120], 10 ** rng.uniform(-15, 15, 60))
    alpha, rho = 10 ** rng.uniform(-2, 2, (2, len(Delta)))
    assert ridge.test_error.minimize(alpha=alpha, Delta=Delta, rho=rho).lam / (Delta / rho) == pytest.approx(
        1
    )
    Delta = np.array([1e-4, 4.5e-4, 0.004, 60, 550])
    assert TWICE_SQUARE.test_error.minimize(alpha=2, Delta=Delta).lam == pytest.approx(2 * Delta, rel=1e-5)


@pytest.mark.parametrize(("alpha", "r"), [(50, 0.01960016), (15, 0.0622418), (5000, 0.00019996)])
def test_a_narrow_dip_beside_a_plateau(alpha, r):
    assert ridge[BAGGED].minimize("r", alpha=alpha, lam=0).r == pytest.approx(r, rel=1e-6)


def test_other_losses_find_the_narrow_dip():
    assert TWICE_SQUARE[BAGGED].minimize("r", alpha=50, lam=1e-8).r == pytest.approx(0.01960016, rel=1e-5)


@pytest.mark.parametrize(
    ("text", "over", "low", "high"),
    [
        (BAGGED, "r", 1e-4, 1),
        ("var_true + bias2_true + var_pb", "lam", 1e-4, 1e4),
        ("test_error + alpha/50", "alpha", 1e-2, 1e3),
        pytest.param("abs(var_pb/var_true - 1.5)", "alpha", 1e-2, 1e3, marks=pytest.mark.slow),
        pytest.param("abs(var(ss, 10) - var_true)", "r", 1e-3, 0.999, marks=pytest.mark.slow),
        ("abs(var(ss(2*t)) - var_jk/2)", "t", 1e-3, 0.5),
    ],
)
def test_a_minimum_is_no_higher_than_its_neighbours_or_a_dense_scan(text, over, low, high):
    quantity, rng = ridge[text], np.random.default_rng(1)
    for lam in (0, 1e-6, 0.01, 1):
        at = {"alpha": 10 ** rng.uniform(0.3, 2), "Delta": 10 ** rng.uniform(-1, 1), "lam": lam}
        at.pop(over, None)
        best = quantity.minimize(over, between=(low, high), **at)
        neighbours = np.clip(best[over] * (1 + np.array([-1e-2, -1e-5, 1e-5, 1e-2])), low, high)
        others = quantity.evaluate(**at, **{over: [*neighbours, *np.geomspace(low, high, 702)]})
        assert best.value <= others.min() * (1 + 1e-11)


@pytest.mark.parametrize(
    ("between", "lam"),
    [((0.4999, 3), 0.5), ((0.1, 0.50001), 0.5), ((0, 1), 0.5), ((1, 2), 1), ((0, 0.3), 0.3)],
)
def test_a_minimum_at_or_just_inside_an_end(between, lam):
    assert ridge.test_error.minimize(alpha=2, Delta=0.5, between=between).lam == pytest.approx(lam, rel=1e-7)


def test_the_ends_that_a_parameter_may_take_count():
    assert ridge.test_error.minimize(alpha=2, Delta=0).lam == 0
    assert ridge["-var_ss"].minimize("r", alpha=2, lam=1).r == 1
    assert ridge["-var(ss(3*t))"].minimize("t", alpha=2, lam=1).t == 1 / 3
    assert ridge["test_error + alpha"].minimize("alpha", lam="alpha - 1").alpha == pytest.approx(4 / 3)


def test_a_zero_beats_a_tail_that_tends_to_zero():
    best = ridge["abs(var_pb - var_true)"].minimize(alpha=5)
    assert ridge["var_pb/var_true"].evaluate(alpha=5, lam=best.lam) == pytest.approx(1, rel=1e-8)
    assert best.lam < 1


def test_schemes_and_resamples():
    t = ridge["abs(var(poisson_mix(t)) - var_true)"].minimize("t", alpha=4, lam=0.1).t
    assert ridge["var(poisson_mix(t))/var_true"].evaluate(t=t, alpha=4, lam=0.1) == pytest.approx(1)
    r = ridge["abs(var_ss - var_true)"].minimize("r", alpha=2, lam=1, resamples=10).r
    assert ridge["var(ss, 10)/var_true"].evaluate(r=r, alpha=2, lam=1) == pytest.approx(1)


@pytest.mark.parametrize(
    ("text", "over", "at", "message"),
    [
        ("-var_true", "alpha", {"lam": 0}, "without bound at alpha = 1;"),
        ("-var_pb", "alpha", {"lam": 0}, "without bound at alpha = 1.58198"),
        ("-bias2(ss, 10)", "r", {"alpha": 2, "lam": 1}, "as far as r = 1;"),
        ("var_ss", "r", {"alpha": 2, "lam": 1}, "keeps falling"),
        pytest.param("var_pb", "rho", {"alpha": 4, "lam": 0}, "too flat", marks=pytest.mark.slow),
    ],
)
def test_what_has_no_minimum_says_why(text, over, at, message):
    with pytest.raises(sb.NoAnswerError, match=message):
        ridge[text].minimize(over, **at)


@pytest.mark.parametrize(
    "options",
    [
        *({"over": over} for over in (["r", "lam"], ("lam",), {"lam": 1}, None, 1, sb.lam + 1, "lamb")),
        *({"between": ends} for ends in (1, "12", (1,), (2, 1), (-1, 1), (1, None), {1, 2}, (1, [2, 3]))),
        *({"between": ends} for ends in ((1, np.nan), (1, "rr"), np.ones((2, 2)), (1, 10**400))),
        {"over": "r", "between": (0.5, 2), "lam": 1},
    ],
    ids=lambda options: str(options)[:40],
)
def test_bad_input_is_refused(options):
    with pytest.raises(sb.InputError):
        ridge.var_ss.minimize(alpha=2, **{"r": 0.5} if options.get("over") != "r" else {}, **options)


def test_the_command_shows_no_stale_value_of_what_follows_the_parameter(cli):
    arguments = ("test_error + alpha", "--over", "alpha", "--set", "lam=alpha-1", "--format", "json")
    (row,) = cli("minimize", *arguments).json()
    assert row.keys() == {"alpha", "Delta", "rho", "test_error + alpha"}
