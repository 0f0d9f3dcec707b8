"""Users' text in a figure: never mathematics, and in whichever installed font has its letters."""

from collections.abc import Iterable, Sequence
from functools import cache
from os.path import commonprefix

from matplotlib import font_manager

_MAIN_FONT = "DejaVu Sans"


def families_for(texts: Iterable[str]) -> list[str]:
    """Font families, in order of preference, that between them draw all they can of `texts`."""
    needed = {_family_with(letter) for text in texts for letter in text if letter.isprintable()}
    return [_MAIN_FONT, *sorted(family for family in needed if family and family != _MAIN_FONT)]


def legible(text: str, limit: int = 24) -> str:
    """`text` in about `limit` letters, with a code point in place of each that no font has."""
    if len(text) > limit:
        text = f"{text[: limit // 2]}…{text[-((limit - 1) // 2) :]}"
    return "".join(c if c.isprintable() and _family_with(c) else f"[U+{ord(c):04X}]" for c in text)


def told_apart(names: Sequence[str], limit: int = 24) -> list[str]:
    """Each name made legible. If shortening would make two alike, they lose their shared words, or are numbered."""
    shared = max(0, commonprefix(names).rfind(" "))  # noqa: RUF071 (not paths)
    for labels in (names, [f"…{name[shared:]}" for name in names]):
        if len(set(short := [legible(label, limit) for label in labels])) == len(names):
            return short
    return [f"{number}: {legible(name, limit - 4)}" for number, name in enumerate(names, 1)]


@cache
def _family_with(letter: str) -> str:
    if letter.isascii():
        return _MAIN_FONT
    return next((family for family in _families() if ord(letter) in _letters(family)), "")


@cache
def _families() -> list[str]:
    """Matplotlib's own fonts for mathematics map letters to other shapes, and its last resort to boxes."""
    upright = {font.name for font in font_manager.fontManager.ttflist if (font.style, font.weight) == ("normal", 400)}
    usable = [name for name in upright if not name.startswith(("cm", "STIX", "Last Resort", ".Last"))]
    return sorted(usable, key=lambda name: (name != _MAIN_FONT, "CJK" not in name, "Sans CJK SC" not in name, name))


@cache
def _letters(family: str) -> frozenset[int]:
    try:
        path = font_manager.findfont(font_manager.FontProperties(family=[family]), fallback_to_default=False)
        return frozenset(font_manager.get_font(path).get_charmap())
    except (OSError, RuntimeError, ValueError):  # Listed, but since removed or not an outline font.
        return frozenset()
