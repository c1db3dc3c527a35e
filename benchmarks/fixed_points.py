"""One logistic variance through `evaluate`, against the recorded times of the authors' Julia package.

symboot keeps no results between calls, so each call solves from its first guess on two quadratures. The
peer's times in peer_times.csv are from one machine (see docs/performance.md), so the ratios hold there.
"""

import csv
from pathlib import Path

from timing import best_of, show

import symboot as sb

if __name__ == "__main__":
    logistic = sb.Logistic(r=0.8)
    for row in csv.DictReader(
        Path(__file__).with_name("peer_times.csv").read_text(encoding="utf-8").splitlines()
    ):
        quantity, at = logistic[row["quantity"]], {name: float(row[name]) for name in ("alpha", "lam")}
        seconds = best_of(30, lambda quantity=quantity, at=at: quantity.evaluate(**at))
        error = abs(float(row["value"]) / quantity.evaluate(**at) - 1)
        show(
            f"{quantity} at {at}",
            seconds,
            f"{float(row['seconds']) / seconds:6.0f}x; the peer is off by {error:.0e}",
        )
