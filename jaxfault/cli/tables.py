"""Tables on stdout, in which users' text stays text."""

from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]], *, title: str = "") -> None:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for name in header:
        table.add_column(_plain(name), overflow="fold")
    for row in rows:
        table.add_row(*map(_plain, row))
    console = Console()
    if not console.is_terminal:
        console.width = 10_000  # A pipe gets each row on one line.
    if title:
        console.print(_plain(title), style="bold")
    console.print(table)


def _plain(value: object) -> Text:
    return Text("".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in str(value)))
