import json

import numpy as np
import pytest
from plant import CLASSES, RATE, vibration, write, write_folder

from jaxfault import FaultClassifier


@pytest.fixture
def fit(command, tmp_path):
    def run(*flags, method="spectrum"):
        status, out, err = command("fit", tmp_path / "in", "--out", tmp_path / "m", "--method", method, *flags)
        assert status == 0, err
        return json.loads(out) if "--json" in flags else out

    return run


def write_manifest(folder, header, rows):
    (folder / "recordings.csv").write_text("\n".join([header, *rows]))


def test_estimate_is_from_held_out_recordings(fit, tmp_path):
    write_folder(tmp_path / "in")
    (estimate,) = fit("--json", method="auto")["estimates"]
    assert (estimate["held_out"], estimate["units"], estimate["folds"]) == ("recordings", 9, 3)
    assert estimate["accuracy"] == {"value": 1, "low": 0.7, "high": 1}
    assert estimate["confusions"]["healthy"] == {"healthy": 3, "inner-race": 0, "outer-race": 0}
    assert FaultClassifier.load(tmp_path / "m").classes_.tolist() == list(CLASSES)


def test_copies_cannot_make_meaningless_labels_look_learnable(fit, tmp_path):
    for seed in range(12):
        signal = vibration("healthy", seed, seconds=0.4)
        for name, copy in {"a": signal, "b": 9.81 * signal[777:] + 1}.items():
            write(tmp_path / "in" / "xy"[seed % 2] / f"{seed}{name}.wav", copy)
    result = fit("--json")
    assert len(result["counted_once"]) == result["estimates"][0]["units"] == 12
    assert result["estimates"][0]["accuracy"]["low"] < 0.5
    assert " taken for " in fit()


def test_one_recording_per_class_is_called_optimistic(fit, tmp_path):
    write_folder(tmp_path / "in", repeats=1)
    text = fit()
    assert "Held-out parts" in text and "optimistic: there is one recording per class" in text
    assert "Held-out recordings" not in text


def test_a_lone_recording_among_repeats_is_named(fit, tmp_path):
    write_folder(write_folder(tmp_path / "in", CLASSES[:2]), CLASSES[2:], repeats=1)
    assert "optimistic for outer-race" in fit()


def test_recordings_too_short_to_divide_give_a_model_and_no_estimate(fit, tmp_path):
    write_folder(tmp_path / "in", repeats=1, seconds=0.07)
    assert "There is no estimate" in fit()
    assert (tmp_path / "m").exists()


@pytest.mark.parametrize(
    ("repeats", "kinds"), [(2, ["recordings", "conditions"]), (1, ["recordings", "parts", "conditions"])]
)
def test_named_conditions_are_held_out_too(fit, tmp_path, repeats, kinds):
    rows = []
    for fault in CLASSES[:2]:
        for speed in (30, 35, 40):
            for repeat in range(repeats):
                name = f"{fault}-{speed}-{repeat}.wav"
                write(tmp_path / "in" / name, vibration(fault, speed + repeat, seconds=0.3, speed=speed))
                rows.append(f"{name},{fault},{speed}")
    write_manifest(tmp_path / "in", "file,label,condition", rows)
    estimates = fit("--json")["estimates"]
    assert [estimate["held_out"] for estimate in estimates] == kinds
    assert (estimates[-1]["units"], estimates[-1]["tests"]) == (3, 6 * repeats)


def test_mixed_rates_cannot_give_the_class_away(fit, tmp_path):
    from scipy.signal import resample_poly

    for seed in range(16):
        noise = np.random.default_rng(seed).normal(0, 0.1, 12_000 + 500 * seed)
        slow = seed % 2  # The same noise, through an instrument with half the rate.
        write(tmp_path / "in" / "ab"[slow] / f"{seed}.wav", resample_poly(noise, 1, 1 + slow), 2 * RATE // (1 + slow))
    result = fit("--json")
    assert (result["sample_rate"], result["recorded_rates"]) == (16_000, [20_000, 40_000])
    assert result["estimates"][0]["accuracy"]["low"] < 0.55


def test_one_class_gives_a_detector_and_its_false_alarms(fit, command, tmp_path):
    write_folder(tmp_path / "in", ["healthy"], repeats=8)
    text = fit("--folds", 2, method="auto")
    assert "detector" in text and "false alarms" in text and "accuracy" not in text
    fault = write(tmp_path / "x.wav", vibration("outer-race", 9))
    assert "UNKNOWN (not like healthy)" in command("predict", tmp_path / "m", fault)[1]


@pytest.mark.parametrize("in_manifest", [False, True])
def test_the_channel_is_remembered(fit, command, tmp_path, in_manifest):
    def stereo(fault, seed):
        return np.column_stack([vibration("healthy", 50 + seed + len(fault)), vibration(fault, seed)])

    names = [f"{fault}/{seed}.wav" for fault in CLASSES[::2] for seed in range(3)]
    for name in names:
        write(tmp_path / "in" / name, stereo(name.split("/")[0], int(name[-5])))
    if in_manifest:
        write_manifest(tmp_path / "in", "file,channel", [f"{name},2" for name in names])
    fit("--folds", 0, *["--channel", 2] * (not in_manifest))
    files = write(tmp_path / "2.wav", stereo("outer-race", 7)), write(tmp_path / "1.wav", vibration("outer-race", 8))
    verdicts = json.loads(command("predict", tmp_path / "m", *files, "--json")[1])
    assert [verdict["label"] for verdict in verdicts] == ["outer-race"] * 2


@pytest.mark.parametrize(
    ("out", "cause"), [(".", "this is a folder"), ("a.wav", "would be lost"), ("a.wav/m", "nothing can be written")]
)
def test_a_bad_destination_is_refused_before_reading(command, tmp_path, out, cause):
    before = write(tmp_path / "a.wav", vibration("healthy", 0)).read_bytes()
    status, _, err = command("fit", tmp_path / "missing", "--out", tmp_path / out)
    assert status == 2 and cause in err
    assert (tmp_path / "a.wav").read_bytes() == before


def test_a_model_may_replace_a_model_under_any_name(command, tmp_path):
    folder, model = write_folder(tmp_path / "in", repeats=1), tmp_path / "model.npz"
    for method in ("spectrum", "rms"):
        assert command("fit", folder, "--out", model, "--method", method, "--folds", 0)[0] == 0
    assert FaultClassifier.load(model).method == "rms"


@pytest.mark.parametrize(
    ("name", "samples", "cause"),
    [("healthy/short.wav", 500, "healthy/short.wav: 500 samples"), ("ball/0.wav", None, "under two labels")],
)
def test_a_bad_recording_is_refused_by_name(command, tmp_path, name, samples, cause):
    write(write_folder(tmp_path / "in") / name, vibration("healthy", 0, seconds=0.5)[:samples])
    status, out, err = command("fit", tmp_path / "in", "--out", tmp_path / "m")
    assert (status, out, err.count("\n")) == (2, "", 1) and cause in err
    assert not (tmp_path / "m").exists()
