"""The paper's Figures 1-3, recomputed: what each panel shows, its numbers, and its drawing."""

import csv
import io
import itertools
from dataclasses import dataclass
from typing import Any

import numpy as np

from symboot.api.model import Model
from symboot.api.views import figures as plotting
from symboot.api.views.evaluation import evaluate
from symboot.api.views.trials import simulate
from symboot.problem.names import SCHEMES

PENALTIES, RATE, DIMENSION = (0.01, 1), 0.8, 200
ALPHAS = np.unique(np.round(np.concatenate([np.geomspace(0.1, 1000, 61), np.geomspace(0.7, 2.5, 25)]), 4))
SIMULATED_ALPHAS = np.array([0.2, 0.5, 0.8, 1.4, 2.5, 5, 10])
TRIALS = {"ridge": 60, "logistic": 16}
_STYLES = {"true": 6, "cond": 6, "pb": 0, "ss": 4, "jk": 2, "bayes": 3, "rb": 1, "rb_paper": 5}
_LINES: dict[str, dict[str, Any]] = {
    "true": {"linestyle": "-"},
    "cond": {"linestyle": "-"},
    "rb_paper": {"linestyle": ":", "linewidth": 1.5},
}

Row = dict[str, Any]


@dataclass(frozen=True)
class Figure:
    name: str
    model: str
    head: str
    caption: str
    has_errors: bool = True

    @property
    def panels(self) -> list[dict[str, str]]:
        """In each panel, the expression for each method."""
        pair = ["true", "pb", "ss", "jk", *["bayes"] * (self.head == "var")]
        panels = [{tag: f"{self.head}_{tag}" for tag in tags} for tags in (pair, ["cond", "rb", "rb_paper"])]
        estimates = ("pb", "ss", "jk", "rb", "rb_paper")
        errors = {tag: f"abs({self.head}_{tag} - {self.head}_{SCHEMES[tag].truth})" for tag in estimates}
        return [*panels, errors] if self.has_errors else panels

    @property
    def expressions(self) -> list[str]:
        return [expression for panel in self.panels for expression in panel.values()]

    @property
    def simulated(self) -> list[str]:
        return [text for panel in self.panels[:2] for tag, text in panel.items() if tag != "rb_paper"]


FIGURES = (
    Figure("figure1", "ridge", "var", "Variances for ridge regression"),
    Figure("figure2", "ridge", "bias2", "Squared biases for ridge regression"),
    Figure("figure3", "logistic", "var", "Variances for logistic regression", has_errors=False),
)


def theory_rows(figure: Figure) -> list[Row]:
    model, rows = Model(figure.model), []
    for lam in PENALTIES:
        curves = evaluate([model[text] for text in figure.expressions], alpha=ALPHAS, lam=lam, r=RATE)
        for text, curve in zip(figure.expressions, curves, strict=True):
            rows += [
                _row(text, lam, "theory", alpha, value) for alpha, value in zip(ALPHAS, curve, strict=True)
            ]
    return rows


def simulated_rows(seed: int) -> dict[str, list[Row]]:
    """By figure. The figures of one model share their trials."""
    rows: dict[str, list[Row]] = {figure.name: [] for figure in FIGURES}
    for name, trials in TRIALS.items():
        wanted = [
            (figure.name, text) for figure in FIGURES if figure.model == name for text in figure.simulated
        ]
        grid: dict[str, Any] = {"lam": np.array(PENALTIES)[:, None], "alpha": SIMULATED_ALPHAS, "r": RATE}
        results = simulate(
            [Model(name)[text] for _, text in wanted], d=DIMENSION, trials=trials, seed=seed, **grid
        )
        for (figure, text), result in zip(wanted, results, strict=True):
            if result.interrupted:
                raise KeyboardInterrupt
            places = itertools.product(PENALTIES, SIMULATED_ALPHAS)
            for (lam, alpha), (mean, stderr, _) in zip(places, result.points(), strict=True):
                rows[figure].append(_row(text, lam, "simulation", alpha, mean, stderr))
    return rows


def _row(text: str, lam: float, source: str, alpha: float, value: float, stderr: float | None = None) -> Row:
    shown = {"value": f"{value:.6g}", "stderr": "" if stderr is None else f"{stderr:.2g}"}
    return {"quantity": text, "lam": lam, "source": source, "alpha": f"{alpha:g}"} | shown


def as_csv(rows: list[Row]) -> str:
    sheet = io.StringIO()
    writer = csv.DictWriter(sheet, list(rows[0]), lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    return sheet.getvalue()


def drawn(figure: Figure, rows: list[Row]) -> Any:
    model = Model(figure.model)
    labels = {tag: f"${model[f'{figure.head}_{tag}'].latex()}$" for panel in figure.panels for tag in panel}
    with plotting.styled({"font.size": 8.5, "mathtext.fontset": "cm", "font.family": "serif"}):
        canvas = plotting.new_figure(6.8, 5.4)
        grid = canvas.subplots(len(PENALTIES), len(figure.panels), sharex=True)
        for axes, lam in zip(grid, PENALTIES, strict=True):
            for ax, panel in zip(axes, figure.panels, strict=True):
                _draw_panel(ax, labels, panel, [row for row in rows if row["lam"] == lam])
            axes[0].set_ylabel(rf"$\lambda = {lam:g}$")
        for top, bottom in zip(grid[0], grid[-1], strict=True):
            top.legend(frameon=False, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, columnspacing=1)
            bottom.set_xlabel(r"$\alpha = n/d$")
        canvas.draw_without_rendering()  # fixes the ticks while these fonts are in force
    return canvas


def _draw_panel(ax: Any, labels: dict[str, str], panel: dict[str, str], rows: list[Row]) -> None:
    def columns(text: str, source: str, *names: str) -> list[np.ndarray]:
        chosen = [row for row in rows if (row["quantity"], row["source"]) == (text, source)]
        return [np.array([float(row[name]) for row in chosen]) for name in names]

    for tag, text in panel.items():
        look = plotting.style(_STYLES[tag]) | {"linewidth": 1.1} | _LINES.get(tag, {})
        ax.loglog(*columns(text, "theory", "alpha", "value"), label=labels[tag], **look)
    ax.set_ylim(ax.get_ylim())
    for tag, text in panel.items():
        plotting.draw_points(
            ax, _STYLES[tag], *columns(text, "simulation", "alpha", "value", "stderr"), markersize=2.5
        )
    ax.grid(alpha=0.25, linewidth=0.5)
