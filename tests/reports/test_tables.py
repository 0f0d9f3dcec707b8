from dataclasses import replace

import numpy as np
import pytest
from synthetic_trials import make_study, make_trial

from jaxfault.evaluation.results import StudyResult
from jaxfault.reports import protocol, tables
from jaxfault.reports.comparisons import compare
from jaxfault.reports.groups import groups_of
from jaxfault.reports.papers import PAPERS, departures
from jaxfault.reports.summary import summary_table


def groups(*trials):
    return groups_of(StudyResult("", "", (), trials))


def records(table):
    return [dict(zip(table.header, row, strict=True)) for row in table.rows]


def test_summary_has_a_row_for_each_method_in_each_cell():
    study = make_study(
        {"tfi": 0.8, "rms": 0.5}, sweep={"split.train": [3, "all"]}, settings={"evaluation.snr_db": [0, 8]}
    )
    header, rows = summary_table(study)
    assert header == ["split.train", "method", "accuracy, %", "range", "at 8 dB", "seconds", "failed"]
    assert rows[0] == ["3", "tfi", "85.0 ± 5.0", "80.0 to 90.0", "75.0 ± 5.0", "6.00", "0 of 3"]
    assert [row[:2] for row in rows[1:]] == [["3", "rms"], ["all", "tfi"], ["all", "rms"]]


def test_failed_trials_are_counted_and_never_averaged():
    trials = (make_trial("tfi", 0, 0.9), make_trial("tfi", 1, 0.1, failure="NaN"), make_trial("tfs", failure="NaN"))
    _, rows = summary_table(StudyResult("", "", (), trials))
    assert rows == [["tfi", "90.0", "90.0", "6.00", "1 of 2"], ["tfs", "failed", "–", "–", "1 of 1"]]
    scores = records(tables.metrics_table(groups(*trials), None))
    assert [(row["accuracy"], row["seeds"]) for row in scores] == [("90.0", "1 (1 failed)"), ("failed", "0 (1 failed)")]
    assert compare(groups(*trials)) == []


def test_a_level_that_a_cell_did_not_test_is_blank():
    study = make_study({"rms": 0.8}, seeds=1, sweep={"evaluation.snr_db": [[0], [8]]})
    rows = records(tables.noise_table(groups_of(study)))
    assert [(row["0 dB"], row["8 dB"]) for row in rows] == [("70.0", "–"), ("–", "70.0")]


@pytest.mark.parametrize(
    ("method", "accuracies", "verdict"),
    [
        ("tfi", (0.4, 0.65, 0.8), "negative transfer"),
        ("tfi", (0.3, 0.95, 0.9), "not shown to differ"),
        ("tfc", (0.75, 0.95, 1.0), "not shown to differ"),
        ("tfc", (0.7, 0.9, 1.0), "better"),
        ("frozen:vgg16", (0.4, 0.65, 0.8), "worse"),  # Another backbone, so transfer may not be the cause.
        ("auto", (0.4, 0.65, 0.8), "worse"),
    ],
)
def test_negative_transfer_is_named_only_where_the_interval_shows_it(method, accuracies, verdict):
    scratch = [make_trial("tfs", seed, accuracy) for seed, accuracy in enumerate((0.6, 0.8, 0.95))]
    others = [make_trial(method, seed, accuracy) for seed, accuracy in enumerate(accuracies)]
    (comparison,) = compare(groups(*others, *scratch))
    assert (comparison.name, comparison.verdict) == (f"{method} − tfs", verdict)


def test_methods_are_compared_only_within_a_cell():
    study = make_study({"tfi": 0.8, "spectrum": 0.7, "rms": 0.5}, sweep={"split.train": [3, 9]})
    assert [(one.name, one.group.place(), one.reference.place()) for one in compare(groups_of(study))] == [
        (f"tfi − {baseline}", f"split.train = {size}", f"split.train = {size}")
        for baseline in ("spectrum", "rms")
        for size in (3, 9)
    ]


@pytest.mark.parametrize("train", [0.01, 3])
def test_table_3_takes_the_best_of_each_span_beside_the_papers(train):
    curve = np.full(60, 0.2)
    curve[[9, 10, 49, 50, 59]] = 0.3, 0.4, 0.5, 0.6, 0.45
    curve[0] = np.nan
    settings = {"split.train": train, "training.epochs": 60}
    trials = make_trial("tfc", test_accuracy=curve, settings=settings), make_trial("rms", 0, 0.5, settings=settings)
    (table,) = PAPERS["zhang2022"].tables(groups(*trials))
    assert table.rows == [
        ["tfc", "30.0", "27.9", "50.0", "83.2", "60.0 †", "84.3", "45.0", "1"],
        ["rms", "–", "", "–", "", "–", "", "50.0", "1"],
    ]
    assert "optimistic" in table.title
    assert "Only 60 epochs" in table.note


@pytest.mark.parametrize(("method", "train"), [("tfs", 0.3), ("tfs", "all"), ("tfs:cnn", 0.5)])
def test_table_3_quotes_nothing_that_the_paper_did_not_run(method, train):
    (table,) = PAPERS["zhang2022"].tables(groups(make_trial(method, settings={"split.train": train})))
    assert table.rows[0][2:7:2] == ["", "", ""]


def test_gbashis_table_leaves_unpublished_cells_blank():
    study = make_study({"frozen:vgg16": 0.9, "rms": 0.6}, seeds=1, settings={"evaluation.snr_db": [8.0]})
    (table,) = PAPERS["gbashi2024"].tables(groups_of(study))
    assert [row[:3] for row in table.rows] == [
        ["frozen:vgg16", "clean", "90.0"],
        ["frozen:vgg16", "8 dB", "80.0"],
        ["frozen:vgg16", "8 dB, paper", "95.55"],
        ["rms", "clean", "60.0"],
        ["rms", "8 dB", "50.0"],
    ]
    assert table.rows[2][3:9] == ["", "", "", "95.35", "", "46"]


def test_departures_from_the_paper_are_each_named():
    stated = {"data.name": "uconn", "split.by": "window", "input.size": 224, "training.epochs": 100}
    trial = make_trial("tfc", settings=stated, classes=tuple("abcdefghi"), recordings=tuple(map(str, range(936))))
    faithful = [replace(trial, seed=seed) for seed in range(5)]
    assert departures(PAPERS["zhang2022"], groups(*faithful)) == []
    shrunk = replace(trial, settings=trial.settings | {"input.size": 48}, recordings=("one", "two"))
    assert departures(PAPERS["zhang2022"], groups(shrunk)) == [
        "input.size is 48; in the paper, 224.",
        "The number of recordings is 2; in the paper, 936.",
        "The number of seeds is 1; in the paper, 5.",
    ]


def test_heat_scores_stand_against_chance():
    scores = {"hottest_drop": 0.3, "random_drop": 0.1, "heat_on_fault": 0.05, "chance_on_fault": 0.08}
    table = tables.heat_table(groups(make_trial(heat_scores=scores), make_trial("rms")))
    assert table.rows == [["tfi", "30.0", "10.0", "+20.0", "5.0", "8.0", "-3.0", "1"]]


def test_a_trial_shared_by_two_cells_is_timed_once():
    study = make_study({"rms": 0.5}, seeds=2, sweep={"input.size": [32, 64]})
    assert "3.0 s to compile and 9.0 s to run" in tables.time_table(groups_of(study)).note


def test_the_scored_epoch_and_the_leak_are_stated():
    plain, leaky = make_trial(), make_trial(settings={"split.by": "window", "split.validation": 0.1})
    assert "last epoch, of 12" in " ".join(protocol.statements(groups(plain)))
    assert "best on the validation set" in " ".join(protocol.statements(groups(leaky)))
    assert protocol.leak_warning([plain]) == ""
    assert "leaks: 75% of the test windows" in protocol.leak_warning([leaky])


def test_assumptions_show_the_values_in_force_for_the_methods_that_ran():
    in_force = str(protocol.assumptions_table(groups(make_trial("tfi", settings={"input.wavelet": "cmor2-1"}))).rows)
    assert "input.wavelet = cmor2-1" in in_force
    assert "training.convolution_rate = 0.0001" in in_force
    assert "source." not in in_force
