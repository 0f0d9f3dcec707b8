"""The papers' schemes as methods of the classifier: a network judges each window, and a signal gets their mean."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from jaxtyping import Float, Int

from jaxfault.diagnosis import features
from jaxfault.diagnosis.model_file import Arrays
from jaxfault.diagnosis.transfer import TransferModel
from jaxfault.errors import InputError
from jaxfault.settings.sweep import build_settings
from jaxfault.signals.windows import cut


@dataclass(frozen=True, eq=False)
class NetworkModel:
    network: TransferModel

    @classmethod
    def fit(
        cls,
        signals: Sequence[np.ndarray],
        labels: Int[np.ndarray, " signals"],
        *,
        method: str,
        seed: int,
        options: Mapping[str, Any],
    ) -> Self:
        if not labels.any():
            raise InputError(f"{method} needs two classes or more; add one, or fit a detector with the method auto")
        window = build_settings(options).data.window
        windows = [features.standardised(cut(signal, window)) for signal in signals]
        repeated = np.repeat(labels, [len(own) for own in windows])
        return cls(TransferModel.fit(method, np.concatenate(windows), repeated, seed=seed, options=options))

    @property
    def window(self) -> int:
        return self.network.settings.data.window

    def logits(self, signals: Sequence[np.ndarray]) -> Float[np.ndarray, "signals classes"]:
        return features.of_signals([self.network.logits], signals, self.window, padded=False)

    def stored(self) -> tuple[dict[str, Any], Arrays]:
        network = self.network
        return {"method": network.method, "options": dict(network.options), "classes": network.classes}, network.arrays

    @classmethod
    def restored(cls, description: Mapping[str, Any], arrays: Arrays) -> Self:
        return cls(TransferModel(**description, arrays=arrays))
