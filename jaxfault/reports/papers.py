"""The two papers' published figures, set beside a run's, and where the run departs from them."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from jaxfault.evaluation.metrics import METRICS
from jaxfault.reports.groups import BLANK, PAPER_SNR_DB, Group, distinct, duration, mean_and_deviation, shown
from jaxfault.reports.tables import METRIC_NAMES, Table, averaging, by_group

# Zhang's Table 3, in percent: by scheme, then by the first so many epochs, with a value for each ratio.
_RATIOS = (0.9, 0.5, 0.1, 0.05, 0.01)
_COUNTS = (281, 156, 31, 16, 3)  # The same ratios as training windows per class, from Table 2.
_SPANS = (10, 50, 100)
_TABLE_3: dict[str, dict[int, tuple[float, ...]]] = {
    "tfs": {10: (97.1, 82.4, 72.5, 51.6, 11.1), 50: (100, 97.0, 89.2, 69.2, 11.6), 100: (100, 97.0, 96.6, 79.0, 33.6)},
    "tfi": {10: (98.9, 90.1, 92.2, 74.5, 14.9), 50: (100, 97.9, 97.2, 82.9, 51.2), 100: (100, 99.0, 97.5, 82.3, 53.1)},
    "tfc": {10: (100, 99.0, 97.8, 92.9, 27.9), 50: (100, 99.5, 98.9, 97.5, 83.2), 100: (100, 99.8, 99.7, 97.8, 84.3)},
}
# From Gbashi's abstract: scores at 8 dB in percent, and seconds of training.
_GBASHI = {
    "resnet50": {"accuracy": "82.21", "f1": "78.34", "train": "26.3"},
    "vgg16": {"accuracy": "95.55", "f1": "95.35", "train": "46"},
}


class Paper(NamedTuple):
    """`settings` are those that the paper states, each with the values that match it; `facts` are of its data."""

    citation: str
    caveat: str
    settings: dict[str, Sequence[Any]]
    facts: dict[str, float]
    tables: Callable[[Sequence[Group]], list[Table]]


def departures(paper: Paper, groups: Sequence[Group]) -> list[str]:
    """Each way in which the run is known to differ from the paper."""
    networks = [group for group in groups if any(len(trial.loss) for trial in group.trials)] or groups
    found = []
    for key, stated in paper.settings.items():
        concerned = [group for group in networks if group.scheme == "tfc" or not key.startswith("source.")]
        values = [group.backbone if key == "model.backbone" else group.settings[key] for group in concerned]
        if others := distinct(shown(value) for value in values if value not in stated):
            found.append(f"{key} is {', '.join(others)}; in the paper, {' or '.join(map(shown, stated[:5]))}.")
    for name, fact in paper.facts.items():
        if others := distinct(shown(value) for group in networks if (value := _facts(group)[name]) != fact):
            found.append(f"The {name} is {', '.join(others)}; in the paper, {shown(fact)}.")
    return found


def _facts(group: Group) -> dict[str, float]:
    trial = group.trials[0]
    return {
        "sample rate in Hz": trial.sample_rate,
        "number of classes": len(trial.classes),
        "number of recordings": len(trial.recordings),
        "number of seeds": len(group.trials),
    }


def _zhang_tables(groups: Sequence[Group]) -> list[Table]:
    def row(group: Group) -> list[str]:
        curves = [trial.test_accuracy for trial in group.finished if len(trial.test_accuracy)]
        last = [curve[-1] for curve in curves] or group.accuracies()
        pairs = [(_best(curves, span), _published_best(group, span)) for span in _SPANS]
        return [*(text for pair in pairs for text in pair), mean_and_deviation(last)]

    curves = [trial.test_accuracy for group in groups for trial in group.finished if len(trial.test_accuracy)]
    note = (
        "In percent: mean ± standard deviation over seeds. “Best” lets the test set choose the epoch, as the paper "
        "does, so it is optimistic; the last epoch's accuracy is not chosen. Methods without epochs have one score."
    )
    if short := sorted({len(curve) for curve in curves if len(curve) < max(_SPANS)}):
        note += f" † Only {' or '.join(map(str, short))} epochs were run: this is the best of those."
    if any(np.isnan(curve).any() for curve in curves):
        note += " Not every epoch was tested (training.test_every), so the best is among those that were."
    header = [*(name for span in _SPANS for name in (f"best in first {span}", "paper")), "last epoch"]
    return [by_group("The paper's Table 3: best test accuracy (optimistic)", note, groups, header, row)]


def _best(curves: Sequence[np.ndarray], span: int) -> str:
    best = [np.nanmax(curve[:span]) for curve in curves if np.isfinite(curve[:span]).any()]
    return mean_and_deviation(best) + (" †" if best and len(curves[0]) < span else "")


def _published_best(group: Group, span: int) -> str:
    train, sizes = group.settings["split.train"], _RATIOS + _COUNTS
    if group.scheme not in _TABLE_3 or group.backbone != "resnet50" or train not in sizes:
        return ""
    return f"{_TABLE_3[group.scheme][span][sizes.index(train) % len(_RATIOS)]:.1f}"


def _gbashi_tables(groups: Sequence[Group]) -> list[Table]:
    swept, rows = groups[0].cell, []
    for group in groups:
        name = [*group.cell.values(), group.method]
        for level, test in ((None, "clean"), (PAPER_SNR_DB, "8 dB")):
            if not group.finished:
                rows.append([*name, test, "failed", *[""] * len(METRICS), group.seeds])
            elif group.accuracies(level):
                scores = [mean_and_deviation(group.scores(metric, level)) for metric in METRICS]
                rows.append([*name, test, *scores, duration(group.seconds("train")), group.seeds])
        if group.scheme == "frozen" and (published := _GBASHI.get(group.backbone)):
            rows.append([*name, "8 dB, paper", *(published.get(key, "") for key in (*METRICS, "train")), BLANK])
    note = (
        f"In percent: mean ± standard deviation over seeds. {averaging(groups)} The paper's text gives only the noisy "
        "accuracy, F1 and training time as numbers, so its other cells are blank; its times are from its own hardware. "
        "It calls precision “specificity”, so both are here."
    )
    header = [*swept, "method", "test", *METRIC_NAMES.values(), "training, s", "seeds"]
    return [Table("Scores beside the paper's", note, header, rows, len(swept) + 2)]


PAPERS = {
    "zhang2022": Paper(
        "Zhang et al., “Intra-Domain Transfer Learning for Fault Diagnosis with Small Samples”, Applied Sciences "
        "12(14), 7032, 2022. doi:10.3390/app12147032",
        "The counts in the paper's Table 2 imply a split by window, which puts parts of one recording on both sides.",
        {
            "data.name": ["uconn"],
            "data.where": [{}],
            "data.window": [1200],
            "split.by": ["window"],
            "split.train": _RATIOS + _COUNTS,
            "split.validation": [0],
            "input.kind": ["scalogram"],
            "input.size": [224],
            "model.backbone": ["resnet50"],
            "model.stages": [None],
            "model.head": ["linear"],
            "training.epochs": [100],
            "training.batch_size": [16],
            "training.learning_rate": [1e-4],
            "source.name": ["cwru"],
        },
        {"sample rate in Hz": 20_000, "number of classes": 9, "number of recordings": 936, "number of seeds": 5},
        _zhang_tables,
    ),
    "gbashi2024": Paper(
        "Gbashi et al., “Transfer Learning Strategy for Fault Identification in Wind Turbine High-Speed Shaft Bearing "
        "with Limited Samples”, 2024. doi:10.69694/2309-8988/2024/v40a4",
        "The paper's data, from NREL, has one healthy and one damaged gearbox, so its task tells two machines apart: "
        "a high score there does not show that a fault was recognised.",
        {
            "data.name": ["nrel"],
            "data.where": [{}],
            "split.train": [0.7],
            "split.validation": [0.1],
            "input.kind": ["matrix"],
            "model.stages": [None],
            "model.head": ["dense"],
        },
        {"sample rate in Hz": 40_000, "number of classes": 2},
        _gbashi_tables,
    ),
}
