"""Everything that depends on the kind of device, and JAX's compilation cache."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

import jax
import psutil

from jaxfault.storage import cache_folder


@dataclass(frozen=True)
class Tuning:
    chunk_floats: int  # Working memory of one step of a transform.
    inference_pixels: int  # Pixels in one batch of a forward pass.
    native_convolution: bool  # Whether XLA's own convolution beats matrix products.
    most_seeds: int  # How many seeds gain from being vmapped together.


# A CPU wants each step to stay in its cache; an accelerator wants few, large steps.
CPU = Tuning(chunk_floats=2**23, inference_pixels=2**17, native_convolution=False, most_seeds=8)
ACCELERATOR = Tuning(chunk_floats=2**27, inference_pixels=2**24, native_convolution=True, most_seeds=32)

_chosen: ContextVar[Tuning | None] = ContextVar("tuning", default=None)


def tuning() -> Tuning:
    return _chosen.get() or (CPU if jax.default_backend() == "cpu" else ACCELERATOR)


@contextmanager
def tuned_as(choice: Tuning) -> Iterator[None]:
    """Trace as for another kind of device, to export for it or to compare with it."""
    token = _chosen.set(choice)
    jax.clear_caches()  # Traces made under one tuning must not serve another.
    try:
        yield
    finally:
        _chosen.reset(token)
        jax.clear_caches()


def device_memory() -> int:
    """The bytes that one device can hold."""
    statistics = jax.local_devices()[0].memory_stats()
    return statistics["bytes_limit"] if statistics else psutil.virtual_memory().total // jax.local_device_count()


def cache_compilations() -> None:
    """Keep compiled code between runs, unless JAX has been told where to keep it."""
    if not jax.config.jax_compilation_cache_dir:  # type: ignore[attr-defined]
        jax.config.update("jax_compilation_cache_dir", str(cache_folder() / "compiled"))
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.02)
