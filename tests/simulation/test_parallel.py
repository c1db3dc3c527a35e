import os
import signal
import subprocess
import sys
import time

import joblib
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import symboot as sb
from symboot.simulation.parallel import run_trials
from symboot.support import workers as sharing


def numbers(**options):
    model = sb.Logistic(lam=0.1)
    results = sb.simulate([model.var_pb, model["var_jk / var_true"]], alpha=2, d=20, trials=6, **options)
    return [(result.mean, result.stderr) for result in results]


def test_the_seed_alone_decides_the_result():
    alone = numbers(workers=1)
    assert numbers(workers=2) == alone
    assert numbers(workers=1, seed=1) != alone


@pytest.mark.parametrize(
    "backend", ["threading", "sequential", pytest.param("multiprocessing", marks=pytest.mark.slow)]
)
def test_every_backend_gives_the_same_result(backend):
    def both():
        rule = sb.TwoStage(sb.Logistic(lam=1), weight=lambda u, y: 1 + abs(u))
        return numbers(), dict(rule.simulate(alpha=2, d=10, trials=37))

    alone = both()
    with joblib.parallel_config(backend=backend, n_jobs=2):
        assert both() == alone
        with pytest.raises(sb.NoAnswerError, match="separable"):
            sb.Sign(lam=0).var_true.simulate(alpha=2, d=10, trials=4)


FIRST_CALLS = """
import sys, warnings
from concurrent.futures import ThreadPoolExecutor
import symboot as sb

def run(quantity):
    return quantity.simulate(alpha=0.7, lam=1e-4, d=20, trials=4, workers=1).mean

quantities, _ = [sb.Lasso().var_pb, sb.Hinge().var_true] * 3, sb.simulate
warnings.simplefilter("error", UserWarning)
before = list(warnings.filters)
assert "sklearn" not in sys.modules
first = run(quantities[0])
assert warnings.filters == before
sys.setswitchinterval(1e-5)
with ThreadPoolExecutor(4) as pool:
    assert list(pool.map(run, quantities))[::2] == [first] * 3
assert warnings.filters == before
"""


@pytest.mark.slow
def test_the_warnings_filters_are_left_as_they_were():
    subprocess.run([sys.executable, "-c", FIRST_CALLS], check=True)


@pytest.mark.slow
def test_a_dask_cluster_gives_the_same_result():
    distributed = pytest.importorskip("distributed")
    local = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": None}
    with (
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=2, scheduler_kwargs={"dashboard_address": "127.0.0.1:0"}, **local
        ) as cluster,
        distributed.Client(cluster) as client,
        joblib.parallel_config(backend="dask"),
    ):
        on_cluster = numbers()
        processes = run_trials(lambda rng: os.getpid(), 8, 0).results
        assert set(processes) <= set(client.run(os.getpid).values()) - {os.getpid()}
    assert on_cluster == numbers(workers=1)


def test_only_a_long_run_starts_workers_and_only_as_many_as_fit(monkeypatch):
    def processes(**options):
        return set(run_trials(lambda rng: os.getpid(), 6, 0, **options).results)

    monkeypatch.setattr(joblib, "cpu_count", lambda: 2)
    assert processes() == {os.getpid()}
    monkeypatch.setattr(sharing, "WORTH_WORKERS_SECONDS", 0)
    assert processes() > {os.getpid()}
    monkeypatch.setattr("symboot.simulation.memory.available_bytes", lambda: 1e9)
    assert processes(workers=2, bytes_per_trial=6e8) == {os.getpid()}


def test_trials_run_on_one_blas_thread_and_give_the_others_back():
    def threads(rng=None):
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    run_trials(threads, 2, 0, 1)  # loads every BLAS
    with threadpool_limits(2):
        before = threads()
        assert run_trials(threads, 2, 0, 1).results == [{1}, {1}]
        assert threads() == before


def test_an_error_in_a_worker_is_raised():
    with pytest.raises(sb.NoAnswerError, match="separable"):
        sb.Sign(lam=0).var_true.simulate(alpha=2, d=10, trials=4, workers=2)


def test_ctrl_c_keeps_the_trials_done():
    seen = []

    def trial(rng):
        if len(seen) == 3:
            signal.raise_signal(signal.SIGINT)
        seen.append(rng.random())
        return seen[-1]

    run = run_trials(trial, 10, 0, workers=1)
    assert run.interrupted
    assert run.results == run_trials(lambda rng: rng.random(), 3, 0, workers=1).results


LONG_RUN = """
import os, pathlib, sys, time
import joblib
from symboot.simulation.parallel import run_trials

def trial(rng, folder=pathlib.Path(sys.argv[1])):
    (folder / f"{os.getpid()} {rng.random()}").touch()
    time.sleep(0.05)

with joblib.parallel_config(backend=sys.argv[2]):
    run = run_trials(trial, 5000, 0, workers=2)
print(run.interrupted, len(run.results))
"""


@pytest.mark.slow
@pytest.mark.skipif(os.name != "posix", reason="a terminal's Ctrl-C is a signal to a process group")
@pytest.mark.parametrize("backend", ["loky", "multiprocessing"])
def test_ctrl_c_at_a_terminal_ends_the_workers_quietly(tmp_path, backend):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
    with subprocess.Popen(
        [sys.executable, "-c", LONG_RUN, tmp_path, backend], start_new_session=True, **pipes
    ) as run:
        while run.poll() is None and len(list(tmp_path.iterdir())) < 60:
            time.sleep(0.05)
        os.killpg(run.pid, signal.SIGINT)
        out, err = run.communicate(timeout=60)
    interrupted, done = out.split()
    assert (run.returncode, err, interrupted) == (0, "", "True")
    assert 0 < int(done) < 5000
    for worker in {int(path.name.split()[0]) for path in tmp_path.iterdir()}:
        with pytest.raises(ProcessLookupError):
            os.kill(worker, 0)
