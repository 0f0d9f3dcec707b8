"""Case Western Reserve University's bearings: nine drive-end faults at four loads, at 12 kHz."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from jaxfault.datasets.cwru_checksums import SHA256
from jaxfault.datasets.public import PublicSet, RemoteFile, find_files, read_variables, report_missing
from jaxfault.datasets.selection import Where
from jaxfault.errors import InputError
from jaxfault.signals.recording import Recording, checked_signal
from jaxfault.signals.resampling import resample

SAMPLE_RATE = 12_000
HEALTHY_SAMPLE_RATE = 48_000
# Each class has four files with consecutive numbers, for loads of 0 to 3 hp. Sizes are in thousandths of an inch.
FIRST_FILES = {
    "inner-007": 105,
    "inner-014": 169,
    "inner-021": 209,
    "ball-007": 118,
    "ball-014": 185,
    "ball-021": 222,
    "outer-007": 130,
    "outer-014": 197,
    "outer-021": 234,
    "healthy": 97,
}
FILES = {first + load: (label, load) for label, first in FIRST_FILES.items() for load in range(4)}


def read(folder: Path, *, channels: Sequence[str] = (), where: Where | None = None) -> list[Recording]:
    """Read the files that a folder has, under their own names, such as 105.mat.

    Channels are DE (the default), FE and BA. Attributes are `condition` (the load in hp, 0 to 3), `fault`, `size`
    and `channel`. The healthy bearing is read only if `where` names it.
    """
    return CWRU.read(folder, channels=channels, where=where)


def _scan(folder: Path, channels: Sequence[str], healthy: bool) -> Iterator[Recording]:
    found = {int(path.stem): path for path in find_files(folder, r"[0-9]{2,3}\.mat").values()}
    wanted = [number for number, (label, _) in FILES.items() if healthy or label != "healthy"]
    present = [number for number in wanted if number in found]
    if not present:
        raise InputError(
            f"{folder}: none of CWRU's 12 kHz fault files is here; put them here under their own names, such as "
            "105.mat, or remove the folder to have them downloaded"
        )
    if healthy and not any(FILES[number][0] == "healthy" for number in present):
        raise InputError(f"{folder}: CWRU's healthy files are not here; add 97.mat to 100.mat")
    report_missing(folder, [f"{number}.mat" for number in wanted if number not in found], len(wanted))
    for number in present:
        yield from _read_file(found[number], number, channels)


def _read_file(path: Path, number: int, channels: Sequence[str]) -> Iterator[Recording]:
    label, load = FILES[number]
    fault, _, size = label.partition("-")
    # By the file's own number, because 99.mat also holds a copy of 98.mat. The healthy rig had no sensor on its base.
    names = {channel: f"X{number:03}_{channel}_time" for channel in channels if (label, channel) != ("healthy", "BA")}
    variables = read_variables(path, list(names.values()))
    for channel, name in names.items():
        if name not in variables:
            raise InputError(f"{path}: it has no variable {name}, so it isn't CWRU's {number}.mat; fetch that again")
        signal = checked_signal(variables[name], f"{path}, {name}")
        if label == "healthy":  # Left at its own rate, it would be recognised by that alone.
            signal = resample(signal, HEALTHY_SAMPLE_RATE, SAMPLE_RATE)
        yield Recording(
            signal,
            SAMPLE_RATE,
            label=label,
            name=f"{number}.mat:{channel}",
            attributes={"condition": str(load), "fault": fault, "size": size or "000", "channel": channel},
            take=f"{number}.mat",
        )


CWRU = PublicSet(
    name="cwru",
    summary="nine bearing faults at four loads, 12 kHz",
    licence="none stated; free to download",
    citation="Case Western Reserve University Bearing Data Center, https://engineering.case.edu/bearingdatacenter",
    megabytes=140,
    sample_rate=SAMPLE_RATE,
    channels=("DE", "FE", "BA"),
    default_channel="DE",
    files=tuple(
        RemoteFile(f"{number}.mat", f"https://engineering.case.edu/sites/default/files/{number}.mat", SHA256[number])
        for number in FILES
    ),
    recording_count=36 * 3 + 4 * 2,
    scan=_scan,
    optional_label="healthy",
)
