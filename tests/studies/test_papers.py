"""The shipped studies, end to end on real weights, shrunk only by flags."""

import csv
from pathlib import Path

import pytest
from stand_ins import write_cwru, write_nrel, write_uconn

from jaxfault.cli import main

pytestmark = pytest.mark.slow
CONFIGS = Path(__file__).parents[2] / "configs"


def run(folder, *words):
    assert main(["run", *map(str, words), "--out", str(folder / "out")]) == 0
    with (folder / "out" / "results.csv").open() as file:
        return list(csv.DictReader(file)), (folder / "out" / "report.html").read_text(encoding="utf-8")


def test_zhang(tmp_path):
    write_cwru(tmp_path / "cwru", samples=2400)
    write_uconn(tmp_path / "uconn")
    shrunk = "--split.train 0.05 0.01 --input.size 16 --model.stages 1 --epochs 2 --seeds 2 --source.epochs 1"
    rows, page = run(
        tmp_path, CONFIGS / "zhang2022.toml", "--data-dir", tmp_path, *shrunk.split(), "--evaluation.snr_db", 8
    )
    assert {row["method"] for row in rows} == {"tfs", "tfi", "tfc", "auto", "spectrum", "rms"}
    assert {(row["train_windows"], row["test_windows"]) for row in rows} == {("144", "2664"), ("27", "2781")}
    assert "84.3" in page


def test_gbashi(tmp_path):
    write_nrel(tmp_path / "nrel", samples=20_480)
    shrunk = "--epochs 3 --seeds 2 --evaluation.snr_db 8 --evaluation.heat_maps 4"
    rows, page = run(tmp_path, CONFIGS / "gbashi2024.toml", "--data-dir", tmp_path, *shrunk.split())
    assert {row["method"] for row in rows} == {"frozen:resnet50", "frozen:vgg16", "tfs:cnn", "auto", "spectrum", "rms"}
    assert {(row["train_windows"], row["test_windows"]) for row in rows} == {("70", "20")}
    assert all(0 <= float(row["accuracy_8db"]) <= 1 for row in rows)
    assert "82.2" in page


def test_the_default_study_beats_chance_and_rms_does_not(tmp_path):
    rows, _ = run(tmp_path, "--methods", "tfc", "--seeds", 2)
    accuracy = {row["method"]: float(row["accuracy"]) for row in rows}
    assert accuracy["tfc"] > 0.6 and accuracy["rms"] < 0.3
