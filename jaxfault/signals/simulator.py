"""What an accelerometer on a `Machine` records: shaft orders, the gear mesh, noise and a fault's impacts.

Every class has the same tones, noise and resonances. A fault changes only what it would change on a real machine.
"""

import math
from collections.abc import Sequence

import numpy as np
from jaxtyping import Complex, Float

from jaxfault.errors import InputError
from jaxfault.signals.kinematics import check_positive
from jaxfault.signals.machine import IMPACT_FAULTS, Machine
from jaxfault.signals.recording import FaultEvidence, Recording

# What a window of about a turn of the shaft can show, and what takes many turns.
WINDOW_FAULTS = ("healthy", *IMPACT_FAULTS, "gear-wear")
SHAFT_FAULTS = ("healthy", "unbalance", "misalignment")
FAULTS = (*WINDOW_FAULTS, *SHAFT_FAULTS[1:])

SPEED_SPREAD = 0.02  # Between recordings, either way.
SPEED_WANDER = 0.002  # Within a recording.
LEVEL_SPREAD_DB = 12.0  # Either way.
SLIP = 0.01  # Of the time between a bearing's impacts.

# Sizes are relative to the healthy gear mesh, whose RMS is 1.
IMPACT_RMS = 1.0
SHAFT_ORDERS = np.array([0.16, 0.08, 0.04, 0.02])
ADDED_SHAFT_ORDERS = {"unbalance": np.array([0.8, 0, 0, 0]), "misalignment": np.array([0.08, 0.6, 0.3, 0.12])}
MESH_HARMONICS = 6

type Signal = Float[np.ndarray, " time"]
Random = np.random.Generator


def simulate(
    machine: Machine,
    fault: str,
    *,
    samples: int,
    seed: int | Sequence[int],
    shaft_speed: float | None = None,
    severity: float = 1.0,
) -> Recording:
    """Record `machine` with one of `FAULTS`. The same arguments give the same recording.

    `shaft_speed`, in Hz, is by default drawn near the machine's own; the attribute of that name tells it. `severity`
    scales the fault, which also varies from one recording to the next.
    """
    if fault not in FAULTS:
        raise InputError(f"the simulator has no fault {fault!r}; choose from {', '.join(FAULTS)}")
    if samples < 2:
        raise InputError(f"samples is {samples}; ask for 2 or more")
    check_positive("severity", severity)
    random = np.random.default_rng(seed)
    drawn_speed = machine.shaft_speed * (1 + random.uniform(-SPEED_SPREAD, SPEED_SPREAD))
    speed = drawn_speed if shaft_speed is None else shaft_speed
    machine.check_speed(speed)
    level = 10 ** (random.uniform(-LEVEL_SPREAD_DB, LEVEL_SPREAD_DB) / 20)
    severity *= random.lognormal(0, 0.2)

    # The FFT filters in a circle, so the ringing of the last impacts wraps round into a lead-in that is cut off.
    lead_in = math.ceil(10 * max(mode.time_constant for mode in machine.recorded_resonances) * machine.sample_rate)
    turns = _shaft_turns(machine, speed, _fast_length(lead_in + samples), random)
    signal = (
        _noise(machine, len(turns), random)
        + _shaft_orders(machine, turns, speed, severity * ADDED_SHAFT_ORDERS.get(fault, 0), random)
        + _gear_mesh(machine, turns, speed, severity * (fault == "gear-wear"), random)
    )
    evidence = None
    if fault in IMPACT_FAULTS:
        ringing, strikes = _impacts(machine, fault, turns, speed, random)
        signal += IMPACT_RMS * severity * ringing
        evidence = _evidence(machine, fault, strikes - lead_in, samples)
    return Recording(
        level * signal[lead_in : lead_in + samples],
        machine.sample_rate,
        label=fault,
        attributes={"shaft_speed": f"{speed:.6g}"},
        evidence=evidence,
    )


def _shaft_turns(machine: Machine, speed: float, length: int, random: Random) -> Signal:
    """The shaft's angle in turns, at a speed that drifts over some ten of them."""
    steady = np.arange(length) * speed / machine.sample_rate
    knots = np.arange(0, steady[-1] + 20, 10)
    drift = np.interp(steady, knots, random.normal(0, SPEED_WANDER, len(knots)))
    return random.random() + steady + np.cumsum(drift) * speed / machine.sample_rate


def _noise(machine: Machine, length: int, random: Random) -> Signal:
    """Friction and flow, which ring the same resonances as a fault does, over the sensor's white floor."""
    weights = random.lognormal(0, 0.25, len(machine.recorded_resonances))
    response = np.abs(_housing(machine, np.fft.rfftfreq(length, 1 / machine.sample_rate), weights)) + 0.15
    colour = response / np.sqrt(np.mean(response**2))
    size = machine.noise * random.lognormal(0, 0.15)
    return size * np.fft.irfft(np.fft.rfft(random.standard_normal(length)) * colour, length)


def _shaft_orders(machine: Machine, turns: Signal, speed: float, added: np.ndarray | float, random: Random) -> Signal:
    """The shaft's first orders, which no machine is without. Centrifugal force grows as the square of the speed."""
    sizes = (SHAFT_ORDERS * random.lognormal(0, 0.25, len(SHAFT_ORDERS)) + added) * (speed / machine.shaft_speed) ** 2
    return _harmonics(turns, sizes[: int(machine.highest_frequency / speed)], random)


def _gear_mesh(machine: Machine, turns: Signal, speed: float, wear: float, random: Random) -> Signal:
    """Harmonics of the mesh. Run-out of both gears modulates them; wear deepens that and lifts the higher ones."""
    mesh = machine.gear.mesh_frequency(speed)
    orders = np.arange(1, min(MESH_HARMONICS, int(machine.highest_frequency / mesh)) + 1)
    housing = _housing(machine, mesh * orders, np.ones(len(machine.recorded_resonances)))
    sizes = (1 + np.abs(housing)) / orders**1.5
    sizes *= np.sqrt(2 / np.sum(sizes**2)) * random.lognormal(0, 0.2, len(orders)) * orders ** (0.35 * min(wear, 3))
    mate_turns = turns * machine.gear.teeth / machine.mate.teeth
    depths = 0.05 + 0.25 * wear * np.array([1, 0.7, 0.5])
    load = 1 + _harmonics(turns, depths, random) + _harmonics(mate_turns, np.array([0.06]), random)
    tooth_error = _harmonics(turns, depths, random) / (4 * np.pi)
    return load * _harmonics(turns * machine.gear.teeth + tooth_error, sizes, random)


def _impacts(machine: Machine, fault: str, turns: Signal, speed: float, random: Random) -> tuple[Signal, np.ndarray]:
    """The housing's ringing under a local fault, with an RMS of 1, and the samples at which it is struck."""
    bearing = machine.bearing
    # Per turn of the shaft: the impacts, and the fault's passes through the load zone.
    per_turn, load_passes = {
        "outer-race": (bearing.bpfo(1), 0.0),
        "inner-race": (bearing.bpfi(1), 1.0),
        "ball": (2 * bearing.bsf(1), bearing.ftf(1)),
        "gear-tooth": (1.0, 0.0),
    }[fault]
    slip = 0 if fault == "gear-tooth" else SLIP  # Teeth can't slip. Balls do, and it adds up.
    steps = random.normal(1, slip, int(1.1 * per_turn * (turns[-1] - turns[0])) + 2)
    angles = turns[0] + (np.cumsum(steps) - steps[0] * random.random()) / per_turn
    angles = angles[angles < turns[-1]]
    strikes = np.searchsorted(turns, angles)

    zone = np.cos(2 * np.pi * load_passes * (angles + random.uniform(0, 100)))
    load = 0.3 + 0.7 * ((1 + zone) / 2) ** 1.5  # Stribeck's load on a ball, over a preload.
    forces = load * random.lognormal(0, 0.15, len(angles))
    # 0.42 is the mean square of that load over a pass.
    mean_square = (0.42 if load_passes else 1) * per_turn * speed / machine.sample_rate

    weights = _coupling(machine, fault) * random.lognormal(0, 0.25, len(machine.recorded_resonances))
    response = _housing(machine, np.fft.rfftfreq(len(turns), 1 / machine.sample_rate), weights)
    response /= np.sqrt(np.mean(np.abs(response) ** 2) * mean_square)
    train = np.bincount(strikes, forces, minlength=len(turns))
    return np.fft.irfft(np.fft.rfft(train) * response, len(turns)), strikes


def _evidence(machine: Machine, fault: str, strikes: np.ndarray, samples: int) -> FaultEvidence:
    """The resonance that takes most of the fault's energy, and how long that rings after each impact."""
    modes = machine.recorded_resonances
    energies = _coupling(machine, fault) ** 2 / [mode.time_constant for mode in modes]
    mode = modes[int(np.argmax(energies))]
    half_width = min(4 * mode.damping, 0.5) * mode.frequency  # Holds 84% of the mode's energy.
    return FaultEvidence(
        band=(mode.frequency - half_width, min(mode.frequency + half_width, machine.sample_rate / 2)),
        instants=strikes[(strikes >= 0) & (strikes < samples)] / machine.sample_rate,
        duration=2 * mode.time_constant,
    )


def _coupling(machine: Machine, fault: str) -> Float[np.ndarray, " modes"]:
    return np.array([mode.coupling[IMPACT_FAULTS.index(fault)] for mode in machine.recorded_resonances])


def _housing(
    machine: Machine, frequencies: Float[np.ndarray, " frequency"], weights: Float[np.ndarray, " modes"]
) -> Complex[np.ndarray, " frequency"]:
    """The frequency response of damped oscillators side by side, each with a peak of its weight."""
    response = np.zeros(len(frequencies), complex)
    for mode, weight in zip(machine.recorded_resonances, weights, strict=True):
        ratio = frequencies / mode.frequency
        loss = 2j * mode.damping * ratio
        response += weight * loss / (1 - ratio**2 + loss)
    return response


def _harmonics(cycles: Signal, sizes: Float[np.ndarray, " orders"], random: Random) -> Signal:
    """Tones at 1, 2, 3... times a rotation, in random phases."""
    angle = (2 * np.pi * (cycles % 1)).astype(np.float32)  # Within one turn float32 is exact enough, and far faster.
    total = np.zeros_like(angle)
    for order, size in enumerate(sizes.tolist(), start=1):
        total += size * np.cos(order * angle + random.uniform(0, 2 * np.pi))
    return total


def _fast_length(length: int) -> int:
    """At least `length`, with no prime factor above 13."""
    step = 2 ** max(length.bit_length() - 4, 0)
    return math.ceil(length / step) * step
