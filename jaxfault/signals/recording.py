"""One channel of vibration and what is known about it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from jaxtyping import Float

from jaxfault.errors import InputError


@dataclass(frozen=True, eq=False)
class FaultEvidence:
    """Where a simulated fault shows: a band in Hz, for `duration` seconds from each of `instants`."""

    band: tuple[float, float]
    instants: Float[np.ndarray, " impacts"]
    duration: float


@dataclass(frozen=True, eq=False)
class Recording:
    """A signal, its sample rate in Hz and its class.

    `attributes` are the columns that a study selects by, such as condition and repeat. Channels that were recorded
    together share a `take`, and a split keeps them on one side.
    """

    signal: Float[np.ndarray, " time"]
    sample_rate: float
    label: str = ""
    name: str = ""
    attributes: Mapping[str, str] = field(default_factory=dict)
    take: str = ""
    evidence: FaultEvidence | None = None

    def __post_init__(self) -> None:
        name = self.name or "a recording"
        if not (math.isfinite(self.sample_rate) and self.sample_rate > 0):
            raise InputError(f"{name}: the sample rate is {self.sample_rate}; give a positive number of Hz")
        object.__setattr__(self, "signal", checked_signal(self.signal, name))


def checked_signal(values: object, name: str) -> Float[np.ndarray, " time"]:
    """Return `values` as float32, or refuse what can't be vibration, by `name`."""
    signal = np.asarray(values)
    if signal.dtype.kind not in "iuf" or signal.ndim != 1:
        raise InputError(f"{name}: expected one row of real numbers, got {signal.dtype} with shape {signal.shape}")
    if signal.size == 0:
        raise InputError(f"{name}: the signal is empty; record it again")
    with np.errstate(over="ignore"):
        signal = signal.astype(np.float32, copy=False)
    low, high = signal.min(), signal.max()
    if not (np.isfinite(low) and np.isfinite(high)):
        first = int(np.argmin(np.isfinite(signal)))
        raise InputError(f"{name}: sample {first + 1:,} is NaN or infinite; cut the gap out or record again")
    if low == high:
        raise InputError(f"{name}: the signal is flat (always {low:g}); check the sensor and the channel")
    return signal
