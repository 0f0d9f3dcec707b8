"""The `resnet50` and `vgg16` benchmarks: the trainer's own functions, on random weights and images."""

import time
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxfault.backend import ACCELERATOR, tuned_as
from jaxfault.benchmarks.reference import relative_error
from jaxfault.benchmarks.timing import Measurement, Sizes, Work, peak_bytes, race
from jaxfault.models.networks import built_in_backbone
from jaxfault.models.state import Arrays
from jaxfault.settings.sweep import build_settings
from jaxfault.training.learner import Learner, State
from jaxfault.training.schemes import SCHEMES
from jaxfault.training.trainer import Trainer, halves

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
    settings = {"input.size": size, "training.precision": sizes.precision, "training.batch_size": batch}
    learner, inherited = random_learner(name, scheme, settings)
    trainer = Trainer(learner, inherited, seeds=1)
    state, inputs = jax.block_until_ready(trainer.start([0])), trainer.replicated(images)
    targets = trainer.replicated(labels)

    def ours() -> Any:
        nonlocal state
        if learner.fixed_backbone:
            return trainer.encode(inputs).block_until_ready()
        state, loss = jax.block_until_ready(trainer.epoch(state, inputs, targets, np.arange(batch)[None]))
        return loss, state.statistics

    before, began = set(trainer.programs.compiled), time.perf_counter()
    first = ours()
    cold, first = time.perf_counter() - began, _flat(first)
    peer = partial(_pytorch, name, learner, inherited, np.asarray(images), np.asarray(labels))
    times = race(ours, {"PyTorch": peer}, sizes.repeats)
    (compiled,) = (program.code.result() for key, program in trainer.programs.compiled.items() if key not in before)

    expected, operations = _reference(learner, inherited, images, labels)
    memory = peak_bytes(compiled, at_once=len(halves(batch, images.size)) if learner.fixed_backbone else 1)
    case, share = f"{job}, {batch} x {size} px", operations / times["warm"] / matmul_rate(sizes.precision)
    return Measurement(
        name, case, cold, peak_bytes=memory, error=relative_error(first, expected), matmul_share=share, **times
    )


def _reference(learner: Learner, inherited: Arrays, images: Array, labels: Array) -> tuple[np.ndarray, float]:
    """By XLA's own convolution in full float32: the features, or a step's summed loss and statistics; and its cost."""
    learner.settings = replace(learner.settings, training=replace(learner.settings.training, precision="float32"))

    def work(state: State, shared: Arrays, images: Array) -> Any:
        return learner.encode(shared, images) if learner.fixed_backbone else learner.step(state, shared, images, labels)

    with tuned_as(ACCELERATOR), jax.default_matmul_precision("highest"):
        arguments = jax.jit(learner.start)(0, inherited), {path: inherited[path] for path in learner.shared}, images
        lowered = jax.jit(work).lower(*arguments)
        compiled = lowered.compile()
        result = compiled(*arguments)
    costs: Any = lowered.cost_analysis() or compiled.cost_analysis()
    return _flat(result if learner.fixed_backbone else (result[1] * len(images), result[0].statistics)), costs["flops"]


def _flat(arrays: Any) -> np.ndarray:
    return np.concatenate([np.asarray(array, np.float32).ravel() for array in jax.tree.leaves(arrays)])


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
