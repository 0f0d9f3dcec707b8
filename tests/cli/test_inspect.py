import json
import subprocess
import sys

import numpy as np
import pytest
import soundfile

from jaxfault.cli import main
from jaxfault.reports.waveforms import outline
from jaxfault.signals.readers import read_file

TONE = 3 + 2 * np.sin(2 * np.pi * np.arange(64_000) / 8)


@pytest.fixture
def tone(tmp_path):
    np.savez(tmp_path / "tone.npz", **{r"$\frac$": TONE})
    return str(tmp_path / "tone.npz")


@pytest.mark.parametrize(("flags", "rate"), [([], None), (["--sample-rate", "25.6kHz"], 25_600)])
def test_json(tone, capsys, flags, rate):
    assert main(["inspect", tone, "--json", *flags]) == 0
    channel = {"name": r"$\frac$", "samples": 64_000, "rms": pytest.approx(11**0.5)}
    assert json.loads(capsys.readouterr().out) == [{"file": tone, "sample_rate": rate, "channels": [channel]}]


def test_a_bad_file_is_reported_and_the_rest_are_answered(tone, capsys):
    assert main(["inspect", "absent.wav", tone]) == 2
    out, err = capsys.readouterr()
    assert "64,000" in out and "unknown" in out
    assert err.count("\n") == 1 and "absent.wav" in err


def test_a_bad_channel_is_reported_unless_another_is_chosen(tmp_path, capsys):
    np.savez(path := tmp_path / "run.npz", good=TONE, bad=np.append(TONE, np.nan))
    assert main(["inspect", str(path), "--json"]) == 2
    good, bad = json.loads(capsys.readouterr().out)[0]["channels"]
    assert good["rms"] > 0 and bad["rms"] is None and "sample 64,001" in bad["problem"]
    assert main(["inspect", str(path), "--channel", "GOOD"]) == 0


@pytest.mark.parametrize("rate", ["0", "-5", "nan", "fast"])
def test_a_senseless_rate_is_refused(tone, capsys, rate):
    assert main(["inspect", tone, f"--sample-rate={rate}"]) == 2
    assert "--sample-rate" in capsys.readouterr().err


def test_the_plot_keeps_names_as_text_and_never_replaces_a_recording(tone, tmp_path):
    assert main(["inspect", tone, "--plot", str(tmp_path / "look.png")]) == 0
    assert (tmp_path / "look.png").read_bytes().startswith(b"\x89PNG")
    assert main(["inspect", tone, "--plot", tone]) == 2


def test_the_plot_shows_extremes_and_true_amplitudes(tone):
    drawn = outline(read_file(tone, sample_rate=8000).channel())
    assert set(drawn.lows) == {1} and set(drawn.highs) == {5}
    assert (drawn.frequencies[drawn.amplitudes.argmax()], drawn.amplitudes.max()) == pytest.approx((1000, 2))


def test_jax_is_not_imported(tmp_path):
    soundfile.write(tmp_path / "run.wav", TONE / 9, 8000)
    script = "import sys; from jaxfault.cli import main; sys.exit(main(sys.argv[1:]) or 'jax' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script, "inspect", tmp_path], capture_output=True).returncode == 0
