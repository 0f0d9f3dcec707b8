import subprocess
import sys

import numpy as np
import pytest
import soundfile
from stand_ins import write_cwru

from jaxfault.datasets.catalog import load
from jaxfault.errors import InputError


@pytest.fixture
def data_dir(tmp_path):
    for label in ("good", "bad"):
        (tmp_path / "pump" / label).mkdir(parents=True)
        signal = np.random.default_rng(len(label)).normal(size=(2_000, 2)) * [0.1, 0.01]
        soundfile.write(tmp_path / "pump" / label / "a.wav", signal, 8_000, "FLOAT")
    return tmp_path


def test_a_folder_is_found_by_name_or_by_path(data_dir):
    for name, options in (("pump", {"data_dir": data_dir}), (str(data_dir / "pump"), {})):
        (recording,) = load(name, channels=["1"], where={"label": ["bad"]}, **options)
        assert (recording.label, recording.sample_rate) == ("bad", 8_000)


def test_channels_of_a_folders_file_share_a_take(data_dir):
    recordings = load("pump", data_dir=data_dir, channels=["1", "2"])
    assert len({each.name for each in recordings}) == 4
    assert len({each.take for each in recordings}) == len({(each.take, each.label) for each in recordings}) == 2
    assert sorted(round(float(each.signal.std()), 2) for each in recordings) == [0.01, 0.01, 0.1, 0.1]


def test_a_file_whose_channel_is_fixed_is_read_once(data_dir):
    (data_dir / "pump" / "recordings.csv").write_text("file,label,channel\nbad/a.wav,bad,2\ngood/a.wav,good,\n")
    recordings = load("pump", data_dir=data_dir, channels=["1", "2"])
    assert [each.name for each in recordings] == ["bad/a.wav", "good/a.wav:1", "good/a.wav:2"]


def test_files_fetched_by_hand_are_used(tmp_path):
    write_cwru(tmp_path / "cwru", samples=100)
    assert len(load("cwru", data_dir=tmp_path, sample_rate=12_000, where={"condition": ["0"]})) == 9
    with pytest.raises(InputError, match="12000 Hz, not 48000"):
        load("cwru", data_dir=tmp_path, sample_rate=48_000)


def test_the_simulator_can_be_selected_from():
    assert len(load("simulated", where={"condition": ["slow"], "label": ["ball", "healthy"]})) == 10


def test_mistakes_get_a_remedy(data_dir):
    for name, options, remedy in (
        ("cwur", {}, "--data-dir, or choose from cwru"),
        ("", {}, "no data set"),
        ("fan", {"data_dir": data_dir}, "put its folder in"),
        ("pump", {"data_dir": data_dir / "nowhere"}, "correct --data-dir"),
        ("simulated", {"channels": ["DE"]}, "leave the channels out"),
    ):
        with pytest.raises(InputError, match=remedy):
            load(name, **options)


def test_the_default_set_needs_no_slow_import():
    slow = {"jax", "scipy", "pyarrow", "tensorflow_datasets"}
    code = f"import sys, jaxfault.datasets.catalog as c; c.load('simulated'); print({slow} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
