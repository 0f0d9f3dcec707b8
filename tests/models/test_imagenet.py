import subprocess
import sys

import numpy as np
import pytest
from flax import nnx
from safetensors.numpy import save_file

from jaxfault import InputError
from jaxfault.benchmarks.reference import relative_error
from jaxfault.models.imagenet import NAMES, load_imagenet
from jaxfault.models.networks import STAGES, built_in_backbone
from jaxfault.models.pretrained import fetch
from jaxfault.models.state import arrays_of


def abstract(name, stages):
    return nnx.eval_shape(lambda: built_in_backbone(name, stages, nnx.Rngs(0)))


@pytest.fixture
def tensors():
    """A file's worth of VGG16 tensors, of the right shapes for its first stage."""
    rng = np.random.default_rng(0)
    shapes = {"features.0.weight": (64, 3, 3, 3), "features.2.weight": (64, 64, 3, 3)}
    return {name: rng.standard_normal(shapes.get(name, 64), np.float32) for name in [*NAMES["vgg16"], "head.fc.bias"]}


def test_a_local_file_is_converted(tensors, tmp_path):
    save_file(tensors, tmp_path / "weights")
    backbone = abstract("vgg16", 1)
    load_imagenet(backbone, "vgg16", tmp_path / "weights")
    assert backbone.layers[1].kernel[0, 2, 5, 7] == tensors["features.2.weight"][7, 5, 0, 2]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda tensors: tensors.pop("features.28.bias"), "lacks tensor features.28.bias"),
        (lambda tensors: tensors.update({"features.30.bias": np.ones(1)}), "leftover tensor features.30.bias"),
        (lambda tensors: tensors.update({"features.0.bias": np.ones(1)}), r"shape \(1,\) for layers.0.bias"),
    ],
)
def test_conversion_is_strict(tensors, tmp_path, change, message):
    change(tensors)
    save_file(tensors, tmp_path / "weights")
    with pytest.raises(InputError, match=message):
        load_imagenet(abstract("vgg16", 1), "vgg16", tmp_path / "weights")


@pytest.mark.parametrize("name", NAMES)
def test_every_array_of_a_network_has_a_source(name):
    assert sorted(NAMES[name].values()) == sorted(arrays_of(abstract(name, None)))


def test_no_network_for_the_weights_is_one_line(tmp_path, monkeypatch):
    for variable, value in {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": tmp_path, "JAXFAULT_CACHE": tmp_path}.items():
        monkeypatch.setenv(variable, str(value))
    run = subprocess.run([sys.executable, "-m", "jaxfault", "run", "--out", tmp_path], capture_output=True, text=True)
    assert run.returncode == 2 and len(run.stderr.splitlines()) == 1
    assert "can't download the resnet50 weights" in run.stderr and "--model.weights" in run.stderr
    assert not list(tmp_path.glob("trials/*")), "the study should stop before it trains anything"


@pytest.mark.slow
@pytest.mark.parametrize("size", [64, 224])
@pytest.mark.parametrize("name", NAMES)
def test_each_stage_matches_pytorch_on_the_real_weights(name, size):
    torch = pytest.importorskip("torch")
    from safetensors.torch import load_file

    from jaxfault.benchmarks import torch_networks

    images = np.random.default_rng(0).random((3, size, size), np.float32)
    expected = torch_networks.STAGES[name](load_file(fetch(name)), torch_networks.coloured(torch.tensor(images)))
    for stages, theirs in zip(range(1, STAGES[name] + 1), expected, strict=True):
        backbone = abstract(name, stages)
        load_imagenet(backbone, name)
        ours, theirs = nnx.jit(type(backbone).__call__)(backbone, images), theirs.permute(0, 2, 3, 1).numpy()
        assert relative_error(ours, theirs) < 1e-4
        assert np.abs(ours - theirs).max() < 1e-4 * np.abs(theirs).max()
