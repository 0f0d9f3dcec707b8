import csv
import re
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from tiny import STUDY, flags

from jaxfault import InputError, run_study
from jaxfault.cli import main
from jaxfault.datasets.catalog import load
from jaxfault.evaluation.results import Trial
from jaxfault.storage import cache_folder
from jaxfault.studies.outputs import locked

HERE = Path(__file__).parent


def rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def stamps(folder):
    return {path: path.stat().st_mtime_ns for path in folder.glob("*/*") if path.parent.name != "figures"}


@pytest.fixture
def no_report(monkeypatch):
    monkeypatch.setattr("jaxfault.reports.page.write_report", lambda *arguments: None)


def test_the_command_prints_a_table_and_writes_a_row_for_each_trial(tmp_path, capsys):
    settings = STUDY | {"baselines": "rms", "evaluation.snr_db": [-4, 8], "evaluation.heat_maps": 6}
    assert main(["run", "--out", str(tmp_path), *flags(settings)]) == 0
    results = rows(tmp_path / "results.csv")
    assert [(row["method"], row["seed"]) for row in results] == [("tfs", "0"), ("tfs", "1"), ("rms", "0"), ("rms", "1")]
    assert f"{100 * np.mean([float(row['accuracy']) for row in results[:2]]):.1f}" in capsys.readouterr().out

    def of_first_trial(name):
        return [row for row in rows(tmp_path / name) if (row["method"], row["seed"]) == ("tfs", "0")]

    accuracy = np.mean([row["label"] == row["predicted"] for row in of_first_trial("predictions.csv")])
    assert float(results[0]["accuracy"]) == pytest.approx(accuracy)
    assert float(of_first_trial("curves.csv")[-1]["test_accuracy"]) == pytest.approx(accuracy, abs=1e-6)
    sides = {row["recording"]: row["side"] for row in of_first_trial("splits.csv")}
    assert all(sides[row["recording"]] == row["side"] for row in of_first_trial("splits.csv"))
    trials = [Trial.load(path) for path in tmp_path.glob("trials/*.npz")]
    assert all(0 < trial.heat_scores["chance_on_fault"] < 0.5 for trial in trials if trial.method == "tfs")
    assert (tmp_path / "report.html").stat().st_size > 10_000


def test_a_dry_run_lists_the_trials_and_writes_nothing(tmp_path, capsys):
    assert main(["run", "--dry-run", "--out", str(tmp_path / "out"), *flags(STUDY | {"split.train": "3,6"})]) == 0
    assert capsys.readouterr().out.count("to run") == 4
    assert not (tmp_path / "out").exists()


@pytest.mark.usefixtures("no_report")
def test_trials_are_reused_only_for_the_same_settings_and_data(tmp_path):
    recordings, settings = load("simulated"), STUDY | {"methods": "spectrum"}
    run_study(settings, out=tmp_path, recordings=recordings)
    first, table = stamps(tmp_path), (tmp_path / "results.csv").read_text()
    run_study(settings, out=tmp_path, recordings=recordings)
    assert stamps(tmp_path) == first

    run_study(settings, {"split.train": 3}, out=tmp_path, recordings=recordings)
    run_study(settings, out=tmp_path, recordings=[replace(each, signal=each.signal[::-1]) for each in recordings])
    assert len(list(tmp_path.glob("trials/*.npz"))) == 6
    assert (tmp_path / "earlier/1/results.csv").read_text() == table


@pytest.mark.usefixtures("no_report")
def test_pretraining_is_shared_until_its_settings_change(tmp_path, monkeypatch):
    monkeypatch.setenv("JAXFAULT_CACHE", str(tmp_path / "cache"))
    settings = STUDY | {"methods": "tfc", "seeds": 1}
    run_study(settings, {"epochs": [1, 2]}, out=tmp_path)
    assert len(list(cache_folder().glob("pretrained/*/1"))) == 1
    run_study(settings, {"source.held_out": 0.3}, out=tmp_path)
    assert len(list(cache_folder().glob("pretrained/*/1"))) == 2


def test_a_diverged_trial_is_failed_and_never_averaged(tmp_path, capsys):
    assert main(["run", "--out", str(tmp_path), *flags(STUDY | {"training.learning_rate": 1e30})]) == 1
    assert {(row["accuracy"], row["status"][:27]) for row in rows(tmp_path / "results.csv")} == {
        ("", "failed: the loss became NaN")
    }
    assert "failed" in capsys.readouterr().out


def test_a_second_run_in_the_same_folder_is_refused(tmp_path):
    with locked(tmp_path), pytest.raises(InputError, match="another run is using"):
        run_study(STUDY, out=tmp_path)


@pytest.mark.usefixtures("no_report")
def test_class_names_stay_text_in_the_csv(tmp_path):
    names = {"healthy": "=1+1", "ball": "内圈", "gear-wear": "<script>", "gear-tooth": "$x_1$"}
    recordings = [replace(each, label=names[each.label]) for each in load("simulated", where={"label": list(names)})]
    run_study({"methods": "rms", "baselines": "none", "seeds": 1}, out=tmp_path, recordings=recordings)
    assert {row["label"] for row in rows(tmp_path / "predictions.csv")} == {"'=1+1", "内圈", "<script>", "$x_1$"}


def test_a_trial_stored_in_format_1_opens_whole():
    trial = Trial.load(HERE / "trial-format-1.npz")
    assert (trial.method, trial.epoch, trial.classes) == ("tfs", 3, ("gear-tooth", "healthy", "outer-race"))
    assert trial.scores()["accuracy"] == pytest.approx(trial.test_accuracy[-1])
    assert trial.probabilities_at(8).shape == (len(trial.test), 3) and trial.example_images.shape == (3, 16, 16)


def test_a_damaged_or_newer_trial_is_refused(tmp_path, monkeypatch):
    path = Path(shutil.copy(HERE / "trial-format-1.npz", tmp_path))
    with monkeypatch.context() as patch:
        trial = Trial.load(path)
        patch.setattr("jaxfault.evaluation.results.FORMAT", 99)
        trial.save(path)
    with pytest.raises(InputError, match="newer jaxfault"):
        Trial.load(path)
    path.write_bytes(path.read_bytes()[:500])
    with pytest.raises(InputError, match="damaged"):
        Trial.load(path)


@pytest.mark.usefixtures("no_report")
def test_the_example_in_the_manual_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    example, names = re.search(r"```python\n(.*?)```", (HERE / "../../docs/extending.md").read_text(), re.S)[1], {}
    exec(example, names)
    assert min(trial.scores()["accuracy"] for trial in names["result"].trials if trial.method == "gentle") > 0.9
