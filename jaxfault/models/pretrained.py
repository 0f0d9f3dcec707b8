"""ImageNet weight files: which they are, and fetching them. No JAX."""

from dataclasses import dataclass
from pathlib import Path

from jaxfault.errors import InputError
from jaxfault.storage import cache_folder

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


def _local(name: str) -> Path | None:
    """The file in our cache or in Hugging Face's own, found without the network."""
    from huggingface_hub import try_to_load_from_cache

    weights = WEIGHTS[name]
    for folder in (cache_folder() / "weights", None):
        found = try_to_load_from_cache(weights.repository, FILE, cache_dir=folder, revision=weights.revision)
        if isinstance(found, str):
            return Path(found)
    return None


def is_cached(name: str) -> bool:
    return _local(name) is not None


def fetch(name: str) -> Path:
    """The path of a network's weights, downloaded at their pinned revision on first use."""
    if found := _local(name):
        return found
    from huggingface_hub import hf_hub_download

    weights = WEIGHTS[name]
    try:
        return Path(
            hf_hub_download(weights.repository, FILE, revision=weights.revision, cache_dir=cache_folder() / "weights")
        )
    except Exception as error:  # The hub and its HTTP client raise many unrelated types.
        raise InputError(
            f"can't download the {name} weights from huggingface.co ({type(error).__name__}); connect and try again, or "
            f"copy {FILE} from {weights.repository} and pass --model.weights FILE"
        ) from error
