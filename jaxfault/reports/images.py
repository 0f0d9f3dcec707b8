"""One window as a network sees it: its image, a heat map over that, and its spectrum on the same frequency axis."""

from typing import NamedTuple

import numpy as np
import PIL.Image
from jaxtyping import Float
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from jaxfault.reports.canvas import BLUE, DPI

type Image = Float[np.ndarray, "height width"]


class Frame(NamedTuple):
    """What an image spans: a window of `samples`, and for a scalogram its rows' range as fractions of the rate."""

    sample_rate: float
    samples: int
    lowest: float = 0.01
    highest: float = 0.45
    kind: str = "scalogram"


def draw_input(axes: Axes, image: Image, frame: Frame) -> None:
    _show(axes, colormaps["viridis"](_unit(_fitted(image, axes)), bytes=True)[..., :3], image.shape, frame)


def draw_heat_map(axes: Axes, image: Image, heat: Float[np.ndarray, "rows columns"], frame: Frame) -> None:
    """`heat`, upsampled bilinearly and coloured from blue at its least to red at its most, over `image` in grey."""
    # The root lifts a scalogram's weak ridges, which would otherwise vanish under the colour.
    grey = _unit(_fitted(image, axes)) ** (0.5 if frame.kind == "scalogram" else 1)
    colours = colormaps["turbo"](0.1 + 0.8 * resized(_unit(heat), grey.shape), bytes=True)[..., :3]
    _show(axes, (0.55 * colours + 0.45 * 255 * grey[..., None]).astype(np.uint8), image.shape, frame)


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


def resized(values: Float[np.ndarray, "rows columns"], shape: tuple[int, ...]) -> Image:
    """Bilinear between the centres of cells, and averaging where it shrinks."""
    picture = PIL.Image.fromarray(np.nan_to_num(values.astype(np.float32)))
    return np.asarray(picture.resize((shape[1], shape[0]), PIL.Image.Resampling.BILINEAR))


def _fitted(image: Image, axes: Axes) -> Image:
    """No more pixels than the panel prints, which keeps a PDF small."""
    printed = np.ceil(np.array([axes.bbox.height, axes.bbox.width]) / axes.figure.dpi * DPI).astype(int)
    return resized(image, tuple(np.minimum(image.shape, printed)))


def _show(axes: Axes, pixels: np.ndarray, shape: tuple[int, ...], frame: Frame) -> None:
    height, width = shape
    if frame.kind == "matrix":
        extent = (0.0, float(width), 1000 * height * width / frame.sample_rate, 0.0)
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
    return (values - values.min()) / (np.ptp(values) or 1)
