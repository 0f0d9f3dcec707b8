"""Text files as UTF-8 bytes."""

import mmap
from pathlib import Path

from charset_normalizer import from_bytes

from jaxfault.errors import InputError

type Text = bytes | mmap.mmap
HEAD_BYTES = 1 << 16
TAIL_BYTES = 1 << 13
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]


def read_utf8(path: Path) -> Text:
    """The file with lines that end in LF or CRLF, and its byte-order mark. A large one is mapped, not copied."""
    with path.open("rb") as file:
        head = file.read(HEAD_BYTES)
        content: Text = head if len(head) < HEAD_BYTES else mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    whole_letters = head if content is head else head.rstrip(bytes(range(128, 256)))
    match = from_bytes(whole_letters, cp_isolation=_ENCODINGS, threshold=1.0, language_threshold=1.0).best()
    if match is None or "\0" in str(match).rstrip("\0"):
        raise InputError(f"{path}: this is not text in UTF-8, UTF-16 or Windows-1252; save it again as CSV in UTF-8")
    if match.encoding != "utf_8":
        content = str(content, match.encoding, errors="replace").encode()
    if b"\r\r\n" in content[:HEAD_BYTES]:
        return content[:].replace(b"\r\r\n", b"\n")
    return content if b"\n" in content[:HEAD_BYTES] else content[:].replace(b"\r\n", b"\n").replace(b"\r", b"\n")
