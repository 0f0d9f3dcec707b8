"""Accuracy along an axis, with the seeds' spread: by epoch, by training size and by noise."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from jaxfault.reports.canvas import Pens, Plate, add_legend, at_most, panels
from jaxfault.reports.groups import Group, cells_of, distinct, gathered, noise_levels
from jaxfault.reports.lettering import legible

MAX_PANELS = 6
_MAX_POINTS = 400
_SPREAD = "A line is the mean over seeds, and its band runs from the lowest seed to the highest."


def training_curves(groups: Sequence[Group], pens: Pens) -> list[Plate]:
    cells = [cell for cell in cells_of(groups).values() if any(len(g.finished[0].loss) for g in cell)]
    cells, left_out = at_most(MAX_PANELS, cells, "cells")
    if not cells:
        return []
    titles = [_title(cell[0].place()) for cell in cells]
    room = _headroom(titles)
    figure, grid = panels(2 * len(cells), 2, (3.2, 2.0 if len(cells) < 3 else 1.25), gap=(0.7, 0.25 + room), top=room)
    for cell, title, accuracy, loss in zip(cells, titles, grid[::2], grid[1::2], strict=True):
        epochs = max(len(group.finished[0].loss) for group in cell)
        for group in cell:
            pen = pens[group.method]
            if len(group.finished[0].loss):
                _by_epoch(accuracy, [100 * trial.test_accuracy for trial in group.finished], pen)
                _by_epoch(loss, [trial.loss for trial in group.finished], pen)
            else:
                accuracy.axhline(100 * float(np.mean(group.accuracies())), linewidth=1, **pen)
        _percent_axis(accuracy, title)
        loss.set(ylabel="training loss", ylim=(0, None))
        loss.yaxis.set_major_locator(MaxNLocator(4))
        loss.grid(axis="y")
        for axes in (accuracy, loss):
            axes.set(xlim=(0.5, epochs + 0.5), xlabel="epoch" if cell is cells[-1] else "")
            axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))
    _legend(figure, cells, pens)
    note = f"{_SPREAD} Methods without epochs are level lines.{left_out}"
    return [Plate("training-curves", "Training curves", note, figure)]


def accuracy_by_size(groups: Sequence[Group], pens: Pens) -> list[Plate]:
    sweeps = gathered(groups, lambda group: group.place(without="split.train")).values()
    varied = [sweep for sweep in sweeps if len({group.cell.get("split.train") for group in sweep}) > 1]
    shown, left_out = at_most(MAX_PANELS, varied, "combinations of the other settings")
    if not shown:
        return []
    figure, grid = _accuracy_panels([sweep[0].place(without="split.train") for sweep in shown])
    for sweep, axes in zip(shown, grid, strict=True):
        for method, line in gathered(sorted(sweep, key=lambda g: g.windows_per_class), lambda g: g.method).items():
            # Logarithms on a linear axis: a logarithmic one typesets mathematics and minor ticks, slowly.
            sizes = np.log([group.windows_per_class for group in line])
            _band(axes, sizes, [100 * np.array(group.accuracies()) for group in line], pens[method])
        ticks = _apart(sorted({round(group.windows_per_class) for group in sweep}))
        axes.set_xticks(np.log(ticks), [f"{tick:,}" for tick in ticks])
        axes.set_xlabel("training windows per class (log scale)")
    _legend(figure, shown, pens)
    return [Plate("accuracy-by-training-size", "Accuracy against training size", _SPREAD + left_out, figure)]


def accuracy_by_noise(groups: Sequence[Group], pens: Pens) -> list[Plate]:
    cells, left_out = at_most(MAX_PANELS, [c for c in cells_of(groups).values() if len(noise_levels(c)) > 1], "cells")
    if not cells:
        return []
    figure, grid = _accuracy_panels([cell[0].place() for cell in cells])
    for cell, axes in zip(cells, grid, strict=True):
        levels = noise_levels(cell)
        clean = levels[-1] + (levels[-1] - levels[0]) / 5
        for group in cell:
            tested = sorted(group.levels)
            _band(axes, tested, [100 * np.array(group.accuracies(level)) for level in tested], pens[group.method])
            axes.plot(
                clean, 100 * np.mean(group.accuracies()), marker=_marker(pens[group.method]), **pens[group.method]
            )
        ticks = levels[:: -(-len(levels) // 8)]
        axes.set_xticks([*ticks, clean], [*(f"{tick:g}" for tick in ticks), "clean"])
        axes.set_xlabel("signal-to-noise ratio, dB")
    _legend(figure, cells, pens)
    return [Plate("accuracy-by-snr", "Accuracy against noise", _SPREAD + left_out, figure)]


def _accuracy_panels(places: Sequence[str]) -> tuple[Figure, list[Axes]]:
    titles = [_title(place) for place in places]
    size, room = (4.6, 2.6) if len(titles) == 1 else (3.2, 1.7), _headroom(titles)
    figure, grid = panels(len(titles), 2, size, gap=(0.7, 0.45 + room), top=room)
    for axes, title in zip(grid, titles, strict=True):
        _percent_axis(axes, title)
    return figure, grid


def _percent_axis(axes: Axes, title: str) -> None:
    axes.set(ylim=(0, 103), yticks=[0, 25, 50, 75, 100], ylabel="test accuracy, %", title=title)
    axes.grid(axis="y")


def _title(place: str) -> str:
    parts = [legible(part, 48) for part in place.split(", ")]
    return ", ".join(parts) if len(place) <= 48 else "\n".join(parts)


def _headroom(titles: Sequence[str]) -> float:
    return 0.3 + 0.15 * max(title.count("\n") for title in titles)


def _by_epoch(axes: Axes, curves: Sequence[np.ndarray], pen: dict) -> None:
    by_epoch = np.array(curves).T
    known, _ = at_most(_MAX_POINTS, np.flatnonzero(np.isfinite(by_epoch).all(-1)).tolist(), "epochs")
    _band(axes, [epoch + 1 for epoch in known], list(by_epoch[known]), pen)


def _band(axes: Axes, positions: Sequence[float] | np.ndarray, seeds: Sequence[np.ndarray], pen: dict) -> None:
    """`seeds` has, for each position, a value from each seed."""
    low, mean, high = ([reduce(values) for values in seeds] for reduce in (np.min, np.mean, np.max))
    axes.plot(positions, mean, marker=_marker(pen) if len(seeds) <= 12 else "", **pen)
    if low != high:
        axes.fill_between(positions, low, high, color=pen["color"], alpha=0.14, linewidth=0)


def _marker(pen: dict) -> str:
    return {"--": "s", ":": "^"}.get(pen["linestyle"], "o")


def _apart(sizes: Sequence[int]) -> list[int]:
    """Those whose labels won't touch on a logarithmic axis."""
    kept, step = [max(sizes[0], 1)], (sizes[-1] / max(sizes[0], 1)) ** 0.09
    for size in sizes[1:]:
        if size > kept[-1] * step:
            kept.append(size)
    return kept


def _legend(figure: Figure, cells: Sequence[Sequence[Group]], pens: Pens) -> None:
    add_legend(figure, distinct(group.method for cell in cells for group in cell), pens)
