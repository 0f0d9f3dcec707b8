"""The embedded data sets, which the simulator makes on demand."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from jaxfault.signals.kinematics import Bearing, Gear
from jaxfault.signals.machine import Machine, Resonance
from jaxfault.signals.recording import Recording
from jaxfault.signals.simulator import SHAFT_FAULTS, SPEED_SPREAD, WINDOW_FAULTS, simulate

# Four working conditions, as shares of the nominal speed.
CONDITIONS = {"slowest": 0.94, "slow": 0.98, "fast": 1.02, "fastest": 1.06}


@dataclass(frozen=True, kw_only=True)
class SimulatedSet:
    summary: str
    machine: Machine
    faults: Sequence[str]
    repeats: int
    samples: int = 3_600
    seconds: float | None = None  # In place of `samples`, where the faults need time whatever the rate.


SIMULATED_SETS = {
    "simulated": SimulatedSet(
        summary="bearing and gear faults of one machine", machine=Machine(), faults=WINDOW_FAULTS, repeats=5
    ),
    "simulated-source": SimulatedSet(
        summary="the same faults on another machine, for pretraining",
        machine=Machine(
            sample_rate=12_000.0,
            shaft_speed=24.0,
            bearing=Bearing(balls=8, ball_diameter=11.1, pitch_diameter=46.0, contact_angle=15.0),
            gear=Gear(teeth=23),
            mate=Gear(teeth=37),
            resonances=(
                Resonance(950.0, 0.05, coupling=(0.5, 0.3, 0.3, 1.0)),
                Resonance(1_700.0, 0.04, coupling=(0.4, 1.0, 0.5, 0.8)),
                Resonance(2_900.0, 0.04, coupling=(0.5, 0.5, 1.0, 0.3)),
                Resonance(4_400.0, 0.025, coupling=(1.0, 0.4, 0.6, 0.3)),
            ),
        ),
        faults=WINDOW_FAULTS,
        repeats=25,
    ),
    "simulated-shaft": SimulatedSet(
        summary="health, unbalance and misalignment", machine=Machine(), faults=SHAFT_FAULTS, repeats=5, seconds=2.0
    ),
}


def read(name: str = "simulated", *, sample_rate: float | None = None) -> list[Recording]:
    """One of `SIMULATED_SETS`, the same every time, recorded at `sample_rate` Hz if that is given."""
    recipe = SIMULATED_SETS[name]
    machine = recipe.machine if sample_rate is None else replace(recipe.machine, sample_rate=sample_rate)
    samples = round(recipe.seconds * machine.sample_rate) if recipe.seconds else recipe.samples
    return record(machine, recipe.faults, repeats=recipe.repeats, samples=samples, seed=zlib.crc32(name.encode()))


def record(
    machine: Machine, faults: Sequence[str] = WINDOW_FAULTS, *, repeats: int = 5, samples: int = 3_600, seed: int = 0
) -> list[Recording]:
    """Record each fault of any machine `repeats` times in each of the four `CONDITIONS`."""
    random = np.random.default_rng(seed)
    recordings: list[Recording] = []
    for fault in faults:
        for condition, share in CONDITIONS.items():
            for repeat in range(1, repeats + 1):
                speed = machine.shaft_speed * share * (1 + random.uniform(-SPEED_SPREAD, SPEED_SPREAD))
                made = simulate(machine, fault, samples=samples, seed=[seed, len(recordings)], shaft_speed=speed)
                attributes = {"condition": condition, "repeat": str(repeat), **made.attributes}
                recordings.append(replace(made, name=f"{fault}/{condition}-{repeat}", attributes=attributes))
    return recordings
