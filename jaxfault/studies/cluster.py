"""Running a study's tasks as Slurm jobs, through submitit."""

import shutil
import subprocess
import time
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from jaxfault.backend import cache_compilations, reuse_memory
from jaxfault.errors import InputError
from jaxfault.settings.sweep import Slurm
from jaxfault.studies.plan import Task
from jaxfault.studies.progress import Progress
from jaxfault.studies.trials import run_task

JOB_NAME, MOST_REQUEUES = "jaxfault", 100
# Results are looked for often, and the scheduler, which everyone shares, is asked seldom.
POLL_SECONDS, QUEUE_SECONDS = 1.0, 30.0


class Job:
    """One task, or only the source pretraining that it needs."""

    def __init__(self, task: Task, *, pretraining: bool = False):
        self.task, self.pretraining = task, pretraining

    def __call__(self) -> None:
        reuse_memory()
        cache_compilations()
        if self.pretraining and (recipe := self.task.recipe):
            recipe.inherited(recipe.learner(len(self.task.windows.classes)))
        else:
            with Progress([self.task]) as progress:
                run_task(self.task, progress)

    def checkpoint(self) -> Any:
        """Called by submitit on pre-emption or at the time limit. The requeued job finds the last checkpoint itself."""
        from submitit.helpers import DelayedSubmission

        return DelayedSubmission(self)


def run_on_slurm(tasks: Sequence[Task], slurm: Slurm, progress: Progress) -> None:
    try:
        import submitit
    except ImportError:
        raise InputError("slurm.partition needs submitit; install jaxfault with its slurm extra") from None
    if not shutil.which("sbatch"):
        raise InputError("slurm.partition is set but sbatch is not on the PATH; run this on the cluster's login node")
    logs = tasks[0].folder / "slurm"
    executor = submitit.SlurmExecutor(logs, max_num_timeout=MOST_REQUEUES)
    executor.update_parameters(
        job_name=JOB_NAME,
        partition=slurm.partition,
        time=slurm.minutes,
        cpus_per_task=slurm.cpus,
        gpus_per_node=slurm.gpus or None,
        mem=slurm.memory_gb and f"{slurm.memory_gb}G",
        account=slurm.account or None,
        array_parallelism=slurm.most_jobs,
        signal_delay_s=min(90, 15 * slurm.minutes),
    )
    # Pretraining goes first, so that no job holds a GPU while it waits for the source weights.
    sources = {task.recipe.source_identity: task for task in tasks if task.recipe and task.recipe.lacks_pretraining()}
    for work in ([Job(task, pretraining=True) for task in sources.values()], [Job(task) for task in tasks]):
        if not work:
            continue
        try:
            jobs = dict(zip(executor.submit_array(work), work, strict=True))
        except submitit.core.utils.FailedJobError as error:
            raise InputError(f"Slurm refused the jobs ({error}); check the slurm settings") from None
        progress.say(f"submitted {len(jobs)} Slurm job(s); their logs are in {logs}")
        failed = []
        for job in _as_they_end(jobs):
            task = jobs[job].task
            if not _succeeded(job):
                failed.append(job)
            elif not jobs[job].pretraining:
                progress.advance(task, list(task.splits), task.settings.training.epochs)
        if failed:
            raise InputError(
                f"{len(failed)} Slurm job(s) failed; see {failed[0].paths.stderr}, then run again to resume"
            )


def _succeeded(job: Any) -> bool:
    return job.paths.result_pickle.exists() and not job.exception()


def _as_they_end(jobs: Iterable[Any]) -> Iterator[Any]:
    """Each job once it has succeeded or left the queue. Until then, whatever it has reported, it may be requeued.

    submitit would ask sacct, and on a cluster that keeps no accounts would wait for ever for a job that was killed.
    """
    waiting = {job.job_id: job for job in jobs}
    absent: set[str] = set()
    asked = time.monotonic()
    while waiting:
        time.sleep(POLL_SECONDS)
        lost: set[str] = set()
        if time.monotonic() - asked >= QUEUE_SECONDS:
            command = ["squeue", "--noheader", "--all", "--array", f"--name={JOB_NAME}", "--format=%i"]
            queue = subprocess.run(command, capture_output=True, text=True, check=False)
            now_absent = set() if queue.returncode else waiting.keys() - queue.stdout.split()
            # Absent twice running, because a shared file system may show a result late.
            lost, absent, asked = absent & now_absent, now_absent, time.monotonic()
        for name in [name for name, job in waiting.items() if name in lost or _succeeded(job)]:
            yield waiting.pop(name)
