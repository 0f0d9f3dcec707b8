"""The papers' methods as one fitted model, for use outside a study."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Float, Int

from jaxfault.backend import cache_compilations
from jaxfault.errors import InputError
from jaxfault.evaluation.splits import Sides
from jaxfault.models.state import Arrays
from jaxfault.settings.sections import Settings
from jaxfault.settings.sweep import build_settings
from jaxfault.training.loop import fit
from jaxfault.training.recipes import Recipe
from jaxfault.training.trainer import Trainer
from jaxfault.transforms.images import to_images

BATCH = 8  # Windows are answered in batches of one size, so that nothing recompiles.


@dataclass(frozen=True, eq=False)
class TransferModel:
    """A network trained by a scheme. Its fields are plain data: JSON and NumPy can store them, and rebuild it."""

    method: str
    options: Mapping[str, Any]  # Dotted settings, as in a study.
    classes: int
    arrays: dict[str, np.ndarray]

    @classmethod
    def fit(
        cls,
        method: str,
        windows: Float[np.ndarray, "windows time"],
        labels: Int[np.ndarray, " windows"],
        *,
        seed: int = 0,
        options: Mapping[str, Any] | None = None,
    ) -> "TransferModel":
        """Train on windows of `build_settings(options).data.window` samples, with labels from 0."""
        cache_compilations()
        recipe, classes = Recipe(method, build_settings(options or {})), int(labels.max()) + 1
        learner = recipe.learner(classes)
        trainer = Trainer(learner, recipe.inherited(learner), seeds=1)
        rows = np.arange(len(windows))
        inputs = trainer.encode(to_images(windows, recipe.settings.input))
        fitted = fit(trainer, inputs, labels, [Sides(rows, rows[:0], rows[:0])], [seed])
        if not np.isfinite(fitted.loss).all():
            raise InputError(f"the loss became NaN while training {method}; lower training.learning_rate")
        arrays = jax.device_get(trainer.shared) | {path: np.asarray(own)[0] for path, own in fitted.arrays.items()}
        # Every value is kept, so that a stored model outlives a change of defaults.
        used = ("data.window", "input.", "model.backbone", "model.stages", "model.head", "training.precision")
        return cls(method, {k: v for k, v in recipe.settings.flat().items() if k.startswith(used)}, classes, arrays)

    @cached_property
    def settings(self) -> Settings:
        return build_settings(self.options)

    def logits(self, windows: Float[np.ndarray, "windows time"]) -> Float[np.ndarray, "windows classes"]:
        return self._answers(windows)[0]

    def heat(self, windows: Float[np.ndarray, "windows time"]) -> Float[np.ndarray, "windows rows columns"]:
        """Zhang's heat map of each window, before upsampling."""
        return self._answers(windows)[1]

    def _answers(self, windows: np.ndarray) -> list[np.ndarray]:
        padded = np.pad(windows.astype(np.float32), ((0, -len(windows) % BATCH), (0, 0)))
        answers = [self._network(batch) for batch in padded.reshape(-1, BATCH, padded.shape[1])]
        return [np.concatenate(parts)[: len(windows)] for parts in zip(*answers, strict=True)]

    @cached_property
    def _network(self) -> Any:
        cache_compilations()
        learner = Recipe(self.method, self.settings).learner(self.classes)

        @jax.jit
        def answer(arrays: Arrays, windows: jax.Array) -> tuple[jax.Array, jax.Array]:
            features = learner.features(arrays, to_images(windows, self.settings.input))
            return learner.head(arrays, features), features.mean(-1, dtype=jnp.float32)

        return jax.tree_util.Partial(answer, jax.device_put(self.arrays))

    def __reduce__(self) -> tuple:
        return type(self), (self.method, self.options, self.classes, self.arrays)
