"""Functions sharded by seed and compiled once. XLA compiles them in the background, several at a time."""

import gc
import time
from collections.abc import Callable, Hashable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

import jax
from jax import Array
from jax.sharding import Mesh, NamedSharding, PartitionSpec
from jax.stages import Compiled

BY_SEED, WHOLE = PartitionSpec("seed"), PartitionSpec()


class Call(NamedTuple):
    """A function and its arguments: first those with a leading axis of seeds, then those that every device has whole.

    Calls share their code if they have one name, and the arguments that are plain arrays have the same shapes.
    """

    name: Hashable
    function: Callable
    by_seed: tuple
    whole: tuple
    consumes_first: bool = False

    @property
    def key(self) -> Hashable:
        return self.name, *(argument.shape for argument in self.by_seed + self.whole if isinstance(argument, Array))


class Program(NamedTuple):
    code: Future[Compiled]
    result_shapes: Any


class Programs:
    def __init__(self, mesh: Mesh):
        self.seconds = 0.0  # For which the caller traced, or waited for XLA.
        self.compiled: dict[Hashable, Program] = {}
        self._mesh, self._compilers = mesh, ThreadPoolExecutor()

    def expect(self, call: Call) -> Any:
        """Leave the call compiling. Returns its result's shapes, which may stand in a later call's nested arguments."""
        if call.key in self.compiled:
            return self.compiled[call.key].result_shapes
        specs = (BY_SEED,) * len(call.by_seed) + (WHOLE,) * len(call.whole)
        result = BY_SEED if call.by_seed else WHOLE
        sharded = jax.shard_map(call.function, mesh=self._mesh, in_specs=specs, out_specs=result, check_vma=False)
        with self._timed(), _without_collection():
            lowered = jax.jit(sharded, donate_argnums=(0,) * call.consumes_first).lower(*call.by_seed, *call.whole)
        sharding = NamedSharding(self._mesh, result)
        shapes = jax.tree.map(lambda shape: shape.update(sharding=sharding), lowered.out_info)
        self.compiled[call.key] = Program(self._compilers.submit(lowered.compile), shapes)
        return shapes

    def ready(self, call: Call) -> Callable[[], Any]:
        """The call, compiled and bound to its arguments."""
        self.expect(call)
        with self._timed():
            return partial(self.compiled[call.key].code.result(), *call.by_seed, *call.whole)

    @contextmanager
    def _timed(self) -> Iterator[None]:
        began = time.perf_counter()
        yield
        self.seconds += time.perf_counter() - began


@contextmanager
def _without_collection() -> Iterator[None]:
    """Tracing keeps most of the objects that it makes, and looking through them for garbage takes a quarter longer."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if collecting:
            gc.enable()
