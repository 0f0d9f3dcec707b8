"""`jaxfault inspect`: what the readers find in files."""

import argparse
import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jaxfault.cli import complain
from jaxfault.cli.options import add_reading_options
from jaxfault.errors import InputError

if TYPE_CHECKING:
    from jaxfault.signals.readers import Channel, SignalFile


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE", help="recordings, or folders of them")
    parser.add_argument("--json", action="store_true", help="print JSON instead of a table")
    parser.add_argument("--plot", type=Path, metavar="PNG", help="draw each channel's waveform and spectrum")
    add_reading_options(parser)


def execute(arguments: argparse.Namespace) -> int:
    from jaxfault.signals.readers import read_file

    if arguments.plot:
        from jaxfault.reports import waveforms

        waveforms.check_destination(arguments.plot)
    problems: list[Exception] = []
    reports = []
    panels: list[waveforms.Outline] = []
    for name in _file_names(arguments.files, problems):
        try:
            file = read_file(name, sample_rate=arguments.sample_rate, channel=arguments.channel)
        except (InputError, OSError) as error:
            problems.append(error)
            continue
        faults = {channel: fault for channel in file.channels if (fault := _fault(channel))}
        usable = [channel for channel in file.channels if channel not in faults]
        # A constant column beside good ones, such as a set speed, is shown as flat but is no failure.
        problems += [fault for channel, fault in faults.items() if not usable or _rms(channel) is None]
        if usable:
            reports.append(_report(name, file, faults))
        if arguments.plot:
            panels += [waveforms.outline(channel) for channel in usable[: waveforms.MAX_CHANNELS + 1 - len(panels)]]
    if arguments.json:
        print(json.dumps(reports, indent=2))
    elif reports:
        _print_reports(reports)
    for problem in problems:
        complain(problem)
    if panels:
        waveforms.save_waveforms(panels, arguments.plot)
    return 2 if problems else 0


def _file_names(given: list[str], problems: list[Exception]) -> list[str]:
    from jaxfault.signals.readers import find_recordings

    names = []
    for name in given:
        found = [str(path) for path in find_recordings(name)] if Path(name).is_dir() else [name]
        if not found:
            problems.append(InputError(f"{name}: there are no recordings in this folder; give one that has some"))
        names += found
    return names


def _fault(channel: Channel) -> InputError | None:
    try:
        channel.check()
    except InputError as error:
        return error
    return None


def _report(name: str, file: SignalFile, faults: dict[Channel, InputError]) -> dict[str, Any]:
    rate, channels = file.sample_rate, []
    for channel in file.channels:
        entry: dict[str, Any] = {"name": channel.name, "samples": channel.samples, "rms": _rms(channel)}
        if channel.sample_rate != rate:
            entry["sample_rate"] = channel.sample_rate
        if channel in faults:
            entry["problem"] = str(faults[channel]).removeprefix(f"{file.path}: ")
        channels.append(entry)
    return {"file": name, "sample_rate": rate, "channels": channels}


def _rms(channel: Channel) -> float | None:
    try:
        return channel.levels.rms
    except InputError:
        return None


def _print_reports(reports: list[dict[str, Any]]) -> None:
    from jaxfault.cli.tables import print_table

    rows = []
    for report in reports:
        for channel in report["channels"]:
            rate = channel.get("sample_rate", report["sample_rate"])
            timing = [f"{rate:,.10g}", f"{channel['samples'] / rate:,.3f}"] if rate else ["unknown", ""]
            level = "damaged" if channel["rms"] is None else f"{channel['rms']:.6g}{' (flat)' * ('problem' in channel)}"
            rows.append([report["file"], channel["name"], f"{channel['samples']:,}", *timing, level])
    print_table(["file", "channel", "samples", "rate, Hz", "seconds", "RMS"], rows)
