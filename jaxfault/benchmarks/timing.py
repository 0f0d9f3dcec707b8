"""Timing our code and its peers in turns, so that a busy moment on the machine falls on all of them."""

import statistics
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

type Work = Callable[[], object]  # Returns once its result is ready.
# Builds a peer's ways of doing the job, of which the fastest counts. Raises ImportError if it isn't installed.
type Peer = Callable[[], Sequence[Work]]

TURN_SECONDS = 0.15
NAP_SECONDS, MOST_NAPS = 0.02, 100


@dataclass(frozen=True)
class Sizes:
    """The sizes to time. Where one isn't given, a benchmark uses its own range."""

    batch: int | None = None
    samples: int | None = None
    rows: int | None = None
    size: int | None = None
    megabytes: int = 100
    precision: str = "float32"
    repeats: int = 7


@dataclass(frozen=True)
class Measurement:
    """Times are in seconds. `spread` is the interquartile range, and a peer's time is None if it isn't installed."""

    benchmark: str
    case: str
    cold: float
    warm: float
    spread: float
    peak_bytes: int
    error: float
    peers: dict[str, float | None] = field(default_factory=dict)
    matmul_share: float | None = None

    @property
    def ratios(self) -> dict[str, float]:
        return {name: seconds / self.warm for name, seconds in self.peers.items() if seconds}


def seconds_for(work: Work) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def race(ours: Work, peers: Mapping[str, Peer], repeats: int) -> dict[str, Any]:
    """The `warm`, `spread` and `peers` of a measurement."""
    contenders = {"": ours}
    for name, build in peers.items():
        try:
            ways = build()
        except ImportError:
            continue
        for work in ways:
            work()
        contenders[name] = min(ways, key=_turn) if len(ways) > 1 else ways[0]
    times: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(repeats):
        for name, work in contenders.items():
            times[name].append(_turn(work))
    low, warm, high = statistics.quantiles(times[""] * 2 if repeats < 2 else times[""], method="inclusive")
    medians = {name: statistics.median(times[name]) if name in times else None for name in peers}
    return {"warm": warm, "spread": high - low, "peers": medians}


def _turn(work: Work) -> float:
    _rest()
    times = [seconds_for(work)]
    while sum(times) < TURN_SECONDS:
        times.append(seconds_for(work))
    return statistics.median(times)


def _rest() -> None:
    """Wait until the process is idle: BLAS and OpenMP threads spin for up to half a second after their last job."""
    for _ in range(MOST_NAPS):
        used = time.process_time()
        time.sleep(NAP_SECONDS)
        if time.process_time() - used < NAP_SECONDS / 10:
            return


def peak_bytes(compiled: Any, *, at_once: int = 1) -> int:
    """What a compiled JAX function holds on the device: its arguments, and each running call's results and scratch."""
    memory = compiled.memory_analysis()
    results = memory.output_size_in_bytes - memory.alias_size_in_bytes
    return memory.argument_size_in_bytes + at_once * (results + memory.temp_size_in_bytes)
