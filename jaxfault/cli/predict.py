"""`jaxfault predict`: a verdict for each recording."""

import argparse
import json
import math
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jaxfault.cli import complain
from jaxfault.cli.models import load_model
from jaxfault.cli.options import add_cache_option, add_reading_options
from jaxfault.errors import InputError

if TYPE_CHECKING:
    from jaxfault.diagnosis.findings import Finding
    from jaxfault.diagnosis.verdicts import Verdict

COLUMNS = ("verdict", "label", "confidence", "unknown", "novelty", "level", "level_flagged")
MOST_CHANGES = 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL", help="a model file from `jaxfault fit`")
    parser.add_argument("files", nargs="+", metavar="FILE", help="recordings, or folders of them")
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--json", action="store_true", help="print JSON instead of a table")
    form.add_argument("--csv", action="store_true", help="print CSV instead of a table")
    parser.add_argument(
        "--timeline", type=_seconds, metavar="SECONDS", help="a row for every so many seconds (default: every change)"
    )
    add_reading_options(parser)
    add_cache_option(parser)


def execute(arguments: argparse.Namespace) -> int:
    from jaxfault.datasets.unlabelled import SourceFinder
    from jaxfault.diagnosis.verdicts import judge

    classifier = load_model(arguments.model)
    finder = SourceFinder(sample_rate=arguments.sample_rate, channel=arguments.channel)
    usual = classifier.metadata_.get("channel")
    problems, sources, verdicts = [], [], []
    for given in arguments.files:
        try:
            sources += finder.find(given)
        except (InputError, OSError) as error:
            problems.append(str(error))  # The error itself would keep its recording in memory.
    for source in sources:
        try:
            verdicts.append(judge(classifier, source.read(usual_channel=usual), step=arguments.timeline))
        except (InputError, OSError) as error:
            problems.append(str(error))
    if arguments.json:
        print(json.dumps([_entry(verdict) for verdict in verdicts], indent=2))
    elif arguments.csv:
        _print_csv(verdicts, steps=bool(arguments.timeline))
    elif verdicts:
        print_verdicts(verdicts, steps=bool(arguments.timeline))
    for problem in problems:
        complain(problem)
    return 2 if problems else 0


def print_verdicts(verdicts: Sequence[Verdict], *, steps: bool = False) -> None:
    """The table, then the timeline of each recording that changes, or of all with `steps`."""
    from jaxfault.cli.tables import print_table

    header = ["verdict", "confidence", "novelty", "level"]
    print_table(["file", *header], [[verdict.name, *_cells(verdict.whole)] for verdict in verdicts])
    for verdict in verdicts:
        if not steps and len(verdict.timeline) < 2:
            continue
        rows = verdict.timeline if steps else _most_telling(verdict)
        shown = f" ({len(rows)} of {len(verdict.timeline)} spans; --json has all)" * (len(rows) < len(verdict.timeline))
        print()
        cells = [[f"{row.start:,.2f}", f"{row.end:,.2f}", *_cells(row)] for row in rows]
        print_table(["from, s", "to, s", *header], cells, title=f"Timeline of {verdict.name}{shown}")
    if notes := list(_notes([row for verdict in verdicts for row in (verdict.whole, *verdict.timeline)])):
        print("", *notes, sep="\n")


def _most_telling(verdict: Verdict) -> list[Finding]:
    """The spans that decided the verdict come first, then the longest."""
    ranked = sorted(verdict.timeline, key=lambda row: (not verdict.rests_on(row), row.start - row.end))
    return sorted(ranked[:MOST_CHANGES], key=lambda row: row.start)


def _cells(finding: Finding) -> list[str]:
    return [finding.verdict, *finding.figures.values()]


def _notes(findings: Sequence[Finding]) -> Iterator[str]:
    if any(finding.unknown and finding.label is not None for finding in findings):
        yield "UNKNOWN: unlike every training class (novelty above 1). A new fault, or a new speed, load or mounting."
    if any(finding.level_flagged and finding.level for finding in findings):
        yield "LOUD, QUIET: the RMS is far from that class's in training. Check the machine, or the unit and the gain."


def _entry(verdict: Verdict) -> dict[str, Any]:
    whole = verdict.whole
    return {
        "file": verdict.name,
        **_fields(whole),
        "seconds": whole.end,
        "probabilities": {str(label): probability for label, probability in whole.probabilities.items()},
        "other_labels": whole.others,
        "timeline": [{"start": row.start, "end": row.end, **_fields(row)} for row in verdict.timeline],
    }


def _fields(finding: Finding) -> dict[str, Any]:
    return {name: getattr(finding, name) for name in COLUMNS}


def _print_csv(verdicts: Sequence[Verdict], *, steps: bool) -> None:
    from jaxfault.evaluation.spreadsheets import write_csv

    if steps:
        rows = [[each.name, row.start, row.end, *_fields(row).values()] for each in verdicts for row in each.timeline]
    else:
        rows = [[each.name, *_fields(each.whole).values()] for each in verdicts]
    write_csv(sys.stdout, ["file", *["start", "end"] * steps, *COLUMNS], rows)


def _seconds(text: str) -> float:
    try:
        seconds = float(text.removesuffix("s"))
    except ValueError:
        seconds = math.nan
    if not 0 < seconds < math.inf:
        raise argparse.ArgumentTypeError(f"{text!r} is not a length of time; give a positive number of seconds")
    return seconds
