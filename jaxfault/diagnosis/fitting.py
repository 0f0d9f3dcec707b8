"""From labelled recordings of any lengths and rates to a classifier, and what can be expected of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from jaxfault.diagnosis.classifier import FaultClassifier
from jaxfault.diagnosis.estimate import Estimate, Progress, estimates
from jaxfault.diagnosis.methods import shortest_signal
from jaxfault.diagnosis.verdicts import fewest_samples
from jaxfault.evaluation.families import find_families
from jaxfault.evaluation.folds import Family
from jaxfault.signals.recording import Recording
from jaxfault.signals.resampling import at_rate, common_rate


@dataclass(frozen=True)
class Fitted:
    """`families` hold the recordings at the classifier's rate."""

    classifier: FaultClassifier
    families: list[Family]
    estimates: list[Estimate]


def fit_recordings(
    recordings: Sequence[Recording],
    *,
    method: str = "auto",
    options: Mapping[str, Any] | None = None,
    seed: int = 0,
    most_folds: int = 5,
    progress: Progress = lambda _: None,
) -> Fitted:
    """Fit on all the recordings, then up to `most_folds` times more for each kind of estimate."""
    classifier = FaultClassifier(common_rate(recordings), method=method, random_state=seed, options=options)
    for recording in recordings:
        fewest_samples(recording, shortest_signal(method, options), classifier.sample_rate)
    recordings = [at_rate(recording, classifier.sample_rate) for recording in recordings]
    families = find_families(recordings)
    progress(f"Fitting on {len(recordings):,} recordings")
    classifier.fit([each.signal for each in recordings], [each.label for each in recordings])
    found = list(estimates(classifier, families, most_folds=most_folds, progress=progress)) if most_folds else []
    return Fitted(classifier, families, found)
