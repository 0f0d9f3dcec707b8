"""Declaring a setting: its default, its help, and the values that it accepts."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

from jaxfault.errors import InputError

type Where = Mapping[str, tuple[str, ...]]
_KINDS = {int: "a whole number", float: "a number", str: "text", bool: "true or false", Path: "a path"}


class Word(str):
    """Text from the command line, which takes the type of the setting that it is given to."""


def setting(default: Any, help: str, *, low: float = -math.inf, high: float = math.inf) -> Any:
    metadata = {"help": help, "low": low, "high": high}
    return (
        field(default_factory=dict, metadata=metadata) if default == {} else field(default=default, metadata=metadata)
    )


@dataclass(frozen=True)
class Section:
    """A table of settings. Building one checks each value's type and range."""

    def __post_init__(self) -> None:
        for entry in fields(self):
            key = f"{type(self).__name__.lower()}.{entry.name}"
            value = converted(getattr(self, entry.name), entry.type, key)
            low, high = entry.metadata["low"], entry.metadata["high"]
            for item in value if isinstance(value, tuple) else [value]:
                if isinstance(item, int | float) and not (low <= item <= high and math.isfinite(item)):
                    raise InputError(f"{key} is {item}; give a value from {low:,} to {high:,}")
            object.__setattr__(self, entry.name, value)


def converted(value: Any, kind: Any, key: str) -> Any:
    """`value` as a `kind`. Only words are parsed, so `epochs = 2.5` or `epochs = "2"` in a file is refused."""
    if kind == Where:
        if not isinstance(value, Mapping):
            raise InputError(f"{key} is {value!r}; name a column, as in {key}.condition")
        return {column.lower(): tuple(map(str, as_list(values))) for column, values in sorted(value.items())}
    if get_origin(kind) is tuple:
        return tuple(converted(item, get_args(kind)[0], key) for item in as_list(value))
    options = get_args(kind) if get_origin(kind) in (Union, UnionType) else (kind,)
    for option in options:
        try:
            return _as(value, option)
        except ValueError:
            continue
    wanted = (" or ".join(get_args(option)) or _KINDS[option] for option in options if option is not NoneType)
    raise InputError(f"{key} is {value!r}; give {', or '.join(wanted)}")


def _as(value: Any, kind: Any) -> Any:
    if get_origin(kind) is Literal:
        if isinstance(value, str) and value.lower() in get_args(kind):
            return value.lower()
    elif kind is NoneType:
        if value is None:
            return None
    elif isinstance(value, Word):
        return bool(["false", "true"].index(value.lower())) if kind is bool else kind(str(value))
    else:
        plain = value.item() if hasattr(value, "item") else value
        if type(plain) is kind or (type(plain), kind) in ((int, float), (str, Path)):
            return kind(plain)
        if kind is Path and isinstance(plain, Path):
            return plain
    raise ValueError


def as_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple | range) else [value]
