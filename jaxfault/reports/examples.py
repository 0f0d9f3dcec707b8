"""A test window of each class: the gallery of inputs, and the schemes' heat maps side by side."""

from collections.abc import Sequence

from jaxfault.evaluation.results import Trial
from jaxfault.reports.canvas import Plate, at_most, balanced, label_edges, panels
from jaxfault.reports.groups import Group, gathered
from jaxfault.reports.images import Frame, draw_heat_map, draw_input, draw_spectrum
from jaxfault.reports.lettering import legible, told_apart

MAX_GALLERY = 20
MAX_HEAT_CLASSES = 12
MAX_HEAT_METHODS = 5


def gallery(cell: Sequence[Group]) -> list[Plate]:
    trial = next((trial for group in cell for trial in group.finished if len(trial.example_images)), None)
    if trial is None:
        return []
    examples, left_out = at_most(MAX_GALLERY, range(len(trial.example_labels)), "classes")
    frame, columns = _frame(trial), balanced(len(examples), 5)
    figure, grid = panels(len(examples), columns, (1.35, 1.35), gap=(0.12, 0.3), left=0.8)
    names = told_apart(trial.classes, 19)
    for example, axes in zip(examples, grid, strict=True):
        draw_input(axes, trial.example_images[example], frame)
        axes.set_title(names[trial.example_labels[example]])
    label_edges(grid, columns)
    note = f"The {frame.kind} of a test window of each class (seed {trial.seed}), from dark at its least to yellow."
    return [Plate("inputs", "What the networks see", note + left_out, figure)]


def heat_maps(cell: Sequence[Group]) -> list[Plate]:
    mapped = [trial for group in cell for trial in group.finished if len(trial.example_heat)]
    if not mapped:
        return []
    # Trials with one seed were tested on the same windows, so their maps can be compared.
    trials, other_methods = at_most(
        MAX_HEAT_METHODS, max(gathered(mapped, lambda t: t.seed).values(), key=len), "methods"
    )
    first, per_class = trials[0], 1 + len(trials)
    examples, other_classes = at_most(MAX_HEAT_CLASSES, range(len(first.example_labels)), "classes")
    matrices = any(_frame(trial).kind == "matrix" for trial in trials)
    columns = per_class * (1 if matrices else balanced(len(examples), min(3, 8 // per_class)))
    side, gap = min(1.3, 8.2 / columns), (0.6, 0.8) if matrices else (0.08, 0.45)
    figure, grid = panels(len(examples) * per_class, columns, (side, side), gap=gap, left=0.8, top=0.45)
    names = told_apart(first.classes, int(12 * side * per_class))
    for index, example in enumerate(examples):
        spectrum, *maps = grid[index * per_class : (index + 1) * per_class]
        draw_spectrum(spectrum, first.example_signals[example], _frame(first))
        name = names[first.example_labels[example]]
        spectrum.annotate(name, (0, 1), (0, 15), xycoords="axes fraction", textcoords="offset points", fontsize=9.5)
        for trial, axes in zip(trials, maps, strict=True):
            draw_heat_map(axes, trial.example_images[example], trial.example_heat[example], _frame(trial))
            axes.set_title(legible(trial.method, 16), fontsize=7.5)
    if not matrices:
        label_edges(grid, columns)
    note = (
        f"A test window of each class (seed {first.seed}): its spectrum, then each method's heat map over the input "
        "in grey. A map is the mean over a layer's channels, upsampled bilinearly, from blue at its own least to red "
        "at its most."
    )
    note += " A matrix has no frequency axis: its rows are consecutive stretches of the signal." * matrices
    return [Plate("heat-maps", "Heat maps", note + other_classes + other_methods, figure)]


def _frame(trial: Trial) -> Frame:
    lowest, highest, kind = (trial.settings[f"input.{name}"] for name in ("lowest", "highest", "kind"))
    if kind == "matrix":  # Only the spectrum has frequencies, and it can show them all.
        lowest, highest = 4 / trial.settings["data.window"], 0.5
    return Frame(trial.sample_rate, trial.settings["data.window"], lowest, highest, kind)
