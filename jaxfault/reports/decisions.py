"""Where the methods of one cell go wrong: confusion matrices and ROC curves."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Bool, Float
from matplotlib import colormaps
from matplotlib.axes import Axes

from jaxfault.evaluation.metrics import confusion, positive_class
from jaxfault.reports.canvas import LETTER_INCHES, Pens, Plate, add_legend, at_most, balanced, label_edges, panels
from jaxfault.reports.groups import Group, distinct, headline_noise
from jaxfault.reports.lettering import legible, told_apart

MAX_METHODS = 9
_MAX_NUMBERED = 12
_MAX_NAMED = 40
# Dense near zero, where a good detector's curve does all its rising.
_FALSE_RATES = np.linspace(0, 1, 201) ** 2


def confusion_matrices(cell: Sequence[Group]) -> list[Plate]:
    groups, left_out = at_most(MAX_METHODS, cell, "methods")
    classes = groups[0].finished[0].classes
    named, _ = at_most(_MAX_NAMED, range(len(classes)), "classes")
    names = told_apart([classes[label] for label in named])
    side = float(np.clip(0.22 * len(names), 1.6, 5.2))
    columns = balanced(len(groups), max(1, int(7.2 // side)))
    room = 0.45 + LETTER_INCHES * max(len(name) + sum(ord(letter) > 0x2E7F for letter in name) for name in names)
    figure, grid = panels(len(groups), columns, (side, side), left=room, bottom=room)
    for index, (group, axes) in enumerate(zip(groups, grid, strict=True)):
        counts = np.sum([confusion(trial.labels, trial.probabilities) for trial in group.finished], axis=0)
        _draw_shares(axes, counts / np.maximum(counts.sum(1, keepdims=True), 1))
        axes.set_title(f"{legible(group.method, 18)}: {np.mean(group.accuracies()):.1%}")
        if index % columns == 0:
            axes.set_yticks(named, names)
            axes.set_ylabel("true class")
        if index + columns >= len(grid):
            axes.set_xticks(named, names, rotation=90)
            axes.set_xlabel("predicted class")
    label_edges(grid, columns)
    note = "The percentage of each true class's clean test windows, pooled over seeds, from white at 0 to dark at 100."
    return [Plate("confusion-matrices", "Confusion matrices", note + left_out, figure)]


def roc_curves(cell: Sequence[Group], pens: Pens) -> list[Plate]:
    classes, noise = cell[0].finished[0].classes, headline_noise(cell)
    positive, levels = positive_class(classes), distinct([None, noise])
    curves = {
        (level, group.method): rates
        for level in levels
        for group in cell
        if (rates := _true_rates(group, level, range(len(classes)) if positive is None else [positive]))
    }
    if not curves:
        return []
    figure, grid = panels(len(levels), 2, (2.6, 2.6), gap=(0.3, 0))
    for (level, method), rates in curves.items():
        grid[levels.index(level)].plot([0, *_FALSE_RATES], [0, *np.mean(rates, axis=0)], **pens[method])
    for level, axes in zip(levels, grid, strict=True):
        axes.plot([0, 1], [0, 1], color="#cccccc", linewidth=0.6, zorder=1)
        axes.set(xlim=(-0.02, 1), ylim=(0, 1.02), xticks=[0, 0.5, 1], yticks=[0, 0.5, 1])
        axes.set(xlabel="false positive rate", ylabel="true positive rate")
        axes.set_title("clean" if level is None else f"noise at {level:g} dB")
    label_edges(grid, 2)
    add_legend(figure, [group.method for group in cell], pens)
    judged = "Each class against the rest" if positive is None else f"For the class “{classes[positive]}”"
    note = f"{judged}, averaged at each false positive rate over all the curves of all seeds. The diagonal is chance."
    return [Plate("roc-curves", "ROC curves", note, figure)]


def true_positive_rates(
    actual: Bool[np.ndarray, " n"], score: Float[np.ndarray, " n"], false_rates: Float[np.ndarray, " rates"]
) -> Float[np.ndarray, " rates"]:
    """The ROC curve's height at each of `false_rates`. Tied scores are passed together, along a straight line."""
    _, rank = np.unique(-score, return_inverse=True)
    false, true = (np.cumsum([0, *np.bincount(rank, weights=side)]) / side.sum() for side in (~actual, actual))
    return np.interp(false_rates, false, true)


def _true_rates(group: Group, snr_db: float | None, labels: Sequence[int]) -> list[np.ndarray]:
    return [
        true_positive_rates(actual, trial.probabilities_at(snr_db)[:, label], _FALSE_RATES)
        for trial in group.tested_at(snr_db)
        for label in labels
        if (actual := trial.labels == label).any() and not actual.all()
    ]


def _draw_shares(axes: Axes, shares: np.ndarray) -> None:
    edges = np.arange(len(shares) + 1) - 0.5
    axes.pcolormesh(edges, edges, shares, cmap=colormaps["Blues"], vmin=0, vmax=1, rasterized=len(shares) > _MAX_NAMED)
    axes.invert_yaxis()
    axes.spines[:].set_visible(True)
    if len(shares) <= _MAX_NUMBERED:
        for (row, column), share in np.ndenumerate(shares):
            if share > 0.005:
                ink = "white" if share > 0.55 else "black"
                axes.text(column, row, f"{100 * share:.0f}", ha="center", va="center", color=ink, fontsize=6.5)
