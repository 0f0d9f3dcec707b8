import json
import subprocess
import sys
from pathlib import Path

import pytest

from jaxfault.benchmarks.output import table_row
from jaxfault.benchmarks.timing import Measurement, race
from jaxfault.cli import main


def bench(folder, *words):
    assert main(["bench", *words, "--repeats", "1", "--out", str(folder)]) == 0
    assert (folder / "bench.png").read_bytes().startswith(b"\x89PNG")
    return json.loads((folder / "bench.json").read_text())["rows"]


def test_a_missing_peer_is_named():
    def absent():
        import a_peer_that_is_not_installed  # noqa: F401

    times = race(lambda: sum(range(9999)), {"Absent": absent, "Present": lambda: [lambda: sum(range(9999))]}, 1)
    row = Measurement("sum", "", 1.0, peak_bytes=0, error=0.0, **times)
    assert list(row.ratios) == ["Present"] and "Absent not installed" in table_row(row)[-1]


def test_a_table_json_and_plot_with_the_error_beside_the_time(tmp_path, capsys):
    rows = bench(tmp_path, "csv", "--megabytes", "1")
    assert all(row["error"] < 1e-6 and row["peak_bytes"] > 0 and "pandas" in row["peers"] for row in rows)
    assert "1 MB, time and 4 channels" in capsys.readouterr().out


@pytest.mark.parametrize("words", [["fft"], ["cwt", "--rows", "0"]])
def test_mistakes_are_refused(words, tmp_path):
    assert main(["bench", *words, "--out", str(tmp_path)]) == 2


@pytest.mark.slow
def test_every_kernel_runs_beside_its_peers(tmp_path):
    pytest.importorskip("torch")
    rows = bench(tmp_path, "scalogram", "cwt", "resnet50", "vgg16", "--batch", "2", "--size", "64", "--rows", "32")
    assert len(rows) == 6 and all(row["ratios"] for row in rows)
    assert all(row["error"] < (0.01 if row["benchmark"] == "scalogram" else 1e-3) for row in rows)
    assert all(row["matmul_share"] > 0 for row in rows[2:])


@pytest.mark.slow
def test_the_gpu_script_agrees_with_the_cpu(tmp_path):
    script = Path(__file__).parents[2] / "experiments" / "gpu.py"
    subprocess.run([sys.executable, script, "--only", "check", "--out", tmp_path], check=True)
    assert json.loads((tmp_path / "gpu.json").read_text())["check"]["errors"]["loss"] < 1e-3
