"""`jaxfault run`: a study, with any setting overridden by a flag."""

import argparse
import re
import sys
from importlib.resources import files
from pathlib import Path
from typing import Any

from jaxfault.cli import Parser, complain
from jaxfault.cli.options import add_cache_option
from jaxfault.settings.fields import Word
from jaxfault.settings.sweep import ALL_FIELDS, SHORT_NAMES, STUDY_HELP, build_sweep, read_config


def add_arguments(parser: Parser) -> None:
    parser.usage = "%(prog)s [CONFIG] [--out DIR] [--dry-run] [--any.setting VALUE...]"
    parser.add_argument(
        "config", nargs="?", type=Path, metavar="CONFIG", help="a TOML study (default: the simulator's)"
    )
    parser.add_argument("--out", type=Path, metavar="DIR", help="where results go (default: runs/CONFIG's name)")
    parser.add_argument("--dry-run", action="store_true", help="list the trials, and run nothing")
    add_cache_option(parser)
    parser.set_defaults(settings={})
    parser.other_flags = _Setting
    group = parser.add_argument_group("settings", "Give several values to sweep a setting.")
    short = {name: "--" + alias.replace("_", "-") for alias, name in SHORT_NAMES.items()}
    for name, text in (STUDY_HELP | {name: entry.metadata["help"] for name, entry in ALL_FIELDS.items()}).items():
        flags = [f"--{name}", *filter(None, [short.get(name)])]
        group.add_argument(*flags, action=_Setting, nargs="*", metavar="X", help=text, default=argparse.SUPPRESS)


class _Setting(argparse.Action):
    def __call__(self, parser: Any, namespace: Any, values: Any, option_string: str | None = None) -> None:
        name = str(option_string)[2:]
        # Commas separate numbers and methods too, but belong to titles, paths and labels.
        if name in ("methods", "baselines") or all(re.fullmatch(r"[-+.,\de]+", value) for value in values):
            values = [part for value in values for part in value.split(",")]
        words = [Word(value) for value in values]
        namespace.settings = namespace.settings | {name: words[0] if len(words) == 1 else words}


def execute(arguments: argparse.Namespace) -> int:
    config = arguments.config or Path(str(files("jaxfault.studies") / "default.toml"))
    sweep = build_sweep(read_config(config), arguments.settings)
    folder = (arguments.out or Path("runs") / config.stem).absolute()

    from jaxfault.backend import reuse_memory

    reuse_memory()
    from jaxfault.cli.tables import print_table
    from jaxfault.reports.summary import summary_table
    from jaxfault.studies.plan import plan
    from jaxfault.studies.run import run_tasks
    from jaxfault.training.recipes import Extensions

    tasks = plan(sweep, folder, None, Extensions())
    if arguments.dry_run:
        rows = [
            [task.label, seed, *sides.sizes, "stored" if task.file(seed).exists() else "to run"]
            for task in tasks
            for seed, sides in task.splits.items()
        ]
        print_table(["trial", "seed", "train", "validation", "test", "state"], rows)
        return 0
    result = run_tasks(sweep, tasks)
    print_table(*summary_table(result), title=result.title)
    print(f"Results: {folder / 'results.csv'}\nReport: {folder / 'report.html'}", file=sys.stderr)
    failed = [trial for trial in result.trials if trial.failure]
    if failed:
        complain(f"{len(failed)} failed trial(s) left out of the means: {failed[0].failure}; lower the learning rates")
    return int(bool(failed))
