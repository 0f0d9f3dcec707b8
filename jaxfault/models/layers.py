"""The layers that the backbones share, on (height, width, batch, channels) feature maps."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jax import Array, lax
from jaxtyping import Float

from jaxfault.backend import tuning
from jaxfault.models.convolution import Kernel, Maps, convolve
from jaxfault.transforms.chunks import map_chunks

type Images = Float[Array, "batch height width"]

IMAGENET_MEAN = np.array([0.485, 0.456, 0.406], np.float32)
IMAGENET_DEVIATION = np.array([0.229, 0.224, 0.225], np.float32)
MOMENTUM, EPSILON = 0.1, 1e-5  # PyTorch's.


class Convolution(nnx.Module):
    def __init__(self, inputs: int, outputs: int, size: int, *, stride: int = 1, bias: bool = False, rngs: nnx.Rngs):
        he_normal = nnx.initializers.variance_scaling(2, "fan_out", "normal")
        self.kernel = nnx.Param(he_normal(rngs.params(), (size, size, inputs, outputs), jnp.float32))
        self.bias = nnx.Param(jnp.zeros(outputs)) if bias else None
        self.stride = stride

    def __call__(self, maps: Maps, norm: "BatchNorm | None" = None) -> Maps:
        """Convolve, and then normalise with `norm` if there is one."""
        return self._apply(convolve, maps, norm)

    def on_grey(self, images: Images, norm: "BatchNorm | None" = None) -> Maps:
        """The same for images in 0..1, as if each were three equal channels scaled by ImageNet's mean and deviation."""
        return self._apply(_convolve_grey, images, norm)

    def _apply(self, convolution: Callable[..., Maps], inputs: Array, norm: "BatchNorm | None") -> Maps:
        kernel, bias = self.kernel[...], None if self.bias is None else self.bias[...]
        # cuDNN adds a bias and a shortcut and rectifies as it convolves, so a fixed normalisation can come free.
        if norm and norm.use_running_average and tuning().native_convolution:
            gain = norm.scale[...] * lax.rsqrt(norm.variance[...] + EPSILON)
            kernel, bias, norm = kernel * gain, norm(jnp.zeros_like(gain) if bias is None else bias), None
        maps = convolution(inputs, kernel, self.stride)
        maps = maps if bias is None else maps + bias.astype(maps.dtype)
        return norm(maps) if norm else maps


def _convolve_grey(images: Images, kernel: Kernel, stride: int) -> Maps:
    """The three channels fold into one. What their different means leave over is a tint, the same for every image."""
    kernel, grey = kernel / IMAGENET_DEVIATION[:, None], IMAGENET_MEAN.mean()
    kernels = kernel.sum(2, keepdims=True), (kernel * (grey - IMAGENET_MEAN)[:, None]).sum(2, keepdims=True)
    maps = (images - grey).astype(images.dtype).transpose(1, 2, 0)[..., None]
    if tuning().native_convolution:  # A second channel costs less there than a second pass.
        return convolve(jnp.concatenate([maps, jnp.ones_like(maps)], -1), jnp.concatenate(kernels, 2), stride)
    return convolve(maps, kernels[0], stride) + convolve(jnp.ones_like(maps[:, :, :1]), kernels[1], stride)


class BatchNorm(nnx.Module):
    """PyTorch's batch normalisation. Its statistics are float32 whatever the maps are."""

    def __init__(self, channels: int):
        self.scale, self.bias = nnx.Param(jnp.ones(channels)), nnx.Param(jnp.zeros(channels))
        self.mean, self.variance = nnx.BatchStat(jnp.zeros(channels)), nnx.BatchStat(jnp.ones(channels))
        self.use_running_average = True  # Switched by nnx's train() and eval().

    def __call__(self, maps: Maps) -> Maps:
        parameters = self.scale[...], self.bias[...]
        if self.use_running_average:
            return _normalise(maps, *parameters, self.mean[...], self.variance[...])
        maps, self.mean[...], self.variance[...] = _train(maps, *parameters, self.mean[...], self.variance[...])
        return maps


@jax.jit
def _normalise(maps: Maps, scale: Array, bias: Array, mean: Array, variance: Array) -> Maps:
    gain = scale * lax.rsqrt(variance + EPSILON)
    return ((maps - mean) * gain + bias).astype(maps.dtype)


@jax.jit
def _train(maps: Maps, scale: Array, bias: Array, mean: Array, variance: Array) -> tuple[Maps, Array, Array]:
    count = maps.size // len(scale)
    maps, batch_mean, batch_variance = _normalise_batch(maps, scale, bias)
    unbiased = batch_variance * count / max(count - 1, 1)
    return maps, mean + MOMENTUM * (batch_mean - mean), variance + MOMENTUM * (unbiased - variance)


@jax.custom_vjp
def _normalise_batch(maps: Maps, scale: Array, bias: Array) -> tuple[Maps, Array, Array]:
    return _forward(maps, scale, bias)[0]


def _forward(maps: Maps, scale: Array, bias: Array) -> tuple[tuple[Maps, Array, Array], tuple[Array, ...]]:
    mean = _channel_mean(maps)
    variance = _channel_mean((maps - mean) ** 2)
    return (_normalise(maps, scale, bias, mean, variance), mean, variance), (maps, scale, mean, variance)


def _backward(saved: tuple[Array, ...], gradients: tuple[Maps, Array, Array]) -> tuple[Maps, Array, Array]:
    """The closed form, which keeps only the input and passes over it twice."""
    (maps, scale, mean, variance), gradient = saved, gradients[0]
    count, inverse = maps.size // len(scale), lax.rsqrt(variance + EPSILON)
    shift, stretch = _channel_mean(gradient), _channel_mean(gradient * (maps - mean)) * inverse
    maps_gradient = (gradient - shift - (maps - mean) * (stretch * inverse)) * (scale * inverse)
    return maps_gradient.astype(maps.dtype), stretch * count, shift * count


_normalise_batch.defvjp(_forward, _backward)


def _channel_mean(maps: Maps) -> Float[Array, " channels"]:
    if tuning().native_convolution:  # XLA stores its maps with the batch outermost, so flattening would copy them.
        return maps.mean((0, 1, 2), dtype=jnp.float32)
    return maps.reshape(-1, maps.shape[-1]).mean(0, dtype=jnp.float32)


def in_small_batches(layers: Callable[[Images], Maps], images: Images) -> Maps:
    """Run a network's early layers on few images at a time. Its late layers, with large kernels, prefer many."""
    most = tuning().cached_pixels // images[0].size
    return map_chunks(lambda images: layers(images).transpose(2, 0, 1, 3), images, most).transpose(1, 2, 0, 3)
