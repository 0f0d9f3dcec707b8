"""One window as a network sees it: its image, a heat map over that, and its spectrum on the same frequency axis."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from jaxfault.reports.canvas import BLUE

Image = Float[np.ndarray, "height width"]


class Frame(NamedTuple):
    """What an image spans: a window of `samples`, and for a scalogram its rows' range as fractions of the rate."""

    sample_rate: float
    samples: int
    lowest: float = 0.01
    highest: float = 0.45
    kind: str = "scalogram"


def draw_input(axes: Axes, image: Image, frame: Frame) -> None:
    _show(axes, colormaps["viridis"](_unit(image), bytes=True)[..., :3], frame)


def draw_heat_map(axes: Axes, image: Image, heat: Float[np.ndarray, "rows columns"], frame: Frame) -> None:
    """`heat`, upsampled bilinearly and coloured from blue at its least to red at its most, over `image` in grey."""
    colours = colormaps["turbo"](0.1 + 0.8 * _unit(upsampled(heat, image.shape)), bytes=True)[..., :3]
    # The root lifts weak ridges, which would otherwise vanish under the colour.
    grey = np.sqrt(_unit(image)) if frame.kind == "scalogram" else _unit(image)
    _show(axes, (0.55 * colours + 0.45 * 255 * grey[..., None]).astype(np.uint8), frame)


def draw_spectrum(axes: Axes, signal: Float[np.ndarray, " time"], frame: Frame) -> None:
    """The amplitude spectrum over its own peak, on its side, so that its frequencies line up with a scalogram's."""
    amplitudes = np.abs(np.fft.rfft((signal - signal.mean()) * np.hanning(len(signal))))[1:]
    hertz = np.fft.rfftfreq(len(signal), 1 / frame.sample_rate)[1:]
    low, high = _log_range(frame)
    inside = (np.log10(hertz) >= low) & (np.log10(hertz) <= high)
    peak = amplitudes[inside].max(initial=0) or 1
    axes.plot(amplitudes[inside] / peak, np.log10(hertz[inside]), color=BLUE, linewidth=0.6)
    axes.set(xlim=(0, 1.15), xticks=[0, 1], xlabel="amplitude / peak")
    _frequency_axis(axes, frame)


def upsampled(heat: Float[np.ndarray, "rows columns"], shape: tuple[int, ...]) -> Image:
    """Bilinear, between the centres of cells."""

    def weights(coarse: int, fine: int) -> np.ndarray:
        centres = np.clip((np.arange(fine) + 0.5) * coarse / fine - 0.5, 0, coarse - 1)
        return np.maximum(0, 1 - np.abs(centres[:, None] - np.arange(coarse)))

    return weights(heat.shape[0], shape[0]) @ heat @ weights(heat.shape[1], shape[1]).T


def _show(axes: Axes, pixels: np.ndarray, frame: Frame) -> None:
    height, width = pixels.shape[:2]
    if frame.kind == "matrix":
        extent = (0.0, width, 1000 * height * width / frame.sample_rate, 0.0)
        axes.set(xlabel="sample in the row", ylabel="start of the row, ms")
        axes.yaxis.set_major_locator(MaxNLocator(3, steps=[1, 2, 5, 10]))
    else:
        low, high = _log_range(frame)
        half_row = (high - low) / (height - 1) / 2
        extent = (0.0, 1000 * frame.samples / frame.sample_rate, low - half_row, high + half_row)
        axes.set_xlabel("time, ms")
        _frequency_axis(axes, frame)
    # Without interpolation a PDF holds the image's own pixels, not a larger copy.
    axes.imshow(pixels, extent=extent, aspect="auto", interpolation="none")
    axes.set_xticks(
        [tick for tick in MaxNLocator(3, steps=[1, 2, 4, 5, 10]).tick_values(*extent[:2]) if tick < 0.95 * extent[1]]
    )
    axes.spines[:].set_visible(False)


def _frequency_axis(axes: Axes, frame: Frame) -> None:
    """The axis holds log10 of Hz, in which a scalogram's rows are evenly spaced."""
    low, high = _log_range(frame)
    for steps in ([1], [1, 3], [1, 2, 5], range(1, 10)):
        round_values = [step * 10.0**power for power in range(int(np.floor(low)), int(high) + 1) for step in steps]
        if len(ticks := [value for value in round_values if low <= np.log10(value) <= high]) >= 3:
            break
    else:
        ticks = [float(f"{10**end:.3g}") for end in (low, high)]
    axes.set_yticks(np.log10(ticks), [f"{tick:,.10g}" for tick in ticks])
    axes.set(ylim=(low, high), ylabel="frequency, Hz")


def _log_range(frame: Frame) -> tuple[float, float]:
    return float(np.log10(frame.lowest * frame.sample_rate)), float(np.log10(frame.highest * frame.sample_rate))


def _unit(values: np.ndarray) -> np.ndarray:
    values = np.nan_to_num(values.astype(np.float32))
    # Rounding in the upsampling must not be stretched into a pattern.
    flat = np.ptp(values) <= 1e-6 * np.abs(values).max()
    return np.zeros_like(values) if flat else (values - values.min()) / np.ptp(values)
