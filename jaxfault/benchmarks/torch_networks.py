"""The backbones in PyTorch, written against torchvision's tensor names: the peer for speed and for parity."""

from collections import deque
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from jaxfault.benchmarks.timing import Work
from jaxfault.models.imagenet import NAMES
from jaxfault.models.layers import IMAGENET_DEVIATION, IMAGENET_MEAN
from jaxfault.models.resnet import DEPTHS
from jaxfault.models.state import Arrays
from jaxfault.models.vgg import VGG16_WIDTHS

type Weights = dict[str, Tensor]


def coloured(images: Tensor) -> Tensor:
    """Grey images in 0..1 as three normalised channels, channels-last."""
    mean, deviation = (images.new_tensor(values).view(3, 1, 1) for values in (IMAGENET_MEAN, IMAGENET_DEVIATION))
    return ((images[:, None] - mean) / deviation).contiguous(memory_format=torch.channels_last)


def resnet50_stages(weights: Weights, maps: Tensor, *, training: bool = False) -> Iterator[Tensor]:
    def layer(maps: Tensor, convolution: str, norm: str, stride: int = 1) -> Tensor:
        kernel = weights[f"{convolution}.weight"]
        maps = functional.conv2d(maps, kernel, None, stride, kernel.shape[-1] // 2)
        mean, variance, scale, bias = (
            weights[f"{norm}.{name}"] for name in ("running_mean", "running_var", "weight", "bias")
        )
        return functional.batch_norm(maps, mean, variance, scale, bias, training)

    maps = functional.max_pool2d(layer(maps, "conv1", "bn1", 2).relu_(), 3, 2, 1)
    for stage, depth in enumerate(DEPTHS, 1):
        for index in range(depth):
            name, stride = f"layer{stage}.{index}", 2 if stage > 1 and not index else 1
            shortcut = maps if index else layer(maps, f"{name}.downsample.0", f"{name}.downsample.1", stride)
            maps = layer(maps, f"{name}.conv1", f"{name}.bn1").relu_()
            maps = layer(maps, f"{name}.conv2", f"{name}.bn2", stride).relu_()
            maps = layer(maps, f"{name}.conv3", f"{name}.bn3").add_(shortcut).relu_()
        yield maps


def vgg16_stages(weights: Weights, maps: Tensor) -> Iterator[Tensor]:
    position = 0
    for widths in VGG16_WIDTHS:
        for _ in widths:
            kernel, bias = weights[f"features.{position}.weight"], weights[f"features.{position}.bias"]
            maps = functional.conv2d(maps, kernel, bias, padding=1).relu_()
            position += 2
        maps = functional.max_pool2d(maps, 2)
        position += 1
        yield maps


STAGES = {"resnet50": resnet50_stages, "vgg16": vgg16_stages}


def ways(
    name: str, arrays: Arrays, trained: Sequence[str], images: np.ndarray, labels: np.ndarray, precision: str
) -> list[Work]:
    """A step of fused Adam on the `trained` arrays or, with none, inference on the whole batch and in parts."""
    device = "cuda" if torch.cuda.is_available() else "cpu"
    torch.backends.cudnn.benchmark = True
    tensors = {path: torch.tensor(array, device=device) for path, array in arrays.items()}
    for path, tensor in tensors.items():
        if tensor.ndim == 4:
            tensors[path] = tensor.permute(3, 2, 0, 1).contiguous(memory_format=torch.channels_last)
    weights = {theirs: tensors[f"backbone.{ours}"] for theirs, ours in NAMES[name].items()}
    inputs, targets = coloured(torch.tensor(images, device=device)), torch.tensor(labels, device=device).long()
    casting = partial(torch.autocast, device, torch.bfloat16, enabled=precision == "bfloat16")

    def infer(batch: int) -> float:
        with torch.inference_mode(), casting():
            features = [deque(STAGES[name](weights, part), maxlen=1)[0] for part in inputs.split(batch)]
        return features[-1][0, 0, 0, 0].item()

    if not trained:
        return [partial(infer, batch) for batch in {len(inputs), 4}]
    optimiser = torch.optim.Adam([tensors[path].requires_grad_() for path in trained], 1e-4, fused=True)

    def step() -> float:
        with casting():
            *_, features = resnet50_stages(weights, inputs, training=True)
            logits = features.mean((2, 3)) @ tensors["head.output.kernel"] + tensors["head.output.bias"]
            loss = functional.cross_entropy(logits, targets)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        return loss.item()

    return [step]
