"""The one trainer: a learner's functions, vmapped over seeds, sharded over devices and compiled once."""

import math
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.sharding import Mesh, NamedSharding
from jaxtyping import ArrayLike, Float, Int

from jaxfault.backend import device_memory, tuning
from jaxfault.models.state import Arrays
from jaxfault.training.learner import Learner, State
from jaxfault.training.programs import BY_SEED, WHOLE, Call, Programs
from jaxfault.transforms.chunks import chunks

# Measured on ResNet-50, and generous for the others.
ACTIVATION_BYTES_PER_PIXEL = 3500


class Span(NamedTuple):
    """Steps of one batch size, from position `first` in an epoch's order."""

    first: int
    steps: int
    batch: int


class Trainer:
    """Arrays with a leading axis of seeds are spread over the local devices; the rest are replicated."""

    def __init__(self, learner: Learner, inherited: Arrays, *, seeds: int):
        self.learner = learner
        self._mesh = Mesh(jax.local_devices()[:seeds], ("seed",))
        self._inherited = self.replicated({path: inherited[path] for path in learner.inherited})
        self.shared = {path: self._inherited[path] for path in learner.shared}
        self.programs = Programs(self._mesh)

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
        return self.programs.ready(self._start_call(seeds))()

    def _start_call(self, seeds: Sequence[int]) -> Call:
        start = jax.vmap(self.learner.start, (0, None))
        return Call("start", start, (self.by_seed(np.array(seeds, np.int32)),), (self._inherited,))

    def expect(
        self, seeds: Sequence[int], inputs: Array, labels: Array, order: np.ndarray, *judged: np.ndarray
    ) -> None:
        """Have XLA compile, all at once, `start`, an `epoch` in this order and the `logits` of each set of rows."""
        state = self.programs.expect(self._start_call(seeds))
        for span in self._spans(order):
            self.programs.expect(self._step_call((state, self._no_loss(len(seeds))), inputs, labels, order, span))
        for rows in judged:
            if rows.size:
                self.programs.expect(self._logit_calls(state.weights | state.statistics, inputs, rows)[0])

    def encode(self, images: Array | np.ndarray) -> Array:
        if not self.learner.fixed_backbone:
            return self.replicated(images)
        parts = (self.replicated(images[part]) for part in halves(len(images), images.size))
        calls = [Call("encode", self.learner.encode, (), (self.shared, part)) for part in parts]
        return self.replicated(self._joined(calls, len(images), axis=0))

    def epoch(
        self, state: State, inputs: Array, labels: Array, order: Int[np.ndarray, "seeds rows"]
    ) -> tuple[State, Float[Array, " seeds"]]:
        """Train each seed on the rows in its `order`, without returning to the host. `state` is consumed.

        Returns the new state and the summed loss. A short last batch is a step of its own size, so nothing is dropped
        or padded. The order is padded to the inputs' length, so that one compilation serves every training size.
        """
        carry = state, self._no_loss(len(order))
        for span in self._spans(order):
            carry = self.programs.ready(self._step_call(carry, inputs, labels, order, span))()
        return carry

    def _no_loss(self, seeds: int) -> Array:
        return self.by_seed(np.zeros(seeds, np.float32))

    def _spans(self, order: np.ndarray) -> list[Span]:
        size, count = self.learner.settings.training.batch_size, order.shape[1]
        full, short = Span(0, count // size, size), Span(count - count % size, 1, count % size)
        return [span for span in (full, short) if span.steps and span.batch]

    def _step_call(
        self, carry: tuple[State, Array], inputs: Array, labels: Array, order: np.ndarray, span: Span
    ) -> Call:
        padded = self.by_seed(np.pad(order.astype(np.int32), ((0, 0), (0, len(inputs) - order.shape[1]))))
        whole = self.shared, inputs, labels, self.replicated(np.array([span.first, span.steps], np.int32))
        return Call(("steps", span.batch), self.steps(span.batch), (carry, padded), whole, consumes_first=True)

    def steps(self, batch: int) -> Callable[..., tuple[State, Array]]:
        """The function that `epoch` compiles: `span[1]` steps of `batch` rows, from position `span[0]` in the order."""

        def run(
            carry: tuple[State, Array], order: Array, shared: Arrays, inputs: Array, labels: Array, span: Array
        ) -> Any:
            def train(carry: tuple[State, Array], order: Array) -> tuple[State, Array]:
                def advance(index: Array, carry: tuple[State, Array]) -> tuple[State, Array]:
                    rows = lax.dynamic_slice_in_dim(order, span[0] + index * batch, batch)
                    state, loss = self.learner.step(carry[0], shared, inputs[rows], labels[rows])
                    return state, carry[1] + loss * batch

                return lax.fori_loop(0, span[1], advance, carry)

            return _each_seed(train, carry, order, together=True)

        return run

    def logits(
        self, own: Arrays, inputs: Array, rows: Int[np.ndarray, "seeds rows"]
    ) -> Float[np.ndarray, "seeds rows classes"]:
        return np.asarray(self._joined(self._logit_calls(own, inputs, rows), rows.shape[1], axis=1))

    def _logit_calls(self, own: Arrays, inputs: Array, rows: np.ndarray) -> list[Call]:
        # A forward pass already fills the device, so the seeds take turns.
        def run(own: Arrays, rows: Array, shared: Arrays, inputs: Array) -> Array:
            return _each_seed(lambda own, rows: self.learner.logits(shared | own, inputs, rows), own, rows)

        pixels = 0 if self.learner.fixed_backbone else rows.shape[1] * self.learner.settings.input.size**2
        parts = (self.by_seed(rows[:, part].astype(np.int32)) for part in halves(rows.shape[1], pixels))
        return [Call("logits", run, (own, part), (self.shared, inputs)) for part in parts]

    def heat(self, own: Arrays, images: ArrayLike, layer: str) -> Float[Array, "seeds images rows columns"]:
        """Zhang's heat map: the mean over channels of a layer's output, for each seed's own images."""

        def run(own: Arrays, images: Array, shared: Arrays) -> Array:
            def one(own: Arrays, images: Array) -> Array:
                return self.learner.features(shared | own, images, layer).mean(-1, dtype=jnp.float32)

            return _each_seed(one, own, images)

        return self.programs.ready(Call(("heat", layer), run, (own, self.by_seed(images)), (self.shared,)))()

    def _joined(self, calls: list[Call], count: int, *, axis: int) -> Array | np.ndarray:
        """The result over `count` images of one call, or of the two `halves`, which run at once."""
        runs = [self.programs.ready(call) for call in calls]
        if len(runs) == 1:
            return runs[0]()
        with ThreadPoolExecutor(2) as pool:
            first, second = pool.map(lambda run: np.asarray(run()), runs)
        return np.concatenate([first.take(range(count // 2), axis), second], axis)


def halves(images: int, pixels: int) -> list[slice]:
    """The parts of a forward pass, if it is worth halving. They overlap if they must, so one compilation serves."""
    return chunks(images, math.ceil(images / 2)) if pixels >= tuning().halved_pixels else [slice(None)]


def _each_seed(function: Callable[[Any, Array], Any], own: Any, items: Array, *, together: bool = False) -> Any:
    """Map over the seeds, all at once or in turn. A lone seed needs neither, which spares copies and tracing."""
    if len(items) == 1:
        result = function(*jax.tree.map(lambda array: lax.squeeze(array, [0]), (own, items)))
        return jax.tree.map(lambda array: lax.expand_dims(array, [0]), result)
    return jax.vmap(function)(own, items) if together else lax.map(lambda pair: function(*pair), (own, items))
