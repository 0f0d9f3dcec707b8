"""Fetching a public set's files with tensorflow-datasets' download manager, and checking them."""

import hashlib
import shutil
import threading
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import requests
import tensorflow_datasets as tfds
from rich.console import Console
from rich.progress import Progress
from tensorflow_datasets.core.download import downloader

from jaxfault.datasets.public import PublicSet, RemoteFile
from jaxfault.errors import InputError

RETRIES = 3
TIMEOUT_SECONDS = 30


def download_files(public: PublicSet, manager: tfds.download.DownloadManager, *, into: Path, checked: Path) -> None:
    """Put the set's files `into` a folder, under their names and unpacked. `checked` keeps the verified ones."""
    into.mkdir(parents=True)
    checked.mkdir(exist_ok=True)
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
        task = progress.add_task(public.name, total=public.megabytes * 1e6)
        with _watched_transfers(lambda size: progress.advance(task, size)):
            for file in public.files:
                try:
                    _download_file(file, manager, into, checked / file.name)
                except (requests.RequestException, tfds.download.DownloadError, InputError) as error:
                    raise InputError(
                        f"could not download {file.url}: {_cause(error)}; try again, or run `jaxfault data download "
                        f"{public.name}` on a machine with a network and the same cache, or {public.by_hand}"
                    ) from error


def _download_file(file: RemoteFile, manager: tfds.download.DownloadManager, into: Path, kept: Path) -> None:
    if file.sha256:
        if not (kept.exists() and _sha256(kept) == file.sha256):
            path = Path(manager.download(file.url))
            if _sha256(path) != file.sha256:
                raise InputError("what arrived has the wrong checksum")
            path.replace(kept)
        shutil.copyfile(kept, into / file.name)
    elif file.name.endswith(".zip"):
        path = Path(manager.download(file.url))
        try:
            shutil.unpack_archive(path, into, "zip")
        except (shutil.ReadError, zipfile.BadZipFile, zlib.error, EOFError) as error:
            raise InputError("what arrived is not a whole zip archive") from error
        path.unlink()
    else:
        Path(manager.download(file.url)).rename(into / file.name)


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _cause(error: Exception) -> str:
    if isinstance(error, requests.exceptions.SSLError):
        return "the server's certificate was not accepted"
    if isinstance(error, requests.ConnectionError | requests.Timeout):
        return "the server doesn't answer"
    if isinstance(error, requests.exceptions.ChunkedEncodingError):
        return "the transfer broke off"
    if isinstance(error, requests.exceptions.RetryError):
        return "the server reports an error of its own"
    return str(error).rpartition(". ")[2].rstrip(".")


@contextmanager
def _watched_transfers(on_bytes: Callable[[int], None]) -> Iterator[None]:
    """Give the download manager what it has no settings for.

    By itself it retries for three minutes where there is no network, waits for ever on a silent server, and goes on
    downloading in its thread after Ctrl-C.
    """
    open_url, abandoned = downloader._open_url, threading.Event()

    def watch(blocks: Iterable[bytes]) -> Iterator[bytes]:
        for block in blocks:
            if abandoned.is_set():
                raise InterruptedError
            on_bytes(len(block))
            yield block

    @contextmanager
    def open_watched(url: str, **options: Any) -> Iterator[tuple[requests.Response, Iterator[bytes]]]:
        with open_url(url, timeout=TIMEOUT_SECONDS, **options) as (response, blocks):
            yield response, watch(blocks)

    assign = tfds.core.utils.temporary_assignment
    with assign(downloader, "MAX_RETRIES", RETRIES), assign(downloader, "_open_url", open_watched):
        try:
            yield
        finally:
            abandoned.set()
