import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from safetensors.numpy import save_file

from jaxfault.diagnosis import model_file
from jaxfault.errors import InputError

ARRAYS = {"weights": np.arange(12.0).reshape(3, 4).T, "scalar": np.asarray(2.0)}


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / "pump.model"
    model_file.write(path, {"rate": np.float32(8), "name": "pümp"}, ARRAYS)
    return path


def test_what_is_written_is_read(stored):
    description, arrays = model_file.read(stored)
    assert description == {"rate": 8, "name": "pümp"}
    for name, array in ARRAYS.items():
        np.testing.assert_array_equal(arrays[name], array, strict=True)


@given(st.floats(0, 1, exclude_max=True), st.booleans())
def test_a_cut_or_a_changed_byte_is_refused(stored, place, cut):
    content, damaged = bytearray(stored.read_bytes()), stored.with_name("damaged.model")
    index = int(place * len(content))
    content[index] ^= 0x55
    damaged.write_bytes(content[:index] if cut else content)
    with pytest.raises(InputError, match=r"damaged\.model.*damaged"):
        model_file.read(damaged)


def test_a_newer_a_foreign_and_a_missing_file_are_told_apart(tmp_path):
    save_file({}, tmp_path / "newer", {"format": model_file.FORMAT, "version": "2"})
    save_file({"kernel": np.ones(3)}, tmp_path / "foreign")
    for name, cause in (("newer", "upgrade"), ("foreign", "not a jaxfault model"), ("missing", "no such")):
        with pytest.raises(InputError, match=cause):
            model_file.read(tmp_path / name)


def test_a_failed_write_leaves_the_old_model(stored):
    before = stored.read_bytes()
    with pytest.raises(InputError, match="can't hold"):
        model_file.write(stored, {"label": object()}, ARRAYS)
    with pytest.raises(InputError, match="can't be written"):
        model_file.write(stored / "below", {}, ARRAYS)
    assert stored.read_bytes() == before
