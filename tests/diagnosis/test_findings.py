from dataclasses import replace

import numpy as np
import pytest

from jaxfault.diagnosis.estimate import failures
from jaxfault.diagnosis.findings import Finding, combined, is_healthy, merged
from jaxfault.diagnosis.occlusion import occlusion_map


def stretches(count, changes, *, usual="healthy"):
    """Calm stretches of a second each, but for `changes` at some places."""
    found = []
    for second in range(count):
        own = {"label": usual, "confidence": 0.99, "novelty": 0.6 + 0.02 * (second % 3), "level": 1.0}
        own |= changes.get(second, {})
        chances = {
            label: own["confidence"] if label == own["label"] else 1 - own["confidence"] for label in (usual, "b")
        }
        flags = {"unknown": own["novelty"] > 1, "level_flagged": own["level"] != 1}
        found.append(Finding(second, second + 1, probabilities=chances, **own, **flags))
    return found


@pytest.mark.parametrize(
    ("changes", "verdict"),
    [
        ({}, "healthy"),
        ({5: {"label": "b", "confidence": 0.6}}, "healthy"),
        ({5: {"label": "b"}}, "b in part, also healthy"),
        ({second: {"label": "b", "confidence": 0.6} for second in (5, 6, 7)}, "b in part, also healthy"),
        ({5: {"label": "b", "novelty": 2}}, "UNKNOWN in part, else healthy"),
        ({second: {"novelty": 1.5} for second in range(45)}, "UNKNOWN in part, else healthy"),
        ({second: {"novelty": 1.5} for second in range(100)}, "UNKNOWN (nearest: healthy)"),
        ({5: {"level": 10.0}, 6: {"level": 0.01}}, "LOUD (10x) in part: healthy"),
    ],
)
def test_what_is_clear_in_part_reaches_the_whole(changes, verdict):
    assert combined(stretches(100, changes)).verdict == verdict


def test_without_a_healthy_class_the_commonest_label_leads():
    assert combined(stretches(100, {5: {"label": "b"}}, usual="a")).verdict == "a in part, also b"


def test_the_tail_of_a_known_recordings_scatter_is_no_alarm():
    scatter = np.random.default_rng(0).normal(0.85, 0.06, 3600)
    found = stretches(3600, {second: {"novelty": novelty} for second, novelty in enumerate(scatter)})
    assert any(stretch.unknown for stretch in found) and not combined(found).unknown


def test_a_fault_just_past_the_threshold_in_a_recording_near_it_keeps_its_label():
    changes = {second: {"novelty": 0.9} for second in range(100)} | {5: {"label": "b", "novelty": 1.05}}
    assert combined(stretches(100, changes)).verdict == "b in part, also healthy"


def test_neighbours_that_agree_are_merged():
    found = stretches(9, {3: {"label": "b"}, 4: {"label": "b"}})
    found[8] = replace(found[8], level=5, level_flagged=True)
    assert [(span.start, span.end) for span in merged(found)] == [(0, 3), (3, 5), (5, 8), (8, 9)]


def test_healthy_labels():
    assert all(map(is_healthy, ["Healthy", "normal_0hp", "pump-baseline", "OK"]))
    assert not any(map(is_healthy, ["unhealthy", "abnormal", "not healthy", "broken", 0]))


def test_an_interval_counts_each_unit_once():
    once = failures([False] * 8 + [True] * 2, range(10))
    assert failures([False] * 57 + [True] * 2, [0] * 49 + [*range(10)]) == once
    assert (once.value, once.low, once.high) == (0.2, 0.05, 0.51)  # Wilson's is 0.0567 to 0.5098.


def test_an_interval_allows_for_the_model_having_more_recordings_than_its_folds():
    halved = failures([False, True] * 5, range(10), trained=0.5)
    assert (halved.value, halved.low, halved.high) == (0.5, 0.05, 0.77)  # Wilson's is 0.2366 to 0.7634.


def test_occlusion_finds_the_tile_that_a_score_depends_on():
    times = np.arange(1200)
    burst = np.sin(2 * np.pi * 0.1 * times) * np.exp(-(((times - 900) / 30) ** 2))
    window = burst + np.random.default_rng(0).normal(0, 0.2, 1200) + 3 * np.sin(0.15 * times)
    heat = occlusion_map(lambda signals: np.array(signals) @ burst, window, lowest=0.01, highest=0.45)
    row, column = np.unravel_index(heat.argmax(), heat.shape)
    assert (row, column) == (int(16 * np.log(0.45 / 0.1) / np.log(45)), 22)
