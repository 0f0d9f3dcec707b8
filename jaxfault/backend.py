"""Everything that depends on the kind of device, and JAX's compilation cache."""

import ctypes
import math
import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version

import jax
import psutil
from jax.extend.core import find_top_trace

from jaxfault import __version__
from jaxfault.storage import cache_folder


@dataclass(frozen=True)
class Tuning:
    chunk_floats: int  # Working memory of one step of a transform.
    scalogram_floats: int  # That of a step over short signals, whose many small operations share one core's cache.
    inference_pixels: int  # Pixels in one batch of a forward pass.
    cached_pixels: int  # Pixels in one batch of its early layers, whose maps are the largest.
    halved_pixels: float  # A forward pass over this many runs as two at once, each filling the other's idle moments.
    native_convolution: bool  # Whether XLA's own convolution beats matrix products.
    vmapped_bytes: int  # Seeds gain from being vmapped together until their own weights add up to this.


# A CPU wants each step to stay in its cache; an accelerator wants few, large steps.
CPU = Tuning(
    chunk_floats=2**22,
    scalogram_floats=2**20,
    inference_pixels=2**19,
    cached_pixels=2**17,
    halved_pixels=2**19,
    native_convolution=False,
    vmapped_bytes=2**22,
)
ACCELERATOR = Tuning(
    chunk_floats=2**27,
    scalogram_floats=2**27,
    inference_pixels=2**24,
    cached_pixels=2**24,
    halved_pixels=math.inf,
    native_convolution=True,
    vmapped_bytes=2**32,
)

_chosen: ContextVar[Tuning | None] = ContextVar("tuning", default=None)
with jax.core.eval_context():
    _EagerTrace = type(find_top_trace(()))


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


def is_eager() -> bool:
    """Whether the caller is outside any jit, vmap or grad."""
    return isinstance(find_top_trace(()), _EagerTrace)


@cache
def small_product_options() -> dict[str, str]:
    """Compiler options under which a CPU's small matrix products go to Eigen, which starts them sooner than YNNPACK."""
    options = {"xla_cpu_experimental_ynn_fusion_type": ""}
    try:
        jax.jit(lambda: None).lower().compile(options)
    except jax.errors.JaxRuntimeError:  # XLA may drop an experimental option in any release.
        return {}
    return options


def device_memory() -> int:
    """The bytes that one device can hold."""
    statistics = jax.local_devices()[0].memory_stats()
    return statistics["bytes_limit"] if statistics else psutil.virtual_memory().total // jax.local_device_count()


def environment() -> dict[str, str]:
    """The device and the versions that a result was computed with."""
    devices = jax.local_devices()
    cores = f", {os.process_cpu_count()} cores" if devices[0].platform == "cpu" else ""
    described = {"device": f"{len(devices)} x {devices[0].device_kind}{cores}", "python": platform.python_version()}
    return described | {"jaxfault": __version__} | {name: version(name) for name in ("jax", "flax", "optax", "numpy")}


def cache_compilations() -> None:
    """Keep compiled code between runs, unless JAX has been told where to keep it."""
    if not jax.config.jax_compilation_cache_dir:  # type: ignore[attr-defined]
        jax.config.update("jax_compilation_cache_dir", str(cache_folder() / "compiled"))
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.02)


def reuse_memory() -> None:
    """Have the C library keep freed memory for the next step. For processes that do little but train.

    XLA's CPU backend allocates its scratch space afresh on every call, and glibc hands large blocks back to the system
    at once, so a third of a training step goes on page faults. Call this before JAX starts its threads.
    """
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_max, arena_max = -1, -4, -8
        for option, value in ((trim_threshold, -1), (mmap_max, 0), (arena_max, 1)):
            ctypes.CDLL(None).mallopt(option, value)
