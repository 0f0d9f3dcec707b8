import gc
from dataclasses import replace

import jax
import numpy as np
import pytest
from tiny import TinyBackbone

from jaxfault import InputError, Scheme
from jaxfault.backend import ACCELERATOR, CPU, tuned_as
from jaxfault.evaluation.splits import Sides
from jaxfault.settings.sweep import build_settings
from jaxfault.training import checkpoints
from jaxfault.training.learner import Learner
from jaxfault.training.loop import fit
from jaxfault.training.recipes import Recipe
from jaxfault.training.schemes import SCHEMES
from jaxfault.training.trainer import Trainer
from jaxfault.transforms.images import to_images

LABELS = np.arange(40) % 2
IMAGES = np.random.default_rng(0).random((40, 16, 16), np.float32) * (1 + LABELS[:, None, None]).astype(np.float32) / 2


def make(scheme="tfs", seeds=1, **options):
    values = {"input.size": 16, "training": {"epochs": 4, "batch_size": 8, "learning_rate": 0.02} | options}
    learner = Learner(
        build_settings(values), SCHEMES.get(scheme) if isinstance(scheme, str) else scheme, TinyBackbone, 2
    )
    rng = np.random.default_rng(1)
    inherited = {path: rng.random(array.shape, np.float32) for path, array in learner.shapes.items()}
    return Trainer(learner, inherited, seeds=seeds), inherited


def sides(seed, validation=0):
    rows = np.random.default_rng(seed).permutation(40)
    return Sides(rows[:19], rows[19 : 19 + validation], rows[19 + validation :])


def train(trainer, seeds, labels=LABELS, validation=0, **options):
    return fit(trainer, trainer.encode(IMAGES), labels, [sides(seed, validation) for seed in seeds], seeds, **options)


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
def test_it_learns_with_float32_weights_and_statistics(precision):
    fitted = train(make(epochs=25, precision=precision)[0], [0])
    assert fitted.loss[0, -1] < fitted.loss[0, 0] / 3 and fitted.test_accuracy[0, -1] > 0.9
    assert {array.dtype for array in fitted.arrays.values()} == {np.dtype("float32")}


@pytest.mark.parametrize("scheme", ["tfs", "tfc", "frozen"])
def test_a_vmapped_seed_follows_its_solo_run(scheme):
    trainer, _ = make(scheme)
    together, alone = train(trainer, [3, 4, 5]), train(trainer, [4])
    np.testing.assert_allclose(together.loss[1], alone.loss[0], rtol=1e-4)
    np.testing.assert_allclose(together.test_logits[1], alone.test_logits[0], atol=1e-3)
    assert not np.allclose(together.loss[0], together.loss[1])


def test_a_fit_needs_no_program_beyond_those_expected():
    (trainer, _), split = make(), sides(0, validation=5)
    rows = split.train[None], split.validation[None], split.test[None]
    trainer.expect([0], trainer.encode(IMAGES), trainer.replicated(LABELS.astype(np.int32)), *rows)
    expected = set(trainer.programs.compiled)
    train(trainer, [0], validation=5)
    assert set(trainer.programs.compiled) == expected and gc.isenabled()


def test_the_same_seed_gives_the_same_results_twice():
    first, second = (train(make()[0], [1, 2]) for _ in range(2))
    np.testing.assert_array_equal(first.test_logits, second.test_logits)


def test_frozen_kernels_are_shared_and_unchanged_while_the_rest_trains():
    trainer, inherited = make("tfc")
    fitted, kernel = train(trainer, [0, 1]), "backbone.convolution.kernel"
    assert kernel not in fitted.arrays
    np.testing.assert_array_equal(trainer.shared[kernel], inherited[kernel])
    assert (fitted.arrays["backbone.norm.scale"] != 1).all() and (fitted.arrays["backbone.norm.mean"] != 0).all()


def test_frozen_parts_of_a_seeds_own_are_bit_identical_after_training():
    trainer, _ = make(Scheme(rates={"convolutions": 0, "normalisation": 0}))
    start, fitted = trainer.start([0]), train(trainer, [0])
    for path, before in (start.weights | start.statistics).items():
        assert np.array_equal(before, fitted.arrays[path]) == path.startswith("backbone"), path


def test_each_part_moves_at_its_own_rate():
    trainer, inherited = make("tfi", epochs=1, batch_size=32, convolution_rate=0.001)
    fitted, kernel = train(trainer, [0]), "backbone.convolution.kernel"
    # Adam's first step is its learning rate.
    assert np.abs(fitted.arrays[kernel] - inherited[kernel]).max() == pytest.approx(0.001, rel=0.01)
    assert np.abs(fitted.arrays["backbone.norm.scale"] - 1).max() == pytest.approx(0.02, rel=0.01)


def test_an_epoch_is_plain_steps_over_every_row_with_a_short_last_batch():
    trainer, _ = make()
    order, expected = sides(0).train, trainer.learner.start(0, {})
    for rows in (order[:8], order[8:16], order[16:]):
        expected, _ = jax.jit(trainer.learner.step)(expected, {}, IMAGES[rows], LABELS[rows])
    start = trainer.start([0])
    state, _ = trainer.epoch(start, trainer.encode(IMAGES), trainer.replicated(LABELS), order[None])
    assert all(array.is_deleted() for array in start.weights.values()), "the buffers should be donated"
    for path, array in (expected.weights | expected.statistics).items():
        np.testing.assert_allclose((state.weights | state.statistics)[path][0], array, atol=1e-4)


def test_the_validation_rows_choose_the_epoch_and_the_test_rows_nothing():
    trainer, _ = make(epochs=8)
    labels, split = LABELS.copy(), sides(0, 10)
    labels[split.validation] ^= 1  # So the best epoch on these is an early one.
    fitted = train(trainer, [0], labels, validation=10)
    epoch = fitted.epoch[0]
    assert epoch < 8 and fitted.validation_accuracy[0, epoch - 1] == fitted.validation_accuracy.max()
    assert (fitted.test_logits[0].argmax(1) == labels[split.test]).mean() == fitted.test_accuracy[0, epoch - 1]
    labels[split.test] ^= 1
    np.testing.assert_array_equal(train(trainer, [0], labels, validation=10).test_logits, fitted.test_logits)


def test_testing_less_often_still_tests_the_last_epoch():
    tested = ~np.isnan(train(make(epochs=5, test_every=2)[0], [0]).test_accuracy[0])
    assert tested.tolist() == [False, True, False, True, True]


def test_resuming_from_a_checkpoint_is_exact(tmp_path):
    trainer, _ = make(checkpoint_seconds=0)
    unbroken = train(trainer, [0, 1], validation=5, checkpoint=tmp_path)
    assert checkpoints.latest(tmp_path) == 3
    advances = []
    resumed = train(trainer, [0, 1], validation=5, checkpoint=tmp_path, on_epochs=advances.append)
    assert advances == [3, 1]
    np.testing.assert_array_equal(resumed.test_logits, unbroken.test_logits)
    np.testing.assert_array_equal(resumed.loss, unbroken.loss)


@pytest.mark.parametrize("scheme", ["tfs", "frozen"])
@pytest.mark.parametrize("count", [1, 7, 8])
def test_a_forward_pass_in_halves_gives_every_row_its_own_answer(scheme, count):
    def logits():
        trainer, _ = make(scheme, seeds=2)
        state, rows = trainer.start([0, 1]), np.stack([np.arange(count), np.arange(count)[::-1]])
        return trainer.logits(state.weights | state.statistics, trainer.encode(IMAGES[:count]), rows)

    with tuned_as(replace(CPU, halved_pixels=1)):
        halved = logits()
    np.testing.assert_allclose(halved, logits(), rtol=1e-5, atol=1e-6)


def test_seeds_go_in_even_groups_when_memory_is_short(monkeypatch):
    trainer, _ = make()
    assert trainer.groups([0, 1, 2, 3, 4]) == [[0, 1, 2, 3, 4]]
    monkeypatch.setattr("jaxfault.training.trainer.device_memory", lambda: 60e6)
    assert trainer.groups([0, 1, 2, 3, 4]) == [[0, 1, 2], [3, 4]]


@pytest.mark.parametrize(
    "options", [{"start": "imagenet"}, {"inherit": ("convolutions",)}, {"rates": {"neck": 1}}, {"rates": {"head": -1}}]
)
def test_a_nonsensical_scheme_is_refused(options):
    with pytest.raises(InputError):
        Scheme(**options)


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
def test_the_transform_and_a_training_step_lower_for_cuda_and_tpu(precision):
    with tuned_as(ACCELERATOR):
        recipe = Recipe("tfs", build_settings({"model.stages": 2, "training.precision": precision}))
        learner = recipe.learner(9)

        def train_step(state, windows, labels):
            images = to_images(windows, recipe.settings.input)
            return jax.vmap(learner.step, (0, None, None, None))(state, {}, images, labels)[1]

        state = jax.eval_shape(jax.vmap(lambda seed: learner.start(seed, {})), np.arange(5))
        batch = np.zeros((16, 1200), np.float32), np.zeros(16, np.int32)
        exported = jax.export.export(jax.jit(train_step), platforms=("cuda", "tpu"))(state, *batch)
    assert "stablehlo.convolution" in exported.mlir_module()
