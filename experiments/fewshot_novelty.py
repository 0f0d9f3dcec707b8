"""How well `novelty` finds a class that training lacked, and how often it doubts a known one.

python experiments/fewshot_novelty.py DATA_DIR
"""

import sys
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

from jaxfault import FaultClassifier
from jaxfault.datasets.catalog import load


def fitted(recordings):
    # Novelty is the same for every method, so take the quickest.
    model = FaultClassifier(recordings[0].sample_rate, method="rms")
    return model.fit([each.signal for each in recordings], [each.label for each in recordings])


def trials(recordings, *, together, detector):
    """Yield (training, test): first and second repeats, less one class or with the healthy one alone."""
    conditions = sorted({each.attributes["condition"] for each in recordings})
    labels = {each.label for each in recordings}
    for chosen in [conditions] if together else [[condition] for condition in conditions]:
        here = [each for each in recordings if each.attributes["condition"] in chosen]
        first = [each for each in here if each.attributes["repeat"] == "1"]
        for known in [{"healthy"}] if detector else [labels - {label} for label in sorted(labels)]:
            yield [each for each in first if each.label in known], [each for each in here if each not in first]


def report(name, pairs, length=None):
    areas, novelties, strange = [], [], []
    for training, test in pairs:
        model = fitted(training)
        pieces = [each.signal.reshape(-1, length or len(each.signal)) for each in test]
        novelties.append(model.novelty(np.concatenate(pieces)))
        strange.append(np.repeat([each.label not in model.classes_ for each in test], len(pieces[0])))
        areas.append(roc_auc_score(strange[-1], novelties[-1]))
    flagged, left_out = np.concatenate(novelties) > 1, np.concatenate(strange)
    print(f"| {name} | {np.mean(areas):.3f} | {flagged[~left_out].mean():.1%} | {flagged[left_out].mean():.1%} |")


def main(data_dir):
    print("| training | AUROC | known, flagged | left out, flagged |\n|---|---|---|---|")
    gearbox = load("gearbox-spur", data_dir=data_dir)
    for length in (None, 1200):
        for detector in (False, True):
            for together in (False, True):
                name = f"{'healthy only' if detector else 'one class left out'}, {'all' if together else 'one'}"
                pairs = trials(gearbox, together=together, detector=detector)
                report(f"gearbox-spur, {name} condition(s), test on {length or 'whole'}", pairs, length)
    for name in ("bearing-uestc", "simulated"):
        pairs = trials(load(name, data_dir=data_dir), together=True, detector=False)
        report(f"{name}, one class left out, all conditions", pairs)

    model = fitted([each for each in gearbox if not each.attributes["condition"].startswith("40")])
    unseen = model.novelty([each.signal for each in gearbox if each.attributes["condition"].startswith("40")])
    print(f"\nKnown classes at an unseen speed, flagged: {np.mean(unseen > 1):.0%}")
    noise, tone = np.random.default_rng(0).standard_normal(36_000), np.sin(0.2 * np.arange(36_000))
    print("Novelty of white noise and of a tone:", model.novelty([noise, tone]).round(1))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
