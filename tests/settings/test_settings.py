from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jaxfault import InputError
from jaxfault.cli import main
from jaxfault.settings.fields import Word
from jaxfault.settings.sweep import ALL_FIELDS, STUDY_HELP, build_settings, build_sweep, read_config

ROOT = Path(__file__).parents[2]


def test_lists_sweep_and_later_layers_win():
    sweep = build_sweep(
        {"split": {"train": [3, 0.5]}, "input": {"size": [32, 64]}, "evaluation": {"snr_db": [0, 8]}, "seeds": 2},
        {"input.size": Word("48"), "epochs": [Word("1"), Word("2")]},
    )
    assert sweep.swept == ("split.train", "training.epochs") and sweep.seeds == (0, 1)
    assert [(cell.split.train, cell.training.epochs) for cell in sweep.cells] == [(3, 1), (3, 2), (0.5, 1), (0.5, 2)]
    assert {(cell.input.size, cell.evaluation.snr_db) for cell in sweep.cells} == {(48, (0.0, 8.0))}


def test_a_list_of_lists_sweeps_a_list():
    sweep = build_sweep({"split.test_where.load": [["0"], [1, 2]], "data.channels": ["DE", "FE"], "seeds": [7]})
    assert [cell.split.test_where for cell in sweep.cells] == [{"load": ("0",)}, {"load": ("1", "2")}]
    assert sweep.swept == ("split.test_where",) and sweep.seeds == (7,)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"training": {"epochs": 2.5}}, "training.epochs is 2.5; give a whole number"),
        ({"training": {"epochs": True}}, "whole number"),
        ({"training": {"epochs": "3"}}, "whole number"),
        ({"training": {"epoch": 3}}, "did you mean training.epochs"),
        ({"batch_size": 3}, "did you mean training.batch_size"),
        ({"training.learning_rate": float("nan")}, "training.learning_rate is nan"),
        ({"input.highest": 0.5}, "Nyquist"),
        ({"input.kind": "picture"}, "scalogram or matrix"),
        ({"input.kind": "matrix"}, "needs 50,176 samples"),
        ({"split.train": 1.0}, "a fraction below 1"),
        ({"data.where": "x"}, "name a column"),
        ({"seeds": 0}, "count from 1"),
        ({"seeds": 10**12}, "trials"),
        ({"epochs": []}, "0 trials"),
    ],
)
def test_nonsense_is_refused_with_a_remedy(values, message):
    with pytest.raises(InputError, match=message):
        build_sweep(values)


@given(
    st.sampled_from([*ALL_FIELDS, *STUDY_HELP]),
    st.text(max_size=6).map(Word) | st.floats() | st.integers() | st.booleans(),
)
def test_any_value_is_taken_or_refused_but_never_crashes(key, value):
    try:
        settings = build_sweep({key: value}).cells[0]
    except InputError as error:
        assert str(error)
    else:
        assert build_settings(settings.flat()) == settings


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_config_reads_as_editors_save_it(tmp_path, encoding):
    (tmp_path / "study.toml").write_bytes('title = "Zahnräder"\r\n[training]\r\nepochs = 7\r\n'.encode(encoding))
    assert read_config(tmp_path / "study.toml") == {"title": "Zahnräder", "training": {"epochs": 7}}


@pytest.mark.parametrize("config", sorted(ROOT.glob("configs/*.toml")), ids=lambda path: path.stem)
def test_the_shipped_configs_are_valid(config):
    assert {"spectrum", "rms"} < set(build_sweep(read_config(config)).methods)


def test_the_manual_lists_every_setting():
    manual = (ROOT / "docs" / "settings.md").read_text(encoding="utf-8")
    assert [name for name in [*ALL_FIELDS, *STUDY_HELP] if f"`{name}`" not in manual] == []


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--trainig.epochs", "3"], "did you mean training.epochs"),
        (["--epochs", "2.5"], "whole number"),
        (["missing.toml"], "can't read the config missing.toml"),
        (["--methods", "tfx"], "unknown method 'tfx'"),
        (["--methods", "tfi:cnn"], "use tfs:cnn"),
        (["--input.wavelet", "haar"], "cmorB-C"),
        (["--data.name", "nowhere"], "no data set or folder"),
        (["--model.weights", "nowhere"], "there is no file nowhere"),
        (["--source.name", "simulated"], "both pretrained on and tested"),
        (["--split.train", "5000"], "lower it or add recordings"),
        (["--data.where.condition", "idle"], "no recording has condition"),
    ],
)
def test_a_mistake_on_the_command_line_is_one_line(words, message, capsys, tmp_path):
    assert main(["run", *words, "--out", str(tmp_path)]) == 2
    printed = capsys.readouterr()
    assert message in printed.err and len(printed.err.splitlines()) == 1 and not printed.out
