"""National Instruments' TDMS, and Universal File Format data set 58."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from jaxfault.errors import InputError
from jaxfault.signals.readers.axes import Series
from jaxfault.signals.readers.channels import Channel
from jaxfault.signals.readers.rates import SECONDS, Rate, field_rates, rate_of_step
from jaxfault.signals.readers.series import Scope, as_series, channels_of

_TIME_FUNCTIONS = (0, 1)  # General, and time response.
_TIME_AXES = (0, 1, 17)  # Unknown, general, and time.
_DIRECTIONS = ["", "X", "Y", "Z", "RX", "RY", "RZ"]


def read_tdms(path: Path) -> list[Channel]:
    from nptdms import TdmsFile
    from nptdms.log import log_manager

    log_manager.set_level(logging.ERROR)  # It only warns of a truncated file, which is refused below.
    with path.open("rb") as stream:
        file = TdmsFile.read(stream)
    if file.file_status.incomplete_final_segment or not file.groups():
        raise InputError(f"{path}: the file is truncated; copy or export it again")
    groups = [group for group in file.groups() if any(map(len, group.channels()))]
    channels = []
    for group in groups:
        scope = (group.name,) if len(groups) > 1 else ()
        numeric = [channel for channel in group.channels() if channel.dtype.kind in "iufM"]
        series = [
            replace(as_series(one.name, one[:], scope=scope), unit=str(one.properties.get("unit_string", "")))
            for one in numeric
        ]
        own = {".".join([*scope, one.name]): _tdms_rates(one.properties) for one in numeric}
        shared = _tdms_rates(group.properties) or _tdms_rates(file.properties)
        channels += [
            replace(channel, rates=(*channel.rates, *(own.get(channel.name) or shared)))
            for channel in channels_of(path, series)
        ]
    return channels


def _tdms_rates(properties: Mapping[str, object]) -> list[Rate]:
    rates = []
    for name, value in properties.items():
        unit = str(properties.get("wf_xunit_string", "s")).casefold() or "s"
        if name != "wf_increment":
            rates += field_rates(name, value) if isinstance(value, str | int | float) else []
        elif isinstance(value, float) and 0 < value != 1 and unit in SECONDS:  # LabVIEW writes 1 when it has none.
            rates.append(rate_of_step(value * SECONDS[unit], "its wf_increment"))
    return rates


def read_uff(path: Path) -> list[Channel]:
    import pyuff

    _refuse_open_record(path)
    file = pyuff.UFF(str(path))
    records = [file.read_datasets(int(index)) for index in np.flatnonzero(file.get_dataset_types() == 58)]
    series: list[Series] = []
    stated: list[tuple[Scope, Rate]] = []
    for record in records:
        timed = record["func_type"] in _TIME_FUNCTIONS and record["abscissa_spec_data_type"] in _TIME_AXES
        if not timed or np.iscomplexobj(record["data"]):
            continue
        samples = record["num_pts"]
        if len(record["data"]) < samples:
            raise InputError(
                f"{path}: a record is truncated: {len(record['data']):,} of {samples:,} samples; export it again"
            )
        # Each record is a scope, since it has its own time axis.
        scope = (_uff_name(record, {one.scope[0] for one in series}),)
        tick = SECONDS.get(record["abscissa_axis_units_lab"].strip().casefold(), 1.0)
        if not record["abscissa_spacing"]:
            series.append(Series("time", record["x"][:samples], scope=scope, is_clock=True, tick=tick))
        elif 0 < (step := record["abscissa_inc"] * tick) != 1:
            stated.append((scope, rate_of_step(step, "its abscissa increment")))
        series.append(Series("", record["data"][:samples], scope=scope))
    if not series:
        raise InputError(f"{path}: there is no time response in data set 58; export the waveform, not its spectrum")
    return channels_of(path, series, stated)


def _refuse_open_record(path: Path) -> None:
    """pyuff passes over a last record that lacks its closing -1."""
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - 1000))
        if not file.read().rstrip().endswith(b" -1"):
            raise InputError(f"{path}: the file is truncated, or not UFF: no -1 closes it; copy or export it again")


def _uff_name(record: Mapping, taken: set[str]) -> str:
    direction = _DIRECTIONS[abs(record["rsp_dir"])] if abs(record["rsp_dir"]) < len(_DIRECTIONS) else ""
    titles = (str(record[key]).strip() for key in ("id1", "rsp_ent_name"))
    title = next((title for title in titles if title.upper() not in ("", "NONE")), "")
    point = f"{title} {record['rsp_node']}{direction}".strip()
    return next(name for name in (title, point, f"{point} ({len(taken) + 1})") if name and name not in taken)
