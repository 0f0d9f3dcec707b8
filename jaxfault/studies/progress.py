"""A study's progress on stderr: a bar with the time left on a terminal, and plain lines in a log."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from typing import Self

from rich import progress
from rich.console import Console

from jaxfault.studies.plan import Task

LOG_SECONDS = 30


class Progress:
    def __init__(self, tasks: Sequence[Task], *, quiet: bool = False):
        self._console = Console(stderr=True, quiet=quiet, markup=False, highlight=False, emoji=False, soft_wrap=True)
        self._bars = progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.TaskProgressColumn(),
            progress.TimeRemainingColumn(),
            progress.TextColumn("left"),
            console=self._console,
            transient=True,
            disable=not self._console.is_terminal,
            speed_estimate_period=600,
            refresh_per_second=2,
        )
        total = sum(task.effort(seed) * task.settings.training.epochs for task in tasks for seed in task.missing())
        self._study = self._bars.add_task("compiling", total=total)
        self._logged = time.monotonic()

    def __enter__(self) -> Self:
        self._bars.start()
        return self

    def __exit__(self, *error: object) -> None:
        if not self._bars.disable:
            self._bars.stop()

    def say(self, message: str) -> None:
        self._console.print(message)

    def advance(self, task: Task, seeds: Sequence[int], epochs: int) -> None:
        self._update(self._study, task.label, epochs * sum(map(task.effort, seeds)))

    @contextmanager
    def pretraining(self, epochs: int) -> Iterator[Callable[[int], None]]:
        """A second bar, which shows only if the source weights have to be trained."""
        bar = self._bars.add_task("", total=epochs, visible=False)
        yield lambda count: self._update(bar, "pretraining on the source", count)
        self._bars.remove_task(bar)

    def _update(self, bar: progress.TaskID, description: str, amount: float) -> None:
        self._bars.update(bar, description=description, advance=amount, visible=True)
        if self._bars.disable and time.monotonic() - self._logged >= LOG_SECONDS:
            state = next(state for state in self._bars.tasks if state.id == bar)
            left = "" if state.time_remaining is None else f", {timedelta(seconds=state.time_remaining)} left"
            self.say(f"{description}: {state.percentage:.0f}%{left}")
            self._logged = time.monotonic()
