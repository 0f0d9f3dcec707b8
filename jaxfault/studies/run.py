"""A whole study: settings in, results and a report out."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from jaxfault.backend import cache_compilations
from jaxfault.evaluation.results import StudyResult, Trial
from jaxfault.models.networks import BackboneFactory
from jaxfault.settings.sweep import Sweep, build_sweep, read_config
from jaxfault.signals.recording import Recording
from jaxfault.studies.cluster import run_on_slurm
from jaxfault.studies.outputs import claim, locked, write_tables
from jaxfault.studies.plan import Task, plan
from jaxfault.studies.progress import Progress
from jaxfault.studies.trials import run_task
from jaxfault.training.recipes import Extensions
from jaxfault.training.schemes import Scheme


def run_study(
    config: str | Path | Mapping[str, Any],
    overrides: Mapping[str, Any] | None = None,
    *,
    out: str | Path,
    recordings: Sequence[Recording] | None = None,
    source_recordings: Sequence[Recording] | None = None,
    schemes: Mapping[str, Scheme] | None = None,
    backbones: Mapping[str, BackboneFactory] | None = None,
    quiet: bool = False,
) -> StudyResult:
    """Run a study's missing trials, write its tables and report in `out`, and return all of its trials.

    `config` is a TOML file or the same settings as a mapping, nested or dotted; `overrides` take precedence.
    `recordings` and `source_recordings` stand in for data.name and source.name. `schemes` and `backbones` add names
    that `methods` and model.backbone may use. A backbone is a function from `nnx.Rngs` to a module that maps grey
    images (batch, height, width) to features (batch, rows, columns, channels).
    """
    own = {"data.name": recordings, "source.name": source_recordings}
    names = {key: "own recordings" for key, given in own.items() if given is not None}
    sweep = build_sweep(config if isinstance(config, Mapping) else read_config(Path(config)), overrides or {}, names)
    extensions = Extensions(schemes or {}, backbones or {}, source_recordings)
    return run_tasks(sweep, plan(sweep, Path(out).absolute(), recordings, extensions), quiet=quiet)


def run_tasks(sweep: Sweep, tasks: Sequence[Task], *, quiet: bool = False) -> StudyResult:
    from jaxfault.reports.page import write_report

    cache_compilations()
    folder = tasks[0].folder
    # Cells that differ only in what a method ignores share its trials.
    pending = list({task.identity: task for task in tasks if task.missing()}.values())
    for task in pending:
        if task.recipe:
            task.recipe.prepare()
    with locked(folder), Progress(pending, quiet=quiet) as progress:
        files = [task.file(seed) for task in tasks for seed in sweep.seeds]
        if stored := sum(file.exists() for file in files):
            progress.say(f"{stored} of {len(files)} trials are already in {folder}")
        if pending and sweep.slurm.partition:
            run_on_slurm(pending, sweep.slurm, progress)
        for task in pending:
            run_task(task, progress)
        trials = (
            replace(Trial.load(task.file(seed)), settings=task.settings.flat())
            for task in tasks
            for seed in sweep.seeds
        )
        result = StudyResult(sweep.title, sweep.paper, sweep.swept, tuple(trials))
        if earlier := claim(folder, files):
            progress.say(f"the tables and report of a different study were moved to {earlier}")
        write_tables(result, folder)
        write_report(result, folder)
    return result
