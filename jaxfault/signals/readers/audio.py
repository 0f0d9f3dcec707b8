"""WAV and FLAC, streamed, so that only the chosen channel is ever in memory."""

import struct
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import soundfile

from jaxfault.errors import InputError
from jaxfault.signals.readers.channels import BLOCK, Channel
from jaxfault.signals.readers.rates import Rate

_UNKNOWN_SIZE = (0xFFFFFFFF, 0x7FFFFFFF)  # Left by recorders that write to a stream.


def read_audio(path: Path) -> list[Channel]:
    with path.open("rb") as file:
        info = soundfile.info(file)
    _check_whole(path)
    dtype = "float64" if info.subtype in ("DOUBLE", "PCM_32") else "float32"
    rates = (Rate(float(info.samplerate), "its header"),)
    return [
        Channel(path, str(index + 1), info.frames, partial(_blocks, path, index, dtype), rates)
        for index in range(info.channels)
    ]


def _blocks(path: Path, index: int, dtype: str) -> Iterator[np.ndarray]:
    try:
        with path.open("rb") as file, soundfile.SoundFile(file.fileno(), closefd=False) as sound:
            while len(block := sound.read(BLOCK // sound.channels, dtype=dtype, always_2d=True)):
                yield block[:, index]
    except soundfile.SoundFileError as error:
        raise InputError(f"{path}: the file is damaged or truncated ({error}); copy it again") from error


def _check_whole(path: Path) -> None:
    """Refuse a WAV file that ends before its header says, which libsndfile would read without a word."""
    with path.open("rb") as file:
        kind = file.read(12)[:4]
        long_size = 0
        while kind in (b"RIFF", b"RIFX", b"RF64") and len(header := file.read(8)) == 8:
            name, size = struct.unpack(">4sI" if kind == b"RIFX" else "<4sI", header)
            start = file.tell()
            if name == b"ds64":
                long_size = struct.unpack("<8xQ", file.read(16))[0]
            elif name == b"data":
                promised, present = long_size if size in _UNKNOWN_SIZE else size, path.stat().st_size - start
                if present < promised:
                    raise InputError(
                        f"{path}: the file is truncated: it holds {present:,} of {promised:,} bytes of samples; "
                        "copy or export it again"
                    )
                return
            file.seek(start + size + size % 2)
