"""The page's tables of scores and times."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from jaxfault.evaluation.intervals import paired_difference
from jaxfault.evaluation.metrics import METRICS, positive_class
from jaxfault.reports.comparisons import Comparison
from jaxfault.reports.groups import BLANK, Group, distinct, duration, gathered, mean_and_deviation, noise_levels

METRIC_NAMES = {metric: metric for metric in METRICS} | {"f1": "F1", "roc_auc": "ROC-AUC"}


@dataclass(frozen=True)
class Table:
    """The first `labels` columns name a row, and the rest hold numbers. Without `labels`, all are text."""

    title: str
    note: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    labels: int | None = None


def by_group(
    title: str, note: str, groups: Sequence[Group], header: Sequence[str], row: Callable[[Group], Sequence[str]]
) -> Table:
    """A row for each group: its cell, its method, `row(group)` and how many seeds that rests on."""
    failed = ["failed", *[""] * (len(header) - 1)]
    rows = [[*g.cell.values(), g.method, *(row(g) if g.finished else failed), g.seeds] for g in groups]
    return Table(title, note, [*groups[0].cell, "method", *header, "seeds"], rows, len(groups[0].cell) + 1)


def metrics_table(groups: Sequence[Group], snr_db: float | None) -> Table:
    def row(group: Group) -> list[str]:
        scores = [mean_and_deviation(group.scores(metric, snr_db)) for metric in METRICS]
        return [*scores, duration(group.seconds("train"))]

    title = "Scores on clean test windows" if snr_db is None else f"Scores with white noise at {snr_db:g} dB"
    note = f"In percent: mean ± standard deviation over seeds. {averaging(groups)}"
    return by_group(title, note, groups, [*METRIC_NAMES.values(), "training, s"], row)


def averaging(groups: Sequence[Group]) -> str:
    """Which class the metrics other than accuracy speak of."""
    sentences = [
        "With more than two classes, each is scored against the rest and the scores are averaged."
        if (positive := positive_class(classes)) is None
        else f"The positive class is “{classes[positive]}”."
        for classes in distinct(group.trials[0].classes for group in groups)
    ]
    return " ".join(distinct(sentences))


def noise_table(groups: Sequence[Group]) -> Table | None:
    levels = noise_levels(groups)
    if len(levels) < 2:
        return None
    return by_group(
        "Accuracy by signal-to-noise ratio",
        "In percent. White noise is added to each test signal before it is transformed; no model is retrained.",
        groups,
        [*(f"{level:g} dB" for level in levels), "clean"],
        lambda group: [mean_and_deviation(group.accuracies(level)) for level in [*levels, None]],
    )


def differences_table(comparisons: Sequence[Comparison]) -> Table | None:
    if not comparisons:
        return None
    rows = [
        [one.name, *one.group.cell.values(), f"{100 * mean:+.1f}", _bounds(low, high, runs), str(runs), one.verdict]
        for one in comparisons
        for mean, low, high, runs in [one.interval]
    ]
    swept = comparisons[0].group.cell
    return Table(
        "Paired differences in accuracy",
        "In percentage points, on clean windows. Methods with the same seed share a split, and the interval is "
        "Student's over those pairs. It covers the luck of the split and of training on these recordings, not other "
        "machines, and is not widened for the number of comparisons. Negative transfer is an interval wholly below "
        "zero against the same backbone trained from scratch.",
        ["methods", *swept, "difference", "95% interval", "pairs", "reading"],
        rows,
        len(swept) + 1,
    )


def heat_table(groups: Sequence[Group]) -> Table | None:
    scored = [group for group in groups if any(trial.heat_scores for trial in group.finished)]
    if not scored:
        return None
    pairs = [("hottest_drop", "random_drop")]
    header = ["drop, hottest masked", "drop, random masked", "excess drop"]
    note = (
        "In percent, for networks only. The drop is in the confidence of the predicted class when the hottest area of "
        "the input is masked, or the same shape somewhere random. "
    )
    if any("heat_on_fault" in trial.heat_scores for group in scored for trial in group.finished):
        pairs.append(("heat_on_fault", "chance_on_fault"))
        header += ["heat on the fault", "by chance", "excess heat"]
        note += "The simulator knows the fault's band and instants, and so the share of heat that lands on them. "
    note += "An excess has its 95% interval over seeds; where that holds zero, the map is not shown to beat chance."
    return by_group(
        "Heat maps against chance",
        note,
        scored,
        header,
        lambda group: [text for names in pairs for text in _against_chance(group, names)],
    )


def time_table(groups: Sequence[Group]) -> Table:
    stages = distinct(["compile", "train", "test", *(s for g in groups for trial in g.finished for s in trial.seconds)])
    # Cells that differ only in what a method ignores share its trials, which ran once.
    ran = {(t.method, t.seed, *t.seconds.values()): t.seconds for group in groups for t in group.finished}
    total = {stage: sum(seconds.get(stage, 0) for seconds in ran.values()) for stage in stages}
    compiling = total.pop("compile")
    return by_group(
        "Seconds for one trial",
        "Means over seeds; those that ran together share their time equally. In all, the finished trials took "
        f"{compiling:,.1f} s to compile and {sum(total.values()):,.1f} s to run.",
        groups,
        stages,
        lambda group: [duration(group.seconds(stage)) for stage in stages],
    )


def failures_table(groups: Sequence[Group]) -> Table | None:
    rows = [
        [*group.cell.values(), group.method, ", ".join(str(trial.seed) for trial in trials), failure]
        for group in groups
        for failure, trials in gathered(group.trials, lambda trial: trial.failure).items()
        if failure
    ]
    header = [*groups[0].cell, "method", "seeds", "cause"]
    return Table("Failed trials", "They are in no mean, interval or figure.", header, rows) if rows else None


def _against_chance(group: Group, names: tuple[str, str]) -> list[str]:
    score, chance = ({t.seed: t.heat_scores[name] for t in group.finished if name in t.heat_scores} for name in names)
    means = [mean_and_deviation(list(values.values())) for values in (score, chance)]
    if (excess := paired_difference(score, chance)) is None:
        return [*means, BLANK]
    return [*means, f"{100 * excess.mean:+.1f}" + (f" ({_bounds(*excess[1:])})" if excess.runs > 1 else "")]


def _bounds(low: float, high: float, runs: int) -> str:
    return f"{100 * low:+.1f} to {100 * high:+.1f}" if runs > 1 else BLANK
