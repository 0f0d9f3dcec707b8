"""A file's channels, which are loaded and checked one at a time, so that a bad one doesn't block the rest."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from jaxfault.errors import InputError
from jaxfault.signals.readers.rates import Rate, agreed_rate

BLOCK = 1 << 16
MAX_SAMPLES = 500_000_000
MAX_CHANNELS = 256
# Past this ratio of offset to swing, float32 would keep fewer than 16 bits of the vibration.
_LARGEST_OFFSET = 256


class Levels(NamedTuple):
    low: float
    high: float
    mean: float
    rms: float


def sample_number(index: int) -> str:
    return f"sample {index + 1:,}"


@dataclass(frozen=True, eq=False)
class Channel:
    """One series of a file. `blocks` yields its values as stored, and `locate` names a sample's place in the file."""

    path: Path
    name: str
    samples: int
    blocks: Callable[[], Iterator[np.ndarray]]
    rates: tuple[Rate, ...] = ()
    locate: Callable[[int], str] = sample_number
    column: int = 0

    @property
    def sample_rate(self) -> float | None:
        """In Hz, or None if nothing states it."""
        return agreed_rate(self.rates, self.path)

    @cached_property
    def levels(self) -> Levels:
        """Of the values as stored. A gap is refused."""
        low, high, total, energy, count = math.inf, -math.inf, 0.0, 0.0, 0
        for stored in self.blocks():
            block = stored.astype(np.float64, copy=False)
            least, most = block.min(), block.max()
            if not max(-least, most) <= (largest := float(np.finfo(np.float32).max)):
                place = self.locate(count + int(np.argmin(np.abs(block) <= largest)))
                raise self._refusal(
                    f"has a gap at {place} (empty, NaN, infinite or not a number); cut it out or export the file again"
                )
            low, high = min(low, least), max(high, most)
            total += block.sum()
            energy += np.einsum("i,i", block, block)
            count += len(block)
        if count < self.samples:
            raise self._refusal(f"is truncated: it ends after {count:,} of {self.samples:,} samples; copy it again")
        return Levels(float(low), float(high), float(total / count), math.sqrt(energy / count))

    def check(self) -> None:
        """Refuse a channel that can't be vibration."""
        if self.levels.low == self.levels.high:
            raise self._refusal(f"is flat (always {self.levels.low:g}); check the sensor and the channel")

    def signal(self) -> Float[np.ndarray, " time"]:
        """The values as float32. An offset so large that it would cost the vibration its precision is subtracted."""
        self.check()
        low, high, mean, _ = self.levels
        drowned = abs(mean) > _LARGEST_OFFSET * (high - low)
        signal = np.empty(self.samples, np.float32)
        start = 0
        for block in self.blocks():
            shifted = drowned and not np.can_cast(block.dtype, np.float32)
            signal[start : start + len(block)] = block - mean if shifted else block
            start += len(block)
        return signal

    def _refusal(self, cause: str) -> InputError:
        return InputError(f"{self.path}: channel {self.name!r} {cause}")


@dataclass(frozen=True, eq=False)
class SignalFile:
    """The channels of a file, without its time and index columns."""

    path: Path
    channels: tuple[Channel, ...]

    @property
    def sample_rate(self) -> float | None:
        """In Hz; None if it is unknown or the channels differ in it."""
        rates = {channel.sample_rate for channel in self.channels}
        return rates.pop() if len(rates) == 1 else None

    def channel(self, choice: str | int | None = None) -> Channel:
        """The channel with this name, in any letter case, or this number, from 1; by default the only one."""
        names = listed([channel.name for channel in self.channels])
        if choice is None:
            if len(self.channels) == 1:
                return self.channels[0]
            raise InputError(f"{self.path}: there are {len(self.channels)} channels ({names}); choose with --channel")
        wanted = str(choice).strip()
        found = [] if isinstance(choice, int) else self._named(wanted)
        if not found and wanted.isdecimal() and 1 <= int(wanted) <= len(self.channels):
            return self.channels[int(wanted) - 1]
        if len(found) == 1:
            return found[0]
        raise InputError(
            f"{self.path}: {'several channels match' if found else 'there is no channel'} {wanted!r}; "
            f"choose from {names}, or by number from 1 to {len(self.channels)}"
        )

    def _named(self, wanted: str) -> list[Channel]:
        folded = wanted.casefold()
        tests: list[Callable[[str], bool]] = [
            lambda name: name == wanted,
            lambda name: name.casefold() == folded,
        ]
        if not wanted.isdecimal():
            # Units, and prefixes that change from file to file (X105_DE_time), may be left out.
            tests.append(lambda name: _words(folded) in _words(name.casefold()))
        for test in tests:
            if found := [channel for channel in self.channels if test(channel.name)]:
                return found
        return []


def _words(name: str) -> str:
    return " ".join(["", *"".join(letter if letter.isalnum() else " " for letter in name).split(), ""])


def in_blocks(values: np.ndarray) -> Callable[[], Iterator[np.ndarray]]:
    return lambda: (values[start : start + BLOCK] for start in range(0, len(values), BLOCK))


def listed(names: Sequence[str], *, most: int = 24) -> str:
    """Names for a message, which stays one readable line."""
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")
