"""The model file: safetensors arrays under a JSON description, with a format version and a checksum."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from jaxfault.errors import InputError
from jaxfault.storage import replacing

FORMAT = "jaxfault-model"
VERSION = 1

type Arrays = dict[str, np.ndarray]


def write(path: Path, description: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> None:
    try:
        text = json.dumps(description, default=_plain)
    except (TypeError, ValueError) as error:
        raise InputError(f"{path}: {error}; use text, numbers or tuples of them as labels and metadata") from None
    tensors = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    header = {"format": FORMAT, "version": str(VERSION), "description": text, "sha256": _checksum(text, tensors)}
    try:
        with replacing(path) as draft:
            draft.write_bytes(save(tensors, header))
    except OSError as error:
        raise InputError(f"{path}: the model can't be written ({error.strerror}); choose another place") from None


def read(path: Path) -> tuple[dict[str, Any], Arrays]:
    if not path.is_file():
        raise InputError(f"{path}: there is no such model file; check the path, or make one with `jaxfault fit`")
    damaged = InputError(f"{path}: this is not a jaxfault model, or it is damaged; copy it again or fit a new one")
    try:
        with safe_open(path, framework="numpy") as file:
            header = file.metadata() or {}
            if header.get("format") != FORMAT or not header.get("version", "").isdecimal():
                raise damaged
            if int(header["version"]) > VERSION:
                raise InputError(
                    f"{path}: the model has format {header['version']}, newer than this release's {VERSION}; "
                    "upgrade jaxfault"
                )
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 (not a dict)
    except (SafetensorError, TypeError):
        raise damaged from None
    except OSError as error:
        raise InputError(f"{path}: the model can't be read ({error}); check its permissions") from None
    if header.get("sha256") != _checksum(header.get("description", ""), arrays):
        raise damaged
    return json.loads(header["description"]), arrays


def nest(**parts: Mapping[str, np.ndarray]) -> Arrays:
    """Join several parts' arrays, each under its own prefix."""
    return {f"{prefix}/{name}": array for prefix, arrays in parts.items() for name, array in arrays.items()}


def part(arrays: Mapping[str, np.ndarray], prefix: str) -> Arrays:
    """The arrays that `nest` put under `prefix`."""
    return {name.removeprefix(f"{prefix}/"): array for name, array in arrays.items() if name.startswith(f"{prefix}/")}


def _checksum(text: str, arrays: Mapping[str, np.ndarray]) -> str:
    digest = hashlib.sha256(text.encode())
    for name, array in sorted(arrays.items()):
        digest.update(f"{name} {array.dtype.name} {list(array.shape)}".encode())
        digest.update(array.tobytes())
    return digest.hexdigest()


def _plain(value: Any) -> Any:
    if isinstance(value, np.number | np.bool_):
        return value.item()
    raise TypeError(f"a model file can't hold {value!r}")
