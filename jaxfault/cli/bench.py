"""`jaxfault bench`: kernels and training steps on this device, beside the installed peers."""

import argparse
import sys
from dataclasses import fields
from pathlib import Path

from jaxfault.benchmarks.suite import BENCHMARKS, run_benchmarks
from jaxfault.benchmarks.timing import Sizes
from jaxfault.errors import InputError
from jaxfault.storage import replacing

COUNTS = {
    "batch": ("signals or images in a batch", 65_536),
    "samples": ("samples in a signal", 10**8),
    "rows": ("frequencies in a transform", 16_384),
    "size": ("an image's side, or a scalogram's columns", 1024),
    "megabytes": ("the CSV file's size (default: 100)", 2000),
    "repeats": ("turns for each contender (default: 7)", 1000),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"{', '.join(BENCHMARKS)} (default: all)")
    parser.add_argument(
        "--out", type=Path, default=Path("runs/bench"), metavar="DIR", help="for bench.json and bench.png"
    )
    parser.add_argument("--json", action="store_true", help="print JSON instead of the table")
    parser.add_argument("--precision", choices=["float32", "bfloat16"], help="of the networks' feature maps")
    for name, (text, _) in COUNTS.items():
        parser.add_argument(f"--{name}", type=int, metavar="N", help=text)


def execute(arguments: argparse.Namespace) -> int:
    from jaxfault.benchmarks import output
    from jaxfault.cli.tables import print_table

    names = list(dict.fromkeys(name.lower() for name in arguments.names or BENCHMARKS))
    if unknown := [name for name in names if name not in BENCHMARKS]:
        raise InputError(f"unknown benchmark {unknown[0]!r}; choose from {', '.join(BENCHMARKS)}")
    given = {entry.name: value for entry in fields(Sizes) if (value := getattr(arguments, entry.name)) is not None}
    for name, (_, most) in COUNTS.items():
        if not 1 <= given.get(name, 1) <= most:
            raise InputError(f"--{name} is {given[name]}; give a number from 1 to {most:,}")
    arguments.out.mkdir(parents=True, exist_ok=True)

    rows = []
    for measured, environment in run_benchmarks(names, Sizes(**given)):
        rows += measured
        print(f"timed {measured[0].benchmark}", file=sys.stderr)
        with replacing(arguments.out / "bench.json") as draft:
            draft.write_text(output.as_json(rows, environment))
    output.save_plot(rows, environment["device"], arguments.out / "bench.png")
    if arguments.json:
        print(output.as_json(rows, environment))
    else:
        print_table(
            output.HEADER, map(output.table_row, rows), title=f"{environment['device']}, JAX {environment['jax']}"
        )
    print(f"Saved bench.json and bench.png in {arguments.out}", file=sys.stderr)
    return 0
