import subprocess
import sys
import tracemalloc

import numpy as np
import pytest

import symboot as sb
from symboot.fitting.fits import fit
from symboot.problem import atoms
from symboot.problem.names import QUANTITIES
from symboot.problem.problem import PROBLEMS
from symboot.simulation import supports
from symboot.simulation.measures import response
from symboot.simulation.trial import measure, trial_bytes


@pytest.mark.parametrize("name", PROBLEMS)
def test_what_is_supported_is_what_can_be_simulated(name):
    model = sb.Model(name, lam=0.5, **{"huber": {"threshold": 1}, "elastic-net": {"l1": 0.1}}.get(name, {}))
    offered = [model[text] for text in QUANTITIES]
    able = [q for q in offered if all(supports(model.problem, a) for a in atoms.atoms_in(q.formula))]
    options = {"alpha": 2, "r": 0.5, "d": 6, "trials": 2}
    assert all(np.isfinite(result.mean) for result in sb.simulate(able, **options))
    assert (model.var_rb in able) == (name not in ("sign", "huber", "hinge"))
    assert (model.var_bayes in able) == (name in ("ridge", "logistic"))
    for quantity in set(offered) - set(able):
        with pytest.raises(sb.UnsupportedError, match="try"):
            quantity.simulate(**options)


def test_supports_loads_no_solver():
    code = "import sys, symboot.simulation; print({'scipy', 'sklearn', 'joblib'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], encoding="utf-8") == "set()\n"


@pytest.mark.parametrize("alpha", [0.5, 3])
@pytest.mark.parametrize("model", ["logistic", "lasso", "hinge"])
def test_v_is_the_mean_response_to_a_small_force(sample, setting_of, model, alpha):
    """A sample eⱼ·ε far from its own optimum pulls on coefficient j alone."""
    X, y, objective = sample(model, 12, alpha=alpha, lam=0.2)
    theta, small = fit(X, y, objective), 1e-5
    force = -objective.loss.slope(np.ones(1), np.zeros(1))[0] * small
    moved = [fit(np.vstack([X, small * e]), np.append(y, 1), objective) @ e for e in np.eye(12)]
    expected = np.mean(moved - theta) / force
    setting = setting_of(model, 12, alpha=alpha, lam=0.2)
    assert response(setting, X, y, np.ones(len(X)), theta) == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize(("model", "alpha"), [("ridge", 0.3), ("logistic", 1), ("logistic", 6)])
def test_the_memory_estimate_is_an_upper_one_and_not_wild(setting_of, model, alpha):
    wanted = atoms.atoms_in(sb.Model(model)["var_pb + var_jk + var_true + var_rb_paper + v_pb"].formula)
    measure([setting_of(model, 4, alpha=2, lam=1)], wanted, np.random.default_rng(0))  # imports
    setting = setting_of(model, 250, alpha=alpha, lam=1)
    tracemalloc.start()
    measure([setting], wanted, np.random.default_rng(0))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < trial_bytes(setting, wanted) < 5 * peak
