"""A study's report: one self-contained page, with each figure also saved as PNG and PDF."""

import base64
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import jinja2

from jaxfault.errors import InputError
from jaxfault.evaluation.results import StudyResult
from jaxfault.reports import canvas, decisions, examples, protocol, tables, trends
from jaxfault.reports.canvas import Plate
from jaxfault.reports.comparisons import Comparison, compare
from jaxfault.reports.differences import paired_differences
from jaxfault.reports.groups import Group, cells_of, distinct, gathered, groups_of, headline_noise
from jaxfault.reports.papers import PAPERS, departures
from jaxfault.reports.summary import summary_table
from jaxfault.reports.tables import Table
from jaxfault.storage import replacing

MAX_TABLE_ROWS = 500
MAX_DETAILED_KINDS = 3


class Picture(NamedTuple):
    """A saved figure, as the page holds it."""

    name: str
    title: str
    note: str
    png: str
    inches: float


def write_report(result: StudyResult, folder: Path) -> Path:
    """Write `folder/report.html`, and its figures into `folder/figures`. Returns the page's path."""
    if not result.trials:
        raise InputError(f"{folder}: the study has no trials to report; name at least one method and one seed")
    groups = groups_of(result)
    comparisons, paper = compare(groups), PAPERS.get(result.paper)
    names = [text for group in groups for text in (group.method, group.place(), *group.trials[0].classes)]
    with canvas.styled(distinct(names)):
        sections = {
            heading: [_saved(item, folder) if isinstance(item, Plate) else item for item in items if item]
            for heading, items in _sections(result, groups, comparisons).items()
        }
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("jaxfault.reports"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = templates.get_template("report.html").render(
        title=result.title or "A jaxfault study",
        statements=protocol.statements(groups),
        warnings=_warnings(result, comparisons),
        paper=paper,
        departures=departures(paper, groups) if paper else [],
        sections={heading: items for heading, items in sections.items() if items},
        max_rows=MAX_TABLE_ROWS,
    )
    path = folder / "report.html"
    with replacing(path) as draft:
        draft.write_text(page, encoding="utf-8", errors="backslashreplace")
    return path


def _sections(
    result: StudyResult, groups: Sequence[Group], comparisons: Sequence[Comparison]
) -> dict[str, Iterable[Table | Plate | None]]:
    finished = [group for group in groups if group.finished]
    pens, noise = canvas.pens_for(distinct(group.method for group in groups)), headline_noise(groups)
    extremes = _extreme_cells(finished)
    detailed = [cell for cells in extremes for cell in cells]
    note = "Mean ± standard deviation and range over seeds. Seconds are for one trial, compiling included."
    return {
        "Results": [
            Table("Accuracy", note, *summary_table(result), len(result.swept) + 1),
            tables.failures_table(groups),
            *(PAPERS[result.paper].tables(groups) if result.paper in PAPERS else []),
            *trends.accuracy_by_size(finished, pens),
            tables.metrics_table(groups, None),
        ],
        "Differences": [*paired_differences(comparisons), tables.differences_table(comparisons)],
        "Noise": [
            *trends.accuracy_by_noise(finished, pens),
            tables.noise_table(groups),
            None if noise is None else tables.metrics_table(groups, noise),
        ],
        "Training": [*trends.training_curves(finished, pens), tables.time_table(groups)],
        "Errors": [
            *_for_each(detailed, decisions.confusion_matrices),
            *_for_each(detailed, lambda cell: decisions.roc_curves(cell, pens)),
        ],
        "Inputs and heat maps": [
            *_for_each([cells[0] for cells in extremes], examples.gallery),
            *_for_each(detailed, examples.heat_maps),
            tables.heat_table(groups),
        ],
        "Protocol": [
            protocol.split_table(groups),
            protocol.assumptions_table(groups),
            protocol.settings_table(groups),
            protocol.environment_table(result.trials),
        ],
    }


def _extreme_cells(groups: Sequence[Group]) -> list[list[list[Group]]]:
    """For each data set and kind of input, the cells with the fewest and the most training windows."""
    kinds = gathered(cells_of(groups).values(), lambda c: (c[0].cell.get("data.name"), c[0].cell.get("input.kind")))
    extremes = []
    for cells in list(kinds.values())[:MAX_DETAILED_KINDS]:
        fullest = max(map(len, cells))
        by_size = gathered((cell for cell in cells if len(cell) == fullest), lambda cell: cell[0].windows_per_class)
        extremes.append([by_size[size][0] for size in distinct([min(by_size), max(by_size)])])
    return extremes


def _for_each(cells: Sequence[Sequence[Group]], draw: Callable[[Sequence[Group]], list[Plate]]) -> list[Plate]:
    return [
        plate._replace(
            name=plate.name + (f"-{number}" if number > 1 else ""),
            title=plate.title + (f" at {cell[0].place()}" if cell[0].cell else ""),
        )
        for number, cell in enumerate(cells, 1)
        for plate in draw(cell)
    ]


def _warnings(result: StudyResult, comparisons: Sequence[Comparison]) -> list[str]:
    warnings = [protocol.leak_warning(result.trials)]
    if failed := sum(bool(trial.failure) for trial in result.trials):
        warnings.append(f"{failed} of {len(result.trials)} trials failed, and are in no mean, interval or figure.")
    if negative := [one for one in comparisons if one.is_negative_transfer]:
        cases = [one.group.method + (f" at {one.group.place()}" if one.group.cell else "") for one in negative]
        more = f"; and {len(cases) - 6} more" if len(cases) > 6 else ""
        warnings.append(f"Negative transfer, where training from scratch did better: {'; '.join(cases[:6])}{more}.")
    return [warning for warning in warnings if warning]


def _saved(plate: Plate, folder: Path) -> Picture:
    png, pdf = (folder / "figures" / f"{plate.name}{suffix}" for suffix in (".png", ".pdf"))
    canvas.save(plate.figure, png)
    canvas.save(plate.figure, pdf)
    encoded = base64.b64encode(png.read_bytes()).decode()
    return Picture(plate.name, plate.title, plate.note, encoded, plate.figure.get_figwidth())
