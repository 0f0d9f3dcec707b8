"""A study in a few columns of text, for the terminal and the top of the page."""

from jaxfault.evaluation.results import StudyResult
from jaxfault.reports.groups import duration, extent, groups_of, headline_noise, mean_and_deviation


def summary_table(result: StudyResult) -> tuple[list[str], list[list[str]]]:
    """A header, and a row for each method in each cell. Seconds are the mean of one trial's, compiling included."""
    groups = groups_of(result)
    noisy = [level for level in [headline_noise(groups)] if level is not None]
    header = ["method", "accuracy, %", "range", *(f"at {level:g} dB" for level in noisy), "seconds", "failed"]
    rows = [
        [
            *group.cell.values(),
            group.method,
            mean_and_deviation(group.accuracies()) if group.finished else "failed",
            extent([100 * accuracy for accuracy in group.accuracies()], ".1f"),
            *(mean_and_deviation(group.accuracies(level)) for level in noisy),
            duration([sum(trial.seconds.values()) for trial in group.finished]),
            f"{len(group.trials) - len(group.finished)} of {len(group.trials)}",
        ]
        for group in groups
    ]
    return [*result.swept, *header], rows
