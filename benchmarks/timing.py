"""What the benchmarks share."""

import multiprocessing
import subprocess
import sys
import time


def best_of(repeats, work):
    """The least wall time of several runs."""
    seconds = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - started)
    return min(seconds)


def in_fresh_process(function, *arguments, cap=None):
    """function(*arguments) where no cache is warm; None if it outlasts `cap` seconds."""
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        try:
            return pool.apply_async(function, arguments).get(cap)
        except multiprocessing.TimeoutError:
            return None


def command(*arguments, module="symboot", repeats=3):
    """The wall time of a whole process."""
    line = [sys.executable, "-m", module, *arguments]
    return best_of(repeats, lambda: subprocess.run(line, check=True, capture_output=True))


def show(what, seconds, note=""):
    amount = f"{seconds:.3g} s" if seconds >= 0.1 else f"{seconds * 1e3:.3g} ms"
    print(f"{what:<72}{amount:>10}  {note}".rstrip(), flush=True)
