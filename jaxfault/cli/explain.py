"""`jaxfault explain`: a figure of what lies behind one recording's verdict."""

import argparse
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from jaxfault.cli.destinations import check_writable
from jaxfault.cli.models import load_model
from jaxfault.cli.options import add_cache_option, add_reading_options
from jaxfault.cli.predict import print_verdicts
from jaxfault.errors import InputError
from jaxfault.signals.kinematics import Bearing, Gear, check_positive

if TYPE_CHECKING:
    from jaxfault.diagnosis.explanation import Explanation

FIGURE_SUFFIXES = (".png", ".pdf")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL", help="a model file from `jaxfault fit`")
    parser.add_argument("file", metavar="FILE", help="one recording")
    parser.add_argument("--out", type=Path, required=True, metavar="PNG", help="the figure to write: .png or .pdf")
    add_reading_options(parser)
    add_cache_option(parser)
    group = parser.add_argument_group("fault frequencies", "Give the shaft's speed, and what turns with it.")
    speed = group.add_mutually_exclusive_group()
    speed.add_argument("--rpm", type=float, help="the shaft's speed in turns a minute")
    speed.add_argument("--shaft-hz", type=float, metavar="HZ", help="the shaft's speed in turns a second")
    group.add_argument(
        "--bearing",
        type=_numbers,
        metavar="N,BALL,PITCH[,ANGLE]",
        help="the number of balls, their diameter and the pitch diameter in one unit, and the contact angle in degrees",
    )
    group.add_argument("--teeth", type=_numbers, metavar="N[,MATE]", help="of the shaft's gear, and of its mate")
    group.add_argument("--band", type=_numbers, metavar="LOW,HIGH", help="the envelope's band in Hz (default: found)")


def execute(arguments: argparse.Namespace) -> int:
    if arguments.out.suffix.lower() not in FIGURE_SUFFIXES:
        raise InputError(f"{arguments.out}: a figure can't be saved under this name; end it in .png or .pdf")
    check_writable(arguments.out)
    rhythms, tones = _fault_frequencies(arguments)
    if arguments.band and len(arguments.band) != 2:
        raise InputError("--band takes a low and a high frequency in Hz, as in --band 2000,4000")

    from jaxfault.datasets.unlabelled import SourceFinder

    sources = SourceFinder(sample_rate=arguments.sample_rate, channel=arguments.channel).find(arguments.file)
    sources = [each for each in sources if each.channel == arguments.channel] or sources
    if len(sources) > 1:
        raise InputError(f"{arguments.file}: this is {len(sources)} recordings; name one file, and one --channel")
    classifier = load_model(arguments.model)
    recording = sources[0].read(usual_channel=classifier.metadata_.get("channel"))

    from jaxfault.diagnosis.explanation import explain
    from jaxfault.reports.explanation import save_explanation

    explanation = explain(classifier, recording, rhythms=rhythms, tones=tones, band=arguments.band)
    save_explanation(explanation, arguments.out)
    print_verdicts([explanation.verdict])
    if rhythms:
        _print_lines(explanation)
    print(f"Wrote {arguments.out}", file=sys.stderr)
    return 0


def _fault_frequencies(arguments: argparse.Namespace) -> tuple[dict[str, float], dict[str, float]]:
    """Those that show in the envelope spectrum, and those that show in the spectrum."""
    if arguments.rpm is None and arguments.shaft_hz is None:
        if arguments.bearing or arguments.teeth:
            raise InputError("fault frequencies need the shaft's speed; give --rpm or --shaft-hz")
        return {}, {}
    flag, given, seconds = (
        ("--shaft-hz", arguments.shaft_hz, 1) if arguments.rpm is None else ("--rpm", arguments.rpm, 60)
    )
    check_positive(flag, given)
    speed = given / seconds
    rhythms, tones = {"shaft": speed}, {"shaft": speed}
    if arguments.bearing:
        if len(arguments.bearing) not in (3, 4):
            raise InputError("--bearing takes the balls, their diameter and the pitch diameter, as in 9,7.94,39.04")
        names = ("balls", "ball_diameter", "pitch_diameter", "contact_angle")
        rhythms |= Bearing(**dict(zip(names, arguments.bearing, strict=False))).frequencies(speed)
        rhythms["2xBSF"] = 2 * rhythms.pop("BSF")  # A damaged ball strikes both races in each of its turns.
    if arguments.teeth:
        if len(arguments.teeth) > 2:
            raise InputError("--teeth takes the shaft's gear and its mate, as in 32,96")
        gear, *mates = (Gear(teeth=teeth) for teeth in arguments.teeth)
        tones |= gear.frequencies(speed)
        if mates:
            rhythms["mate's shaft"] = gear.mate_speed(speed, mates[0])
    return rhythms, tones


def _print_lines(explanation: Explanation) -> None:
    from jaxfault.cli.tables import print_table
    from jaxfault.diagnosis.findings import times

    rows = []
    for place, spectrum, marks in (
        ("envelope", explanation.envelope, explanation.rhythms),
        ("spectrum", explanation.spectrum, explanation.tones),
    ):
        for name, hertz in marks.items():
            found, height = spectrum.peak_near(hertz)
            rows.append([name, place, f"{hertz:,.1f}", f"{found:,.1f}", times(height)])
    print()
    print_table(["frequency", "in the", "expected, Hz", "highest line near it, Hz", "over its surroundings"], rows)


def _numbers(text: str) -> tuple[float, ...]:
    try:
        return tuple(int(word) if word.strip().isdecimal() else float(word) for word in text.split(","))
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not numbers with commas between them") from None
