import hashlib
import shutil

import numpy as np
import pytest
from scipy.io import loadmat, savemat
from stand_ins import write_cwru

from jaxfault.datasets import cwru
from jaxfault.errors import InputError

HEALTHY = {"label": ["healthy"]}


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    return write_cwru(tmp_path_factory.mktemp("cwru"), samples=1_200)


def test_the_default_is_nine_faults_at_four_loads_on_the_drive_end(whole, caplog):
    recordings = cwru.read(whole)
    labels = [f"{fault}-{size}" for fault in ("inner", "ball", "outer") for size in ("007", "014", "021")]
    assert [(each.label, each.attributes["condition"]) for each in recordings] == [
        (label, load) for label in labels for load in "0123"
    ]
    assert not caplog.text
    (recording,) = cwru.read(whole, where={"fault": ["ball"], "size": ["014"], "condition": ["2"]})
    assert np.array_equal(recording.signal, loadmat(whole / "187.mat")["X187_DE_time"].ravel())


def test_channels_of_one_file_share_a_take(whole):
    recordings = cwru.read(whole, channels=["ba", "DE", "FE", "de"])
    assert len({each.name for each in recordings}) == len(recordings) == 108
    assert [(each.take, each.attributes["channel"]) for each in recordings[:3]] == [
        ("105.mat", channel) for channel in ("BA", "DE", "FE")
    ]
    assert np.array_equal(recordings[0].signal, loadmat(whole / "105.mat")["X105_BA_time"].ravel())


def test_healthy_files_come_when_named_and_99_is_not_its_copy_of_98(whole):
    recordings = cwru.read(whole, where={"label": ["Healthy"]})
    assert [(each.sample_rate, len(each.signal)) for each in recordings] == [(12_000, 1_200)] * 4
    assert not np.array_equal(recordings[1].signal, recordings[2].signal)


def test_healthy_files_keep_their_pitch_and_dont_alias(tmp_path):
    time = np.arange(48_000) / 48_000
    savemat(tmp_path / "97.mat", {"X097_DE_time": np.sin(2 * np.pi * np.outer(time, [1_000, 9_000])).sum(axis=1)})
    (recording,) = cwru.read(tmp_path, where=HEALTHY)
    assert recording.signal[50:-50] == pytest.approx(np.sin(2 * np.pi * 1_000 * time[::4])[50:-50], abs=0.01)


def test_a_partial_folder_is_read_and_says_what_it_lacks(whole, tmp_path, caplog):
    (tmp_path / "inner").mkdir()
    shutil.copy(whole / "105.mat", tmp_path / "inner" / "105.MAT")
    shutil.copy(whole / "237.mat", tmp_path)
    (tmp_path / "174.mat").write_text("of another rate, and never opened")
    assert [each.label for each in cwru.read(tmp_path)] == ["inner-007", "outer-021"]
    assert "2 of the set's 36 files; missing: 106.mat" in caplog.text
    with pytest.raises(InputError, match=r"add 97\.mat"):
        cwru.read(tmp_path, where=HEALTHY)


def test_wrong_files_are_named(whole, tmp_path):
    with pytest.raises(InputError, match=r"such as 105\.mat"):
        cwru.read(tmp_path)
    shutil.copy(whole / "118.mat", tmp_path / "105.mat")
    with pytest.raises(InputError, match=r"105\.mat: it has no variable X105_DE_time"):
        cwru.read(tmp_path)
    for content in (b"", b"<html>Not found</html>", (whole / "105.mat").read_bytes()[:5_000]):
        (tmp_path / "105.mat").write_bytes(content)
        with pytest.raises(InputError, match=r"105\.mat: not a whole MATLAB file"):
            cwru.read(tmp_path)


def test_wrong_channels_are_named(whole):
    with pytest.raises(InputError, match="choose from DE, FE, BA"):
        cwru.read(whole, channels=["AN9"])
    with pytest.raises(InputError, match="no healthy recording on channel BA"):
        cwru.read(whole, channels=["DE", "BA"], where={"label": ["healthy", "ball-007"]})


def test_real_files_match_their_checksums(real_data):
    for file in cwru.CWRU.files[:37]:
        assert hashlib.sha256((real_data / "cwru" / file.name).read_bytes()).hexdigest() == file.sha256


def test_real_race_faults_beat_at_their_defect_frequencies(real_data):
    recordings = cwru.read(real_data / "cwru", channels=["DE", "FE", "BA"])
    assert len(recordings) == 108
    for name, label, expected in (("105.mat:DE", "inner-007", 162.2), ("130.mat:DE", "outer-007", 107.4)):
        (recording,) = (each for each in recordings if each.name == name)
        beats = np.abs(np.fft.rfft(recording.signal[:12_000] ** 2))
        assert (recording.label, 80 + beats[80:200].argmax()) == (label, pytest.approx(expected, abs=1.5))
