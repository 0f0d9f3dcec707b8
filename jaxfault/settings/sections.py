"""Every setting of a trial. The defaults are Zhang's, except that the split and the score never leak."""

from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Literal

from jaxfault.errors import InputError
from jaxfault.settings.fields import Section, Where, setting

# Settings that can't change a result. What a path leads to can, and is fingerprinted instead.
INCIDENTAL = ("data.dir", "model.weights", "training.checkpoint_seconds")


@dataclass(frozen=True)
class Data(Section):
    name: str = setting("simulated", "cwru, uconn, nrel, simulated, or a folder of recordings")
    dir: Path | None = setting(None, "a folder that holds data sets by name")
    channels: tuple[str, ...] = setting((), "channels to read, where a file has several")
    sample_rate: float | None = setting(None, "in Hz, for files that don't state it", low=1, high=10**9)
    where: Where = setting({}, "keep only recordings with these values, as in data.where.condition")
    healthy: str = setting("", "the healthy class, if all the others should merge into one, faulty")
    window: int = setting(1200, "samples in one example; windows never overlap", low=64, high=2**20)


@dataclass(frozen=True)
class Split(Section):
    by: Literal["recording", "window"] = setting("recording", "what stays whole on one side")
    train: int | float | Literal["all"] = setting(0.5, "training windows per class: a count, a fraction, or all")
    validation: float = setting(0.0, "the fraction of windows held out to choose the epoch", low=0, high=0.9)
    train_where: Where = setting({}, "train only on recordings with these values")
    test_where: Where = setting({}, "test on the recordings with these values, and never train on them")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.train != "all" and not (self.train >= 1 if isinstance(self.train, int) else 0 < self.train < 1):
            raise InputError(f"split.train is {self.train}; give a whole count from 1, a fraction below 1, or all")


@dataclass(frozen=True)
class Input(Section):
    kind: Literal["scalogram", "matrix"] = setting("scalogram", "how a window becomes an image")
    size: int = setting(224, "the image's side in pixels; a matrix holds size x size samples", low=16, high=1024)
    wavelet: str = setting("cmor1.5-1.0", "a complex Morlet wavelet, named as in PyWavelets")
    lowest: float = setting(0.01, "the bottom row's frequency, as a fraction of the sample rate", low=1e-6)
    highest: float = setting(0.45, "the top row's frequency, as a fraction of the sample rate")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.highest >= 0.5:
            raise InputError(
                f"input.highest is {self.highest:g}, at or past Nyquist; give a fraction of the sample rate below 0.5"
            )
        if self.lowest >= self.highest:
            raise InputError(f"input.lowest is {self.lowest:g}; give a fraction below input.highest, {self.highest:g}")


@dataclass(frozen=True)
class Model(Section):
    backbone: str = setting("resnet50", "resnet50, vgg16, cnn, or one passed to run_study")
    stages: int | None = setting(None, "use only the backbone's first stages", low=1, high=5)
    head: Literal["linear", "dense"] = setting("linear", "pooling and one layer, or flattening and 512 units")
    weights: Path | None = setting(None, "a local safetensors file of the backbone's ImageNet weights")


@dataclass(frozen=True)
class Training(Section):
    epochs: int = setting(100, "passes over the training windows", low=1, high=100_000)
    batch_size: int = setting(16, "windows in a step; the last batch may be shorter", low=1, high=65_536)
    learning_rate: float = setting(1e-4, "Adam's rate", low=0)
    convolution_rate: float = setting(1e-4, "Adam's rate for inherited convolutions, in tfi and pretraining", low=0)
    precision: Literal["float32", "bfloat16"] = setting(
        "float32", "of feature maps; weights and statistics stay float32"
    )
    test_every: int = setting(1, "epochs between tests; the last epoch is always tested", low=1)
    checkpoint_seconds: float = setting(300.0, "time between checkpoints of a running trial", low=0)


@dataclass(frozen=True)
class Source(Section):
    name: str = setting("cwru", "the data set that tfc pretrains on, such as cwru or simulated-source")
    channels: tuple[str, ...] = setting((), "its channels")
    where: Where = setting({}, "keep only its recordings with these values")
    epochs: int = setting(10, "the most epochs of pretraining; the best on held-out data is kept", low=1, high=10_000)
    held_out: float = setting(0.2, "the fraction of its recordings that chooses the epoch", low=0.01, high=0.9)


@dataclass(frozen=True)
class Evaluation(Section):
    snr_db: tuple[float, ...] = setting((), "also test with white noise at each of these levels", low=-60, high=120)
    heat_maps: int = setting(32, "test windows on which to score heat maps; 0 for none", low=0, high=4096)
    heat_layer: Literal["output", "last-3x3"] = setting("output", "the layer whose channel mean is the heat map")


@dataclass(frozen=True)
class Settings:
    data: Data = field(default_factory=Data)
    split: Split = field(default_factory=Split)
    input: Input = field(default_factory=Input)
    model: Model = field(default_factory=Model)
    training: Training = field(default_factory=Training)
    source: Source = field(default_factory=Source)
    evaluation: Evaluation = field(default_factory=Evaluation)

    def __post_init__(self) -> None:
        if self.input.kind == "matrix" and self.data.window < self.input.size**2:
            raise InputError(
                f"a matrix of input.size {self.input.size} needs {self.input.size**2:,} samples but data.window is "
                f"{self.data.window:,}; lengthen the window or shrink the matrix"
            )

    def flat(self) -> dict[str, Any]:
        """Every value by its dotted name, as JSON would hold it."""
        return {
            f"{section}.{name}": _plain(value)
            for section, values in vars(self).items()
            for name, value in vars(values).items()
        }


FIELDS = {
    f"{section.name}.{entry.name}": entry
    for section in fields(Settings)
    for entry in fields(section.default_factory)  # type: ignore[arg-type]
}


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    return list(value) if isinstance(value, tuple) else str(value) if isinstance(value, Path) else value
