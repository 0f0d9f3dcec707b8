"""A module's arrays as one flat dictionary, keyed by dotted path: the form that is trained, converted and stored."""

from collections.abc import Mapping
from typing import Any

from flax import nnx

type Arrays = dict[str, Any]


def variables_of(module: nnx.Module) -> dict[str, nnx.Variable]:
    return {".".join(map(str, path)): variable for path, variable in nnx.to_flat_state(nnx.state(module))}


def arrays_of(module: nnx.Module) -> Arrays:
    return {path: variable.get_value() for path, variable in variables_of(module).items()}


def assign(module: nnx.Module, arrays: Mapping[str, Any]) -> None:
    for path, variable in variables_of(module).items():
        variable.set_value(arrays[path])
