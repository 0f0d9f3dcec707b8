"""What lies behind a verdict: the window that shows it best, where in that the model looks, and the spectra."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float

from jaxfault.diagnosis.classifier import FaultClassifier
from jaxfault.diagnosis.features import standardised
from jaxfault.diagnosis.occlusion import occlusion_map, verdict_score
from jaxfault.diagnosis.verdicts import Verdict, fewest_samples, judge
from jaxfault.errors import InputError
from jaxfault.settings.sections import Input
from jaxfault.signals.recording import Recording
from jaxfault.signals.resampling import resample
from jaxfault.signals.spectra import Band, Spectrum, amplitude_spectrum, envelope_spectrum, ringing_band
from jaxfault.transforms.images import to_images

EXCERPT_SECONDS = 10.0
CANDIDATE_WINDOWS = 32
HARMONICS = 3
ENVELOPE_HERTZ = 500.0  # The envelope spectrum's reach when no fault frequency sets it.


@dataclass(frozen=True, eq=False)
class Explanation:
    """Times are in seconds from the recording's start, and frequencies in Hz.

    `image` and `heat` show the `samples` from `window_start` at the model's `sample_rate`, laid out as `layout` says.
    `basis` is what the heat measures: `network`, `log-odds` or `novelty`. The spectra are of the `excerpt`.
    """

    verdict: Verdict
    sample_rate: float
    window_start: float
    samples: int
    layout: Input
    image: Float[np.ndarray, "size size"]
    heat: Float[np.ndarray, "rows columns"]
    basis: str
    excerpt: tuple[float, float]
    spectrum: Spectrum
    band: Band
    envelope: Spectrum
    rhythms: Mapping[str, float]
    tones: Mapping[str, float]


def explain(
    classifier: FaultClassifier,
    recording: Recording,
    *,
    rhythms: Mapping[str, float] | None = None,
    tones: Mapping[str, float] | None = None,
    band: Band | None = None,
) -> Explanation:
    """`rhythms` are frequencies to look for in the envelope within `band`, and `tones` in the spectrum; all in Hz."""
    rate, rhythms, tones = recording.sample_rate, rhythms or {}, tones or {}
    _check_frequencies(recording, {**rhythms, **tones}, band)
    verdict = judge(classifier, recording)
    first, last = _excerpt(verdict, rate, fewest_samples(recording, classifier.shortest_signal, classifier.sample_rate))
    excerpt = recording.signal[first:last]

    basis, score = verdict_score(classifier, verdict.whole)
    signal, length = resample(excerpt, rate, classifier.sample_rate), classifier.shortest_signal
    starts = np.linspace(0, len(signal) - length, min(CANDIDATE_WINDOWS, len(signal) // length)).astype(int).tolist()
    windows = {start: window for start in starts if np.ptp(window := signal[start : start + length]) > 0}
    if not windows:
        raise InputError(f"{recording.name}: the signal is flat nearly everywhere; check the sensor and the channel")
    start = list(windows)[score(list(windows.values())).argmax()]
    window = standardised(windows[start])
    if network := getattr(classifier.model_, "network", None):
        basis, layout, heat = "network", network.settings.input, network.heat(window[None])[0]
    else:
        layout = Input()
        heat = occlusion_map(score, window, lowest=layout.lowest, highest=layout.highest)

    reach = min((HARMONICS + 0.5) * max(rhythms.values(), default=0) or ENVELOPE_HERTZ, rate / 2)
    band = band or ringing_band(excerpt, sample_rate=rate, narrowest=reach)
    envelope = envelope_spectrum(excerpt, sample_rate=rate, band=band, resolution=min(1.0, reach / 500))
    shown = max(2, int(np.searchsorted(envelope.hertz, reach)) + 1)
    return Explanation(
        verdict,
        classifier.sample_rate,
        window_start=first / rate + start / classifier.sample_rate,
        samples=length,
        layout=layout,
        image=np.asarray(to_images(window[None], layout))[0],
        heat=heat,
        basis=basis,
        excerpt=(first / rate, last / rate),
        spectrum=amplitude_spectrum(excerpt, sample_rate=rate, resolution=rate / 8192),
        band=band,
        envelope=Spectrum(envelope.hertz[:shown], envelope.amplitudes[:shown]),
        rhythms=rhythms,
        tones=tones,
    )


def _excerpt(verdict: Verdict, rate: float, shortest: int) -> tuple[int, int]:
    """The samples in the middle of the longest span that the verdict rests on."""
    span = max(
        verdict.timeline or [verdict.whole],
        key=lambda span: (verdict.rests_on(span), span.label is not None, span.end - span.start),
    )
    first, last = round(span.start * rate), round(span.end * rate)
    spare = max(0, last - first - max(shortest, round(EXCERPT_SECONDS * rate))) // 2
    return first + spare, last - spare


def _check_frequencies(recording: Recording, marks: Mapping[str, float], band: Band | None) -> None:
    nyquist = recording.sample_rate / 2
    for name, hertz in marks.items():
        if hertz >= nyquist:
            raise InputError(
                f"{recording.name}: {name} would be at {hertz:,.0f} Hz, past the {nyquist:,.10g} Hz that this "
                "recording reaches; check the shaft's speed and its unit"
            )
    if band and not (0 <= band[0] <= band[1] - 8 * nyquist / len(recording.signal) and band[1] <= nyquist):
        raise InputError(
            f"{recording.name}: the band from {band[0]:g} to {band[1]:g} Hz is empty or out of reach; "
            f"give a low and a high frequency from 0 to {nyquist:,.10g} Hz"
        )
