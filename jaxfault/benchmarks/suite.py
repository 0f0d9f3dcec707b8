"""Running benchmarks by name, each in a process of its own so that cold times are cold."""

import multiprocessing
import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module

from jaxfault.benchmarks.timing import Measurement, Sizes

BENCHMARKS = {"scalogram": "wavelets", "cwt": "wavelets", "resnet50": "networks", "vgg16": "networks", "csv": "reading"}


def run_benchmarks(names: Sequence[str], sizes: Sizes) -> Iterator[tuple[list[Measurement], dict[str, str]]]:
    """Each benchmark's measurements, with the device and versions that they were made on."""
    for name in names:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            yield process.submit(_run, name, sizes).result()


def _run(name: str, sizes: Sizes) -> tuple[list[Measurement], dict[str, str]]:
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # Leaves room on a GPU for PyTorch.
    from jaxfault.backend import environment, reuse_memory

    if BENCHMARKS[name] == "networks":
        reuse_memory()  # As `jaxfault run` does. PyTorch, in the same process, gains from it too.
    return list(import_module(f"jaxfault.benchmarks.{BENCHMARKS[name]}").run(name, sizes)), environment()
