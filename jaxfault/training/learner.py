"""A network under a scheme, as pure functions of one seed's arrays."""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import optax
from flax import nnx
from jax import Array
from jaxtyping import Float, Int

from jaxfault.backend import tuning
from jaxfault.models.networks import HEADS, BackboneFactory, Features, Network, feature_shape
from jaxfault.models.state import Arrays, arrays_of, assign, variables_of
from jaxfault.settings.sections import Settings
from jaxfault.training.schemes import BACKBONE, PARTS, Part, Scheme
from jaxfault.transforms.chunks import map_chunks


class State(NamedTuple):
    """What belongs to one seed. Frozen, inherited arrays are not here: all seeds share one copy."""

    weights: Arrays
    statistics: Arrays
    optimiser: optax.OptState


class Learner:
    def __init__(self, settings: Settings, scheme: Scheme, backbone: BackboneFactory, classes: int):
        self.settings = settings
        self.feature_shape = feature_shape(backbone, settings.input.size)
        head = partial(HEADS[settings.model.head], self.feature_shape, classes)
        self._build = lambda rngs: Network(backbone(rngs), head(rngs=rngs))
        self._abstract = nnx.eval_shape(lambda: self._build(nnx.Rngs(0)))
        self._learnable = {path for path, item in variables_of(self._abstract).items() if isinstance(item, nnx.Param)}
        self.shapes = arrays_of(self._abstract)

        self._rates = {part: scheme.rate(part, settings.training) for part in PARTS}
        self.parts = {path: self._part(path) for path in self.shapes}
        self.inherited = [path for path, part in self.parts.items() if part in scheme.inherit]
        self.shared = [path for path in self.inherited if not self._rates[self.parts[path]]]
        # A backbone that no seed changes is run once, and the seeds train on its features.
        self.fixed_backbone = {path for path, part in self.parts.items() if part in BACKBONE} == set(self.shared)
        self._optimiser = optax.multi_transform(
            {part: optax.adam(rate) if rate else optax.set_to_zero() for part, rate in self._rates.items()},
            lambda weights: {path: self.parts[path] for path in weights},
        )

    def _part(self, path: str) -> Part:
        if path.startswith("head."):
            return "head"
        return "convolutions" if f"{path.rpartition('.')[0]}.kernel" in self.shapes else "normalisation"

    def start(self, seed: Int[Array, ""], inherited: Arrays) -> State:
        arrays = arrays_of(self._build(nnx.Rngs(jax.random.key(seed)))) | inherited
        own = {path: array for path, array in arrays.items() if path not in self.shared}
        weights = {path: own.pop(path) for path in list(own) if path in self._learnable}
        return State(weights, own, self._optimiser.init(weights))

    def step(self, state: State, shared: Arrays, inputs: Array, labels: Int[Array, " batch"]) -> tuple[State, Array]:
        """One step of Adam on a batch of encoded inputs, and the batch's mean loss."""

        def objective(weights: Arrays) -> tuple[Array, Arrays]:
            network = self._network(shared | state.statistics | weights, training=True)
            loss = optax.softmax_cross_entropy_with_integer_labels(self._forward(network, inputs), labels).mean()
            arrays = arrays_of(network)
            return loss, {path: arrays[path] for path in state.statistics}

        (loss, statistics), gradients = jax.value_and_grad(objective, has_aux=True)(state.weights)
        # With the backward pass finished first, XLA updates the weights in place instead of copying them.
        gradients = jax.lax.optimization_barrier(gradients)
        updates, optimiser = self._optimiser.update(gradients, state.optimiser, state.weights)
        return State(optax.apply_updates(state.weights, updates), statistics, optimiser), loss

    def encode(self, shared: Arrays, images: Array) -> Array:
        """What `step` and `logits` take: the images, or a fixed backbone's features of them."""
        return self.features(shared, images) if self.fixed_backbone else images

    def logits(self, arrays: Arrays, inputs: Array, rows: Int[Array, " rows"]) -> Float[Array, "rows classes"]:
        def chunk(rows: Array) -> Array:
            return self._forward(self._network(arrays), inputs[rows])

        return map_chunks(chunk, rows, 4096 if self.fixed_backbone else self._most_images)

    def features(self, arrays: Arrays, images: Array, layer: str = "__call__") -> Features:
        def chunk(images: Array) -> Array:
            return getattr(self._network(arrays).backbone, layer)(images.astype(self.settings.training.precision))

        return map_chunks(chunk, images, self._most_images)

    def head(self, arrays: Arrays, features: Features) -> Float[Array, "batch classes"]:
        return self._network(arrays).head(features)

    @property
    def _most_images(self) -> int:
        return tuning().inference_pixels // self.settings.input.size**2

    def _forward(self, network: Network, inputs: Array) -> Array:
        if not self.fixed_backbone:
            inputs = network.backbone(inputs.astype(self.settings.training.precision))
        return network.head(inputs).astype(jnp.float32)

    def _network(self, arrays: Arrays, *, training: bool = False) -> Network:
        network = nnx.clone(self._abstract)
        assign(network, self.shapes | arrays)
        use_running_average = not (training and self._rates["normalisation"])
        network.set_attributes(
            use_running_average=use_running_average, deterministic=not training, raise_if_not_found=False
        )
        return network
