"""`jaxfault fit`: a folder of recordings in, a model and an estimate of its accuracy out."""

import argparse
import json
import sys
from collections import Counter
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jaxfault.cli.destinations import check_writable
from jaxfault.cli.options import add_cache_option, add_reading_options

if TYPE_CHECKING:
    from jaxfault.diagnosis.estimate import Estimate, Share
    from jaxfault.diagnosis.fitting import Fitted

MOST_CONFUSIONS = 12


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="FOLDER", help="a folder per class, or files and recordings.csv")
    parser.add_argument("--out", type=Path, required=True, metavar="MODEL", help="the model file to write")
    parser.add_argument("--method", default="auto", type=str.lower, help="auto (default), spectrum, rms, tfs, tfi, tfc")
    parser.add_argument(
        "--option",
        action="append",
        type=_option,
        default=[],
        metavar="NAME=VALUE",
        help="a setting of tfs, tfi or tfc, such as training.epochs=20; `jaxfault run --help` lists them",
    )
    parser.add_argument(
        "--folds",
        type=int,
        choices=[0, *range(2, 21)],
        default=5,
        metavar="N",
        help="the most refits for each estimate: 2 to 20, or 0 for no estimate (default: 5)",
    )
    parser.add_argument("--seed", type=int, default=0, help="for the random choices of training (default: 0)")
    parser.add_argument("--json", action="store_true", help="print JSON instead of text")
    add_reading_options(parser)
    add_cache_option(parser)


def execute(arguments: argparse.Namespace) -> int:
    check_writable(arguments.out)
    from jaxfault.datasets.folder import read_folder
    from jaxfault.datasets.unlabelled import SourceFinder

    reading = {"sample_rate": arguments.sample_rate, "channel": arguments.channel}
    recordings = read_folder(arguments.folder, **reading)
    channels = {source.channel for source in SourceFinder(**reading).find(str(arguments.folder))}

    from jaxfault.diagnosis.fitting import fit_recordings

    fitted = fit_recordings(
        recordings,
        method=arguments.method,
        options=dict(arguments.option) or None,
        seed=arguments.seed,
        most_folds=arguments.folds,
        progress=lambda step: print(step, file=sys.stderr),
    )
    summary = {
        "method": arguments.method,
        "sample_rate": fitted.classifier.sample_rate,
        "recorded_rates": sorted({recording.sample_rate for recording in recordings}),
        "channel": channels.pop() if len(channels) == 1 else None,
        "classes": dict(Counter(recording.label for recording in recordings)),
        "estimates": [asdict(estimate) for estimate in fitted.estimates],
    }
    fitted.classifier.save(arguments.out, metadata=summary)
    related = [[each.name for each in family] for family in fitted.families if len(family) > 1]
    if arguments.json:
        print(json.dumps({"model": str(arguments.out), **summary, "counted_once": related}, indent=2))
    else:
        _print_model(arguments.out, summary, related)
        _print_estimates(fitted, asked=bool(arguments.folds))
    return 0


def _option(text: str) -> tuple[str, Any]:
    name, _, value = (part.strip() for part in text.partition("="))
    if not (name and value):
        raise argparse.ArgumentTypeError(f"{text!r} is not NAME=VALUE, as in training.epochs=20")
    with suppress(ValueError):
        return name, json.loads(value)
    return name, value


def _print_model(path: Path, summary: dict[str, Any], related: list[list[str]]) -> None:
    from jaxfault.cli.tables import print_table
    from jaxfault.signals.readers.channels import listed

    classes, rate = summary["classes"], summary["sample_rate"]
    kind = "a detector of anything unlike its one class" if len(classes) == 1 else f"{len(classes)} classes"
    channel = f", channel {summary['channel']}" if summary["channel"] else ""
    _say(f"Wrote {path}: {kind}, method {summary['method']}, {rate:,.10g} Hz{channel}.")
    if rate < min(rates := summary["recorded_rates"]):
        mixed = listed([f"{each:,.10g} Hz" for each in rates], most=6)
        _say(f"The rates differ ({mixed}). All were brought to one below them, so that no rate gives a class away.")
    if related:
        names = listed([" = ".join(family) for family in related], most=3)
        _say(f"Copies, overlaps and channels of one take are held out together, and count once: {names}.")
    print()
    print_table(["class", "recordings"], classes.items())


def _print_estimates(fitted: Fitted, *, asked: bool) -> None:
    if asked and not fitted.estimates:
        _say("\nThere is no estimate: each class has one recording, too short to divide. Record each again.")
    for estimate in fitted.estimates:
        counted = "conditions" if estimate.held_out == "conditions" else "independent recordings"
        basis = f"Held-out {estimate.held_out} ({counted}: {estimate.units}, folds: {estimate.folds})"
        if len(fitted.classifier.classes_) == 1:
            _say(f"\n{basis}: false alarms {_percent(estimate.unknown)}")
        else:
            _say(f"\n{basis}: accuracy {_percent(estimate.accuracy)}")
            _say(f"  flagged unknown: {estimate.unknown.value:.0%}")
            _print_confusions(estimate)
        if estimate.level_flagged.value:
            _say(f"  flagged for their level: {estimate.level_flagged.value:.0%}")
        for caveat in estimate.caveats:
            _say(f"  {caveat}")


def _print_confusions(estimate: Estimate) -> None:
    rows = estimate.confusions
    mistakes = [(count, true, said) for true in rows for said, count in rows[true].items() if count and said != true]
    mistakes.sort(key=lambda mistake: -mistake[0])
    _say("  confusions:" if mistakes else "  confusions: none")
    for count, true, said in mistakes[:MOST_CONFUSIONS]:
        _say(f"    {true} taken for {said}: {count} of {sum(rows[true].values())}")
    if rest := mistakes[MOST_CONFUSIONS:]:
        _say(f"    and {len(rest)} more, which --json lists")


def _percent(share: Share) -> str:
    return f"{share.value:.1%} (95% interval {share.low:.0%} to {share.high:.0%})"


def _say(text: str) -> None:
    """Labels and file names are the user's, and may hold a terminal's control codes."""
    print("".join(letter if letter.isprintable() or letter == "\n" else repr(letter)[1:-1] for letter in text))
