"""Whether `predict_proba` means what it says, on the scorer's episodes: expected calibration error over ten bins.

python experiments/fewshot_calibration.py
"""

import numpy as np
from fewshot_episodes import error, outcomes

from jaxfault import FaultClassifier


def calibration_error(probabilities, truth):
    confidence = probabilities.max(1)
    excess = confidence - (probabilities.argmax(1) == truth)
    return np.abs(np.bincount(np.minimum(confidence * 10, 9).astype(int), excess)).sum() / len(truth)


def main():
    rows = outcomes(lambda signals, classes, rate: FaultClassifier(rate).fit(signals, classes).predict_proba, range(5))
    print("| | accuracy, % | mean confidence, % | calibration error |\n|---|---|---|---|")
    for row, (probabilities, truth) in rows.items():
        accuracy, confidence = 100 - error(probabilities, truth), 100 * probabilities.max(1).mean()
        print(f"| {row} | {accuracy:.1f} | {confidence:.1f} | {calibration_error(probabilities, truth):.3f} |")
    print(f"\nMean error: {np.mean([error(*outcome) for outcome in rows.values()]):.1f}%")


if __name__ == "__main__":
    main()
