"""A method's name resolved to its model. The networks are imported only when named: Flax takes seconds to load."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol

import numpy as np
from jaxtyping import Float, Int

from jaxfault.diagnosis.auto import AutoModel
from jaxfault.diagnosis.baselines import LevelModel, SpectrumModel
from jaxfault.diagnosis.features import WINDOW
from jaxfault.diagnosis.model_file import Arrays
from jaxfault.errors import InputError

type Options = Mapping[str, Any] | None
KINDS: dict[str, Any] = {"auto": AutoModel, "spectrum": SpectrumModel, "rms": LevelModel}


class Model(Protocol):
    @property
    def window(self) -> int: ...

    def logits(self, signals: Sequence[np.ndarray]) -> Float[np.ndarray, "signals classes"]: ...

    def stored(self) -> tuple[dict[str, Any], Arrays]:
        """The JSON and the arrays that `restored` rebuilds it from."""


def shortest_signal(method: str, options: Options) -> int:
    """The fewest samples that a method can learn from."""
    if not isinstance(method, str):
        raise InputError(f"method is {method!r}; name one, such as auto")
    if method.lower() in KINDS:
        if options:
            raise InputError(f"{method} takes no options, which set up the papers' networks; leave them out")
        return WINDOW
    from jaxfault.settings.sweep import build_settings

    return max(WINDOW, build_settings(options or {}).data.window)


def fit(
    method: str, signals: Sequence[np.ndarray], labels: Int[np.ndarray, " signals"], *, seed: int, options: Options
) -> Model:
    if method.lower() == "auto":
        # With a single class there is nothing to tell apart, and the cheapest model says so as well as any.
        return AutoModel.fit(signals, labels, seed=seed) if labels.any() else LevelModel.fit(signals, labels)
    if method.lower() in KINDS:
        return KINDS[method.lower()].fit(signals, labels)
    from jaxfault.diagnosis.networks import NetworkModel

    return NetworkModel.fit(signals, labels, method=method, seed=seed, options=options or {})


def kind_of(model: Model) -> str:
    return next((name for name, kind in KINDS.items() if isinstance(model, kind)), "network")


def restored(kind: str, description: Mapping[str, Any], arrays: Arrays) -> Model:
    if kind in KINDS:
        return KINDS[kind].restored(description, arrays)
    from jaxfault.diagnosis.networks import NetworkModel

    return NetworkModel.restored(description, arrays)
