"""The command line: parsing, printing and exit codes.

A command is a module with `add_arguments(parser)` and `execute(arguments) -> exit status`. Only the chosen command's
module is imported, and it imports anything slow inside `execute`, so that `--help` answers at once.
"""

import argparse
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Any, NoReturn

from jaxfault import __version__
from jaxfault.errors import InputError

COMMANDS = {
    "fit": "train a model on your own recordings, with an honest estimate of its accuracy",
    "predict": "diagnose recordings with a fitted model",
    "explain": "draw what a model saw in a recording",
    "inspect": "show the channels and sample rate of files",
    "run": "run a study: trials and sweeps, a table and a report",
    "data": "list or download the papers' data sets and weights",
    "bench": "time kernels and training steps beside installed peers",
}


class Parser(argparse.ArgumentParser):
    # Takes the flags that can't be listed in advance, such as --data.where.condition.
    other_flags: type[argparse.Action] | None = None

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        for flag in {word.partition("=")[0] for word in args or () if word.startswith("--") and word != "--"}:
            if self.other_flags and flag not in self._option_string_actions:
                self.add_argument(flag, action=self.other_flags, nargs="*", help=argparse.SUPPRESS)
        return super().parse_known_args(args, namespace)

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}; see `{self.prog} --help`")


def complain(problem: object) -> None:
    """Print a problem as one line on stderr."""
    print("jaxfault:", " ".join(str(problem).splitlines()), file=sys.stderr)


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv) or ["--help"]
    description = "Small-sample fault diagnosis of rotating machinery from vibration."
    parser = Parser(prog="jaxfault", description=description, suggest_on_error=True)
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        if name == words[0]:
            module = import_module(f"jaxfault.cli.{name}")
            module.add_arguments(command)
            command.set_defaults(execute=module.execute)
    try:
        arguments = parser.parse_args(words)
        return arguments.execute(arguments)
    except BrokenPipeError:  # The reader, such as `head`, has had enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (InputError, OSError) as error:
        complain(error)
        return 2
    except KeyboardInterrupt:
        complain("interrupted")
        return 130
