"""Transfer schemes as data: where the weights start, what is reinitialised, and what trains at which rate."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, get_args

from jaxfault.errors import InputError
from jaxfault.settings.sections import Training

Start = Literal["random", "imagenet", "source"]
Part = Literal["convolutions", "normalisation", "head"]
PARTS: tuple[Part, ...] = get_args(Part)
BACKBONE = PARTS[:2]


@dataclass(frozen=True)
class Scheme:
    """How a network is started and trained.

    The parts in `inherit` take their weights from `start`, and the rest are initialised afresh for each seed. A part
    trains at its entry in `rates`, where 0 freezes it. Without an entry, inherited convolutions train at
    training.convolution_rate and everything else at training.learning_rate. Frozen normalisation keeps its statistics.

    >>> Scheme("imagenet", inherit=("convolutions",), rates={"head": 1e-3}).rate("head", Training())
    0.001
    """

    start: Start = "random"
    inherit: tuple[Part, ...] = ()
    rates: Mapping[Part, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.start not in get_args(Start):
            raise InputError(f"a scheme can't start from {self.start!r}; choose from {', '.join(get_args(Start))}")
        if not set(self.inherit) <= set(BACKBONE) or bool(self.inherit) == (self.start == "random"):
            raise InputError(
                f"a scheme from {self.start} can't inherit {self.inherit!r}; from imagenet or source inherit "
                f"one or both of {BACKBONE}, and from random nothing"
            )
        if not set(self.rates) <= set(PARTS) or not all(0 <= rate < float("inf") for rate in self.rates.values()):
            raise InputError(f"a scheme's rates are {dict(self.rates)}; give numbers from 0 for any of {PARTS}")

    def rate(self, part: Part, training: Training) -> float:
        inherited = part == "convolutions" and part in self.inherit
        return self.rates.get(part, training.convolution_rate if inherited else training.learning_rate)


SCHEMES = {
    "tfs": Scheme(),
    "tfi": Scheme("imagenet", inherit=("convolutions",)),
    "tfc": Scheme("source", inherit=("convolutions",), rates={"convolutions": 0}),
    "frozen": Scheme("imagenet", inherit=BACKBONE, rates=dict.fromkeys(BACKBONE, 0)),
}
