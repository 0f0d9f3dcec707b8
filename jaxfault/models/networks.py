"""A backbone and a head, put together."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from flax import nnx
from jax import Array, lax
from jaxtyping import Float

from jaxfault.errors import InputError
from jaxfault.models.products import product
from jaxfault.models.resnet import DEPTHS, ResNet50
from jaxfault.models.vgg import SMALL_CNN_WIDTHS, VGG16_WIDTHS, ConvolutionStack

# Builds a module that maps grey images (batch, height, width) to features (batch, rows, columns, channels).
type BackboneFactory = Callable[[nnx.Rngs], Any]
type Features = Float[Array, "batch rows columns channels"]

STAGES = {"resnet50": len(DEPTHS), "vgg16": len(VGG16_WIDTHS), "cnn": len(SMALL_CNN_WIDTHS)}
HIDDEN_UNITS = 512


def built_in_backbone(name: str, stages: int | None, rngs: nnx.Rngs) -> nnx.Module:
    if stages and stages > STAGES[name]:
        raise InputError(f"model.stages is {stages}, but {name} has {STAGES[name]}; lower it")
    if name == "resnet50":
        return ResNet50(stages=stages or STAGES[name], rngs=rngs)
    return ConvolutionStack((VGG16_WIDTHS if name == "vgg16" else SMALL_CNN_WIDTHS)[:stages], rngs=rngs)


class Dense(nnx.Module):
    def __init__(self, inputs: int, outputs: int, *, rngs: nnx.Rngs):
        uniform = partial(jax.random.uniform, minval=-(inputs**-0.5), maxval=inputs**-0.5)  # As in PyTorch.
        self.kernel = nnx.Param(uniform(rngs.params(), (inputs, outputs)))
        self.bias = nnx.Param(uniform(rngs.params(), (outputs,)))

    def __call__(self, rows: Float[Array, "batch inputs"]) -> Float[Array, "batch outputs"]:
        return product(rows, self.kernel[...]) + self.bias[...][None]


class LinearHead(nnx.Module):
    """Zhang's: the mean over the image, then one layer."""

    def __init__(self, shape: tuple[int, ...], classes: int, *, rngs: nnx.Rngs):
        self.output = Dense(shape[-1], classes, rngs=rngs)

    def __call__(self, features: Features) -> Float[Array, "batch classes"]:
        # The barrier keeps XLA from fusing the backbone's last product into this mean, which makes it slow.
        return self.output(lax.optimization_barrier(features).mean((1, 2), dtype=jnp.float32))


class DenseHead(nnx.Module):
    """Gbashi's: the flattened map, 512 rectified units, and for two classes a single sigmoid unit."""

    def __init__(self, shape: tuple[int, ...], classes: int, *, rngs: nnx.Rngs):
        self.hidden = Dense(math.prod(shape), HIDDEN_UNITS, rngs=rngs)
        self.output = Dense(HIDDEN_UNITS, 1 if classes == 2 else classes, rngs=rngs)

    def __call__(self, features: Features) -> Float[Array, "batch classes"]:
        logits = self.output(jax.nn.relu(self.hidden(features.reshape(len(features), -1).astype(jnp.float32))))
        # The softmax of (0, z) is the sigmoid of z, so one loss serves both.
        return jnp.pad(logits, ((0, 0), (1, 0))) if logits.shape[1] == 1 else logits


HEADS = {"linear": LinearHead, "dense": DenseHead}


class Network(nnx.Module):
    def __init__(self, backbone: Any, head: Any):
        self.backbone, self.head = backbone, head


def feature_shape(backbone: BackboneFactory, size: int) -> tuple[int, ...]:
    """The backbone's (rows, columns, channels) for images of this size."""
    shape = jax.eval_shape(lambda: backbone(nnx.Rngs(0))(jnp.zeros((1, size, size)))).shape
    if len(shape) != 4:
        raise InputError(f"the backbone returned shape {shape}; it must return (batch, rows, columns, channels)")
    if not all(shape):
        raise InputError(f"input.size {size} is too small for the backbone; raise it, or lower model.stages")
    return shape[1:]
