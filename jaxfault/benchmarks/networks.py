"""The `resnet50` and `vgg16` benchmarks: the trainer's own functions, on random weights and images."""

import time
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.flatten_util import ravel_pytree

from jaxfault.backend import ACCELERATOR, tuned_as
from jaxfault.benchmarks.reference import relative_error
from jaxfault.benchmarks.timing import Measurement, Sizes, Work, peak_bytes, race
from jaxfault.models.networks import built_in_backbone
from jaxfault.models.state import Arrays
from jaxfault.settings.sweep import build_settings
from jaxfault.training.learner import Learner
from jaxfault.training.schemes import SCHEMES

CLASSES = 8
# What each job is called, and the scheme that does it.
JOBS = {
    "resnet50": {"inference": "frozen", "BatchNorm-only step": "tfc", "full step": "tfi"},
    "vgg16": {"features": "frozen"},
}
IMAGE_SIZES = {"resnet50": (224,), "vgg16": (64, 224)}


def run(name: str, sizes: Sizes) -> Iterator[Measurement]:
    for size in [sizes.size] if sizes.size else IMAGE_SIZES[name]:
        for job, scheme in JOBS[name].items():
            yield _measure(name, job, scheme, size, sizes)


def random_learner(backbone: str, scheme: str, settings: dict[str, Any]) -> tuple[Learner, Arrays]:
    """A learner, and random arrays for it to inherit, so that nothing needs downloading."""
    build = partial(
        Learner, build_settings(settings), backbone=partial(built_in_backbone, backbone, None), classes=CLASSES
    )
    fresh = jax.jit(lambda: build(SCHEMES["tfs"]).start(jnp.int32(0), {})[:2])()
    learner = build(SCHEMES[scheme])
    return learner, {path: (fresh[0] | fresh[1])[path] for path in learner.inherited}


def _measure(name: str, job: str, scheme: str, size: int, sizes: Sizes) -> Measurement:
    batch, rng = sizes.batch or 16, np.random.default_rng(0)
    images, labels = jnp.asarray(rng.random((batch, size, size), np.float32)), jnp.arange(batch) % CLASSES
    learner, inherited = random_learner(name, scheme, {"input.size": size, "training.precision": sizes.precision})
    shared, start = {path: inherited[path] for path in learner.shared}, jax.jit(learner.start)

    def work(state: Any, shared: Arrays, images: jax.Array) -> tuple[Any, jax.Array]:
        if learner.fixed_backbone:
            return state, learner.encode(shared, images)
        return learner.step(state, shared, images, labels)

    def checked(state: Any, result: jax.Array) -> np.ndarray:
        """The features, or after a step the loss and the new statistics."""
        return np.asarray(result if learner.fixed_backbone else ravel_pytree((result, state.statistics))[0], np.float32)

    state, began = jax.block_until_ready(start(0, inherited)), time.perf_counter()
    compiled = jax.jit(work, donate_argnums=0).lower(state, shared, images).compile()
    state, result = jax.block_until_ready(compiled(state, shared, images))
    cold, first = time.perf_counter() - began, checked(state, result)

    def ours() -> None:
        nonlocal state
        state, _ = jax.block_until_ready(compiled(state, shared, images))

    peer = partial(_pytorch, name, learner, inherited, np.asarray(images), np.asarray(labels))
    times = race(ours, {"PyTorch": peer}, sizes.repeats)

    # The reference, and the count of operations, are those of XLA's own convolution in full float32.
    learner.settings = replace(learner.settings, training=replace(learner.settings.training, precision="float32"))
    with tuned_as(ACCELERATOR), jax.default_matmul_precision("highest"):
        state = start(0, inherited)
        plain = jax.jit(work).lower(state, shared, images)
        expected = checked(*plain.compile()(state, shared, images))
    operations = plain.cost_analysis() or plain.compile().cost_analysis()
    share = operations["flops"] / times["warm"] / matmul_rate(sizes.precision)  # type: ignore[index]
    case, error = f"{job}, {batch} x {size} px", relative_error(first, expected)
    return Measurement(name, case, cold, peak_bytes=peak_bytes(compiled), error=error, matmul_share=share, **times)


@cache
def matmul_rate(precision: str) -> float:
    """The device's operations per second on one large matrix product."""
    side = 2048 if jax.default_backend() == "cpu" else 8192
    matrix, multiply = jnp.ones((side, side), precision), jax.jit(jnp.matmul)
    return 2 * side**3 / race(lambda: multiply(matrix, matrix).block_until_ready(), {}, 9)["warm"]


def _pytorch(name: str, learner: Learner, inherited: Arrays, images: np.ndarray, labels: np.ndarray) -> list[Work]:
    from jaxfault.benchmarks import torch_networks

    state = jax.jit(learner.start)(0, inherited)
    arrays = jax.device_get(inherited | state.weights | state.statistics)
    trained = [] if learner.fixed_backbone else list(state.weights)
    return torch_networks.ways(name, arrays, trained, images, labels, learner.settings.training.precision)
