"""Zhang's thesis: are a ResNet-50's features worth more once it is tuned on vibration, and worth adding to `auto`?

    python experiments/fewshot_backbone.py

The features are the second stage's, on a 64 x 64 scalogram, pooled over time. The backbone is tuned as for `tfc`, for
three epochs. A network is slow, so the episodes are fewer than the scorer's: on each rig, three conditions are trained
on in turn, and five windows of every recording at the other conditions are tested.
"""

import time
from functools import partial

import jax
import numpy as np
from fewshot_episodes import DATA, RIGS, error
from flax import nnx

from jaxfault.datasets.catalog import load
from jaxfault.diagnosis import features
from jaxfault.diagnosis.augmentation import Augmentation
from jaxfault.diagnosis.discriminant import Discriminant
from jaxfault.models.imagenet import load_imagenet
from jaxfault.models.resnet import ResNet50
from jaxfault.models.state import assign
from jaxfault.settings.sections import Input
from jaxfault.settings.sweep import build_settings
from jaxfault.training.recipes import Recipe
from jaxfault.transforms.images import to_images

SPEEDS = Augmentation().speeds(72)


def tuned_on(source):
    settings = {"input.size": 64, "source.name": source, "source.epochs": 3, "data.dir": str(DATA)}
    recipe = Recipe("tfc", build_settings(settings))
    return recipe.inherited(recipe.learner(2))


def describer(arrays=None):
    backbone = ResNet50(stages=2, rngs=nnx.Rngs(0))
    if arrays is None:
        load_imagenet(backbone, "resnet50")
    else:
        assign(backbone, {path.removeprefix("backbone."): arrays[path] for path in arrays})
    backbone.eval()
    graph, state = nnx.split(backbone)

    @jax.jit
    def describe(state, windows):
        maps = nnx.merge(graph, state)(to_images(windows, Input(size=64)))
        return maps.reshape(len(windows), 4, -1, 512).mean(2).reshape(len(windows), -1)

    return partial(describe, state)


def episodes(rig):
    """Each episode's training windows by class and which test windows it faces, then those windows and classes."""
    recordings, random = load(rig, data_dir=DATA), np.random.default_rng(0)
    classes = np.unique([each.label for each in recordings], return_inverse=True)[1]
    conditions = np.array([each.attributes["condition"] for each in recordings])
    first = np.array([each.attributes["repeat"] == "1" for each in recordings])
    training, tested = [], []
    for condition in random.permutation(np.unique(conditions))[:3]:
        rows = sorted(np.flatnonzero(first & (conditions == condition)), key=classes.__getitem__)
        training.append(
            [list(Augmentation().windows([recordings[row].signal[:3600]], SPEEDS, 1200, random)) for row in rows]
        )
        tested.append(np.repeat(conditions != condition, 5))
    tests = np.concatenate([each.signal.reshape(-1, 1200)[::6] for each in recordings])
    return np.array(training), tested, tests, np.repeat(classes, 5)


def described(describe, windows):
    rows = list(features.of_windows([describe], windows.reshape(-1, 1200), 1200))
    return np.reshape(rows, (*windows.shape[:-1], -1))


def cross_error(groups, tested, truth):
    ends = np.cumsum([0, *(test.shape[1] for _, test in groups)])
    slices = [slice(*ends[index : index + 2]) for index in range(len(groups))]
    training, test = (np.concatenate(side, -1) for side in zip(*groups, strict=True))
    models = (Discriminant.fit([(own, SPEEDS) for own in each], groups=slices, shrinkage=1) for each in training)
    return np.mean([error(model.logits(test[rows]), truth[rows]) for model, rows in zip(models, tested, strict=True)])


def main():
    tuned = {"CWRU": tuned_on("cwru"), "the simulator": tuned_on("simulated-source")}
    backbones = {"ImageNet": describer()} | {f"tuned on {name}": describer(arrays) for name, arrays in tuned.items()}
    table, milliseconds = {}, {}
    for rig in RIGS:
        training, tested, test, truth = episodes(rig)
        groups = {}
        for name, describe in ({"spectrum": features.spectrum, "texture": features.texture} | backbones).items():
            trained, began = described(describe, training), time.process_time()
            groups[name] = trained, described(describe, test)
            milliseconds[name] = round(1000 * (time.process_time() - began) / len(test), 2)
        wavelets = [groups["spectrum"], groups["texture"]]
        choices = {"wavelet features": wavelets}
        choices |= {f"{name}, alone": [groups[name]] for name in backbones}
        choices |= {f"{name}, with wavelet features": [*wavelets, groups[name]] for name in backbones}
        for name, chosen in choices.items():
            table.setdefault(name, []).append(cross_error(chosen, tested, truth))
    print(f"| error at other conditions, % | {' | '.join(RIGS)} | mean |\n" + "|---" * 5 + "|")
    for name, errors in table.items():
        print(f"| {name} | " + " | ".join(f"{value:.1f}" for value in [*errors, np.mean(errors)]) + " |")
    print("\nCPU milliseconds per window:", milliseconds)


if __name__ == "__main__":
    main()
