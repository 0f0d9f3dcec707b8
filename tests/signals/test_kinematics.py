import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jaxfault.errors import InputError
from jaxfault.signals.kinematics import Bearing, Gear

SKF_6205 = {"balls": 9, "ball_diameter": 0.3126, "pitch_diameter": 1.537}


def test_orders_match_those_published_for_cwrus_bearing():
    published = {"BPFO": 3.5848, "BPFI": 5.4152, "BSF": 4.7135 / 2, "FTF": 0.39828}
    assert Bearing(**SKF_6205).frequencies(1) == pytest.approx(published, rel=1e-4)


def test_a_thrust_bearings_races_are_alike():
    bearing = Bearing(balls=10, ball_diameter=5, pitch_diameter=40, contact_angle=90)
    assert bearing.frequencies(20) == pytest.approx({"BPFO": 100, "BPFI": 100, "BSF": 80, "FTF": 10})


@given(st.integers(3, 40), st.floats(0.1, 0.99), st.floats(0, 60), st.floats(0.1, 500))
def test_every_ball_passes_one_race_or_the_other_in_a_turn(balls, fill, angle, speed):
    size = fill * math.sin(math.pi / balls)
    bearing = Bearing(balls=balls, ball_diameter=size, pitch_diameter=1, contact_angle=angle)
    assert bearing.bpfo(speed) + bearing.bpfi(speed) == pytest.approx(balls * speed)
    assert 0 < bearing.bpfo(speed) < bearing.bpfi(speed)


def test_gears():
    assert Gear(teeth=20).frequencies(30) == {"GMF": 600}
    assert Gear(teeth=20).mate_speed(30, Gear(teeth=50)) == 12


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"balls": 2}, "balls is 2"),
        ({"balls": 8.5}, "whole number"),
        ({"ball_diameter": 7.94}, "one unit"),
        ({"ball_diameter": -1}, "ball_diameter"),
        ({"pitch_diameter": math.nan}, "pitch_diameter"),
        ({"contact_angle": 120}, "0 to 90"),
    ],
)
def test_nonsense_geometry_is_refused(change, message):
    with pytest.raises(InputError, match=message):
        Bearing(**SKF_6205 | change)


def test_nonsense_gears_and_speeds_are_refused():
    with pytest.raises(InputError, match="teeth"):
        Gear(teeth=0)
    for part in (Gear(teeth=20), Bearing(**SKF_6205)):
        with pytest.raises(InputError, match="shaft_speed"):
            part.frequencies(0)
