"""Public data sets in the cache: a Parquet file for each channel, downloaded on first use."""

import json
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from jaxfault import storage
from jaxfault.datasets.public import PublicSet
from jaxfault.errors import InputError
from jaxfault.signals.recording import Recording

FORMAT = 1


def folder_of(public: PublicSet) -> Path:
    return storage.cache_folder() / "datasets" / public.name / f"v{FORMAT}"


def is_cached(public: PublicSet) -> bool:
    return folder_of(public).is_dir()


def fetch(public: PublicSet) -> Path:
    """Download a set unless it is cached, and return its folder, which appears whole or not at all."""
    folder = folder_of(public)
    if is_cached(public):  # Before the lock, so that a read-only cache works.
        return folder
    from filelock import FileLock

    try:
        from jaxfault.datasets.builder import prepare
    except ModuleNotFoundError as error:
        raise InputError(
            f"downloading {public.name} needs {error.name}; install jaxfault's `data` extra, or {public.by_hand}"
        ) from error
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_name("lock")):
        if not is_cached(public):
            print(f"Downloading {public.name}, about {public.megabytes:,} MB, to {folder}", file=sys.stderr)
            scratch, checked = folder.with_name("scratch"), folder.with_name("checked")
            shutil.rmtree(scratch, ignore_errors=True)  # A killed download leaves one.
            try:
                prepare(public, scratch=scratch, checked=checked).rename(folder)
            finally:
                shutil.rmtree(scratch, ignore_errors=True)
            shutil.rmtree(checked, ignore_errors=True)
    return folder


def read(public: PublicSet, channels: Sequence[str]) -> list[Recording]:
    """All the recordings on `channels`. Once cached, they need neither a network nor tensorflow-datasets."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    folder = fetch(public)
    try:
        return [
            Recording(
                np.frombuffer(row["signal"], "<f4").copy(),
                public.sample_rate,
                label=row["label"],
                name=row["name"],
                attributes=json.loads(row["attributes"]),
                take=row["take"],
            )
            for channel in channels
            for row in pq.ParquetFile(folder / f"{channel}.parquet", page_checksum_verification=True).read().to_pylist()
        ]
    except (OSError, pa.ArrowException) as error:
        raise InputError(f"{folder} is damaged; remove it, then run `jaxfault data download {public.name}`") from error
