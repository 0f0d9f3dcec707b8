"""Recordings to be diagnosed: files or folders, read as a recordings.csv beside them says."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from jaxfault.datasets.folder import FileIndex
from jaxfault.datasets.manifest import find_manifest, manifest_rate, read_manifest
from jaxfault.errors import InputError
from jaxfault.signals.readers import find_recordings, read_file, read_signal
from jaxfault.signals.recording import Recording

_Rows = dict[Path, list[tuple[float | None, str | None]]]


@dataclass(frozen=True)
class Source:
    """A recording before it is read. `name` is its path as the user gave it, and its channel if it shares the file."""

    name: str
    path: str
    sample_rate: float | None
    channel: str | None

    def read(self, *, usual_channel: str | None = None) -> Recording:
        """`usual_channel` serves a file that has several, when none was chosen."""
        try:
            recording = read_signal(self.path, sample_rate=self.sample_rate, channel=self.channel or usual_channel)
        except InputError:
            if self.channel or not usual_channel or len(read_file(self.path).channels) > 1:
                raise
            recording = read_signal(self.path, sample_rate=self.sample_rate)
        return replace(recording, name=self.name)


class SourceFinder:
    """`sample_rate` (Hz) and `channel` serve the files for which no recordings.csv gives any."""

    def __init__(self, *, sample_rate: float | None = None, channel: str | None = None) -> None:
        self._sample_rate, self._channel = sample_rate, channel
        self._rows: dict[Path, _Rows] = {}

    def find(self, given: str) -> list[Source]:
        """The recordings that a file's or a folder's path stands for."""
        is_folder = Path(given).is_dir()
        paths = [str(path) for path in find_recordings(given)] if is_folder else [given]
        if not paths:
            raise InputError(f"{given}: there are no recordings in this folder; give one that has some")
        sources = []
        for path in paths:
            absolute = Path(path).absolute()
            # The table lies beside the file, beside its class folder, or in the folder that was named.
            folders = [*absolute.parents[:2], *[Path(given).absolute()] * is_folder]
            rows = next((rows for folder in folders if (rows := self._rows_in(folder).get(absolute))), [(None, None)])
            for rate, channel in rows:
                name = f"{path}:{channel}" if len(rows) > 1 else path
                sources.append(Source(name, path, rate or self._sample_rate, channel or self._channel))
        return sources

    def _rows_in(self, folder: Path) -> _Rows:
        if folder not in self._rows:
            self._rows[folder] = _manifest_rows(folder)
        return self._rows[folder]


def _manifest_rows(folder: Path) -> _Rows:
    try:
        manifest = find_manifest(folder)
    except OSError:  # A folder that is missing, or may not be listed, has nothing to say.
        return {}
    rows = read_manifest(manifest) if manifest else {}
    rows = {number: row for number, row in rows.items() if row.get("sample_rate") or row.get("channel")}
    if not rows:
        return {}
    index = FileIndex(folder, [path.relative_to(folder).as_posix() for path in find_recordings(folder)])
    found: _Rows = defaultdict(list)
    for number, row in rows.items():
        place = f"{manifest}, row {number}"
        rate = manifest_rate(row["sample_rate"], place) if row.get("sample_rate") else None
        with suppress(InputError):  # A row for a file that has since been moved away.
            own = found[folder / index.find(row["file"], place)]
            if (entry := (rate, row.get("channel") or None)) not in own:
                own.append(entry)
    return found
