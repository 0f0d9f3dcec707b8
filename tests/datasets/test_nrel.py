import shutil

import numpy as np
import pytest
from scipy.io import loadmat, savemat
from stand_ins import write_nrel

from jaxfault.datasets import nrel
from jaxfault.errors import InputError


@pytest.fixture
def unpacked(tmp_path):
    return write_nrel(tmp_path / "unpacked", samples=500)


@pytest.fixture
def zipped(tmp_path):
    return write_nrel(tmp_path / "zipped", samples=500, zipped=True)


def test_the_default_is_an9_of_ten_recordings_of_each_gearbox(unpacked):
    recordings = nrel.read(unpacked)
    assert [(each.label, each.attributes["repeat"]) for each in recordings] == [
        (label, str(repeat)) for label in ("healthy", "damaged") for repeat in range(1, 11)
    ]
    assert recordings[11].sample_rate == 40_000
    assert np.array_equal(recordings[11].signal, loadmat(unpacked / "Damaged" / "D2.mat")["AN9"].ravel())


def test_archives_read_the_same_and_a_copy_of_both_counts_once(unpacked, zipped):
    expected = [(each.name, each.take, each.signal.tolist()) for each in nrel.read(unpacked, channels=["AN8", "AN10"])]
    assert [take for _, take, _ in expected[:3]] == ["H1.mat", "H1.mat", "H2.mat"]
    shutil.copytree(zipped, unpacked, dirs_exist_ok=True)
    for folder in (zipped, unpacked):
        recordings = nrel.read(folder, channels=["an8", "an10"])
        assert [(each.name, each.take, each.signal.tolist()) for each in recordings] == expected


def test_rows_read_like_columns(unpacked):
    savemat(unpacked / "Healthy" / "H1.mat", {"AN9": np.arange(5.0)[None]})
    assert nrel.read(unpacked)[0].signal.tolist() == [0, 1, 2, 3, 4]
    with pytest.raises(InputError, match=r"H1\.mat: it has no variable AN3"):
        nrel.read(unpacked, channels=["AN3"])


def test_the_channel_that_gives_the_label_away_is_refused(unpacked):
    with pytest.raises(InputError, match="no channel 'Speed'"):
        nrel.read(unpacked, channels=["Speed"])


def test_a_cut_or_missing_archive_is_named(zipped):
    archive = zipped / "Damaged.zip"
    archive.write_bytes(archive.read_bytes()[:10_000])
    with pytest.raises(InputError, match=r"Damaged\.zip: not a whole zip"):
        nrel.read(zipped)
    archive.unlink()
    with pytest.raises(InputError, match=r"add Damaged\.zip"):
        nrel.read(zipped)
