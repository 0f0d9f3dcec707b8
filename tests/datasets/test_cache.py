"""Downloads, from a server on the loopback interface that these tests start."""

import hashlib
import io
import socket
import subprocess
import sys
import threading
import zipfile
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from stand_ins import write_cwru, write_nrel, write_uconn

from jaxfault.datasets import cache, catalog, download
from jaxfault.datasets.catalog import load
from jaxfault.errors import InputError

PAGE = b"<!DOCTYPE html><html><body>" + b"Please sign in. " * 20 + b"</body></html>"
FIRST_FILES = {"cwru": "105.mat", "uconn": "DataForClassification_TimeDomain.mat", "nrel": "Healthy.zip"}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        content = (self.server.folder / self.path[1:]).read_bytes()
        fault = self.server.faults.get(self.path.rpartition("/")[2])
        if fault == "silent":
            self.rfile.read(1)  # Until the client hangs up.
            return
        if fault in (404, 503):
            self.send_error(fault)
            return
        half = content[: len(content) // 2]
        body = fault if isinstance(fault, bytes) else half if fault in ("cut off", "short") else content
        self.send_response(200)
        self.send_header("Content-Length", str(len(content if fault == "cut off" else body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    folder = tmp_path_factory.mktemp("originals")
    write_cwru(folder / "cwru", samples=200)
    write_uconn(folder / "uconn")
    write_nrel(folder / "nrel", samples=200, zipped=True)
    return folder


def point_at(port, originals, monkeypatch):
    def moved(name, file):
        checksum = file.sha256 and hashlib.sha256((originals / name / file.name).read_bytes()).hexdigest()
        return replace(file, url=f"http://127.0.0.1:{port}/{name}/{file.name}", sha256=checksum)

    for name, public in catalog.PUBLIC_SETS.items():
        files = tuple(moved(name, file) for file in public.files)
        monkeypatch.setitem(catalog.PUBLIC_SETS, name, replace(public, files=files))


@pytest.fixture(autouse=True)
def server(originals, tmp_path, monkeypatch):
    """Stands in for every set's address, with an empty cache. Any other host is refused, and fails the test."""
    strangers, look_up = [], socket.getaddrinfo

    def loopback_only(host, *arguments, **options):
        if host != "127.0.0.1":
            strangers.append(host)
            raise socket.gaierror(host)
        return look_up(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", loopback_only)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("JAXFAULT_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(download, "RETRIES", 1)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.folder, server.requests, server.faults = originals, [], {}
        point_at(server.server_port, originals, monkeypatch)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()
    assert not strangers


def contents(recordings):
    return [
        (each.name, each.label, each.take, each.sample_rate, each.attributes, each.signal.tobytes())
        for each in recordings
    ]


def refusal(name):
    with pytest.raises(InputError, match="--data-dir") as caught:
        load(name)
    assert not cache.is_cached(catalog.PUBLIC_SETS[name])
    assert "\n" not in str(caught.value)
    return str(caught.value)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("cwru", {"channels": ["FE", "DE"], "where": {"label": ["healthy", "ball-014"]}}),
        ("uconn", {"where": {"label": ["crack"]}}),
        ("nrel", {"channels": ["AN10", "AN3"]}),
    ],
)
def test_a_set_is_fetched_once_and_reads_like_its_files(name, options, server, originals, tmp_path, capsys):
    for each in ({}, options):
        assert contents(load(name, data_dir=tmp_path, **each)) == contents(load(name, data_dir=originals, **each))
    public = catalog.PUBLIC_SETS[name]
    assert server.requests == [f"/{name}/{file.name}" for file in public.files]
    assert [path.name for path in cache.folder_of(public).parent.iterdir() if path.is_dir()] == ["v1"]
    out, err = capsys.readouterr()
    assert (out, err.count("\n")) == ("", 1)
    assert "tensorflow" not in sys.modules


@pytest.mark.parametrize(
    ("name", "wrong"), [("cwru", "wrong checksum"), ("uconn", "is not uconn"), ("nrel", "not a whole zip")]
)
def test_failures_are_named_and_dont_poison_the_next_try(name, wrong, server, originals):
    other_file = (originals / "cwru" / "106.mat").read_bytes()
    for fault, cause in [
        ("cut off", "broke off"),
        ("short", wrong),
        (PAGE, wrong),
        (other_file, wrong),
        (404, "404"),
        (503, "an error of its own"),
    ]:
        server.faults = {FIRST_FILES[name]: fault}
        assert cause in refusal(name)
    server.faults = {}
    assert contents(load(name)) == contents(load(name, data_dir=originals))


def test_an_archive_that_lacks_a_recording_is_refused(server, originals):
    content = io.BytesIO()
    with zipfile.ZipFile(originals / "nrel" / "Healthy.zip") as whole, zipfile.ZipFile(content, "w") as part:
        for member in whole.namelist()[1:]:
            part.writestr(member, whole.read(member))
    server.faults = {"Healthy.zip": content.getvalue()}
    assert "lacks some recordings" in refusal("nrel")


def test_a_second_try_goes_on_where_the_first_stopped(server):
    server.faults = {"130.mat": "cut off"}
    refusal("cwru")
    server.faults, server.requests = {}, []
    assert len(load("cwru")) == 36
    assert (server.requests[0], len(server.requests)) == ("/cwru/130.mat", 16)


def test_a_refused_connection(originals, monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))  # Ours, and not listening.
        point_at(closed.getsockname()[1], originals, monkeypatch)
        assert "doesn't answer" in refusal("uconn")


def test_a_silent_server_is_given_up_on(server, monkeypatch):
    monkeypatch.setattr(download, "TIMEOUT_SECONDS", 0.1)
    server.faults = {"Healthy.zip": "silent"}
    assert "doesn't answer" in refusal("nrel")


def test_what_a_killed_download_left_is_not_trusted(originals):
    home = cache.folder_of(catalog.PUBLIC_SETS["cwru"]).parent
    for leftover in ("scratch/files/105.mat", "checked/105.mat"):
        (home / leftover).parent.mkdir(parents=True)
        (home / leftover).write_bytes(PAGE)
    assert contents(load("cwru")) == contents(load("cwru", data_dir=originals))


def test_the_extra_is_needed_only_to_download(monkeypatch):
    expected = contents(load("nrel"))
    monkeypatch.setitem(sys.modules, "tensorflow_datasets", None)
    monkeypatch.delitem(sys.modules, "jaxfault.datasets.builder")
    assert contents(load("nrel")) == expected
    assert "`data` extra" in refusal("cwru")


def test_a_damaged_cache_is_named():
    load("nrel")
    path = cache.folder_of(catalog.PUBLIC_SETS["nrel"]) / "AN9.parquet"
    content = np.fromfile(path, np.uint8)
    content[3_000] ^= 1
    for damaged in (content, content[:1_000]):
        damaged.tofile(path)
        with pytest.raises(InputError, match="is damaged; remove it"):
            load("nrel")


def test_two_processes_download_once_and_contact_only_the_server(server):
    code = f"""
import sys
from dataclasses import replace
from jaxfault.datasets import cache, nrel

def watch(event, arguments):
    if event in ("socket.getaddrinfo", "socket.connect"):
        address = arguments[1] if event == "socket.connect" else arguments[:2]
        if address != ("127.0.0.1", {server.server_port}):
            print("tried", address)
            raise OSError

sys.addaudithook(watch)
files = [replace(file, url="http://127.0.0.1:{server.server_port}/nrel/" + file.name) for file in nrel.NREL.files]
print(len(cache.read(replace(nrel.NREL, files=files), ["AN9"])), "jax" in sys.modules)
"""
    processes = [subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE, text=True) for _ in range(2)]
    assert [process.communicate(timeout=120)[0] for process in processes] == ["20 False\n"] * 2
    assert server.requests == ["/nrel/Healthy.zip", "/nrel/Damaged.zip"]
