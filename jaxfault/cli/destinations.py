"""Finding out before the work, not after it, that its result can't be saved."""

import tempfile
from pathlib import Path

from jaxfault.errors import InputError


def check_writable(path: Path) -> None:
    if path.is_dir():
        raise InputError(f"{path}: this is a folder; give --out the name of a file")
    if path.exists() and (not path.is_file() or _may_be_recording(path)):
        raise InputError(f"{path}: this may be a recording, and would be lost; give --out another name")
    try:
        tempfile.TemporaryFile(dir=next(folder for folder in path.absolute().parents if folder.exists())).close()
    except OSError as error:
        raise InputError(f"{path}: nothing can be written there ({error.strerror}); give --out another place") from None


def _may_be_recording(path: Path) -> bool:
    from jaxfault.diagnosis import model_file
    from jaxfault.signals.readers import SUFFIXES

    if path.suffix.lower() not in SUFFIXES or not path.stat().st_size:
        return False
    try:
        model_file.read(path)
    except InputError:
        return True
    return False
