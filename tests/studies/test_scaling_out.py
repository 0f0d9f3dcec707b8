"""However a sweep is run, broken off or spread out, it ends with the plain run's results."""

import os
import random
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress

import numpy as np
import psutil
import pytest
from tiny import STUDY, flags

from jaxfault.evaluation.results import Trial

pytestmark = pytest.mark.slow

SWEEP = STUDY | {
    "methods": ["tfs", "tfc"],
    "seeds": 5,
    "split.train": [7, 16],
    "split.validation": 0.1,
    "training.epochs": 30,
    "training.learning_rate": 0.001,
    "source.epochs": 3,
    "evaluation.heat_maps": 4,
}


def start(folder, *words, **variables):
    command = [sys.executable, "-m", "jaxfault", "run", "--out", folder, *flags(SWEEP), *words]
    return subprocess.Popen(command, env=os.environ | {"JAXFAULT_CACHE": str(folder / "cache")} | variables)


def trials(folder):
    return {path.name: Trial.load(path) for path in folder.glob("trials/[!.]*.npz")}


def assert_same(folder, plain, tolerance=0.0):
    results = trials(folder)
    assert results.keys() == plain.keys()
    for name, trial in results.items():
        np.testing.assert_allclose(trial.probabilities, plain[name].probabilities, rtol=0, atol=tolerance)
        np.testing.assert_allclose(trial.loss, plain[name].loss, rtol=0, atol=tolerance)


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plain")
    assert start(folder).wait() == 0
    assert len(trials(folder)) == 20
    return trials(folder)


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


def checkpoints(folder):
    return {path for path in folder.glob("running/*/*") if path.name.isdigit()}


def test_killed_at_random_moments_and_resumed(plain, tmp_path):
    rng, kills = random.Random(0), 0
    for attempt in range(6):
        before = checkpoints(tmp_path)
        process = start(tmp_path, "--training.checkpoint_seconds", "0")
        if attempt:  # Most kills should land in training, not in start-up.
            wait_for(lambda: checkpoints(tmp_path) - before or process.poll() is not None)  # noqa: B023
        time.sleep(rng.uniform(0, 4))
        process.kill()
        kills += process.wait() == -9
    assert kills >= 3
    assert start(tmp_path).wait() == 0
    assert_same(tmp_path, plain)


def test_two_processes_on_one_folder(plain, tmp_path):
    assert sorted(process.wait() for process in [start(tmp_path), start(tmp_path)]) == [0, 2]
    assert_same(tmp_path, plain)


def test_four_host_devices(plain, tmp_path):
    assert start(tmp_path, JAX_NUM_CPU_DEVICES="4", JAX_PLATFORMS="cpu").wait() == 0
    assert all(trial.environment["device"].startswith("4 x") for trial in trials(tmp_path).values())
    assert_same(tmp_path, plain, tolerance=5e-3)


def warn_a_job_in_training(folder):
    """Send what Slurm sends ahead of pre-empting. The job is paused meanwhile, so that it can't end first."""
    for process in psutil.process_iter(["name", "cmdline"]):
        words = process.info["cmdline"] or []
        if process.info["name"].startswith("python") and str(folder / "slurm") in words:
            with suppress(psutil.NoSuchProcess):
                process.suspend()
                if training := checkpoints(folder):
                    process.send_signal(signal.SIGUSR2)
                process.resume()
                return training
    return False


@pytest.mark.skipif(
    "JAXFAULT_TEST_PARTITION" not in os.environ or not shutil.which("sbatch"), reason="needs the Slurm of .ci/slurm"
)
def test_slurm_with_a_pre_emption(plain, tmp_path):
    partition = os.environ["JAXFAULT_TEST_PARTITION"]
    process = start(tmp_path, "--slurm.partition", partition, "--training.checkpoint_seconds", "0.05")
    try:
        wait_for(lambda: checkpoints(tmp_path) and warn_a_job_in_training(tmp_path), 300)
        assert process.wait(300) == 0
    finally:
        process.kill()
        for log in sorted(tmp_path.glob("slurm/*log*")):  # Shown if the test fails.
            print(log.name, log.read_text(), sep="\n")
    (warned,) = [text for log in tmp_path.glob("slurm/*.out") if "Caught signal" in (text := log.read_text())]
    assert warned.count("Starting with") == 2
    assert len(list(tmp_path.glob("cache/pretrained/*/[0-9]"))) == 1
    assert_same(tmp_path, plain)
