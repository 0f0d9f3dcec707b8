"""Flags that several commands share."""

import argparse
import math
import os

from jaxfault.storage import CACHE_VARIABLE


def add_reading_options(parser: argparse.ArgumentParser) -> None:
    """Add `--sample-rate` and `--channel`, as `sample_rate` (Hz) and `channel`; both default to None."""
    parser.add_argument(
        "--sample-rate", type=_hertz, metavar="HZ", help="for files that don't state theirs, such as 25600 or 25.6kHz"
    )
    parser.add_argument("--channel", metavar="NAME", help="for files with several: a name, or a number from 1")


def add_cache_option(parser: argparse.ArgumentParser) -> None:
    """Add `--cache-dir`, which sets the environment variable so that cluster jobs inherit it."""
    parser.add_argument(
        "--cache-dir",
        type=lambda folder: os.environ.update({CACHE_VARIABLE: folder}),
        metavar="DIR",
        help=f"for data sets, weights and compiled code (default: ${CACHE_VARIABLE}, or your user's cache folder)",
    )


def _hertz(text: str) -> float:
    number = text.strip().lower().removesuffix("hz")
    try:
        rate = float(number.removesuffix("k")) * (1000 if number.endswith("k") else 1)
    except ValueError:
        rate = math.nan
    if not 0 < rate < math.inf:
        raise argparse.ArgumentTypeError(f"{text!r} is not a sample rate; give a positive number of Hz, such as 25600")
    return round(rate, 9)
