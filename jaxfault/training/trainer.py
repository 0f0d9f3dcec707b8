"""The one trainer: a learner's functions, vmapped over seeds, sharded over devices and compiled once."""

import math
import time
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.sharding import Mesh, NamedSharding, PartitionSpec
from jaxtyping import ArrayLike, Float, Int

from jaxfault.backend import device_memory, tuning
from jaxfault.models.state import Arrays
from jaxfault.training.learner import Learner, State

BY_SEED, WHOLE = PartitionSpec("seed"), PartitionSpec()
# Measured on ResNet-50, and generous for the others.
ACTIVATION_BYTES_PER_PIXEL = 3500


class Trainer:
    """Arrays with a leading axis of seeds are spread over the local devices; the rest are replicated."""

    def __init__(self, learner: Learner, inherited: Arrays, *, seeds: int):
        self.learner, self.compile_seconds = learner, 0.0
        self._mesh = Mesh(jax.local_devices()[:seeds], ("seed",))
        self._inherited = self.replicated({path: inherited[path] for path in learner.inherited})
        self.shared = {path: self._inherited[path] for path in learner.shared}
        self.compiled: dict[Hashable, Any] = {}

    def groups(self, seeds: Sequence[int]) -> list[Sequence[int]]:
        """The seeds in groups of about equal size, each of which fits in memory and gains from being vmapped."""
        learner, settings = self.learner, self.learner.settings
        own = 4 * sum(array.size for path, array in learner.shapes.items() if path not in learner.shared)
        pixels = 0 if learner.fixed_backbone else settings.training.batch_size * settings.input.size**2
        needed = 6 * own + ACTIVATION_BYTES_PER_PIXEL * pixels
        most = self._mesh.size * max(1, min(device_memory() // 2 // needed, tuning().vmapped_bytes // own))
        size = math.ceil(len(seeds) / math.ceil(len(seeds) / most))
        return [seeds[first : first + size] for first in range(0, len(seeds), size)]

    def filled(self, group: Sequence[Any]) -> list[Any]:
        """A value for each seed, with the last repeated until every device has as many."""
        return [*group, *[group[-1]] * (-len(group) % self._mesh.size)]

    def replicated(self, arrays: Any) -> Any:
        return jax.device_put(arrays, NamedSharding(self._mesh, WHOLE))

    def by_seed(self, arrays: Any) -> Any:
        return jax.device_put(arrays, NamedSharding(self._mesh, BY_SEED))

    def start(self, seeds: Sequence[int]) -> State:
        start = jax.vmap(self.learner.start, (0, None))
        return self._bind("start", start, (self.by_seed(np.array(seeds, np.int32)),), (self._inherited,))()

    def encode(self, images: Array | np.ndarray) -> Array:
        if not self.learner.fixed_backbone:
            return self.replicated(images)

        def bind(part: slice) -> Callable[[], Array]:
            return self._bind("encode", self.learner.encode, (), (self.shared, self.replicated(images[part])))

        return self.replicated(_in_halves(bind, len(images), images.size, axis=0))

    def epoch(
        self, state: State, inputs: Array, labels: Array, order: Int[np.ndarray, "seeds rows"]
    ) -> tuple[State, Float[Array, " seeds"]]:
        """Train each seed on the rows in its `order`, without returning to the host. `state` is consumed.

        Returns the new state and the summed loss. A short last batch is a step of its own size, so nothing is dropped
        or padded. The order is padded to the inputs' length, so that one compilation serves every training size.
        """
        size, count = self.learner.settings.training.batch_size, order.shape[1]
        padded = self.by_seed(np.pad(order.astype(np.int32), ((0, 0), (0, len(inputs) - count))))
        carry = state, self.by_seed(np.zeros(len(order), np.float32))
        for first, steps, batch in ((0, count // size, size), (count - count % size, 1, count % size)):
            if steps and batch:
                whole = self.shared, inputs, labels, self.replicated(np.array([first, steps], np.int32))
                carry = self._bind(("steps", batch), self.steps(batch), (carry, padded), whole, donate=True)()
        return carry

    def steps(self, batch: int) -> Callable[..., tuple[State, Array]]:
        """The function that `epoch` compiles: `span[1]` steps of `batch` rows, from position `span[0]` in the order."""
        step = jax.vmap(self.learner.step, (0, None, 0, 0))

        def run(
            carry: tuple[State, Array], order: Array, shared: Arrays, inputs: Array, labels: Array, span: Array
        ) -> Any:
            def advance(index: Array, carry: tuple[State, Array]) -> tuple[State, Array]:
                rows = lax.dynamic_slice_in_dim(order, span[0] + index * batch, batch, axis=1)
                state, loss = step(carry[0], shared, inputs[rows], labels[rows])
                return state, carry[1] + loss * batch

            return lax.fori_loop(0, span[1], advance, carry)

        return run

    def logits(
        self, own: Arrays, inputs: Array, rows: Int[np.ndarray, "seeds rows"]
    ) -> Float[np.ndarray, "seeds rows classes"]:
        # A forward pass already fills the device, so the seeds take turns.
        def run(own: Arrays, rows: Array, shared: Arrays, inputs: Array) -> Array:
            return _each_seed(lambda own, rows: self.learner.logits(shared | own, inputs, rows), own, rows)

        def bind(part: slice) -> Callable[[], Array]:
            return self._bind("logits", run, (own, self.by_seed(rows[:, part].astype(np.int32))), (self.shared, inputs))

        pixels = 0 if self.learner.fixed_backbone else rows.shape[1] * self.learner.settings.input.size**2
        return np.asarray(_in_halves(bind, rows.shape[1], pixels, axis=1))

    def heat(self, own: Arrays, images: ArrayLike, layer: str) -> Float[Array, "seeds images rows columns"]:
        """Zhang's heat map: the mean over channels of a layer's output, for each seed's own images."""

        def run(own: Arrays, images: Array, shared: Arrays) -> Array:
            def one(own: Arrays, images: Array) -> Array:
                return self.learner.features(shared | own, images, layer).mean(-1, dtype=jnp.float32)

            return _each_seed(one, own, images)

        return self._bind(("heat", layer), run, (own, self.by_seed(images)), (self.shared,))()

    def _bind(
        self, name: Hashable, function: Callable, by_seed: tuple, whole: tuple, *, donate: bool = False
    ) -> Callable[[], Any]:
        """The function, compiled for these arguments and ready to run on them."""
        arguments = by_seed + whole
        key = name, *(argument.shape for argument in arguments if isinstance(argument, Array))
        if key not in self.compiled:
            began = time.perf_counter()
            specs = (BY_SEED,) * len(by_seed) + (WHOLE,) * len(whole)
            result = BY_SEED if by_seed else WHOLE
            sharded = jax.shard_map(function, mesh=self._mesh, in_specs=specs, out_specs=result, check_vma=False)
            self.compiled[key] = jax.jit(sharded, donate_argnums=(0,) if donate else ()).lower(*arguments).compile()
            self.compile_seconds += time.perf_counter() - began
        return partial(self.compiled[key], *arguments)


def is_halved(images: int, pixels: int) -> bool:
    return images > 1 and pixels >= tuning().halved_pixels


def _in_halves(bind: Callable[[slice], Callable[[], Array]], count: int, pixels: int, axis: int) -> Array | np.ndarray:
    """A forward pass over `count` images. The halves are equal, and overlap if they must, so one compilation serves."""
    if not is_halved(count, pixels):
        return bind(slice(None))()
    half = math.ceil(count / 2)
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(lambda run: np.asarray(run()), [bind(slice(half)), bind(slice(-half, None))])
    return np.concatenate([first.take(range(count - half), axis), second], axis)


def _each_seed(function: Callable[[Arrays, Array], Array], own: Arrays, items: Array) -> Array:
    if len(items) == 1:  # Spares the loop's copy of the weights.
        return function(*jax.tree.map(lambda array: array[0], (own, items)))[None]
    return lax.map(lambda pair: function(*pair), (own, items))
