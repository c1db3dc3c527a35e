"""How much memory there is, so that a size that cannot fit is refused before anything is allocated."""

import contextlib
import math
import os
from pathlib import Path

from symboot.errors import InputError

ADDRESS_SPACE = float(2**47)  # of a 64-bit process: the limit when no other is known
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def available_bytes() -> float:
    """The least of the limits that this system reveals."""
    limits = [ADDRESS_SPACE]
    with contextlib.suppress(AttributeError, OSError, ValueError):
        limits.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    with contextlib.suppress(OSError, IndexError, ValueError):
        report = Path("/proc/meminfo").read_text(encoding="ascii")
        limits.append(1024 * int(report.split("MemAvailable:")[1].split()[0]))
    for path in _CONTAINER_LIMITS:
        with contextlib.suppress(OSError, ValueError):
            limits.append(int(Path(path).read_text(encoding="ascii")))
    with contextlib.suppress(ImportError):
        import resource

        limits.append(resource.getrlimit(resource.RLIMIT_AS)[0])
    return min(limit for limit in limits if limit > 0)


def trials_that_fit(bytes_per_trial: float) -> int:
    """How many trials may run at once; raises if not even one can."""
    available = available_bytes()
    if bytes_per_trial > available:
        raise InputError(
            f"one trial needs about {bytes_per_trial / 1e9:.3g} GB of memory and {available / 1e9:.3g} GB"
            " is available; lower d, alpha or resamples"
        )
    return math.floor(available / max(bytes_per_trial, 1))
