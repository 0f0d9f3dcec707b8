"""Text files as UTF-8 bytes."""

from pathlib import Path

from charset_normalizer import from_bytes

from jaxfault.errors import InputError

HEAD_BYTES = 1 << 16
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]


def read_utf8(path: Path) -> bytes:
    """The file without a byte-order mark, and with lines that end in LF or CRLF."""
    content = path.read_bytes()
    head = content[:HEAD_BYTES]
    whole_letters = head if head == content else head.rstrip(bytes(range(128, 256)))
    match = from_bytes(whole_letters, cp_isolation=_ENCODINGS, threshold=1.0, language_threshold=1.0).best()
    if match is None or "\0" in str(match).rstrip("\0"):
        raise InputError(f"{path}: this is not text in UTF-8, UTF-16 or Windows-1252; save it again as CSV in UTF-8")
    if match.encoding != "utf_8":
        content = content.decode(match.encoding, errors="replace").encode()
    content = content.removeprefix("\ufeff".encode())
    if b"\r\r\n" in content[:HEAD_BYTES]:
        return content.replace(b"\r\r\n", b"\n")
    return content if b"\n" in content[:HEAD_BYTES] else content.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
