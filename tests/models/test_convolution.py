from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from flax import nnx
from jax import lax

from jaxfault.backend import ACCELERATOR, tuned_as
from jaxfault.benchmarks.reference import relative_error
from jaxfault.models import convolution
from jaxfault.models.layers import IMAGENET_DEVIATION, IMAGENET_MEAN, BatchNorm, Convolution
from jaxfault.models.pooling import max_pool
from jaxfault.models.products import product
from jaxfault.models.resnet import ResNet50
from jaxfault.models.winograd import FOURS, PAIR, STRIDED, winograd


def plain(maps, kernel, stride):
    margin = [(len(kernel) // 2,) * 2] * 2
    maps, kernel = maps.transpose(2, 3, 0, 1), kernel.transpose(3, 2, 0, 1)
    return lax.conv(maps, kernel, (stride, stride), margin, precision="highest").transpose(2, 3, 0, 1)


def normal(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


def assert_same_with_gradients(ours, theirs, *arguments):
    def both(function):
        result, pull_back = jax.vjp(function, *arguments)
        return result, *pull_back(jnp.asarray(normal(*result.shape, seed=9)))

    for mine, expected in zip(*jax.jit(lambda: (both(ours), both(theirs)))(), strict=True):
        assert mine.shape == expected.shape
        assert relative_error(mine, expected) < 1e-5


SHAPES = [(8, 8, 5, 3, 1), (7, 10, 5, 3, 1), (2, 2, 5, 3, 1), (1, 1, 5, 3, 1), (9, 8, 5, 3, 2), (7, 8, 5, 1, 2)]
SHAPES += [(6, 6, 5, 1, 1), (13, 12, 1, 7, 2), (6, 5, 1, 3, 1), (4, 4, 5, 3, 2), (14, 14, 72, 3, 1)]


@pytest.mark.parametrize("name", ["native", "patches", "convolve"])
@pytest.mark.parametrize(("height", "width", "channels", "size", "stride"), SHAPES)
def test_every_lowering_matches_lax_conv(name, height, width, channels, size, stride):
    assert_same_with_gradients(
        lambda maps, kernel: getattr(convolution, name)(maps, kernel, stride),
        lambda maps, kernel: plain(maps, kernel, stride),
        normal(height, width, 3, channels),
        normal(size, size, channels, 4, seed=1),
    )


TILED = [(algorithm, size) for algorithm in (FOURS, STRIDED) for size in ((8, 4), (7, 10), (9, 1), (1, 1))]


@pytest.mark.parametrize(("algorithm", "size"), [*TILED, (PAIR, (2, 2)), (PAIR, (1, 2)), (PAIR, (1, 1))])
def test_every_fast_algorithm_matches_lax_conv(algorithm, size):
    ours, theirs = partial(winograd, algorithm=algorithm), partial(plain, stride=algorithm.stride)
    assert_same_with_gradients(ours, theirs, normal(*size, 3, 5), normal(3, 3, 5, 4, seed=1))


@pytest.mark.parametrize("kernel_axis", [0, None])
def test_fast_convolutions_of_vmapped_seeds(kernel_axis):
    kernels, ways = normal(2, 3, 3, 5, 4, seed=1), (partial(winograd, algorithm=FOURS), partial(plain, stride=1))
    ours, theirs = (jax.vmap(way, (0, kernel_axis)) for way in ways)
    assert_same_with_gradients(ours, theirs, normal(2, 6, 7, 3, 5), kernels if kernel_axis == 0 else kernels[0])


@pytest.mark.parametrize("shape", [(3, 1024, 5), (3, 1030, 5), (70, 1024, 5), (70, 9, 2)])
def test_every_form_of_the_product_matches_matmul(shape):
    assert_same_with_gradients(product, jnp.matmul, normal(*shape[:2]), normal(*shape[1:], seed=1))


@pytest.mark.parametrize(("side", "stride"), [(1, 1), (2, 1), (3, 1), (2, 2), (4, 2)])
def test_no_algorithm_is_chosen_that_does_more_work_than_patches(side, stride):
    def operations(way):
        traced = jax.jit(partial(way, stride=stride)).trace(normal(side, side, 512, 64), normal(3, 3, 64, 64))
        return traced.lower().cost_analysis()["flops"]

    assert operations(convolution.convolve) <= operations(convolution.patches)


def test_a_grey_image_is_convolved_as_three_normalised_channels():
    layer, images = Convolution(3, 4, 7, stride=2, rngs=nnx.Rngs(0)), np.abs(normal(2, 12, 11))
    coloured = (images.transpose(1, 2, 0)[..., None] - IMAGENET_MEAN) / IMAGENET_DEVIATION
    assert relative_error(layer.on_grey(images), plain(coloured, layer.kernel[...], 2)) < 1e-5


@pytest.mark.parametrize(("size", "padding"), [(3, 1), (2, 0)])
def test_max_pool_matches_reduce_window(size, padding):
    margins = [(padding, padding)] * 2 + [(0, 0)] * 2
    assert_same_with_gradients(
        lambda maps: max_pool(maps, size=size, padding=padding),
        lambda maps: lax.reduce_window(maps, -jnp.inf, lax.max, (size, size, 1, 1), (2, 2, 1, 1), margins),
        normal(9, 8, 2, 3),
    )


@pytest.mark.parametrize(("pixels", "shares"), [([0, 1, 1, 1], [0, 1, 0, 0]), ([0, 0, 0, 0], [1, 0, 0, 0])])
def test_tied_pixels_share_one_gradient(pixels, shares):
    gradient = jax.grad(lambda maps: max_pool(maps, size=2).sum())(np.float32(pixels).reshape(2, 2, 1, 1))
    assert gradient.ravel().tolist() == shares


def test_batch_norm_matches_the_formula():
    def ours(maps, scale, bias):
        norm = BatchNorm(4)
        norm.train()
        norm.scale[...], norm.bias[...] = scale, bias
        return norm(maps)

    def formula(maps, scale, bias):
        return (maps - maps.mean((0, 1, 2))) / jnp.sqrt(maps.var((0, 1, 2)) + 1e-5) * scale + bias

    assert_same_with_gradients(ours, formula, 3 + normal(3, 3, 2, 4), normal(4, seed=1), normal(4, seed=2))


def test_batch_norm_tracks_statistics_as_pytorch_does():
    norm = BatchNorm(1)
    norm.train()
    norm(jnp.array([1.0, 5.0]).reshape(1, 1, 2, 1))
    np.testing.assert_allclose([norm.mean[0], norm.variance[0]], [0.1 * 3, 0.9 + 0.1 * 8], rtol=1e-6)


@pytest.mark.parametrize("training", [False, True])
def test_an_accelerators_resnet_is_the_same_function(training):
    network, images = ResNet50(stages=1, rngs=nnx.Rngs(0)), np.abs(normal(2, 22, 19))
    for seed, (_, variable) in enumerate(nnx.to_flat_state(nnx.state(network))):
        if variable.ndim == 1:  # A fresh normalisation does nothing, and would hide a fault in folding it.
            variable[...] = 0.5 + np.abs(normal(*variable.shape, seed=seed))
    network.train() if training else network.eval()

    def features():
        return nnx.jit(lambda network: network(images))(nnx.clone(network))

    with tuned_as(ACCELERATOR):
        accelerated = features()
    assert relative_error(accelerated, features()) < 1e-5
