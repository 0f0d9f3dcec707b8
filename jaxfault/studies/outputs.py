"""A study's folder: its lock, its tables as CSV, and keeping what an earlier study left there."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from jaxfault.errors import InputError
from jaxfault.evaluation.metrics import METRICS
from jaxfault.evaluation.results import FORMAT, StudyResult, Trial
from jaxfault.evaluation.spreadsheets import write_csv
from jaxfault.storage import replacing

INDEX = "study.json"
OUTPUTS = ("results.csv", "curves.csv", "splits.csv", "predictions.csv", "report.html", "figures", INDEX)


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / ".lock")
    try:
        lock.acquire(timeout=0)
    except Timeout:
        raise InputError(f"another run is using {folder}; wait for it, or choose another folder with --out") from None
    try:
        yield
    finally:
        lock.release()


def claim(folder: Path, files: Sequence[Path]) -> Path | None:
    """Record which trials the folder's tables show. Tables of anything else are moved aside; returns where to."""
    index = json.dumps({"format": FORMAT, "trials": [file.name for file in files]}, indent=1)
    if (folder / INDEX).is_file() and (folder / INDEX).read_text() == index:
        return None
    earlier, kept = None, [name for name in OUTPUTS if (folder / name).exists()]
    if set(kept) - {INDEX}:
        earlier = next(path for number in count(1) if not (path := folder / "earlier" / str(number)).exists())
        earlier.mkdir(parents=True)
        for name in kept:
            (folder / name).rename(earlier / name)
    with replacing(folder / INDEX) as draft:
        draft.write_text(index)
    return earlier


def write_tables(result: StudyResult, folder: Path) -> None:
    levels = sorted({level for trial in result.trials for level in trial.settings["evaluation.snr_db"]})
    noisy = [f"accuracy_{level:g}db" for level in levels]
    counts = ("epoch", "train_windows", "test_windows", "compile_seconds", "train_seconds", "test_seconds")
    tables = {
        "results.csv": ((*METRICS, *noisy, *counts, "status"), lambda trial: [_result(trial, levels)]),
        "curves.csv": (("epoch", "loss", "validation_accuracy", "test_accuracy"), _curves),
        "splits.csv": (("side", "recording", "start"), _split),
        "predictions.csv": (("recording", "start", "label", "predicted", "confidence"), _predictions),
    }
    for name, (columns, rows_of) in tables.items():
        rows = (
            [trial.method, trial.seed, *(trial.settings[key] for key in result.swept), *row]
            for trial in result.trials
            for row in rows_of(trial)
        )
        with replacing(folder / name) as draft, draft.open("w", encoding="utf-8", newline="") as file:
            write_csv(file, ["method", "seed", *result.swept, *columns], rows)


def _result(trial: Trial, levels: Sequence[float]) -> list[object]:
    scores, tested = trial.scores(), trial.settings["evaluation.snr_db"]
    return [
        *(scores.get(name) for name in METRICS),
        *(trial.scores(level).get("accuracy") if level in tested else None for level in levels),
        *(trial.epoch, len(trial.train), len(trial.test)),
        *(round(trial.seconds[name], 3) for name in ("compile", "train", "test")),
        f"failed: {trial.failure}" if trial.failure else "ok",
    ]


def _curves(trial: Trial) -> Iterator[list[object]]:
    for epoch, values in enumerate(zip(trial.loss, trial.validation_accuracy, trial.test_accuracy, strict=True), 1):
        yield [epoch, *(round(float(value), 6) if value == value else None for value in values)]


def _split(trial: Trial) -> Iterator[list[object]]:
    for side in ("train", "validation", "test"):
        yield from ([side, trial.recordings[origin], start] for origin, start in getattr(trial, side).tolist())


def _predictions(trial: Trial) -> Iterator[list[object]]:
    if trial.failure:
        return
    answers = trial.probabilities.argmax(1).tolist(), trial.probabilities.max(1).tolist()
    for (origin, start), label, predicted, confidence in zip(trial.test.tolist(), trial.labels, *answers, strict=True):
        yield [trial.recordings[origin], start, trial.classes[label], trial.classes[predicted], round(confidence, 4)]
