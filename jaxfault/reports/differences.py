"""A forest plot of the paired differences between methods."""

from collections.abc import Sequence

from matplotlib.ticker import MaxNLocator

from jaxfault.reports.canvas import BLUE, GREY, LETTER_INCHES, RED, Plate, panels
from jaxfault.reports.comparisons import Comparison
from jaxfault.reports.lettering import legible

MAX_ROWS = 45


def paired_differences(comparisons: Sequence[Comparison]) -> list[Plate]:
    bounded = [one for one in comparisons if one.interval.runs > 1]
    if not bounded:
        return []
    kept = set(sorted(range(len(bounded)), key=lambda index: not bounded[index].is_negative_transfer)[:MAX_ROWS])
    rows = [one for index, one in enumerate(bounded) if index in kept]
    names = [legible(one.name, 40) for one in rows]
    places = [", ".join(legible(value) for value in one.group.cell.values()) for one in rows]
    swept = list(rows[0].group.cell)
    name_room, place_room = (LETTER_INCHES * max(map(len, texts)) + 0.15 for texts in (names, places + swept))
    size = (4.0, 0.17 * len(rows) + 0.3)
    flag_room = 1.2 if any(one.is_negative_transfer for one in rows) else 0.2
    figure, (axes,) = panels(1, 1, size, left=name_room + place_room, top=0.1 + 0.14 * len(swept), right=flag_room)
    beside = axes.get_yaxis_transform()
    for row, (one, name, place) in enumerate(zip(rows, names, places, strict=True)):
        mean, low, high = (100 * value for value in one.interval[:3])
        colour = BLUE if low > 0 else RED if high < 0 else GREY
        axes.plot([low, mean, high], [row] * 3, color=colour, marker="o", markevery=[1])
        axes.text(-0.02, row, place, transform=beside, ha="right", va="center", color=GREY)
        if not row or one.name != rows[row - 1].name:
            axes.text(-(name_room + place_room - 0.1) / size[0], row, name, transform=beside, va="center")
            if row and place:
                axes.axhline(row - 0.5, color="#dddddd", linewidth=0.6)
        if one.is_negative_transfer:
            axes.text(1.02, row, one.verdict, transform=beside, va="center", color=RED)
    axes.text(-0.02, 1, ",\n".join(swept), transform=axes.transAxes, ha="right", va="bottom")
    axes.axvline(0, color="black", linewidth=0.6)
    axes.set(ylim=(len(rows) - 0.3, -0.7), yticks=[], xlabel="difference in accuracy, percentage points")
    axes.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    axes.spines["left"].set_visible(False)
    note = "The mean difference on the same splits, with its 95% interval: blue above zero, red below, grey across it."
    if len(rows) < len(bounded):
        note += f" {len(rows)} of {len(bounded)} are shown, negative transfer first."
    return [Plate("paired-differences", "Paired differences between methods", note, figure)]
