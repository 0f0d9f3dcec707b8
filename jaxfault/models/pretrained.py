"""ImageNet weight files: which they are, and fetching them. No JAX."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from jaxfault.errors import InputError
from jaxfault.storage import cache_folder, replacing

FILE = "model.safetensors"


@dataclass(frozen=True)
class PretrainedWeights:
    repository: str
    revision: str
    megabytes: int
    licence: str
    citation: str


WEIGHTS = {
    "resnet50": PretrainedWeights(
        "timm/resnet50.tv_in1k",
        "78f3ecfdb38e06d9b8397f662e7ab8fee96026fa",
        102,
        "BSD-3-Clause (torchvision)",
        "He, Zhang, Ren and Sun, Deep Residual Learning for Image Recognition, CVPR 2016",
    ),
    "vgg16": PretrainedWeights(
        "timm/vgg16.tv_in1k",
        "b8d8aa2dd860af9233c8c67385a8097fd6c35d3f",
        553,
        "BSD-3-Clause (torchvision)",
        "Simonyan and Zisserman, Very Deep Convolutional Networks for Large-Scale Image Recognition, ICLR 2015",
    ),
}


def _kept(name: str) -> Path:
    return cache_folder() / "weights" / f"{name}-{WEIGHTS[name].revision[:12]}.safetensors"


def is_cached(name: str) -> bool:
    return _kept(name).is_file()


def fetch(name: str) -> Path:
    """The path of a network's weights in the cache, downloaded at their pinned revision on first use."""
    if is_cached(name):
        return _kept(name)
    from huggingface_hub import hf_hub_download

    weights = WEIGHTS[name]
    try:
        downloaded = Path(hf_hub_download(weights.repository, FILE, revision=weights.revision))
    except Exception as error:  # The hub and its HTTP client raise many unrelated types.
        raise InputError(
            f"can't download the {name} weights from huggingface.co ({type(error).__name__}); connect and try again, "
            f"or copy {FILE} from {weights.repository} and pass --model.weights FILE"
        ) from error
    # Our own copy makes the cache folder all that an offline machine needs.
    with replacing(_kept(name)) as draft:
        shutil.copyfile(downloaded, draft)
    return _kept(name)
