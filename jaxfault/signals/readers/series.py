"""From the named arrays and fields of a file to its channels, each with the rate that is stated nearest to it."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from jaxfault.errors import InputError
from jaxfault.signals.readers.axes import Series, axis_rates
from jaxfault.signals.readers.channels import MAX_CHANNELS, Channel, in_blocks
from jaxfault.signals.readers.rates import Rate, field_rates

type Scope = tuple[str, ...]
_SHORTEST_VECTOR = 16  # Shorter ones are settings.
_DERIVED = re.compile(r"PCA|(?<![a-z])pca|[Ff]eature|[Ll]abel")


def channels_of(path: Path, series: Sequence[Series], stated: Sequence[tuple[Scope, Rate]] = ()) -> list[Channel]:
    """The series that are signals. An axis speaks for the series of its length, and a rate for those of its scope."""
    signals: list[Series] = []
    claims: list[tuple[Scope, int | None, Rate]] = [(scope, None, rate) for scope, rate in stated]
    for one in series:
        if len(one.values) == 0:
            continue
        head = one.values[:1000]
        if (head == head[0]).all() and (rates := field_rates(f"{one.name} {one.unit}".strip(), head[0])):
            claims += [(one.scope, None, rate) for rate in rates]
        elif (timed := axis_rates(one, path, first=one is series[0] and not one.column)) is None:
            signals.append(one)
        else:
            claims += [(one.scope, len(one.values), rate) for rate in timed]
    if series and claims and not signals:
        raise InputError(f"{path}: there is a time column or a sample rate, but no signal; export the vibration too")
    channels, occupied = [], {one.scope for one in signals}
    for number, one in enumerate(signals, 1):
        # A struct without signals, such as `setup`, speaks for its neighbours.
        near = [
            (_shared_depth(scope, one.scope), rate)
            for scope, samples, rate in claims
            if samples in (None, len(one.values)) and (scope == one.scope[: len(scope)] or scope not in occupied)
        ]
        nearest = max((depth for depth, _ in near), default=0)
        own = tuple(rate for depth, rate in near if depth == nearest)
        name = ".".join(filter(None, [*one.scope, one.name])) or str(number)
        channels.append(Channel(path, name, len(one.values), in_blocks(one.values), own, one.locate, one.column))
    return channels


def _shared_depth(one: Scope, other: Scope) -> int:
    return max(depth for depth in range(len(one) + 1) if one[:depth] == other[:depth])


def channels_in_tree(path: Path, tree: Mapping[str, object]) -> list[Channel]:
    """The channels among nested variables, as MATLAB and NumPy save them."""
    series, stated, passed_over = [], [], []
    for scope, name, value in _leaves(tree, ()):
        array = np.squeeze(value)
        if array.size == 1 and array.dtype.kind in "iufU":
            stated += [(scope, rate) for rate in field_rates(name, array.item())]
        elif array.dtype.kind in "iufcMm" and max(array.shape, default=0) >= _SHORTEST_VECTOR:
            if reason := _why_no_signal(name, array):
                passed_over.append(f"{name or 'the array'} ({' x '.join(map(str, array.shape))}) {reason}")
            elif array.ndim == 1:
                series.append(as_series(name, array, scope=scope))
            else:
                rows = array if array.shape[0] < array.shape[1] else array.T
                inner = (*scope, name) if name else scope
                series += [Series(str(n) if name else "", row, scope=inner) for n, row in enumerate(rows, 1)]
    if passed_over and not series:
        raise InputError(f"{path}: there is no signal: {passed_over[0]}; save each raw waveform as a vector")
    return channels_of(path, series, stated)


def as_series(name: str, values: np.ndarray, *, scope: Scope = ()) -> Series:
    """Numbers as they are, and dates or durations as seconds from the first."""
    if values.dtype.kind in "Mm":
        return Series(name, (values - values[:1]) / np.timedelta64(1, "s"), scope=scope, is_clock=True)
    return Series(name, values, scope=scope)


def _why_no_signal(name: str, array: np.ndarray) -> str:
    if array.dtype.kind == "c":
        return "is complex"
    if array.ndim > 2 or (array.ndim == 2 and min(array.shape) > MAX_CHANNELS):
        return f"is not a set of up to {MAX_CHANNELS} channels"
    return "holds features or labels, by its name" if _DERIVED.search(name) else ""


def _leaves(tree: Mapping[str, object], scope: Scope) -> Iterator[tuple[Scope, str, np.ndarray]]:
    for name, value in tree.items():
        if name.startswith("__"):
            continue
        if isinstance(value, np.ndarray) and value.dtype.names:
            value = {field: value[field] for field in value.dtype.names}
        elif isinstance(value, np.ndarray) and value.dtype == object:
            value = list(value.flat)
        if isinstance(value, list | tuple):
            if all(isinstance(item, int | float | np.number) for item in value):
                value = np.array(value)
            else:
                value = {str(number): item for number, item in enumerate(value, 1)}
        if isinstance(value, Mapping):
            yield from _leaves(value, (*scope, name) if name else scope)
        else:
            yield scope, name, np.asarray(value)
