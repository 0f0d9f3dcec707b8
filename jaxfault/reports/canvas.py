"""The figures' shared look. Panels are placed by arithmetic, as a layout engine would draw everything twice."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from jaxfault.reports.groups import BASELINES
from jaxfault.reports.lettering import families_for, told_apart
from jaxfault.storage import replacing

BLUE, RED, GREY = "#1f5f9e", "#c8431b", "#666666"
DPI = 150
LETTER_INCHES = 0.07

_COLOURS = (BLUE, "#e08a00", "#00906a", "#b8508f", RED, "#56b4e9", "#6a4fb3", "#8c6d31")
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,
    "font.size": 8,
    "axes.titlesize": 8.5,
    "axes.titley": 1.0,  # A fixed place spares measuring every tick label.
    "axes.titlepad": 4,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "grid.color": "#e4e4e4",
    "grid.linewidth": 0.6,
    "lines.linewidth": 1.4,
    "lines.markersize": 3.5,
    "xtick.major.size": 2.5,
    "ytick.major.size": 2.5,
    "image.composite_image": False,
    "pdf.compression": 1,
}

type Pens = Mapping[str, dict[str, Any]]


class Plate(NamedTuple):
    """A figure, its file's name, and what the page says under it."""

    name: str
    title: str
    note: str
    figure: Figure


@contextmanager
def styled(texts: Iterable[str] = ()) -> Iterator[None]:
    """Build and save figures inside this, whatever the user's matplotlibrc says. `texts` decide the fonts."""
    with matplotlib.rc_context():
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(_STYLE | {"font.family": families_for(texts)})
        yield


def panels(
    count: int,
    columns: int,
    size: tuple[float, float],
    *,
    gap: tuple[float, float] = (0.2, 0.4),
    left: float = 0.6,
    bottom: float = 0.45,
    top: float = 0.3,
    right: float = 0.2,
) -> tuple[Figure, list[Axes]]:
    """A figure of `count` equal panels in reading order. All lengths are in inches."""
    columns = min(columns, count)
    rows = math.ceil(count / columns)
    width = left + columns * (size[0] + gap[0]) - gap[0] + right
    height = top + rows * (size[1] + gap[1]) - gap[1] + bottom
    figure = Figure(figsize=(width, height))
    for row, column in (divmod(index, columns) for index in range(count)):
        x, y = left + column * (size[0] + gap[0]), height - top - size[1] - row * (size[1] + gap[1])
        figure.add_axes((x / width, y / height, size[0] / width, size[1] / height))
    return figure, figure.axes


def balanced(count: int, most: int) -> int:
    """The fewest columns that hold `count` panels in as few rows as `most` columns would."""
    return math.ceil(count / math.ceil(count / most))


def label_edges(grid: Sequence[Axes], columns: int) -> None:
    """Keep the vertical axis of the first column and the horizontal axis of the lowest panels; ticks are slow."""
    for index, axes in enumerate(grid):
        axes.yaxis.set_visible(index % columns == 0)
        axes.xaxis.set_visible(index + columns >= len(grid))


def pens_for(methods: Sequence[str]) -> Pens:
    """Each method's line, the same in every figure. The baselines are grey and broken."""
    others = [method for method in methods if method not in BASELINES]
    pens = {method: {"color": GREY, "linestyle": dashes} for method, dashes in zip(BASELINES, ("--", ":"), strict=True)}
    for index, method in enumerate(others):
        lap, colour = divmod(index, len(_COLOURS))
        pens[method] = {"color": _COLOURS[colour], "linestyle": "-." if lap % 2 else "-"}
    return pens


def add_legend(figure: Figure, methods: Sequence[str], pens: Pens) -> None:
    """Widen the figure by a legend at its right."""
    names = told_apart(methods)
    width, height = figure.get_size_inches()
    wider = width + 0.6 + LETTER_INCHES * max(map(len, names))
    figure.set_size_inches(wider, height)
    for axes in figure.axes:
        x, y, across, up = axes.get_position().bounds
        axes.set_position((x * width / wider, y, across * width / wider, up))
    lines = [Line2D([], [], **pens[method]) for method in methods]
    corner = (width / wider, 1 - 0.3 / height)
    legend = figure.legend(
        lines, ["-"] * len(lines), loc="upper left", bbox_to_anchor=corner, frameon=False, borderaxespad=0
    )
    # Named afterwards, since a legend may drop a label that starts with an underscore.
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set_text(name)


def at_most[Item](limit: int, items: Sequence[Item], noun: str) -> tuple[list[Item], str]:
    """Items spread evenly from the first to the last, and a sentence for the caption if any are left out."""
    if len(items) <= limit:
        return list(items), ""
    chosen = np.linspace(0, len(items) - 1, limit).round().astype(int)
    return [items[index] for index in chosen], f" {limit} of {len(items)} {noun} are shown."


def save(figure: Figure, path: Path) -> None:
    """Write a PNG or a PDF whole. The same figure gives the same bytes."""
    options: dict[str, Any] = (
        {"metadata": {"CreationDate": None}} if path.suffix == ".pdf" else {"pil_kwargs": {"compress_level": 2}}
    )
    with replacing(path) as draft:
        figure.savefig(draft, dpi=DPI, **options)
