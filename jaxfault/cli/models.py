"""Opening a model for a command that may be run once for each file, where start-up is most of the time."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from jaxfault.diagnosis.classifier import FaultClassifier


def load_model(path: Path) -> FaultClassifier:
    with nullcontext() if {"jax", "pandas"} & sys.modules.keys() else _quick_imports():
        from jaxfault.diagnosis.classifier import FaultClassifier
    return FaultClassifier.load(path)


@contextmanager
def _quick_imports() -> Iterator[None]:
    """Save a second: what is imported lasts, so it needs no search for garbage; and no data frame will be passed."""
    gc.disable()
    sys.modules["pandas"] = None  # type: ignore[assignment]  # scikit-learn imports it if it can.
    try:
        yield
    finally:
        del sys.modules["pandas"]
        gc.freeze()
        gc.enable()
