"""Plain stacks of 3 x 3 convolutions and pooling: VGG16 (Simonyan and Zisserman, 2015) and a small CNN."""

from collections.abc import Sequence
from functools import partial
from itertools import accumulate, chain, pairwise

import jax
from flax import nnx
from jax import Array
from jaxtyping import Float

from jaxfault.models.convolution import Maps
from jaxfault.models.layers import Convolution, Images, in_small_batches
from jaxfault.models.pooling import max_pool

VGG16_WIDTHS = ((64, 64), (128, 128), (256, 256, 256), (512, 512, 512), (512, 512, 512))
SMALL_CNN_WIDTHS = ((16,), (32,), (64,))
EARLY_LAYERS = 4


class ConvolutionStack(nnx.Module):
    """Grey images in 0..1 to the feature map after stages of convolutions with the given widths, each then pooled."""

    def __init__(self, widths: Sequence[Sequence[int]], *, rngs: nnx.Rngs):
        channels = pairwise(chain([3], *widths))
        self.layers = nnx.List([Convolution(inputs, outputs, 3, bias=True, rngs=rngs) for inputs, outputs in channels])
        self.pooled_after = tuple(accumulate(map(len, widths)))
        self.deterministic = True  # Switched by nnx's train() and eval().

    def __call__(self, images: Images) -> Float[Array, "batch rows columns channels"]:
        early = partial(self._through, 0, EARLY_LAYERS)
        maps = in_small_batches(early, images) if self.deterministic else early(images)
        return self._through(EARLY_LAYERS, None, maps).transpose(2, 0, 1, 3)

    def _through(self, first: int, end: int | None, maps: Array) -> Maps:
        for number, layer in list(enumerate(self.layers, 1))[first:end]:
            maps = layer.on_grey(maps) if number == 1 else layer(maps)
            # Pooling first gives the same result, and leaves a quarter of the pixels to rectify.
            maps = jax.nn.relu(max_pool(maps, size=2) if number in self.pooled_after else maps)
        return maps
