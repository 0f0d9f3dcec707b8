import re
import shlex
from pathlib import Path

GUIDE = Path(__file__).parents[2] / "docs" / "guide.md"


def test_the_guides_commands_print_what_it_shows(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    printed = []
    for language, block in re.findall(r"```(\w+)\n(.*?)```", GUIDE.read_text(encoding="utf-8"), re.DOTALL):
        if language == "python":
            exec(block, {})
        for line in block.splitlines():
            if language == "sh":
                status, out, err = command(*shlex.split(line)[1:])
                assert status == 0, err
                printed = [row.split() for row in out.splitlines()]
            elif language == "text":
                assert line.split() in [row[: len(line.split())] for row in printed], out
    assert (tmp_path / "wednesday.png").stat().st_size > 10_000
