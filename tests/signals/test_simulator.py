import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import hilbert, periodogram

from jaxfault.errors import InputError
from jaxfault.signals.machine import IMPACT_FAULTS, Machine, Resonance, random_machine
from jaxfault.signals.simulator import FAULTS, simulate

MACHINE = Machine()
SPEED = 33.0


def record(fault, seed=0, machine=MACHINE):
    return simulate(machine, fault, samples=int(2 * machine.sample_rate), seed=seed, shaft_speed=SPEED)


def envelope(recording, band):
    frequencies = np.fft.rfftfreq(len(recording.signal), 1 / recording.sample_rate)
    passed = np.fft.rfft(recording.signal) * ((band[0] <= frequencies) & (frequencies <= band[1]))
    return np.abs(hilbert(np.fft.irfft(passed)))


def power_near(signal, frequency, width=2, rate=MACHINE.sample_rate):
    frequencies, power = periodogram(signal, rate, "hann")
    return power[np.abs(frequencies - frequency) <= width].sum()


@given(st.integers(0, 10_000), st.sampled_from(FAULTS), st.floats(5_000, 100_000), st.integers(2, 5_000))
def test_any_machine_rate_and_length_repeats_by_seed(seed, fault, rate, samples):
    for machine in (random_machine(seed, sample_rate=rate), Machine(sample_rate=rate)):
        first, again, other = (simulate(machine, fault, samples=samples, seed=each) for each in (seed, seed, seed + 1))
        assert (first.signal.shape, first.sample_rate, first.label) == ((samples,), rate, fault)
        assert np.array_equal(first.signal, again.signal)
        assert not np.array_equal(first.signal, other.signal)
        assert (first.evidence is not None) == (fault in IMPACT_FAULTS)
        if first.evidence:
            assert 0 < first.evidence.band[0] < first.evidence.band[1] <= rate / 2
            assert np.all((first.evidence.instants >= 0) & (first.evidence.instants < samples / rate))


def test_random_machines_differ_and_repeat():
    assert len({random_machine(seed) for seed in [*range(200), *range(200)]}) == 200


@pytest.mark.parametrize("rate", [5_000, 20_000, 100_000])
@pytest.mark.parametrize(
    ("fault", "order"), [("outer-race", 3.5885), ("inner-race", 5.4115), ("ball", 4.7341), ("gear-tooth", 1)]
)
def test_the_envelope_beats_at_the_defect_frequency(fault, order, rate):
    machine = Machine(sample_rate=rate)
    faulty = record(fault, machine=machine)
    assert 1 / np.diff(faulty.evidence.instants).mean() == pytest.approx(order * SPEED, rel=0.005)
    beats = [
        power_near(envelope(recording, faulty.evidence.band), order * SPEED, rate=rate)
        for recording in (faulty, record("healthy", machine=machine))
    ]
    assert beats[0] > 5 * beats[1]


@pytest.mark.parametrize(("fault", "order"), [("inner-race", 1), ("ball", 0.3987)])
def test_a_moving_fault_passes_through_the_load_zone(fault, order):
    moving, fixed = record(fault), record("outer-race")
    beats = [power_near(envelope(each, each.evidence.band), order * SPEED) for each in (moving, fixed)]
    assert beats[0] > 10 * beats[1]


def test_balls_slip_and_teeth_dont():
    outer, tooth = (np.diff(record(fault).evidence.instants) for fault in ("outer-race", "gear-tooth"))
    assert 0.007 < outer.std() / outer.mean() < 0.015
    assert tooth.std() / tooth.mean() < 0.004


@pytest.mark.parametrize("fault", IMPACT_FAULTS)
def test_the_evidence_marks_where_the_energy_is(fault):
    recording = record(fault)
    evidence, time = recording.evidence, np.arange(len(recording.signal)) / recording.sample_rate
    since = time[:, None] - evidence.instants
    marked = ((since >= 0) & (since < evidence.duration)).any(axis=1)
    energy = envelope(recording, evidence.band) ** 2
    assert energy[marked].mean() > 3 * energy[~marked].mean()


def test_wear_raises_the_sidebands_of_the_mesh():
    def sideband_share(fault, seed):
        signal = record(fault, seed).signal
        return sum(power_near(signal, (19 + side) * SPEED, 8) for side in (-1, 1)) / power_near(signal, 19 * SPEED, 8)

    assert min(sideband_share("gear-wear", seed) for seed in range(5)) > 2 * max(
        sideband_share("healthy", seed) for seed in range(5)
    )


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Machine(shaft_speed=1_800), "not rpm"),
        (lambda: Machine(sample_rate=0), "sample_rate"),
        (lambda: Machine(sample_rate=2_000), "no resonance"),
        (lambda: Resonance(1_000, damping=0), "damping"),
        (lambda: Resonance(1_000, coupling=(1,)), "one for each"),
        (lambda: simulate(MACHINE, "rust", samples=100, seed=0), "outer-race"),
        (lambda: simulate(MACHINE, "ball", samples=0, seed=0), "samples"),
        (lambda: simulate(MACHINE, "ball", samples=100, seed=0, severity=-1), "severity"),
        (lambda: simulate(MACHINE, "ball", samples=100, seed=0, shaft_speed=-1), "shaft_speed"),
    ],
)
def test_nonsense_is_refused(make, message):
    with pytest.raises(InputError, match=message):
        make()
