"""The frequencies at which a bearing's or a gear's faults repeat, from its geometry and the shaft's speed."""

import math
from dataclasses import dataclass
from numbers import Integral

from jaxfault.errors import InputError


@dataclass(frozen=True, kw_only=True)
class Bearing:
    """A rolling bearing whose inner race turns with the shaft. Diameters are in any one unit, the angle in degrees.

    Each method takes the shaft's speed in Hz and returns Hz, without slip.

    >>> round(Bearing(balls=9, ball_diameter=0.3126, pitch_diameter=1.537).bpfo(30), 1)
    107.5
    """

    balls: int
    ball_diameter: float
    pitch_diameter: float
    contact_angle: float = 0.0

    def __post_init__(self) -> None:
        _check_count("balls", self.balls)
        check_positive("ball_diameter", self.ball_diameter)
        check_positive("pitch_diameter", self.pitch_diameter)
        if not 0 <= self.contact_angle <= 90:
            raise InputError(f"contact_angle is {self.contact_angle}; give 0 to 90 degrees")
        if self.ball_diameter > self.pitch_diameter * math.sin(math.pi / self.balls):
            raise InputError(
                f"{self.balls} balls of diameter {self.ball_diameter:g} don't fit on a pitch diameter of "
                f"{self.pitch_diameter:g}; check the count, and give both diameters in one unit"
            )

    def ftf(self, shaft_speed: float) -> float:
        """Fundamental train frequency: turns of the cage."""
        check_positive("shaft_speed", shaft_speed)
        return shaft_speed * (1 - self._projected_ratio) / 2

    def bpfo(self, shaft_speed: float) -> float:
        """Ball pass frequency, outer race: balls that cross one point of it."""
        return self.balls * self.ftf(shaft_speed)

    def bpfi(self, shaft_speed: float) -> float:
        """Ball pass frequency, inner race: balls that cross one point of it."""
        return self.balls * (shaft_speed - self.ftf(shaft_speed))

    def bsf(self, shaft_speed: float) -> float:
        """Ball spin frequency. A damaged ball strikes both races in each turn, so its impacts come at twice this."""
        return self.ftf(shaft_speed) * (1 + self._projected_ratio) * self.pitch_diameter / self.ball_diameter

    def frequencies(self, shaft_speed: float) -> dict[str, float]:
        """All four, by their usual names."""
        formulas = {"BPFO": self.bpfo, "BPFI": self.bpfi, "BSF": self.bsf, "FTF": self.ftf}
        return {name: formula(shaft_speed) for name, formula in formulas.items()}

    @property
    def _projected_ratio(self) -> float:
        return self.ball_diameter / self.pitch_diameter * math.cos(math.radians(self.contact_angle))


@dataclass(frozen=True, kw_only=True)
class Gear:
    """A gear on the shaft. Each method takes the shaft's speed in Hz and returns Hz."""

    teeth: int

    def __post_init__(self) -> None:
        _check_count("teeth", self.teeth)

    def mesh_frequency(self, shaft_speed: float) -> float:
        """Teeth that come into mesh each second, which is the same for the mating gear."""
        check_positive("shaft_speed", shaft_speed)
        return self.teeth * shaft_speed

    def mate_speed(self, shaft_speed: float, mate: "Gear") -> float:
        """The speed of the shaft that carries `mate`."""
        return self.mesh_frequency(shaft_speed) / mate.teeth

    def frequencies(self, shaft_speed: float) -> dict[str, float]:
        """The gear mesh frequency, by its usual name."""
        return {"GMF": self.mesh_frequency(shaft_speed)}


def check_positive(name: str, value: float) -> None:
    if not (math.isfinite(value) and value > 0):
        raise InputError(f"{name} is {value}; give a positive number")


def _check_count(name: str, value: int) -> None:
    if not isinstance(value, Integral) or value < 3:
        raise InputError(f"{name} is {value}; give a whole number, 3 or more")
