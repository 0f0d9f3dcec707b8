"""Time and index columns: telling them from signals, checking that they are even, and the rate that they give."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from jaxfault.errors import InputError
from jaxfault.signals.readers.channels import sample_number
from jaxfault.signals.readers.rates import SECONDS, Rate, rate_of_step

_TIME_WORDS = {"time", "times", "timestamp", "timestamps", "stamp", "datetime", "elapsed", "zeit", "temps", "tiempo"}
_INDEX_WORDS = {"index", "idx", "sample", "samples", "row", "n", "no", "nr", "id", "count", "counter", "number"}
# Times without a unit are seconds only if that gives a rate that milliseconds can't be behind.
_LOWEST_UNLABELLED = 250.0
_JITTER = 0.1  # Of a step.
_WORST_ERROR = 0.02
_BLOCK = 1 << 15  # Small enough to stay in the cache.


@dataclass(frozen=True, eq=False)
class Series:
    """A column or vector of a file, which may yet be a signal or an axis.

    `scope` is the struct that holds it. A clock's values count ticks of `tick` seconds.
    """

    name: str
    values: np.ndarray
    unit: str = ""
    scope: tuple[str, ...] = ()
    is_clock: bool = False
    tick: float = 1.0
    locate: Callable[[int], str] = sample_number
    column: int = 0

    @property
    def words(self) -> list[str]:
        return re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", f"{self.name} {self.unit}").casefold())


def axis_rates(series: Series, path: Path, *, first: bool) -> list[Rate] | None:
    """None for a signal. For a time or index column, the rate that it gives, if any; an uneven one is refused."""
    words = set(series.words)
    timed = series.is_clock or bool(words & _TIME_WORDS and words <= _TIME_WORDS | SECONDS.keys() | {"in", "date"})
    if not (timed or _rises(series.values)):
        return None
    if first and words & {"frequency", "freq", "hz"}:
        raise InputError(f"{path}: {series.name!r} is a frequency axis, so this is a spectrum; export the waveform")
    timed = timed or bool(words & (_TIME_WORDS | {"t"})) or bool(words and words <= SECONDS.keys())
    counted = not timed and bool(words & _INDEX_WORDS)
    expected = timed or counted or first or not words
    try:
        step, error = _even_step(series, path)
    except InputError:
        if expected:
            raise
        return None  # Such as a temperature that climbs.
    if counted or not expected or step == 0 or error > _WORST_ERROR:
        return []
    units = [SECONDS[word] for word in series.words if word in SECONDS]
    known = bool(series.is_clock or units or 1 / step >= _LOWEST_UNLABELLED)
    if not known and not (timed and step < 0.99):  # A counter of samples or ticks.
        return []
    seconds = step * (units[-1] if units and not series.is_clock else series.tick)
    return [rate_of_step(seconds, "its time column", error=error + 1e-12)._replace(known=known)]


def _rises(values: np.ndarray) -> bool:
    """Vibration goes down as often as up, and an axis hardly ever does."""
    for part in (values[:4096], values):
        ups, downs = np.count_nonzero(part[1:] > part[:-1]), np.count_nonzero(part[1:] < part[:-1])
        if downs > ups / 10:
            return False
    return bool(ups >= 7)


def _even_step(series: Series, path: Path) -> tuple[float, float]:
    """The step of an axis, and the fraction by which the rounding of its values may have put it off."""
    stored = series.values

    def uneven(index: int, cause: str) -> InputError:
        return InputError(
            f"{path}: the time or index column {series.name!r} {cause} at {series.locate(index)}; "
            "export one unbroken, evenly sampled stretch"
        )

    if not (finite := np.isfinite(stored)).all():
        raise uneven(int(np.argmin(finite)), "has a gap")
    # Whole numbers stay whole until shifted, since float64 can't hold nanoseconds since 1970.
    times = stored.astype(np.float64 if stored.dtype.kind == "f" else np.int64, copy=False)
    count, span = len(times), float(times[-1] - times[0])
    if span == 0 and (times == times[0]).all():
        return 0.0, 0.0
    stride = count // 4099 + 1
    probe = times[1::stride] - times[:-1:stride]
    usual, mean_step = float(np.median(probe)), span / (count - 1)
    rounding = _rounding(stored, span)
    if usual > 0 and np.mean(np.abs(probe - usual) < 0.01 * usual) > 0.98:
        rounding = min(rounding, usual / 2)  # Steps this regular are exact, and a double one is a lost sample.
    allowed = rounding + _JITTER * abs(mean_step)
    largest, farthest, moment = 0.0, 0, 0.0
    for start in range(0, count - 1, _BLOCK):
        block = times[start : start + _BLOCK + 1]
        steps = np.diff(block)
        if steps.max() > mean_step + allowed or steps.min() < max(0, mean_step - allowed) or span <= 0:
            worst = int(np.argmax(np.abs(np.diff(times) - usual))) + 1
            step = times[worst] - times[worst - 1]
            raise uneven(worst, f"is uneven: it steps by {step:.6g} instead of {usual or mean_step:.6g}")
        positions = np.arange(start, start + len(steps), dtype=np.float64)
        drift = block[:-1] - times[0] - mean_step * positions
        moment += np.einsum("i,i", positions, drift) - (count - 1) / 2 * drift.sum()
        if (size := max(drift.max(), -drift.min())) > largest:
            largest, farthest = size, start + int(np.argmax(np.abs(drift)))
    if largest > allowed:
        raise uneven(farthest, "is uneven: its rate changes")
    # The slope of the least-squares line, in which rounding mostly cancels.
    return float(mean_step + 12 * moment / (count**3 - count)), float(2 * largest / span)


def _rounding(stored: np.ndarray, span: float) -> float:
    """The resolution to which the largest values were printed or stored."""
    if stored.dtype.kind != "f":
        return float(np.gcd.reduce(np.diff(stored[:100_000].astype(np.int64))))
    probe = np.abs(np.concatenate([stored[:: len(stored) // 200 + 1], stored[-50:]]).astype(np.float64))
    top = probe.max()
    mantissas = (f"{value:.14e}".partition("e")[0].replace(".", "").rstrip("0") for value in probe)
    printed = 10.0 ** (np.floor(np.log10(top)) + 1 - max(map(len, mantissas)))
    single = stored.dtype.itemsize <= 4 or top < 2 * span  # Times from zero have often passed through float32.
    return float(printed + top * (2.0**-23 if single else 2.0**-51))
