"""A user's folder of recordings: a folder per class, recordings.csv, or both."""

import posixpath
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from jaxfault.datasets.manifest import find_manifest, manifest_rate, read_manifest
from jaxfault.datasets.selection import Where, matching_rows
from jaxfault.errors import InputError
from jaxfault.signals.readers import SUFFIXES, find_recordings, read_signal
from jaxfault.signals.readers.channels import listed
from jaxfault.signals.recording import Recording

_UNREADABLE = (".aac", ".aif", ".aiff", ".asc", ".dat", ".h5", ".hdf5", ".m4a", ".mp3", ".ogg", ".wma", ".xls")


@dataclass(frozen=True)
class _Entry:
    """A recording before it is read. `name` is its path from the folder."""

    name: str
    label: str
    sample_rate: float | None = None
    channel: str | None = None
    attributes: dict[str, str] = field(default_factory=dict)


def read_folder(
    folder: str | Path,
    *,
    sample_rate: float | None = None,
    channel: str | int | None = None,
    where: Where | None = None,
) -> list[Recording]:
    """Read a folder's recordings, sorted by label and then name.

    `sample_rate` (Hz) and `channel` serve the files for which recordings.csv gives none. `where` maps a column of
    recordings.csv, or `label`, to its allowed values; other files are not opened.
    """
    folder = Path(folder)
    names = [path.relative_to(folder).as_posix() for path in find_recordings(folder)]
    manifest = find_manifest(folder)
    entries = _listed_entries(manifest, names) if manifest else _found_entries(folder, names)
    if not entries:
        raise InputError(f"{folder}: there are no recordings; add a folder per class, of {', '.join(SUFFIXES)} files")
    entries.sort(key=lambda entry: (entry.label, entry.name, entry.channel or ""))
    rows = [{**entry.attributes, "label": entry.label} for entry in entries]
    channels_of_file = defaultdict(list)
    for entry in entries:
        channels_of_file[entry.name].append(entry.channel)
    recordings = []
    for entry in (entries[position] for position in matching_rows(rows, where)):
        path = folder / entry.name
        recording = read_signal(path, sample_rate=entry.sample_rate or sample_rate, channel=entry.channel or channel)
        shared = len(channels_of_file[entry.name]) > 1
        recordings.append(
            replace(
                recording,
                label=entry.label,
                name=f"{entry.name}:{entry.channel}" if shared else entry.name,
                attributes=entry.attributes,
                take=entry.name if shared else "",
            )
        )
    return recordings


def _found_entries(folder: Path, names: Sequence[str]) -> list[_Entry]:
    for path in find_recordings(folder, suffixes=_UNREADABLE):
        # Otherwise a recording, or a whole class, would be left out unnoticed.
        if (path.parent != folder or not names) and not any(path.with_suffix(end).exists() for end in SUFFIXES):
            raise InputError(f"{path}: this kind of file can't be read; save it as WAV or CSV, or move it away")
    loose = [name for name in names if "/" not in name]
    if loose and len(loose) < len(names):
        raise InputError(
            f"{folder}: {listed(loose, most=3)} lies beside the class folders and has no class; "
            "move it into one, or out of the folder"
        )
    return [_Entry(name, _folder_label(folder, name)) for name in names]


def _folder_label(folder: Path, name: str) -> str:
    return unicodedata.normalize("NFC", name.partition("/")[0] if "/" in name else folder.resolve().name)


def _listed_entries(manifest: Path, names: Sequence[str]) -> list[_Entry]:
    index = FileIndex(manifest.parent, names)
    entries: dict[tuple[str, str | None], _Entry] = {}
    rows = read_manifest(manifest)
    for number, row in rows.items():
        place = f"{manifest}, row {number}"
        file, rate, channel = row.pop("file"), row.pop("sample_rate", ""), row.pop("channel", "") or None
        if not file:
            raise InputError(f"{place}: the file is blank; fill it in or remove the row")
        name = index.find(file, place)
        label = row.pop("label", None)
        if label is None and "/" not in name and len(rows) > 1 and row:
            raise InputError(f"{manifest}: there is no `label` column and no folder per class; add the column")
        if label == "":
            raise InputError(f"{place}: the label is blank; fill it in")
        hertz = manifest_rate(rate, place) if rate else None
        entry = _Entry(name, label or _folder_label(manifest.parent, name), hertz, channel, row)
        if entries.setdefault((name, channel), entry) != entry:
            raise InputError(f"{place}: {name} is listed again with other values; keep one row")
    if omitted := sorted(set(names) - {name for name, _ in entries}):
        raise InputError(
            f"{manifest}: there is no row for {listed(omitted, most=3)}; add one, or move the file out of the folder"
        )
    _refuse_two_spellings((entry.label for entry in entries.values()), manifest)
    return list(entries.values())


def _refuse_two_spellings(labels: Iterable[str], manifest: Path) -> None:
    seen: dict[str, str] = {}
    for label in labels:
        plain = " ".join(unicodedata.normalize("NFKC", label).casefold().rstrip(".,;").split())
        if (other := seen.setdefault(plain, label)) != label:
            raise InputError(f"{manifest}: the labels {other!r} and {label!r} look like one class; spell them alike")


class FileIndex:
    """Finds the file that a row means, as Windows would: with either separator and in any letter case."""

    def __init__(self, folder: Path, names: Sequence[str]) -> None:
        self._folder = folder
        self._names = set(names)
        self._by_ending: dict[str, list[str]] = defaultdict(list)
        for name in names:
            for ending in {name, posixpath.basename(name), posixpath.splitext(name)[0]}:
                self._by_ending[_folded(ending)].append(name)

    def find(self, file: str, place: str) -> str:
        name = posixpath.normpath(file.replace("\\", "/")).removeprefix(f"{self._folder.absolute().as_posix()}/")
        if name in self._names:
            return name
        found = self._by_ending.get(_folded(name), [])
        if len(found) > 1:
            raise InputError(f"{place}: {file!r} could be {listed(found, most=3)}; give its path from the folder")
        if not found and not (self._folder / name).is_file():
            raise InputError(f"{place}: there is no file {file!r} in {self._folder}; correct or remove the row")
        return found[0] if found else name


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()
