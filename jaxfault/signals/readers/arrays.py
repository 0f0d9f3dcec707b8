"""MATLAB and NumPy files."""

import warnings
import zipfile
from pathlib import Path

import numpy as np

from jaxfault.errors import InputError
from jaxfault.signals.readers.channels import Channel
from jaxfault.signals.readers.limits import check_size
from jaxfault.signals.readers.series import channels_in_tree


def read_matlab(path: Path) -> list[Channel]:
    from pymatreader import read_mat

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # About MATLAB objects, which are passed over.
        return channels_in_tree(path, read_mat(path))


def read_numpy(path: Path) -> list[Channel]:
    try:
        if not zipfile.is_zipfile(path):
            with path.open("rb") as file:
                np.lib.format.read_magic(file)
            return channels_in_tree(path, {"": np.load(path, mmap_mode="r", allow_pickle=False)})
        with np.load(path, allow_pickle=False) as archive:
            check_size(path, sum(member.file_size for member in archive.zip.infolist()))
            return channels_in_tree(path, dict(archive))
    except ValueError as error:
        if isinstance(error, InputError) or "object" not in str(error).lower():
            raise
        raise InputError(f"{path}: it holds pickled objects, which are unsafe to open; save plain arrays") from None
