import enum
import json
import pickle
import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from jaxfault import FaultClassifier, InputError
from jaxfault.diagnosis import features
from jaxfault.signals.machine import Machine
from jaxfault.signals.simulator import SHAFT_FAULTS, simulate

RATE = 20_000
FAULTS = ("healthy", "inner-race", "outer-race")
STORED = Path(__file__).with_name("stored")


def record(count, samples=3600, *, faults=FAULTS, seed=0, speed=None):
    labels = np.repeat(faults, count)
    made = [
        simulate(Machine(), label, samples=samples, seed=[seed, row], shaft_speed=speed)
        for row, label in enumerate(labels)
    ]
    return np.stack([each.signal for each in made]), labels


@pytest.fixture(scope="module")
def model():
    return FaultClassifier(RATE).fit(*record(3))


@pytest.fixture(scope="module")
def unseen():
    return record(10, seed=1)


def test_tells_faults_apart_and_is_about_as_sure_as_it_is_right(model, unseen):
    accuracy, probabilities = model.score(*unseen), model.predict_proba(unseen[0])
    assert accuracy >= 0.9
    np.testing.assert_allclose(probabilities.sum(1), 1)
    assert abs(probabilities.max(1).mean() - accuracy) < 0.15


def test_beats_the_spectrum_at_a_speed_it_never_saw(model):
    faster = record(10, seed=2, speed=1.35 * Machine().shaft_speed)
    assert model.score(*faster) > max(0.9, FaultClassifier(RATE, "spectrum").fit(*record(3)).score(*faster))


def test_a_second_shows_the_shaft_faults():
    model = FaultClassifier(RATE).fit(*record(2, RATE, faults=SHAFT_FAULTS))
    assert model.score(*record(8, RATE, faults=SHAFT_FAULTS, seed=1)) >= 0.9
    assert model.predict_proba(record(1, 1200)[0]).shape == (3, 3)


@pytest.mark.parametrize(("gain", "offset"), [(9.81, 0), (1e-25, 0), (1e25, 0), (-1, 0), (1, 1e8)])
def test_gain_and_offset_change_no_probability(model, unseen, gain, offset):
    changed = unseen[0].astype(float) * gain + offset
    np.testing.assert_allclose(model.predict_proba(changed), model.predict_proba(unseen[0]), atol=1e-3)
    np.testing.assert_allclose(model.novelty(changed), model.novelty(unseen[0]), atol=1e-3)


def test_an_answer_depends_on_no_other_row_and_nothing_recompiles(model, unseen):
    compiled = features.texture._cache_size()
    signals = [signal[: 1200 + 83 * row] for row, signal in enumerate(unseen[0])]
    alone = np.concatenate([model.predict_proba([signal]) for signal in signals])
    np.testing.assert_allclose(model.predict_proba(signals), alone, atol=1e-5)
    assert features.texture._cache_size() == compiled


def test_a_long_signal_is_not_copied(model):
    signal = np.random.default_rng(0).standard_normal(8_000_000, np.float32)
    tracemalloc.start()
    model.diagnose([signal])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < signal.nbytes / 2


def test_a_dropout_is_passed_over(model, unseen):
    signal = unseen[0][-1]
    np.testing.assert_allclose(
        model.predict_proba([np.r_[signal, np.zeros(12_000)]]), model.predict_proba([signal]), atol=1e-4
    )


def test_learns_from_one_window_a_class_and_from_pure_tones():
    tones = np.sin(np.outer([0.1, 0.3], np.arange(2400)))
    assert FaultClassifier(RATE).fit(tones[:, :1200], ["slow", "fast"]).predict(tones[:, 1200:]).tolist() == [
        "slow",
        "fast",
    ]


def test_a_rare_class_is_not_outvoted(unseen):
    assert FaultClassifier(RATE).fit(*record([60, 2, 2])).score(*unseen) >= 0.85


def test_the_seed_alone_decides_the_fit(model, unseen):
    again, other = (clone(model).set_params(random_state=seed).fit(*record(3)) for seed in (0, 1))
    np.testing.assert_array_equal(again.predict_proba(unseen[0]), model.predict_proba(unseen[0]))
    assert not np.array_equal(other.predict_proba(unseen[0]), model.predict_proba(unseen[0]))


def test_works_in_scikit_learn():
    signals, labels = record(4)
    pipeline = make_pipeline(FunctionTransformer(np.negative), FaultClassifier(RATE))
    assert cross_val_score(pipeline, signals, labels, cv=2).mean() > 0.8
    ragged = [signal[: 3000 + 50 * row] for row, signal in enumerate(signals)]
    search = GridSearchCV(FaultClassifier(RATE), {"method": ["rms", "auto"]}, cv=2).fit(ragged, labels)
    assert search.best_params_ == {"method": "auto"}


@pytest.mark.parametrize("method", ["auto", "spectrum", "rms", "tfs:cnn"])
def test_every_method_survives_pickle_and_its_file(method, unseen, tmp_path):
    options = {"training.epochs": 2, "input.size": 32} if ":" in method else None
    model = FaultClassifier(RATE, method, options=options).fit(*record(1))
    model.save(tmp_path / "model", metadata={"channel": "x"})
    loaded = FaultClassifier.load(tmp_path / "model")
    assert (loaded.get_params(), loaded.metadata_) == (model.get_params(), {"channel": "x"})
    for copy in (loaded, pickle.loads(pickle.dumps(model))):
        assert copy.diagnose(unseen[0][::10]) == model.diagnose(unseen[0][::10])


def test_a_model_stored_in_format_1_gives_its_stored_answers():
    answers = json.loads((STORED / "format-1.json").read_text())
    model, signals = FaultClassifier.load(STORED / "format-1.model"), np.load(STORED / "format-1.npy")
    np.testing.assert_allclose(model.predict_log_proba(signals), answers["log_probabilities"], rtol=1e-3, atol=1e-3)
    diagnoses = model.diagnose(signals)
    assert [each.label for each in diagnoses] == answers["labels"]
    for name in ("novelty", "level"):
        np.testing.assert_allclose([getattr(each, name) for each in diagnoses], answers[name], rtol=1e-3)


def test_predicting_imports_nothing_slow():
    program = f"""
import sys, numpy, jaxfault
jaxfault.FaultClassifier.load({str(STORED / "format-1.model")!r}).diagnose(numpy.load({str(STORED / "format-1.npy")!r}))
print([name for name in ("flax", "optax", "scipy.signal", "matplotlib") if name in sys.modules])
"""
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout == "[]\n"


@pytest.mark.parametrize(
    "names", [[7, -1, 3], [0.5, 1.5, 2.5], [True, False], [("a", 1), ("a", 2), ("b", 1)], [1, "1", None], ["é", "b"]]
)
def test_labels_come_back_as_given(names, tmp_path):
    signals = record(1)[0][: len(names)]
    FaultClassifier(RATE, "spectrum").fit(signals, names).save(tmp_path / "model")
    loaded = FaultClassifier.load(tmp_path / "model")
    assert repr(loaded.predict(signals).tolist()) == repr(names)
    assert loaded.score(signals, names) == 1


def test_labels_that_only_python_can_hold_predict_but_do_not_save(tmp_path):
    names, signals = list(enum.Enum("State", "GOOD BAD WORSE")), record(1)[0]
    model = FaultClassifier(RATE, "spectrum").fit(signals, names)
    assert model.predict(signals).tolist() == names
    with pytest.raises(InputError, match="State"):
        model.save(tmp_path / "model")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("bad", "cause"),
    [(np.r_[np.arange(2000.0), np.nan], "NaN"), (np.ones(2000), "flat"), (np.arange(1199), "too few"), ([], "empty")],
)
def test_a_bad_signal_is_refused_by_row(model, unseen, bad, cause):
    signals = [*unseen[0][:2], bad]
    for call in (model.predict, model.novelty, model.diagnose, lambda rows: clone(model).fit(rows, FAULTS)):
        with pytest.raises(ValueError, match=f"row 2.*{cause}"):
            call(signals)


@pytest.mark.parametrize(
    ("settings", "labels", "cause"),
    [
        ({"sample_rate": 0}, FAULTS, "sample_rate"),
        ({"method": "atuo"}, FAULTS, "unknown method"),
        ({"options": {"training.epochs": 2}}, FAULTS, "no options"),
        ({"random_state": -1}, FAULTS, "random_state"),
        ({}, FAULTS[:2], "3 signals and 2 labels"),
        ({}, [0.0, float("nan"), 1.0], "row 1 has the label nan"),
        ({"method": "tfs"}, ["a"] * 3, "two classes"),
    ],
)
def test_bad_settings_and_labels_are_refused(settings, labels, cause):
    with pytest.raises(InputError, match=cause):
        FaultClassifier(RATE).set_params(**settings).fit(record(1)[0], labels)


def test_misuse_is_explained(model, unseen):
    with pytest.raises(NotFittedError):
        FaultClassifier(RATE).predict(unseen[0])
    with pytest.raises(InputError, match="list of signals"):
        model.predict(unseen[0][0])


def test_noise_and_a_tone_are_unknown_and_training_signals_are_not(model):
    strange = [np.random.default_rng(0).standard_normal(RATE), np.sin(0.2 * np.arange(RATE))]
    assert [each.unknown for each in model.diagnose([*strange, record(3)[0][0]])] == [True, True, False]


def test_ten_times_the_level_is_flagged_under_the_same_label(model):
    healthy = record(3)[0][0]
    usual, loud, faint = model.diagnose([healthy, 10 * healthy, healthy / 10])
    assert (usual.label, loud.label) == ("healthy", "healthy")
    assert (usual.level_flagged, loud.level_flagged, faint.level_flagged) == (False, True, True)
    assert loud.level == pytest.approx(10 * usual.level)


def test_a_quiet_condition_ten_times_louder_is_flagged_though_its_class_spans_that_level():
    quiet, loud = (record(1, faults=[fault])[0][0] for fault in ("healthy", "ball"))
    quiet, loud = quiet / quiet.std(), 8 * loud / loud.std()
    detector = FaultClassifier(RATE).fit([quiet, loud], ["healthy"] * 2)
    diagnoses = detector.diagnose([quiet, loud, 10 * quiet])
    assert [each.level_flagged for each in diagnoses] == [False, False, True]
    assert diagnoses[2].level == pytest.approx(10)


@pytest.mark.parametrize("method", ["auto", "spectrum", "rms"])
def test_one_class_makes_a_detector(method):
    detector = FaultClassifier(RATE, method).fit(*record(40, faults=["healthy"]))
    healthy, faulty = (detector.diagnose(record(30, faults=[fault], seed=1)[0]) for fault in ("healthy", "ball"))
    assert np.mean([each.unknown for each in healthy]) <= 0.15
    assert np.mean([each.unknown for each in faulty]) >= 0.8
    assert {(each.label, each.confidence) for each in faulty} == {("healthy", 1)}


def test_the_default_threshold_on_a_real_gearbox(real_data):
    from jaxfault.datasets.catalog import load

    recordings = load("gearbox-spur", data_dir=real_data)
    first, second = ([each for each in recordings if each.attributes["repeat"] == repeat] for repeat in "12")
    labels, flagged, known = {each.label for each in first}, [], []
    for left_out in labels:
        training = [each for each in first if each.label != left_out]
        model = FaultClassifier(RATE, "rms").fit([each.signal for each in training], [each.label for each in training])
        flagged.append(model.novelty([each.signal for each in second]) > 1)
        known.append([each.label != left_out for each in second])
    flagged, known = np.array(flagged), np.array(known)
    assert flagged[known].mean() <= 0.1
    assert flagged[~known].mean() >= 0.8
