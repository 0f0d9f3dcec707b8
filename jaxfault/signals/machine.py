"""A machine for the simulator: one shaft with a bearing and a gear pair, in a housing that resonates."""

from dataclasses import dataclass

import numpy as np

from jaxfault.errors import InputError
from jaxfault.signals.kinematics import Bearing, Gear, check_positive

IMPACT_FAULTS = ("outer-race", "inner-race", "ball", "gear-tooth")
# As a share of the sample rate. The recorder's anti-aliasing filter removes whatever lies above.
USABLE_BAND = 0.45


@dataclass(frozen=True)
class Resonance:
    """A mode of the housing: its frequency in Hz and its damping ratio.

    `coupling` is how hard an impact drives it from the place of each of `IMPACT_FAULTS`, which depends on the path
    from there to the sensor.
    """

    frequency: float
    damping: float = 0.04
    coupling: tuple[float, ...] = (1.0,) * len(IMPACT_FAULTS)

    def __post_init__(self) -> None:
        check_positive("a resonance's frequency", self.frequency)
        if not 0.001 <= self.damping < 1:
            raise InputError(f"a resonance's damping is {self.damping}; give a ratio from 0.001 up to 1")
        if len(self.coupling) != len(IMPACT_FAULTS):
            raise InputError(f"a resonance's coupling is {self.coupling}; give one for each of {IMPACT_FAULTS}")
        for weight in self.coupling:
            check_positive("a resonance's coupling", weight)

    @property
    def time_constant(self) -> float:
        """Seconds in which its ringing falls to 1/e."""
        return 1 / (2 * np.pi * self.frequency * self.damping)


@dataclass(frozen=True, kw_only=True)
class Machine:
    """What stays the same between recordings. The rate and the shaft's nominal speed are in Hz.

    `noise` is the RMS of the random vibration over that of the healthy gear mesh.
    """

    sample_rate: float = 20_000.0
    shaft_speed: float = 35.0
    bearing: Bearing = Bearing(balls=9, ball_diameter=7.9, pitch_diameter=39.0)  # noqa: RUF009
    gear: Gear = Gear(teeth=19)  # noqa: RUF009
    mate: Gear = Gear(teeth=46)  # noqa: RUF009
    resonances: tuple[Resonance, ...] = (
        Resonance(1_350.0, 0.06, coupling=(0.4, 0.3, 0.5, 1.0)),
        Resonance(2_100.0, 0.05, coupling=(0.5, 0.4, 1.0, 0.7)),
        Resonance(3_700.0, 0.035, coupling=(1.0, 0.6, 0.5, 0.4)),
        Resonance(6_400.0, 0.025, coupling=(0.5, 1.0, 0.5, 0.2)),
    )
    noise: float = 0.65

    def __post_init__(self) -> None:
        check_positive("sample_rate", self.sample_rate)
        check_positive("noise", self.noise)
        self.check_speed(self.shaft_speed)
        if not self.recorded_resonances:
            raise InputError(f"no resonance lies below {self.highest_frequency:g} Hz; add one or raise the sample rate")

    @property
    def highest_frequency(self) -> float:
        return USABLE_BAND * self.sample_rate

    @property
    def recorded_resonances(self) -> list[Resonance]:
        return [resonance for resonance in self.resonances if resonance.frequency < self.highest_frequency]

    def check_speed(self, shaft_speed: float) -> None:
        """Refuse a speed at which the recording would lose the gear mesh."""
        if (mesh := self.gear.mesh_frequency(shaft_speed)) >= self.highest_frequency:
            raise InputError(
                f"the gears mesh at {mesh:g} Hz, too high for a sample rate of {self.sample_rate:g} Hz; "
                "raise the rate, or lower the speed, which is in Hz and not rpm"
            )


def random_machine(seed: int, *, sample_rate: float | None = None) -> Machine:
    """Draw a plausible machine, a different one for each seed, and its rate too unless that is given."""
    random = np.random.default_rng(seed)
    drawn_rate = float(random.choice([12_000, 16_000, 20_000, 25_600, 48_000]))
    rate = drawn_rate if sample_rate is None else sample_rate
    check_positive("sample_rate", rate)
    # Faster machines are recorded faster, so that a window holds a turn or more of the shaft.
    shaft_speed = rate / 20_000 * random.uniform(24, 48)
    balls, teeth = int(random.integers(7, 14)), int(random.integers(15, 34))
    edges = np.geomspace(0.05 * rate, 0.42 * rate, random.integers(4, 8))
    return Machine(
        sample_rate=rate,
        shaft_speed=shaft_speed,
        bearing=Bearing(
            balls=balls,
            ball_diameter=50 * np.sin(np.pi / balls).item() * random.uniform(0.5, 0.75),
            pitch_diameter=50.0,
            contact_angle=float(random.choice([0, 0, 15, 25])),
        ),
        gear=Gear(teeth=teeth),
        mate=Gear(teeth=int(teeth * random.uniform(1.3, 3.5))),
        resonances=tuple(
            Resonance(
                frequency,
                damping=random.uniform(0.02, 0.07),
                coupling=tuple((10 ** random.uniform(-0.7, 0, len(IMPACT_FAULTS))).tolist()),
            )
            for frequency in random.uniform(edges[:-1], edges[1:]).tolist()
        ),
        noise=random.uniform(0.4, 0.9),
    )
