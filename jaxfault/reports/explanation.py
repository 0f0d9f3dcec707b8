"""One recording's verdict as a figure: scalogram and heat map above, spectrum and envelope spectrum below."""

from collections.abc import Mapping
from itertools import cycle
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes

from jaxfault.diagnosis.explanation import HARMONICS, Explanation
from jaxfault.reports.canvas import BLUE, GREY, RED, panels, save, styled
from jaxfault.reports.images import Frame, draw_heat_map, draw_input
from jaxfault.reports.lettering import legible
from jaxfault.signals.spectra import Spectrum

_MARK_COLOURS = (GREY, RED, "#00906a", "#b8508f", "#e08a00", "#6a4fb3")
_HEAT_TITLES = {
    "network": "Heat map: red is where the network's features are strongest",
    "log-odds": "Heat map: damping the red tiles weakens the label most",
    "novelty": "Heat map: damping the red tiles lowers the novelty most",
}


def save_explanation(explanation: Explanation, path: Path) -> None:
    whole, layout = explanation.verdict.whole, explanation.layout
    frame = Frame(explanation.sample_rate, explanation.samples, layout.lowest, layout.highest, layout.kind)
    with styled([explanation.verdict.name, whole.verdict]):
        figure, (image, heat, spectrum, envelope) = panels(4, 2, (4.3, 2.3), gap=(0.85, 0.8), left=0.8, top=0.95)
        warned = whole.unknown or whole.level_flagged
        figure.text(0.015, 0.965, legible(whole.verdict, 80), size=12, weight="bold", color=RED if warned else "black")
        figures = [f"{name} {value}" for name, value in whole.figures.items() if value != "-"]
        figure.text(0.015, 0.93, "     ".join([legible(explanation.verdict.name, 80), *figures]), color=GREY)

        draw_input(image, explanation.image, frame)
        image.set_title(
            f"{layout.kind.capitalize()} of the most telling window, from {explanation.window_start:,.3f} s"
        )
        # Tiles whose damping strengthens the verdict are no evidence for it.
        support = explanation.heat if explanation.basis == "network" else np.maximum(explanation.heat, 0)
        draw_heat_map(heat, explanation.image, support, frame)
        heat.set_title(_HEAT_TITLES[explanation.basis] if np.ptp(support) else "Heat map: no tile supports the verdict")
        _draw_spectra(spectrum, envelope, explanation)
        save(figure, path)


def _draw_spectra(spectrum: Axes, envelope: Axes, explanation: Explanation) -> None:
    (first, last), (low, high) = explanation.excerpt, explanation.band
    spectrum.set(yscale="log", title=f"Spectrum from {first:,.2f} to {last:,.2f} s; the envelope's band is shaded")
    spectrum.yaxis.set_major_formatter("{x:g}")  # The default's powers are mathematics, which is turned off.
    spectrum.minorticks_off()
    spectrum.axvspan(low, high, color=BLUE, alpha=0.08, linewidth=0)
    _draw_spectrum(spectrum, explanation.spectrum, explanation.tones)
    peak = explanation.spectrum.amplitudes.max()
    spectrum.set_ylim(max(explanation.spectrum.amplitudes.min(), peak / 1e5), 4 * peak)

    dotted = "; harmonics are dotted" if explanation.rhythms else ""
    envelope.set_title(f"Envelope spectrum of {low:,.0f} to {high:,.0f} Hz{dotted}")
    _draw_spectrum(envelope, explanation.envelope, explanation.rhythms)
    envelope.set_ylim(0, 1.35 * explanation.envelope.amplitudes.max() or 1)


def _draw_spectrum(axes: Axes, spectrum: Spectrum, marks: Mapping[str, float]) -> None:
    axes.plot(*spectrum, color=BLUE, linewidth=0.6, zorder=3)
    axes.xaxis.set_major_formatter("{x:,g}")
    axes.set(xlim=(0, spectrum.hertz[-1]), xlabel="frequency, Hz", ylabel="peak amplitude, in the file's unit")
    for (name, hertz), colour in zip(marks.items(), cycle(_MARK_COLOURS), strict=False):
        axes.axvline(hertz, ymax=0.82, color=colour, linewidth=1, linestyle="--", label=f"{name} {hertz:,.1f} Hz")
        for order in range(2, HARMONICS + 1):
            axes.axvline(order * hertz, ymax=0.82, color=colour, linewidth=0.8, linestyle=":")
    if marks:
        axes.legend(loc="upper right", ncols=3, frameon=False, fontsize=7, borderaxespad=0, columnspacing=1.2)
