"""A method's name resolved to a scheme and a backbone, and the weights that it starts from."""

import hashlib
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path

import jax
import numpy as np
from filelock import FileLock
from flax import nnx

from jaxfault.datasets.catalog import load
from jaxfault.errors import InputError
from jaxfault.evaluation.splits import split_windows
from jaxfault.models.imagenet import imagenet_weights
from jaxfault.models.networks import STAGES, BackboneFactory, built_in_backbone, feature_shape
from jaxfault.models.pretrained import WEIGHTS
from jaxfault.models.state import Arrays
from jaxfault.settings.sections import INCIDENTAL, Settings, Split
from jaxfault.settings.sweep import LARGEST_SEED
from jaxfault.signals.recording import Recording
from jaxfault.signals.windows import Windows, cut_recordings
from jaxfault.storage import cache_folder, digest
from jaxfault.training import checkpoints
from jaxfault.training.learner import Learner
from jaxfault.training.loop import fit
from jaxfault.training.schemes import SCHEMES, Scheme
from jaxfault.training.trainer import Trainer
from jaxfault.transforms.images import to_images

PRETRAINING_FORMAT = 1
PRETRAINING_SEED = LARGEST_SEED + 1  # A trial with this seed would start from the head that the backbone was fitted to.


@dataclass(frozen=True)
class Extensions:
    """What a researcher adds to the built-in schemes, backbones and source data."""

    schemes: Mapping[str, Scheme] = field(default_factory=dict)
    backbones: Mapping[str, BackboneFactory] = field(default_factory=dict)
    source_recordings: Sequence[Recording] | None = None
    loaded_sources: dict[str, Windows] = field(default_factory=dict)  # So that a sweep reads each source once.


class Recipe:
    """A method, such as tfc or frozen:vgg16, under given settings."""

    def __init__(self, method: str, settings: Settings, extensions: Extensions | None = None):
        self.extensions = extensions = extensions or Extensions()
        scheme, _, backbone = method.lower().partition(":")
        backbone = backbone or settings.model.backbone.lower()
        schemes = SCHEMES | {name.lower(): value for name, value in extensions.schemes.items()}
        backbones = {name.lower(): value for name, value in extensions.backbones.items()}
        if scheme not in schemes:
            raise InputError(f"unknown method {method!r}; choose from {', '.join(schemes)}, auto, spectrum, rms")
        if backbone not in STAGES | backbones:
            raise InputError(f"unknown backbone {backbone!r}; choose from {', '.join(STAGES | backbones)}")
        self.scheme, self.settings = (
            schemes[scheme],
            replace(settings, model=replace(settings.model, backbone=backbone)),
        )
        self.backbone = backbones.get(backbone) or partial(built_in_backbone, backbone, settings.model.stages)
        self._is_custom = backbone in backbones
        self._has_imagenet = backbone in WEIGHTS and not self._is_custom
        if settings.evaluation.heat_layer != "output" and backbone != "resnet50":
            raise InputError(f"evaluation.heat_layer can only be chosen for resnet50; use output for {backbone}")
        if self.scheme.start == "imagenet" and not self._has_imagenet:
            raise InputError(f"{method} starts from ImageNet, but {backbone} has no such weights; use tfs:{backbone}")

    def learner(self, classes: int) -> Learner:
        return Learner(self.settings, self.scheme, self.backbone, classes)

    def identity(self) -> str:
        """A digest of what the settings' values don't say: the scheme, and the contents of code, weights and data."""
        scheme = self.scheme.start, sorted(self.scheme.inherit), dict(self.scheme.rates)
        source = self.source_identity if self.scheme.start == "source" else ""
        return digest(scheme, self._backbone_identity, source)

    def inherited(self, learner: Learner, on_epochs: Callable[[int], object] = lambda count: None) -> Arrays:
        """The arrays that `learner` starts from. `on_epochs` follows the source pretraining, if that has to run."""
        if self.scheme.start == "source":
            return self._pretrained(learner, on_epochs)
        return self._imagenet(learner)

    def prepare(self) -> None:
        """Find out now what would stop the training later, and fetch the weights while there is a network."""
        feature_shape(self.backbone, self.settings.input.size)
        if self._has_imagenet and (self.scheme.start == "imagenet" or self.lacks_pretraining()):
            imagenet_weights(self.settings.model.backbone, {}, self.settings.model.weights)

    def lacks_pretraining(self) -> bool:
        return self.scheme.start == "source" and checkpoints.latest(self._source_folder) is None

    def _imagenet(self, learner: Learner) -> Arrays:
        if not learner.inherited:
            return {}
        shapes = {path.removeprefix("backbone."): learner.shapes[path].shape for path in learner.inherited}
        weights = imagenet_weights(self.settings.model.backbone, shapes, self.settings.model.weights)
        return {f"backbone.{path}": array for path, array in weights.items()}

    def _pretrained(self, target: Learner, on_epochs: Callable[[int], object]) -> Arrays:
        """The backbone after training on the source. Whoever asks first trains it, while the others wait."""
        folder = self._source_folder
        like = {path: array for path, array in target.shapes.items() if path.startswith("backbone.")}
        if self.lacks_pretraining():
            folder.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(folder.with_suffix(".lock")):
                if self.lacks_pretraining():
                    epoch, arrays = self._pretrain(on_epochs)
                    checkpoints.save(folder, epoch, {path: arrays[path] for path in like})
                    checkpoints.discard(folder.with_suffix(".partial"))
        return checkpoints.restore(folder, like)

    def _pretrain(self, on_epochs: Callable[[int], object]) -> tuple[int, Arrays]:
        source, windows = self.settings.source, self.source_windows
        settings = replace(self.settings, training=replace(self.settings.training, epochs=source.epochs))
        scheme = SCHEMES["tfi" if self._has_imagenet else "tfs"]
        learner = Learner(settings, scheme, self.backbone, len(windows.classes))
        trainer = Trainer(learner, self._imagenet(learner), seeds=1)
        splits = split_windows(windows, Split(train="all", validation=source.held_out), [0], tested=False)
        inputs = trainer.encode(to_images(windows.samples, settings.input))
        partial_run = self._source_folder.with_suffix(".partial")
        fitted = fit(
            trainer, inputs, windows.labels, splits, [PRETRAINING_SEED], checkpoint=partial_run, on_epochs=on_epochs
        )
        if not np.isfinite(fitted.loss).all():
            raise InputError(
                "the loss became NaN in source pretraining; lower training.learning_rate and convolution_rate"
            )
        arrays = trainer.shared | {path: array[0] for path, array in fitted.arrays.items()}
        return int(fitted.epoch[0]), arrays

    @property
    def _source_folder(self) -> Path:
        return cache_folder() / "pretrained" / self.source_identity

    @property
    def source_windows(self) -> Windows:
        source, data, loaded = self.settings.source, self.settings.data, self.extensions.loaded_sources
        key = repr((source.name, source.channels, source.where, data.dir, data.window))
        if key not in loaded:
            recordings = self.extensions.source_recordings or load(
                source.name, data_dir=data.dir, channels=source.channels, where=source.where
            )
            loaded[key] = cut_recordings(recordings, data.window)
        return loaded[key]

    @cached_property
    def source_identity(self) -> str:
        ignored = ("data.", "split.", "evaluation.", "training.epochs", "training.test_every", *INCIDENTAL)
        values = {key: value for key, value in self.settings.flat().items() if not key.startswith(ignored)}
        return digest(PRETRAINING_FORMAT, values, self._backbone_identity, self.source_windows.fingerprint)

    @cached_property
    def _backbone_identity(self) -> str:
        model, size = self.settings.model, self.settings.input.size
        if self._is_custom:  # Its computation, with any arrays that it closes over.
            images = jax.ShapeDtypeStruct((2, size, size), np.float32)
            traced = jax.make_jaxpr(lambda images: self.backbone(nnx.Rngs(0))(images))(images)
            constants = [hashlib.sha256(np.asarray(constant).tobytes()).hexdigest() for constant in traced.consts]
            return digest(re.sub(r"0x\w+", "", str(traced)), constants)
        if not self._has_imagenet or self.scheme.start == "random":
            return model.backbone
        if model.weights is None:
            return WEIGHTS[model.backbone].revision
        if not model.weights.is_file():
            raise InputError(f"model.weights: there is no file {model.weights}; correct the path, or leave it out")
        with model.weights.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
