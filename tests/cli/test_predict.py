import csv
import json
import subprocess
import sys

import numpy as np
import pytest
from plant import CLASSES, RATE, vibration, write
from scipy.signal import resample

from jaxfault.cli import COMMANDS


@pytest.fixture
def predict(command, plant_model, tmp_path):
    """The JSON verdict on one signal, or what other flags print."""

    def run(signal, *flags, rate=RATE):
        status, out, err = command(
            "predict", plant_model, write(tmp_path / "x.wav", signal, rate), *flags or ["--json"]
        )
        assert status == 0, err
        return json.loads(out)[0] if out.startswith("[") else out

    return run


def test_a_mistyped_command_gets_a_suggestion(command):
    status, _, err = command("predcit")
    assert status == 2 and "meant 'predict'" in err


def joined(*parts):
    return np.concatenate([np.tile(vibration(fault, 20), seconds) for fault, seconds in parts])


@pytest.mark.parametrize("fault", CLASSES)
def test_a_known_recording_gets_its_bare_label(predict, fault):
    verdict = predict(vibration(fault, 20))
    assert (verdict["label"], verdict["verdict"], verdict["unknown"]) == (fault, fault, False)
    assert verdict["confidence"] == max(verdict["probabilities"].values()) > 0.5
    assert verdict["level"] == pytest.approx(1, rel=1e-3) and verdict["timeline"] == []


@pytest.mark.parametrize("flags", [["--json"], ["--csv"], ["--channel", "1"], ["--csv", "--timeline", "0.5"]])
def test_ten_times_harder_keeps_its_label_but_is_loud_in_every_output(predict, flags):
    assert "LOUD (" in str(predict(10 * vibration("healthy", 20) + 3, *flags))
    assert predict(10 * vibration("healthy", 20) + 3)["label"] == "healthy"


def test_an_offset_changes_nothing(predict):
    plain, offset = (predict(vibration("healthy", 20) + offset) for offset in (0, 2.5))
    assert offset["verdict"] == plain["verdict"] and offset["novelty"] == pytest.approx(plain["novelty"], rel=1e-2)


@pytest.mark.parametrize("signal", [np.random.default_rng(0).normal(0, 0.05, RATE), 0.07 * np.sin(np.arange(RATE))])
def test_noise_and_a_tone_are_plainly_unknown(predict, signal):
    assert predict(signal)["unknown"]
    assert "UNKNOWN (nearest: " in predict(signal, "--channel", "1")


@pytest.mark.parametrize("rate", [25_600, 48_828])
def test_a_higher_rate_is_resampled(predict, rate):
    assert predict(resample(vibration("inner-race", 20), rate), rate=rate)["verdict"] == "inner-race"


def test_a_brief_fault_is_not_averaged_away(predict):
    signal = joined(("healthy", 12), ("outer-race", 1), ("healthy", 7))
    verdict = predict(signal)
    assert (verdict["label"], verdict["verdict"]) == ("outer-race", "outer-race in part, also healthy")
    spans = [(row["start"], row["end"], row["label"]) for row in verdict["timeline"]]
    assert spans == [(0, 12, "healthy"), (12, 13, "outer-race"), (13, 20, "healthy")]
    rows = list(csv.DictReader(predict(signal, "--csv", "--timeline", "8").splitlines()))
    assert [(row["end"], row["label"]) for row in rows] == [
        ("8.0", "healthy"),
        ("16.0", "outer-race"),
        ("20.0", "healthy"),
    ]


def test_a_dropout_is_shown_and_the_rest_is_answered(predict):
    signal = joined(("healthy", 5))
    signal[RATE : 2 * RATE] = 0
    verdict = predict(signal)
    assert verdict["verdict"] == "SILENT in part: healthy"
    assert [row["verdict"] for row in verdict["timeline"]] == ["healthy", "SILENT", "healthy"]


def test_bad_files_are_reported_and_the_rest_answered(command, plant_model, tmp_path):
    signal = vibration("healthy", 20)
    write(tmp_path / "good.wav", signal), write(tmp_path / "slow.wav", signal, 8000)
    write(tmp_path / "short.wav", signal[:2000], 48_000), np.save(tmp_path / "rateless.npy", signal)
    (tmp_path / "broken.wav").write_text("not a sound")
    status, out, err = command("predict", plant_model, tmp_path, tmp_path / "gone" / "missing.wav", "--json")
    assert status == 2 and [verdict["file"] for verdict in json.loads(out)] == [str(tmp_path / "good.wav")]
    causes = ["broken.wav: ", "rateless.npy: ", "short.wav: 2,000 samples", "slow.wav: its 8,000 Hz is too", "missing"]
    assert all(cause in line for cause, line in zip(causes, err.splitlines(), strict=True))


@pytest.mark.parametrize("given", [".", "day/A.npy"])
def test_recordings_csv_gives_the_rate(command, plant_model, tmp_path, given):
    (tmp_path / "day").mkdir()
    np.save(tmp_path / "day" / "A.npy", vibration("outer-race", 20))
    (tmp_path / "recordings.csv").write_text("File;Sample rate\nday\\a.npy;20 kHz\nmoved.npy;12000\n")
    status, out, _ = command("predict", plant_model, tmp_path / given, "--json")
    assert status == 0 and [verdict["label"] for verdict in json.loads(out)] == ["outer-race"]


def test_a_file_name_stays_text_in_csv(command, plant_model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "=1+1.wav", vibration("healthy", 20))
    assert command("predict", plant_model, "=1+1.wav", "--csv")[1].splitlines()[1].startswith("'=1+1.wav,")


@pytest.mark.parametrize(("step", "cause"), [("0.001", "give 0.06 s or more"), ("nan", "not a length of time")])
def test_a_bad_step_is_refused(command, plant_model, tmp_path, step, cause):
    file = write(tmp_path / "x.wav", vibration("healthy", 20))
    status, _, err = command("predict", plant_model, file, "--timeline", step)
    assert status == 2 and cause in err


@pytest.mark.parametrize("name", COMMANDS)
def test_help_imports_nothing_slow(name):
    words = [sys.executable, "-X", "importtime", "-m", "jaxfault", name, "--help"]
    imported = {
        line.split("|")[-1].strip()
        for line in subprocess.check_output(words, stderr=subprocess.STDOUT, text=True).splitlines()
    }
    assert "argparse" in imported and not imported & {"jax", "scipy", "sklearn", "matplotlib"}
