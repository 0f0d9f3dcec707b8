"""A model's verdict on a recording of any length and rate."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise
from typing import TYPE_CHECKING

import numpy as np

from jaxfault.diagnosis.findings import Finding, combined, merged
from jaxfault.errors import InputError
from jaxfault.signals.recording import Recording
from jaxfault.signals.resampling import resample, same_rate

if TYPE_CHECKING:
    from jaxfault.diagnosis.classifier import FaultClassifier

STRETCH_SECONDS = 1.0
FEWEST_STRETCHES = 3  # A shorter recording is judged whole.
STRETCHES_AT_ONCE = 64
MOST_STEPS = 100_000

type Span = tuple[int, int]


@dataclass(frozen=True)
class Verdict:
    """`timeline` is empty for a recording that was judged whole."""

    name: str
    whole: Finding
    timeline: list[Finding]

    def rests_on(self, span: Finding) -> bool:
        """Whether a span of the timeline shows the gravest thing that is said of the whole."""
        if self.whole.unknown:
            return span.unknown and span.novelty >= 0.8 * self.whole.novelty
        if self.whole.level > 1 and self.whole.level_flagged:
            return span.level > 1 and span.level_flagged
        return span.label == self.whole.label


def judge(classifier: FaultClassifier, recording: Recording, *, step: float | None = None) -> Verdict:
    """Diagnose a recording a stretch at a time. The timeline has a row every `step` seconds, or at every change."""
    shortest = fewest_samples(recording, classifier.shortest_signal, classifier.sample_rate)
    rows = _steps(recording, step, shortest) if step else [(0, len(recording.signal))]
    stretch = max(shortest, round(STRETCH_SECONDS * recording.sample_rate))
    spans = [_stretches(row, stretch) for row in rows]
    findings = _findings(classifier, recording, [span for own in spans for span in own])
    by_row = [list(islice(findings, len(own))) for own in spans]
    stretches = [finding for own in by_row for finding in own]
    timeline = [combined(own) for own in by_row] if step else merged(stretches) if len(stretches) > 1 else []
    return Verdict(recording.name, combined(stretches), timeline)


def fewest_samples(recording: Recording, shortest: int, needed: float) -> int:
    """How many of `recording`'s samples make `shortest` at `needed` Hz. Too low a rate, or too few, are refused."""
    rate = recording.sample_rate
    if not same_rate(rate, needed):
        if rate < needed:
            raise InputError(
                f"{recording.name}: its {rate:,.10g} Hz is too low for this model, which listens up to "
                f"{needed / 2:,.10g} Hz; record at {needed:,.10g} Hz or more, or fit on recordings at this rate"
            )
        shortest = math.ceil(shortest * rate / needed * 1.0005)  # The resampler rounds the ratio of the rates.
    if len(recording.signal) < shortest:
        raise InputError(
            f"{recording.name}: {len(recording.signal):,} samples are too few; "
            f"record at least {shortest:,}, which is {shortest / rate:.3g} s"
        )
    return shortest


def _steps(recording: Recording, step: float, shortest: int) -> list[Span]:
    rate, length = recording.sample_rate, len(recording.signal)
    least = max(shortest, length / MOST_STEPS) / rate
    if step < least:
        raise InputError(
            f"{recording.name}: a timeline step of {step:g} s is too short; "
            f"give {math.ceil(least * 1000) / 1000:g} s or more"
        )
    # A remainder that is too short to judge joins the last step.
    starts = np.arange(0, length - shortest + 0.5, min(step * rate, length)).astype(int).tolist()
    return list(pairwise([*starts, length]))


def _stretches(span: Span, length: int) -> list[Span]:
    count = (span[1] - span[0]) // length
    edges = np.linspace(*span, (count if count >= FEWEST_STRETCHES else 1) + 1).astype(int)
    return list(pairwise(edges.tolist()))


def _findings(classifier: FaultClassifier, recording: Recording, spans: Sequence[Span]) -> Iterator[Finding]:
    """Resample only a few stretches at a time, so that memory holds the recording and little more."""
    rate = recording.sample_rate
    for first in range(0, len(spans), STRETCHES_AT_ONCE):
        batch = {span: recording.signal[slice(*span)] for span in spans[first : first + STRETCHES_AT_ONCE]}
        heard = {span: resample(part, rate, classifier.sample_rate) for span, part in batch.items() if np.ptp(part) > 0}
        diagnoses = dict(zip(heard, classifier.diagnose(list(heard.values())) if heard else [], strict=True))
        for start, end in batch:
            if (said := diagnoses.get((start, end))) is None:
                yield Finding(start / rate, end / rate, None, 0.0, True, 0.0, 0.0, True, {})
            else:
                doubts = said.unknown, said.novelty, said.level, said.level_flagged
                yield Finding(start / rate, end / rate, said.label, said.confidence, *doubts, said.probabilities)
