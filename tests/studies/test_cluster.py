"""Waiting for Slurm, on stand-ins for its commands. test_scaling_out.py has the real one."""

import os

import pytest
from tiny import STUDY

from jaxfault import run_study
from jaxfault.errors import InputError
from jaxfault.studies import cluster


@pytest.mark.parametrize("meanwhile", ["echo 7", "exit 1"], ids=["queued", "no answer"])
def test_a_job_that_leaves_the_queue_without_a_result_is_reported(meanwhile, tmp_path, monkeypatch):
    calls = tmp_path / "calls"
    scripts = {
        "sbatch": "echo Submitted batch job 7",
        "srun": "",
        "squeue": f'echo >>"{calls}"; if [ $(wc -l <"{calls}") -le 3 ]; then {meanwhile}; fi',
    }
    for name, script in scripts.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setattr(cluster, "POLL_SECONDS", 0)
    monkeypatch.setattr(cluster, "QUEUE_SECONDS", 0)
    with pytest.raises(InputError, match=r"1 Slurm job\(s\) failed; see .*7_0_log.err"):
        run_study(STUDY, {"slurm.partition": "any"}, out=tmp_path / "out", quiet=True)
    assert len(calls.read_text()) == 3 + 2
