"""A backbone and a study small enough to train in a test."""

import jax
from flax import nnx

from jaxfault.models.layers import BatchNorm, Convolution


class TinyBackbone(nnx.Module):
    def __init__(self, rngs):
        self.convolution, self.norm = Convolution(3, 8, 3, stride=2, rngs=rngs), BatchNorm(8)

    def __call__(self, images):
        return jax.nn.relu(self.norm(self.convolution.on_grey(images))).transpose(2, 0, 1, 3)


STUDY = {
    "methods": ["tfs"],
    "baselines": "none",
    "seeds": 2,
    "data.where.label": ["healthy", "outer-race", "gear-tooth"],
    "split.train": 7,
    "input.size": 16,
    "model.backbone": "cnn",
    "model.stages": 1,
    "training.epochs": 3,
    "training.learning_rate": 0.01,
    "source.name": "simulated-source",
    "source.epochs": 1,
    "evaluation.heat_maps": 0,
}


def flags(settings):
    return [
        str(word)
        for key, value in settings.items()
        for word in (f"--{key}", *(value if isinstance(value, list) else [value]))
    ]
