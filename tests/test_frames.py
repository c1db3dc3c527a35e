"""Results as pandas frames."""

import pickle
import subprocess
import sys

import numpy as np
import pytest

import symboot as sb

ridge = sb.Ridge(Delta=2)


def test_a_sweep_sets_each_value_beside_its_parameters():
    alphas = np.array([1.0, 2.0, 3.0])
    sweep = ridge.var_pb.evaluate(alpha=alphas, lam=[[0.5], [1]])
    along = ridge.var_pb.evaluate(alpha=alphas, lam="1/alpha")
    alphas[:] = 7
    assert set(sweep.to_frame()) == {"alpha", "Delta", "lam", "rho", "var_pb"}
    for frame in (sweep.to_frame(), along.to_frame()):
        assert set(frame.alpha) == {1, 2, 3}
        for row in frame.itertuples():
            assert row.var_pb == pytest.approx(ridge.var_pb.evaluate(alpha=row.alpha, lam=row.lam))
    with pytest.raises(sb.InputError, match="whole sweep"):
        sweep[::-1].to_frame()


def test_a_sweep_is_still_an_array():
    sweep = ridge.var_pb.evaluate(alpha=[1, 2], lam=1)
    plain = np.array(sweep)
    assert (repr(sweep), str(sweep)) == (repr(plain), str(plain))
    for operation in (np.max, np.mean, np.sqrt, np.argmin, lambda x: x @ x, lambda x: x > 0, lambda x: x[0]):
        assert type(operation(sweep)) is type(operation(plain))
    assert type(pickle.loads(pickle.dumps(sweep))) is np.ndarray
    sweep *= 2
    assert sweep.tolist() == (2 * plain).tolist()


@pytest.mark.parametrize("alpha", [2, [2, 3]])
def test_several_quantities_make_one_frame(alpha):
    quantities = [ridge.var_true, ridge["var_jk/var_true"]]
    values = sb.evaluate(quantities, alpha=alpha, lam=1)
    assert values.to_frame()["var_jk/var_true"].tolist() == np.ravel(values[1]).tolist()
    results = sb.simulate(quantities, alpha=alpha, lam=1, d=10, trials=3)
    frame = results.to_frame()
    assert frame["quantity"].tolist() == [str(q) for q in quantities for _ in np.ravel(alpha)]
    assert frame["mean"].tolist() == np.ravel([result.mean for result in results]).tolist()
    assert frame["theory"].tolist() == pytest.approx(np.ravel(values))
    assert frame["alpha"].tolist() == 2 * np.ravel(alpha).tolist()


def test_tables_verdicts_and_records(tmp_path):
    assert sb.table().to_frame().set_index("quantity").loc["var_pb", "error_rate"] == 3
    claims = '[[claim]]\nclaim = "var_true ~ Delta/alpha"\n[[claim]]\nclaim = "var_true ~ 1"'
    (tmp_path / "a.claims.toml").write_text(claims, encoding="utf-8")
    assert sb.check_file(tmp_path / "a.claims.toml").to_frame().verdict.tolist() == ["proved", "refuted"]
    assert ridge.test_error.minimize(alpha=[1, 2]).to_frame().lam.tolist() == pytest.approx([2, 2])


@pytest.mark.slow
def test_pandas_is_loaded_only_for_a_frame():
    script = (
        "import sys, symboot as sb; sb.table(); sb.check('var_true ~ 1');"
        "sweep = sb.Ridge().var_pb.evaluate(alpha=[1, 2], lam=1); assert 'pandas' not in sys.modules;"
        "sweep.to_frame(); assert 'pandas' in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
