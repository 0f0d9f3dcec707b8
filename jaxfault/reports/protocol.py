"""What a reader needs in order to judge and repeat a study: its split, assumptions, settings and environment."""

from collections.abc import Sequence

from jaxfault.evaluation.results import Trial
from jaxfault.reports.groups import Group, cells_of, distinct, extent, gathered, shown
from jaxfault.reports.tables import Table
from jaxfault.settings.sections import FIELDS

_SCHEMES = {
    "tfs": "a network trained from scratch",
    "tfi": "ImageNet convolutions, fine-tuned",
    "tfc": "convolutions pretrained on a source machine, then frozen while normalisation and the head train",
    "frozen": "an ImageNet backbone, frozen under a new head",
    "auto": "jaxfault's default classifier",
    "spectrum": "a cheap baseline: ridge regression on the spectrum",
    "rms": "a cheap baseline: the signal's RMS alone",
}
# What the papers leave open: when it matters, our choice, and the settings that hold it.
_ASSUMPTIONS = [
    ("always", "Windows never overlap, and are cut from these channels (none: the data set's default).",
     "data.window data.channels"),
    ("always", "The unit that stays whole on one side of the split.", "split.by"),
    ("scalogram", "The Morlet wavelet, and rows log-spaced between two fractions of the sample rate.",
     "input.wavelet input.lowest input.highest"),
    ("scalogram", "A window's mean is removed and its image divided by its maximum, then standardised with ImageNet's "
     "mean and deviation.", "input.size"),
    ("matrix", "A matrix is consecutive samples, row by row, scaled from 0 to 1 and not resized. It fills three equal "
     "channels, standardised with ImageNet's mean and deviation.", "input.size"),
    ("network", "Adam minimises the cross-entropy.", "training.learning_rate training.batch_size training.epochs"),
    ("dense", "The head flattens the last feature map into 512 units with ReLU.", "model.head"),
    ("cnn", "The vanilla CNN is a few blocks of convolution and pooling under the head.", "model.head"),
    ("tfi", "The “relatively small” learning rate of inherited convolutions.", "training.convolution_rate"),
    ("tfc", "The source's windows never overlap. Pretraining keeps the epoch that does best on held-out source data.",
     "source.name source.channels source.epochs source.held_out"),
    ("heat", "A heat map is the mean over channels of this layer.", "evaluation.heat_layer"),
    ("noise", "White noise goes on the test signal, before it becomes an image, relative to that window's power.",
     "evaluation.snr_db"),
]  # fmt: skip


def leak_warning(trials: Sequence[Trial]) -> str:
    shares = [trial.sibling_share for trial in trials if trial.settings["split.by"] == "window"]
    if not any(shares):
        return ""
    return (
        f"A split by window leaks: {extent(shares, '.0%')} of the test windows have a sibling in training, cut from "
        "the same recording. Those scores are optimistic for a new recording; a split by recording avoids this."
    )


def statements(groups: Sequence[Group]) -> list[str]:
    """The data, the split, the scored epoch and the methods, in a sentence or two each."""
    trials = [trial for group in groups for trial in group.trials]
    data = [
        f"Data: {name}, {len(recordings):,} recordings at {rate:,.0f} Hz in {len(classes)} classes: "
        f"{', '.join(classes)}."
        for name, recordings, rate, classes in distinct(
            (trial.settings["data.name"], trial.recordings, trial.sample_rate, trial.classes) for trial in trials
        )
    ]
    splits = [
        "Split by recording: each recording stays whole on one side."
        if by == "recording"
        else "Split by window: windows of one recording can fall on both sides."
        for by in distinct(trial.settings["split.by"] for trial in trials)
    ]
    methods = distinct(f"{g.method} ({_SCHEMES[g.scheme]})" for g in groups if g.scheme in _SCHEMES)
    return [
        *distinct(data),
        " ".join([*splits, "Methods with the same seed share a split."]),
        *_scored_epochs(trials),
        *(["Methods: " + ", ".join(methods) + "."] if methods else []),
    ]


def split_table(groups: Sequence[Group]) -> Table:
    rows = []
    for cell in cells_of(groups).values():
        trials = [trial for group in cell for trial in group.trials]
        sizes = [extent([len(getattr(t, side)) for t in trials], ",") for side in ("train", "validation", "test")]
        siblings = extent([trial.sibling_share for trial in trials], ".0%")
        rows.append([*cell[0].cell.values(), cell[0].settings["split.by"], *sizes, siblings])
    swept = groups[0].cell
    header = [*swept, "split by", "training", "validation", "test", "test windows with a sibling in training"]
    return Table("Windows on each side", "Of all classes; a range is over seeds.", header, rows, len(swept) + 1)


def assumptions_table(groups: Sequence[Group]) -> Table:
    topics = [(group, _topics(group)) for group in groups]
    rows = [
        [choice, "; ".join(f"{key} = {_values(concerned, key)}" for key in keys.split())]
        for topic, choice, keys in _ASSUMPTIONS
        if (concerned := [group for group, found in topics if topic in found])
    ]
    return Table(
        "Assumptions", "The papers leave these open; the choices are jaxfault's.", ["choice", "in force"], rows
    )


def settings_table(groups: Sequence[Group]) -> Table:
    rows = [
        [key, _values(groups, key), FIELDS[key].metadata["help"] if key in FIELDS else ""] for key in groups[0].settings
    ]
    seeds = ", ".join(map(str, sorted({trial.seed for group in groups for trial in group.trials})))
    rows.append(["seeds", seeds, "each draws a split and a network's first weights"])
    return Table("All settings", "", ["setting", "value", "meaning"], rows)


def environment_table(trials: Sequence[Trial]) -> Table:
    facts = gathered(distinct(fact for trial in trials for fact in trial.environment.items()), lambda fact: fact[0])
    rows = [[name, ", ".join(str(value) for _, value in values)] for name, values in facts.items()]
    return Table("Versions and device", "As recorded by each trial when it ran.", ["name", "value"], rows)


def _scored_epochs(trials: Sequence[Trial]) -> list[str]:
    trained = [trial for trial in trials if trial.epoch is not None and not trial.failure]
    return [
        f"Networks are scored at the epoch that did best on the validation set, among {epochs}."
        if validated
        else f"Networks are scored at their last epoch, of {epochs}; the test set chooses nothing."
        for validated, alike in gathered(trained, lambda trial: bool(len(trial.validation))).items()
        for epochs in [extent([trial.settings["training.epochs"] for trial in alike], ",")]
    ]


def _topics(group: Group) -> set[str]:
    topics = {"always", group.scheme, *(["noise"] if group.levels else [])}
    if any(len(trial.loss) for trial in group.trials):
        topics |= {"network", group.backbone, group.settings["input.kind"], group.settings["model.head"]}
    return topics | {"heat" for trial in group.trials if trial.heat_scores or len(trial.example_heat)}


def _values(groups: Sequence[Group], key: str) -> str:
    return ", ".join(distinct(shown(group.settings.get(key)) for group in groups))
