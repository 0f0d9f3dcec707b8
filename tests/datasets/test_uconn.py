import shutil

import numpy as np
import pytest
from scipy.io import loadmat, savemat
from stand_ins import UCONN_FILE, write_uconn

from jaxfault.datasets import uconn
from jaxfault.datasets.catalog import load
from jaxfault.errors import InputError


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    return write_uconn(tmp_path_factory.mktemp("uconn")) / UCONN_FILE


def test_each_column_is_a_recording_in_blocks_of_104(file):
    recordings = uconn.read(file.parent)
    assert np.array_equal(np.stack([each.signal for each in recordings], axis=1), loadmat(file)["AccTimeDomain"])
    labels = ["healthy", "missing", "crack", "spall", "chip5a", "chip4a", "chip3a", "chip2a", "chip1a"]
    assert [each.label for each in recordings] == list(np.repeat(labels, 104))
    assert {each.sample_rate for each in recordings} == {20_000}
    assert len({each.take for each in recordings}) == 936


@pytest.mark.parametrize("name", ["11053469", "gears (1).MAT"])
def test_the_file_is_found_under_another_name_beside_the_features(file, tmp_path, name):
    shutil.copy(file, tmp_path / name)
    savemat(tmp_path / "0-features.mat", {"DataClassPCA_Stage0": np.ones((3, 936))})
    assert len(uconn.read(tmp_path)) == 936


def test_a_transposed_copy_reads_the_same(file, tmp_path):
    savemat(tmp_path / UCONN_FILE, {"AccTimeDomain": loadmat(file)["AccTimeDomain"].T})
    assert np.array_equal(uconn.read(tmp_path)[200].signal, uconn.read(file)[200].signal)


@pytest.mark.parametrize("content", [None, {"DataClassPCA_Stage0": np.ones((3, 936))}, {"AccTimeDomain": np.eye(9)}])
def test_anything_else_gets_the_name_of_the_right_file(tmp_path, content):
    if content:
        savemat(tmp_path / "other.mat", content)
    with pytest.raises(InputError, match=UCONN_FILE):
        uconn.read(tmp_path)


def test_the_real_file_of_features_gets_the_name_of_the_right_file(real_data, tmp_path):
    (tmp_path / "uconn").mkdir()
    shutil.copy(real_data / "formats" / "uconn-pca-features.mat", tmp_path / "uconn")
    with pytest.raises(InputError, match=f"uconn-pca-features.mat: .*{UCONN_FILE}"):
        load("uconn", data_dir=tmp_path)
