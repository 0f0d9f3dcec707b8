"""ResNet-50 (He et al., 2016), with the stride on the 3 x 3 convolution as in torchvision."""

import jax
from flax import nnx
from jax import Array, lax
from jaxtyping import Float

from jaxfault.models.convolution import Maps
from jaxfault.models.layers import BatchNorm, Convolution, Images, in_small_batches
from jaxfault.models.pooling import max_pool

DEPTHS = (3, 4, 6, 3)
EARLY_BLOCKS = sum(DEPTHS[:2])


class Bottleneck(nnx.Module):
    def __init__(self, inputs: int, width: int, stride: int, *, rngs: nnx.Rngs):
        outputs = 4 * width
        self.reduce, self.reduce_norm = Convolution(inputs, width, 1, rngs=rngs), BatchNorm(width)
        self.mix, self.mix_norm = Convolution(width, width, 3, stride=stride, rngs=rngs), BatchNorm(width)
        self.expand, self.expand_norm = Convolution(width, outputs, 1, rngs=rngs), BatchNorm(outputs)
        self.projects = inputs != outputs
        if self.projects:
            self.shortcut = Convolution(inputs, outputs, 1, stride=stride, rngs=rngs)
            self.shortcut_norm = BatchNorm(outputs)

    def inner(self, maps: Maps) -> Maps:
        return jax.nn.relu(self.mix(jax.nn.relu(self.reduce(maps, self.reduce_norm)), self.mix_norm))

    def __call__(self, maps: Maps) -> Maps:
        shortcut = self.shortcut(maps, self.shortcut_norm) if self.projects else maps
        # Without the barrier, XLA recomputes the sum of all the stage's earlier blocks wherever this one is used.
        return lax.optimization_barrier(jax.nn.relu(self.expand(self.inner(maps), self.expand_norm) + shortcut))


class ResNet50(nnx.Module):
    """Grey images in 0..1 to the feature map after the first `stages` stages."""

    def __init__(self, *, stages: int = 4, rngs: nnx.Rngs):
        self.stem, self.stem_norm = Convolution(3, 64, 7, stride=2, rngs=rngs), BatchNorm(64)
        blocks, inputs = [], 64
        for stage, depth in enumerate(DEPTHS[:stages]):
            for index in range(depth):
                blocks.append(Bottleneck(inputs, 64 << stage, 2 if stage and not index else 1, rngs=rngs))
                inputs = 256 << stage
        self.blocks = nnx.List(blocks)

    def __call__(self, images: Images) -> Float[Array, "batch rows columns channels"]:
        return self.blocks[-1](self._before_last_block(images)).transpose(2, 0, 1, 3)

    def last_spatial_convolution(self, images: Images) -> Float[Array, "batch rows columns channels"]:
        """The output of the last 3 x 3 convolution: 512 x 7 x 7 at full size, the other reading of Zhang's heat map."""
        return self.blocks[-1].inner(self._before_last_block(images)).transpose(2, 0, 1, 3)

    def _before_last_block(self, images: Images) -> Maps:
        blocks = list(self.blocks)[:-1]

        def early(images: Images) -> Maps:
            maps = max_pool(jax.nn.relu(self.stem.on_grey(images, self.stem_norm)), size=3, padding=1)
            return _through(blocks[:EARLY_BLOCKS], maps)

        independent = self.stem_norm.use_running_average  # In training, the batch's statistics tie its images together.
        return _through(blocks[EARLY_BLOCKS:], in_small_batches(early, images) if independent else early(images))


def _through(blocks: list[Bottleneck], maps: Maps) -> Maps:
    for block in blocks:
        maps = block(maps)
    return maps
