"""Finding the recordings that are not independent: takes, copies, and excerpts that overlap."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
from jaxtyping import Float, UInt32
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from jaxfault.errors import InputError
from jaxfault.evaluation.folds import Family
from jaxfault.evaluation.splits import independent_groups
from jaxfault.signals.recording import Recording

PROBES = 48  # For each recording.
COMPARED = 512  # Samples round a probe.
ALIKE = 0.98  # Correlation of their steps. Separate recordings differ by their noise, which steps bring out.
MOST_MATCHES = 8  # A pattern that is commoner than this in one recording is a slow wave, not a fingerprint.
BLOCK = 1 << 20


def find_families(recordings: Sequence[Recording]) -> list[Family]:
    """Group recordings of one rate. Copies are found at any gain, offset and start, and after rounding."""
    first, second = zip(*enumerate(independent_groups(recordings)), *_overlaps(recordings), strict=True)
    links = coo_array((np.ones(len(first)), (first, second)), shape=(len(recordings),) * 2)
    members = defaultdict(list)
    for recording, number in zip(recordings, connected_components(links, directed=False)[1], strict=True):
        members[number].append(recording)
        if (original := members[number][0]).label != recording.label:
            raise InputError(
                f"{original.name} and {recording.name} are the same recording under two labels; remove the wrong one"
            )
    return [tuple(family) for family in members.values()]


def _overlaps(recordings: Sequence[Recording]) -> Iterator[tuple[int, int]]:
    """Look for a few places of each recording in all the others, by where 32 steps rise and fall: in linear time."""
    signals = [recording.signal for recording in recordings]
    probes: dict[int, list[tuple[int, int]]] = defaultdict(list)
    for owner, signal in enumerate(signals):
        for start in np.linspace(0, len(signal) - COMPARED, PROBES * (len(signal) >= COMPARED)).astype(int):
            owners = probes[int(_patterns(signal[start : start + 33])[0])]
            if len(owners) < MOST_MATCHES:
                owners.append((owner, start))
    wanted = np.zeros(1 << 24, bool)  # A sieve on the patterns' ends, far faster than a search.
    wanted[[pattern >> 8 for pattern in probes]] = True
    for index, signal in enumerate(signals):
        found = {index}
        for pattern, place in _matches(signal, wanted):
            for owner, start in probes.get(pattern, ()):
                if owner not in found and _alike(signals[owner][start:], signal[place:]):
                    found.add(owner)
                    yield owner, index


def _matches(signal: Float[np.ndarray, " time"], wanted: np.ndarray) -> Iterator[tuple[int, int]]:
    for first in range(0, len(signal) - COMPARED + 1, BLOCK):
        patterns = _patterns(signal[first : min(first + BLOCK, len(signal) - COMPARED + 1) + 32])
        places = np.flatnonzero(wanted[patterns >> 8])
        _, kinds, counts = np.unique(patterns[places], return_inverse=True, return_counts=True)
        places = places[counts[kinds] <= MOST_MATCHES]
        yield from zip(patterns[places].tolist(), (first + places).tolist(), strict=True)


def _patterns(signal: Float[np.ndarray, " time"]) -> UInt32[np.ndarray, " time-32"]:
    """At each sample, a bit for each of the next 32 steps: whether it rises."""
    bits: np.ndarray = (signal[1:] > signal[:-1]).astype(np.uint32)
    for width in (1, 2, 4, 8, 16):
        bits = bits[:-width] << width | bits[width:]
    return bits


def _alike(first: np.ndarray, second: np.ndarray) -> bool:
    one, other = (np.diff(signal[:COMPARED].astype(np.float64)) for signal in (first, second))
    return bool(one @ other > ALIKE * np.sqrt((one @ one) * (other @ other)))
