"""The default method: wavelet features, training windows at other speeds, and a discriminant for each duration."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, compress, pairwise
from typing import Any, ClassVar, Self

import jax
import numpy as np
from jaxtyping import Float, Int

from jaxfault.diagnosis import features
from jaxfault.diagnosis.augmentation import Augmentation
from jaxfault.diagnosis.discriminant import Discriminant
from jaxfault.diagnosis.features import WINDOW
from jaxfault.diagnosis.model_file import Arrays, nest, part

FEWEST_RECORDED = 4  # Windows of a longer length that every class must hold, or their scatter is unknown.
ROWS_AT_ONCE = 1024


@dataclass(frozen=True, kw_only=True)
class Ingredients:
    """The recipe. It is one for all machines; experiments vary it to learn what each part is worth."""

    groups: tuple[features.Describe, ...] = (features.spectrum, features.texture)
    augmentation: Augmentation = Augmentation()  # noqa: RUF009
    longer_windows: tuple[int, ...] = (4 * WINDOW, 16 * WINDOW)
    fewest: int = 216  # Training windows of a class, at the shortest duration.
    most: int = 3072
    shrinkage: float = 1.0


@dataclass(frozen=True, eq=False)
class AutoModel:
    """A discriminant for each length of window that every class was recorded long enough for."""

    discriminants: Mapping[int, Discriminant]
    groups: tuple[features.Describe, ...] = Ingredients.groups
    window: ClassVar[int] = WINDOW

    @classmethod
    def fit(
        cls,
        signals: Sequence[np.ndarray],
        labels: Int[np.ndarray, " signals"],
        *,
        seed: int,
        recipe: Ingredients = Ingredients(),
    ) -> Self:
        by_class = [list(compress(signals, labels == label)) for label in range(labels.max() + 1)]
        lengths = [WINDOW] + [
            length
            for length in recipe.longer_windows
            if all(sum(len(signal) // length for signal in own) >= FEWEST_RECORDED for own in by_class)
        ]
        return cls({length: _fit(by_class, length, recipe, seed) for length in lengths}, recipe.groups)

    def logits(self, signals: Sequence[np.ndarray]) -> Float[np.ndarray, "signals classes"]:
        """The mean verdict of the discriminants whose window fits in each signal."""
        lengths = np.array([len(signal) for signal in signals])
        total = np.zeros((len(signals), len(self.discriminants[WINDOW].means)))
        for length, discriminant in self.discriminants.items():
            fitting = np.flatnonzero(lengths >= length)
            for start in range(0, len(fitting), ROWS_AT_ONCE):
                rows = fitting[start : start + ROWS_AT_ONCE].tolist()
                described = features.of_signals(self.groups, [signals[row] for row in rows], length)
                total[rows] += discriminant.logits(described)
        return total / (lengths[:, None] >= list(self.discriminants)).sum(1, keepdims=True)

    def stored(self) -> tuple[dict[str, Any], Arrays]:
        arrays = nest(**{str(length): vars(each) for length, each in self.discriminants.items()})
        return {"windows": list(self.discriminants)}, arrays

    @classmethod
    def restored(cls, description: Mapping[str, Any], arrays: Arrays) -> Self:
        return cls({length: Discriminant(**part(arrays, str(length))) for length in description["windows"]})

    def __reduce__(self) -> tuple:
        return self.restored, self.stored()  # Compiled functions don't pickle.


def _fit(by_class: list[list[np.ndarray]], length: int, recipe: Ingredients, seed: int) -> Discriminant:
    random = np.random.default_rng([seed, length])
    # Long windows cost more and vary less, so fewer are drawn.
    fewest, most = max(24, recipe.fewest * WINDOW // length), max(48, recipe.most * WINDOW // length)

    def classes() -> Iterator[tuple[np.ndarray, np.ndarray]]:
        for own in by_class:
            usable = [signal for signal in own if len(signal) >= length]
            speeds = recipe.augmentation.speeds(min(max(3 * sum(map(len, usable)) // length, fewest), most))
            windows = recipe.augmentation.windows(usable, speeds, length, random)
            yield np.stack(list(features.of_windows(recipe.groups, windows, length))), speeds

    widths = [jax.eval_shape(group, features.empty_batch(length)).shape[1] for group in recipe.groups]
    groups = [slice(*ends) for ends in pairwise(accumulate(widths, initial=0))]
    return Discriminant.fit(classes(), groups=groups, shrinkage=recipe.shrinkage)
