"""Small-sample fault diagnosis of rotating machinery from vibration."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from jaxfault.diagnosis.classifier import FaultClassifier as FaultClassifier
    from jaxfault.errors import InputError as InputError
    from jaxfault.signals.recording import Recording as Recording
    from jaxfault.studies.run import run_study as run_study
    from jaxfault.training.schemes import Scheme as Scheme
    from jaxfault.transforms.cwt import cwt as cwt
    from jaxfault.transforms.scalogram import scalogram as scalogram

__version__ = "0.1.0"

# Resolved on first use, so that importing the package doesn't import JAX.
_HOMES = {
    "FaultClassifier": "diagnosis.classifier",
    "InputError": "errors",
    "Recording": "signals.recording",
    "Scheme": "training.schemes",
    "cwt": "transforms.cwt",
    "run_study": "studies.run",
    "scalogram": "transforms.scalogram",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'jaxfault' has no attribute {name!r}")
    return getattr(import_module(f"jaxfault.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *_HOMES})
