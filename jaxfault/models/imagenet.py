"""torchvision's ImageNet weights, converted strictly to our parameter paths."""

from collections.abc import Iterator, Mapping
from itertools import accumulate
from pathlib import Path

import numpy as np
from flax import nnx
from safetensors import SafetensorError, safe_open

from jaxfault.errors import InputError
from jaxfault.models.pretrained import WEIGHTS, fetch
from jaxfault.models.resnet import DEPTHS
from jaxfault.models.state import arrays_of, assign
from jaxfault.models.vgg import VGG16_WIDTHS

_NORM = {"weight": "scale", "bias": "bias", "running_mean": "mean", "running_var": "variance"}
_CLASSIFIER = ("fc.", "classifier.", "pre_logits.", "head.")


def _resnet_names() -> Iterator[tuple[str, str]]:
    layers = [("conv1", "bn1", "stem")]
    for stage, (depth, end) in enumerate(zip(DEPTHS, accumulate(DEPTHS), strict=True), 1):
        for index in range(depth):
            theirs, ours = f"layer{stage}.{index}", f"blocks.{end - depth + index}"
            for number, role in enumerate(("reduce", "mix", "expand"), 1):
                layers.append((f"{theirs}.conv{number}", f"{theirs}.bn{number}", f"{ours}.{role}"))
            if not index:
                layers.append((f"{theirs}.downsample.0", f"{theirs}.downsample.1", f"{ours}.shortcut"))
    for convolution, norm, ours in layers:
        yield f"{convolution}.weight", f"{ours}.kernel"
        yield from ((f"{norm}.{theirs}", f"{ours}_norm.{name}") for theirs, name in _NORM.items())


def _vgg_names() -> Iterator[tuple[str, str]]:
    stages = [stage for stage, widths in enumerate(VGG16_WIDTHS) for _ in widths]
    for layer, stage in enumerate(stages):
        position = 2 * layer + stage  # torchvision numbers the ReLUs and the pooling layers too.
        yield f"features.{position}.weight", f"layers.{layer}.kernel"
        yield f"features.{position}.bias", f"layers.{layer}.bias"


NAMES = {"resnet50": dict(_resnet_names()), "vgg16": dict(_vgg_names())}


def imagenet_weights(
    name: str, shapes: Mapping[str, tuple[int, ...]], file: Path | None = None
) -> dict[str, np.ndarray]:
    """The tensors at the paths in `shapes`, from `file` or the hub. The file must hold the network exactly."""
    if name not in WEIGHTS:
        raise InputError(f"there are no ImageNet weights for the {name} backbone; train it from scratch, with tfs")
    file, names = file or fetch(name), NAMES[name]
    remedy = f"give the model.safetensors of {WEIGHTS[name].repository}"
    try:
        with safe_open(file, "numpy") as tensors:
            stored = {key for key in tensors.offset_keys() if not key.startswith(_CLASSIFIER)}
            stored = {key for key in stored if not key.endswith(".num_batches_tracked")}
            for problem, keys in (("lacks", names.keys() - stored), ("has the leftover", stored - names.keys())):
                if keys:
                    raise InputError(f"{file} {problem} tensor {min(keys)} ({len(keys)} in all); {remedy}")
            weights = {ours: tensors.get_tensor(theirs) for theirs, ours in names.items() if ours in shapes}
    except (OSError, SafetensorError) as error:
        raise InputError(f"can't read weights from {file} ({error}); {remedy}") from None
    for path, shape in shapes.items():
        tensor = weights[path].transpose(2, 3, 1, 0) if weights[path].ndim == 4 else weights[path]
        if tensor.shape != shape:
            raise InputError(f"{file} has shape {tensor.shape} for {path}, which needs {shape}; {remedy}")
        weights[path] = np.ascontiguousarray(tensor, np.float32)
    return weights


def load_imagenet(backbone: nnx.Module, name: str, file: Path | None = None) -> None:
    """Fill every parameter and statistic of `backbone`, which may be abstract or have only its first stages."""
    shapes = {path: array.shape for path, array in arrays_of(backbone).items()}
    assign(backbone, imagenet_weights(name, shapes, file))
