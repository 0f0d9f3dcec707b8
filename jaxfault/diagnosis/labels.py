"""Labels of any type, as places in an array of the distinct ones."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
from jaxtyping import Int

from jaxfault.errors import InputError


def listed(labels: Iterable[Hashable]) -> list[Any]:
    """The labels as plain Python values. A table of one column counts as that column."""
    if hasattr(labels, "__array__"):
        array = np.asarray(labels)
        labels = array[:, 0] if array.shape[1:] == (1,) else array
    return [label.item() if isinstance(label, np.number | np.bool_ | np.character) else label for label in labels]


def encoded(labels: Iterable[Hashable]) -> tuple[np.ndarray, Int[np.ndarray, " signals"]]:
    """The distinct labels, sorted, and each label's place among them."""
    given = listed(labels)
    for row, label in enumerate(given):
        if not isinstance(label, Hashable) or (label == label) is False:  # Only NaN differs from itself.
            raise InputError(f"row {row} has the label {label!r}; give each signal one name, number or tuple")
    try:
        distinct = sorted(set(given))
    except TypeError:
        distinct = sorted(set(given), key=repr)
    places = {label: place for place, label in enumerate(distinct)}
    return _array(distinct), np.array([places[label] for label in given], int)


def decoded(labels: list[Any]) -> np.ndarray:
    """The distinct labels again, from JSON, which made lists of tuples."""
    return _array([_hashable(label) for label in labels])


def _array(labels: list[Any]) -> np.ndarray:
    if {type(label) for label in labels} in ({str}, {int}, {float}, {bool}):
        return np.array(labels)
    return np.fromiter(labels, object)  # NumPy would turn mixed labels into text, and tuples into rows.


def _hashable(label: Any) -> Hashable:
    return tuple(map(_hashable, label)) if isinstance(label, list) else label
