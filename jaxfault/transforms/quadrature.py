"""The scalogram's plan, made on the host: where each row's modulus is sampled, and with which weights it is averaged.

A wavelet's modulus changes no faster than its envelope, so a few well-placed nodes give its mean over a span. A span is
cut into cells a few envelope deviations wide. Matrix products then turn the patch of signal around each cell into
the coefficients at its nodes, for a whole band of rows. Rows that are slow beside the span read a smoothed, coarser
copy of the signal, which keeps their patches short.
"""

import math
from dataclasses import dataclass

import numpy as np
from jaxtyping import Complex, Float, Int

from jaxfault.transforms.interpolation import lagrange
from jaxfault.transforms.morlet import Morlet

REACH = 3.8  # Deviations of a Gaussian kept on each side. With fewer, a DC offset leaks past 1%.
NODE_SPACING = 0.48  # In deviations of the envelope. This sets the trade between speed and error.
LONE_NODE = 0.3  # The deviations that one node may stand for, since it can't follow a curve.
MOST_NODES = 7
BAND_RATIO = 1.5  # Rows share a patch when their envelopes are this close in width.
FEWEST_ROWS, FEW_RATIO = 12, 2.5  # Fewer rows don't repay a patch of their own, so they share one more widely.
MOST_COLUMNS_PER_PATCH = 8
PHASES = 512  # Sub-sample positions of a cell that get their own weights.


@dataclass(frozen=True)
class Coarsening:
    """Gaussian smoothing onto a grid of `step` samples: point i is at (i - margin) * step - 1/2."""

    step: float
    margin: int
    starts: Int[np.ndarray, " points"]
    taps: Float[np.ndarray, "points taps"]


@dataclass(frozen=True)
class Band:
    """Rows that are computed together, from the signal or from its copy with `points_per_span` points in each span."""

    rows: Int[np.ndarray, " rows"]
    points_per_span: float | None
    starts: Int[np.ndarray, " patches"]
    length: int  # Of a patch.
    filters: Float[np.ndarray, "even_odd real_imaginary pairs rows taps"]
    weights: Float[np.ndarray, "patches columns_per_patch nodes"]


def plan(
    length: int, columns: int, frequencies: Float[np.ndarray, " rows"], morlet: Morlet
) -> tuple[list[Band], dict[float, Coarsening]]:
    span, spreads = length / columns, morlet.spread(frequencies)
    # A grid can carry a row when it has about four points per cycle, and its smoothing is narrow beside the envelope.
    coarsest = np.minimum(0.3 / (frequencies + 1.5 / (2 * np.pi * spreads)), spreads / 2.5)
    points = np.ceil(span / coarsest)
    points[points == 3] = 4
    # A grid knows nothing of where the samples fall in a span, which matters when both span and wavelet are short.
    points[(points > 4) | (span < points) | (span * spreads < 15)] = 0
    for sparse in (1 / 4, 1 / MOST_COLUMNS_PER_PATCH):
        carried = (points > 0) & (span / sparse <= coarsest)
        if carried.sum() >= 16:  # Fewer rows would not repay a grid of their own.
            points[carried] = sparse
    nodes = np.minimum(_node_count(span / spreads), MOST_NODES)

    groups: list[list[int]] = []
    for row in np.argsort(spreads, kind="stable"):
        head = groups[-1][0] if groups else row
        ratio = spreads[row] / spreads[head]
        alike = ratio <= BAND_RATIO and nodes[row] > 0.7 * nodes[head]
        if groups and points[row] == points[head] and (alike or (len(groups[-1]) < FEWEST_ROWS and ratio <= FEW_RATIO)):
            groups[-1].append(row)
        else:
            groups.append([row])
    grids = {float(count): _coarsening(length, span / count) for count in set(points) - {0}}
    bands = []
    for rows in map(np.array, groups):
        count = float(points[rows[0]])
        bands.append(_band(length, columns, rows, frequencies[rows], morlet, count, grids.get(count)))
    return bands, grids


def _node_count(deviations: np.ndarray) -> np.ndarray:
    return np.maximum(np.ceil(deviations / NODE_SPACING), 1 + (deviations > LONE_NODE))


def _coarsening(length: int, step: float) -> Coarsening:
    margin, reach = 5, math.ceil(4.2 * step)
    times = (np.arange(round(length / step) + 2 * margin + 1) - margin) * step - 0.5
    starts = np.round(times).astype(np.int32) - reach
    lags = (starts - times)[:, None] + np.arange(2 * reach + 1)
    # Scaled to sum to `step`, since each point stands for that many samples.
    taps = np.exp(-((lags / step) ** 2) / 2) / math.sqrt(2 * math.pi)
    return Coarsening(step, margin, starts, taps.astype(np.float32))


def _band(
    length: int,
    columns: int,
    rows: np.ndarray,
    frequencies: np.ndarray,
    morlet: Morlet,
    points: float,
    grid: Coarsening | None,
) -> Band:
    spreads, span = morlet.spread(frequencies), length / columns
    spacing = max(NODE_SPACING * spreads.min(), 1.0)
    cells = 1 if grid else math.ceil(span / (spacing * (MOST_NODES - 1)))
    width = span / cells

    # Sample n covers n to n + 1 on this axis. A cell begins at a whole sample, its anchor, plus a phase.
    anchors, remainders = np.divmod(np.arange(columns * cells) * length, columns * cells)
    used, phase_of_cell = np.unique(remainders * PHASES // (columns * cells), return_inverse=True)
    phases = (np.bincount(phase_of_cell, remainders) / np.bincount(phase_of_cell) / (columns * cells))[:, None]
    samples = np.arange(math.ceil(phases.max() + width - 1e-9))
    shares = np.clip(np.minimum(samples + 1, phases + width) - np.maximum(samples, phases), 0, None) / span

    # Patches on a grid start with the cell. Patches of the signal start at its anchor, so nodes must cover every phase.
    times = samples + 0.5 - (phases if grid else np.zeros_like(phases))
    extent = width if grid else width + phases.max()
    count = max(int(_node_count(extent / spreads.min())), 1 if grid or len(used) == 1 else 2)
    if not grid and count >= len(samples) - 1:
        nodes = samples + 0.5
    else:  # Centred on a sample or between two, so that a patch is symmetric about them.
        nodes = (np.polynomial.legendre.leggauss(count)[0] * extent + (extent if grid else round(extent))) / 2
    weights = np.einsum("ps,psn->pn", shares, lagrange(nodes, times)).astype(np.float32)[phase_of_cell]

    step = grid.step if grid else 1.0
    reach = min(REACH * spreads.max(), length + 5 * step)
    # A grid repeats with each span, so one longer patch serves several columns. Gathering costs more than multiplying.
    shared = int(np.clip(reach / span / 2, 1, min(columns, MOST_COLUMNS_PER_PATCH))) if grid else 1
    shared = MOST_COLUMNS_PER_PATCH if 0 < points < 1 else shared
    instants = (span * np.arange(shared)[:, None] + nodes).ravel()
    places = (instants - (0 if grid else 0.5)) / step  # As fractional indices into the signal or grid.
    first = round(places[0] - reach / step)
    offsets = np.arange(first, round(places[0] + places[-1]) - first + 1)
    lags = (offsets - places[: -(-len(places) // 2), None]) * step
    filters = _folded(morlet.taps(frequencies, lags, blur=step if grid else 0.0).swapaxes(1, 2))
    starts = (np.arange(0, columns, shared) * points + grid.margin if grid else anchors) + offsets[0]
    weights = np.pad(weights, ((0, -len(weights) % shared), (0, 0))).reshape(len(starts), shared, -1)
    return Band(rows, points or None, starts.astype(np.int32), len(offsets), filters, weights)


def _folded(taps: Complex[np.ndarray, "*filters length"]) -> Float[np.ndarray, "2 2 *filters taps"]:
    """The first half of the even and odd parts of `taps`, each as its real and imaginary parts."""
    length = taps.shape[-1]
    parts = np.stack([taps + taps[..., ::-1], taps - taps[..., ::-1]])[..., : -(-length // 2)] / 2
    parts[..., -1] /= 1 + length % 2  # Folding a patch adds a middle sample to itself.
    return np.stack([parts.real, parts.imag], 1).astype(np.float32)
