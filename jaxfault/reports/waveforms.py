"""A first look at recordings: each channel's waveform beside its spectrum."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from jaxfault.errors import InputError
from jaxfault.signals.readers import Channel
from jaxfault.storage import replacing

MAX_CHANNELS = 24
_SUFFIXES = (".png", ".svg", ".pdf")
_SPANS = 1500
_SEGMENT = 4096
_MAX_SEGMENTS = 512
_COLOUR = "#1f5f9e"


class Outline(NamedTuple):
    """What is drawn of a channel, which is small however long that is. Without a rate, time is in samples."""

    title: str
    has_rate: bool
    times: np.ndarray
    lows: np.ndarray
    highs: np.ndarray
    frequencies: np.ndarray
    amplitudes: np.ndarray


def check_destination(path: Path) -> None:
    if path.suffix.lower() not in _SUFFIXES:
        raise InputError(f"{path}: a plot can't be saved under this name; end it in {', '.join(_SUFFIXES)}")


def outline(channel: Channel) -> Outline:
    signal, rate = channel.signal(), channel.sample_rate or 1.0
    starts = np.unique(np.linspace(0, len(signal), _SPANS, endpoint=False).astype(np.int64))
    lows, highs = np.minimum.reduceat(signal, starts), np.maximum.reduceat(signal, starts)
    title = f"{Path(*channel.path.parts[-2:])}: {channel.name}"
    return Outline(title, channel.sample_rate is not None, starts / rate, lows, highs, *_spectrum(signal, rate))


def save_waveforms(outlines: Sequence[Outline], path: Path) -> None:
    """Draw a row for each of the first `MAX_CHANNELS` channels, and say so if there are more."""
    shown = outlines[:MAX_CHANNELS]
    figure = Figure(figsize=(12, 0.3 + 2.2 * len(shown)), layout="constrained")
    for one, (waveform, spectrum) in zip(shown, figure.subplots(len(shown), 2, squeeze=False), strict=True):
        _draw(one, waveform, spectrum)
    if len(outlines) > len(shown):
        figure.suptitle(f"The first {len(shown)} channels; name fewer files, or a channel, to see the others")
    with replacing(path) as draft, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(draft, dpi=110)


def _draw(one: Outline, waveform: Axes, spectrum: Axes) -> None:
    # One stroke through each span's extremes is the envelope of a long signal, and the line of a short one.
    waveform.plot(np.repeat(one.times, 2), np.column_stack([one.lows, one.highs]).ravel(), color=_COLOUR, linewidth=0.6)
    waveform.set_title(one.title[-70:], loc="left", fontsize=10, parse_math=False)
    waveform.set(xlabel="time, s" if one.has_rate else "sample (rate unknown)", ylabel="value")
    spectrum.semilogy(one.frequencies, one.amplitudes, color=_COLOUR, linewidth=0.6)
    spectrum.set(xlabel="frequency, Hz" if one.has_rate else "cycles per sample", ylabel="peak amplitude")
    for axes in (waveform, spectrum):
        axes.margins(x=0)
        axes.grid(alpha=0.25)
        axes.spines[["top", "right"]].set_visible(False)


def _spectrum(signal: np.ndarray, rate: float) -> tuple[np.ndarray, np.ndarray]:
    """Amplitude by frequency, without DC, averaged in power over Hann segments spread evenly along the signal."""
    length = min(_SEGMENT, len(signal))
    count = min(_MAX_SEGMENTS, 2 * len(signal) // length - 1)
    starts = np.linspace(0, len(signal) - length, count).astype(np.int64)
    segments = signal[starts[:, None] + np.arange(length)].astype(np.float64)
    window = np.hanning(length + 1)[:-1]
    spectra = np.fft.rfft((segments - segments.mean(axis=1, keepdims=True)) * window)
    amplitudes = 2 * np.sqrt(np.mean(np.abs(spectra) ** 2, axis=0)) / window.sum()
    return np.fft.rfftfreq(length, 1 / rate)[1:], amplitudes[1:]
