import numpy as np
import PIL.Image
import pytest
from plant import RATE, vibration, write, write_folder

from jaxfault import FaultClassifier, Recording
from jaxfault.diagnosis.explanation import explain

TINY_NETWORK = ["model.backbone=cnn", "input.size=32", "training.epochs=1"]


def test_the_outer_race_line_stands_out(command, plant_model, tmp_path):
    file, figure = write(tmp_path / "轴承 $x$.wav", vibration("outer-race", 20, seconds=2)), tmp_path / "x.png"
    geometry = ["--rpm", 2100, "--bearing", "9,7.9,39", "--teeth", "19,46"]
    status, out, _ = command("explain", plant_model, file, "--out", figure, *geometry)
    lines = {words[0]: words[2:] for line in out.splitlines() if (words := line.split())}
    assert status == 0 and PIL.Image.open(figure).format == "PNG"
    assert (lines["BPFO"][0], lines["GMF"][0]) == ("125.6", "665.0")
    assert float(lines["BPFO"][2][:-1]) > 5 * float(lines["BPFI"][2][:-1])


@pytest.mark.parametrize(("method", "options"), [("spectrum", []), ("rms", []), ("tfs", TINY_NETWORK)])
def test_every_method_is_explained(command, tmp_path, method, options):
    folder, model = write_folder(tmp_path / "in", repeats=2, seconds=0.15), tmp_path / "m"
    flags = [f"--option={option}" for option in options]
    assert command("fit", folder, "--out", model, "--method", method, "--folds", 0, *flags)[0] == 0
    explanation = explain(FaultClassifier.load(model), Recording(vibration("outer-race", 0, seconds=0.15), RATE))
    assert (explanation.basis == "network") == (method == "tfs")
    assert np.isfinite(explanation.heat).all() and np.ptp(explanation.heat) > 0


def test_a_long_recording_is_explained_where_its_fault_is(plant_model):
    healthy = np.tile(vibration("healthy", 20), 4)
    recording = Recording(np.concatenate([healthy, vibration("outer-race", 20), healthy]), RATE)
    explanation = explain(FaultClassifier.load(plant_model), recording)
    assert explanation.excerpt == (4, 5) and 4 <= explanation.window_start < 5


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--out", "x.bmp"], "end it in .png"),
        (["--bearing", "9,7.9,39"], "give --rpm"),
        (["--rpm", "0"], "--rpm is 0"),
        (["--rpm", "1800", "--bearing", "9,39,7.9"], "don't fit"),
        (["--shaft-hz", "1800", "--teeth", "19"], "check the shaft's speed"),
        (["--band", "5000,3000"], "the band from 5000"),
    ],
)
def test_nonsense_is_refused(command, plant_model, tmp_path, monkeypatch, flags, cause):
    monkeypatch.chdir(tmp_path)
    file = write(tmp_path / "x.wav", vibration("healthy", 20))
    status, _, err = command("explain", plant_model, file, "--out", "x.png", *flags)
    assert status == 2 and cause in err and list(tmp_path.iterdir()) == [file]
