"""Finding out before the work, not after it, that its result can't be saved."""

import tempfile
from pathlib import Path

from jaxfault.errors import InputError


def check_writable(path: Path) -> None:
    from jaxfault.signals.readers import SUFFIXES

    if path.is_dir():
        raise InputError(f"{path}: this is a folder; give --out the name of a file")
    if path.exists() and (path.suffix.lower() in SUFFIXES or not path.is_file()):
        raise InputError(f"{path}: this may be a recording, and would be lost; give --out another name")
    try:
        tempfile.TemporaryFile(dir=next(folder for folder in path.absolute().parents if folder.exists())).close()
    except OSError as error:
        raise InputError(f"{path}: nothing can be written there ({error.strerror}); give --out another place") from None
