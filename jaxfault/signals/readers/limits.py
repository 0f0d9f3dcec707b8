"""How large a file may be."""

from pathlib import Path

from jaxfault.errors import InputError

MAX_BYTES = 2_000_000_000


def check_size(path: Path, size: int, *, limit: int = MAX_BYTES) -> None:
    """Refuse `size` bytes of content, in a format that is read into memory whole."""
    if size > limit:
        raise InputError(
            f"{path}: its content is {size / 1e6:,.0f} MB, past the limit of {limit / 1e6:,.0f} MB for this format; "
            "split it, or save it as WAV"
        )
