"""Opening a model for a command that may be run once for each file, where start-up is most of the time."""

import gc
import sys
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from jaxfault.diagnosis.classifier import FaultClassifier


def load_model(path: Path) -> "FaultClassifier":
    if "jax" not in sys.modules:
        # JAX and scikit-learn import a great many lasting objects. Searching them for garbage takes half a second.
        gc.disable()
        try:
            import jaxfault.diagnosis.classifier  # noqa: F401
        finally:
            gc.freeze()
            gc.enable()
    from jaxfault.diagnosis.classifier import FaultClassifier

    return FaultClassifier.load(path)
