"""Scoring heat maps: does the heat lie on the fault, and does the network need what lies under it?"""

import jax
import numpy as np
from jaxtyping import Bool, Float

from jaxfault.settings.sections import Input
from jaxfault.signals.recording import Recording
from jaxfault.transforms.images import row_frequencies

MASKED_SHARE = 0.2


def upsampled(heat: Float[np.ndarray, "*batch rows columns"], size: int) -> Float[np.ndarray, "*batch size size"]:
    return np.asarray(jax.image.resize(heat, (*heat.shape[:-2], size, size), "bilinear"))


def masked(
    images: Float[np.ndarray, "n size size"], heat: Float[np.ndarray, "n size size"], rng: np.random.Generator
) -> Float[np.ndarray, "2 n size size"]:
    """The images with their hottest area blanked to their median, and with the same shape blanked somewhere random."""
    hottest = heat > np.quantile(heat, 1 - MASKED_SHARE, axis=(1, 2), keepdims=True)
    random = np.stack([np.roll(area, rng.integers(len(area), size=2).tolist(), (0, 1)) for area in hottest])
    return np.where(np.stack([hottest, random]), np.median(images, axis=(1, 2), keepdims=True), images)


def fault_area(recording: Recording, start: int, window: int, settings: Input) -> Bool[np.ndarray, "size size"] | None:
    """The pixels of a window's scalogram that a simulated fault's impacts ring in, if it has any."""
    evidence, rate = recording.evidence, recording.sample_rate
    if evidence is None or settings.kind != "scalogram":
        return None
    hertz = row_frequencies(settings) * rate
    edges = (start + np.linspace(0, window, settings.size + 1))[:, None] / rate
    ringing = ((edges[1:] > evidence.instants) & (edges[:-1] < evidence.instants + evidence.duration)).any(1)
    area = np.outer((evidence.band[0] <= hertz) & (hertz <= evidence.band[1]), ringing)
    return area if area.any() else None


def heat_on_fault(heat: Float[np.ndarray, "n size size"], areas: list[np.ndarray | None]) -> dict[str, float]:
    """The share of heat, counted from a map's minimum, that lands on the fault; and the share that even heat would."""
    shares = [
        ((each - each.min())[area].sum() / (each - each.min()).sum(), area.mean())
        for each, area in zip(heat, areas, strict=True)
        if area is not None and np.ptp(each) > 0
    ]
    return dict(zip(("heat_on_fault", "chance_on_fault"), np.mean(shares, 0).tolist(), strict=True)) if shares else {}
