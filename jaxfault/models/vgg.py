"""Plain stacks of 3 x 3 convolutions and pooling: VGG16 (Simonyan and Zisserman, 2015) and a small CNN."""

from collections.abc import Sequence
from itertools import accumulate, chain, pairwise

import jax
from flax import nnx
from jax import Array
from jaxtyping import Float

from jaxfault.models.layers import Convolution, Images, max_pool

VGG16_WIDTHS = ((64, 64), (128, 128), (256, 256, 256), (512, 512, 512), (512, 512, 512))
SMALL_CNN_WIDTHS = ((16,), (32,), (64,))


class ConvolutionStack(nnx.Module):
    """Grey images in 0..1 to the feature map after stages of convolutions with the given widths, each then pooled."""

    def __init__(self, widths: Sequence[Sequence[int]], *, rngs: nnx.Rngs):
        channels = pairwise(chain([3], *widths))
        self.layers = nnx.List([Convolution(inputs, outputs, 3, bias=True, rngs=rngs) for inputs, outputs in channels])
        self.pooled_after = tuple(accumulate(map(len, widths)))

    def __call__(self, images: Images) -> Float[Array, "batch rows columns channels"]:
        maps = images
        for number, layer in enumerate(self.layers, 1):
            maps = layer.on_grey(maps) if number == 1 else layer(maps)
            # Pooling first gives the same result, and leaves a quarter of the pixels to rectify.
            maps = jax.nn.relu(max_pool(maps, size=2) if number in self.pooled_after else maps)
        return maps.transpose(2, 0, 1, 3)
