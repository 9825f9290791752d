"""Fetching, against a server on loopback that misbehaves as real ones do."""

import dataclasses
import gzip
import hashlib
import io
import threading
import time
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import requests

from wasspac.data import fetch
from wasspac.data.catalogue import DATASETS, PAPER_DATASETS, RemoteFile, files_of
from wasspac.errors import UserError

CONTENT = b"1,2,3\n" * 30_000
PACKED = gzip.compress(CONTENT)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        name = self.path[1:]
        self.server.seen.append(name)
        if name == "slow":
            return time.sleep(0.4)
        if name.startswith("wait") and len(self.server.seen) == 1:
            self.send_response(429)
            self.send_header("Retry-After", name.removeprefix("wait"))
            return self.end_headers()
        if name.isdigit():
            return self.send_error(int(name))
        body = b"<!DOCTYPE html><p>Moved" if name.startswith("page") else CONTENT
        if name == "all.zip":
            with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
                archive.writestr("folder/rows.data", CONTENT)
            body = buffer.getvalue()
        self.send_response(200)
        if name == "encoded":
            body = PACKED
            self.send_header("Content-Encoding", "gzip")
        if not name.endswith("unsized"):
            self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        is_flaky = name.startswith("flaky") and len(self.server.seen) == 1
        cut = is_flaky or name.startswith(("cut", "stall"))
        self.wfile.write(body[: len(body) // 2] if cut else body)
        if name == "stall":
            time.sleep(0.4)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(fetch, "PAUSES", (0, 0, 0))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as running:
        running.seen = []
        threading.Thread(target=running.serve_forever, args=(0.01,), daemon=True).start()
        yield running
        running.shutdown()


def remote(server, *names):
    urls = tuple(f"http://127.0.0.1:{server.server_port}/{name}" for name in names)
    return RemoteFile("rows", "rows.data", len(CONTENT), hashlib.sha256(CONTENT).hexdigest(), urls)


@pytest.mark.parametrize(
    ("name", "reason", "attempts"),
    [
        ("404", "HTTP 404", 1),
        ("403", "HTTP 403", 1),
        ("503", "HTTP 503", 3),
        ("page", "a web page", 1),
        ("page.zip", "not a zip archive", 1),
        ("cut", "cut short", 3),
        ("cut-unsized", "cut short", 3),
        ("page-unsized", "a web page", 1),
        ("wait3600", "asks to wait for 3,600 s", 1),
    ],
)
def test_a_bad_source_is_explained_and_the_next_is_tried(server, name, reason, attempts, tmp_path):
    with pytest.raises(UserError) as error:
        fetch.fetch_file(file := remote(server, name), tmp_path)
    assert all(
        part in str(error.value) for part in ("dataset rows", file.urls[0], reason, str(tmp_path))
    )
    assert len(server.seen) == attempts and not list(tmp_path.iterdir())
    fetch.fetch_file(remote(server, name, "good"), tmp_path)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [CONTENT]


@pytest.mark.parametrize("name", ["slow", "stall"])
def test_silence_times_out(server, name, tmp_path, monkeypatch):
    monkeypatch.setattr(fetch, "TIMEOUT", (5, 0.05))
    with pytest.raises(UserError, match="timed out"):
        fetch.fetch_file(remote(server, name), tmp_path)


def test_a_pause_that_the_server_asks_for_is_kept(server, tmp_path, monkeypatch):
    monkeypatch.setattr(fetch.time, "sleep", (pauses := []).append)
    fetch.fetch_file(remote(server, "wait7"), tmp_path)
    assert pauses == [0, 7] and (tmp_path / "rows.data").read_bytes() == CONTENT


@pytest.mark.parametrize("name", ["flaky", "flaky-unsized", "waitsoon", "all.zip"])
def test_a_retry_or_an_archive_gives_the_file(server, name, tmp_path):
    fetch.fetch_file(remote(server, name), tmp_path)
    assert (tmp_path / "rows.data").read_bytes() == CONTENT


@pytest.mark.parametrize(
    ("name", "content"), [("rows.data", CONTENT), ("rows.gz", PACKED)], ids=[0, 1]
)
def test_an_encoding_is_undone_unless_it_is_the_files_own(server, name, content, tmp_path):
    checksum = hashlib.sha256(content).hexdigest()
    file = dataclasses.replace(remote(server, "encoded"), name=name, sha256=checksum)
    fetch.fetch_file(file, tmp_path)
    assert (tmp_path / name).read_bytes() == content


def test_a_failed_handshake_is_named_without_advice_about_proxies(server, tmp_path):
    file = remote(server, "good")
    file = dataclasses.replace(file, urls=(file.urls[0].replace("http", "https"),))
    with pytest.raises(UserError, match="TLS failed") as error:
        fetch.fetch_file(file, tmp_path)
    assert "proxy" not in str(error.value)


def test_a_handshake_is_tried_again_unless_its_certificate_failed(server, tmp_path, monkeypatch):
    failures, get = ["UNEXPECTED_EOF_WHILE_READING", "CERTIFICATE_VERIFY_FAILED"], requests.get

    def failing(*arguments, **options):
        if failures:
            raise requests.exceptions.SSLError(f"[SSL: {failures.pop()}]")
        return get(*arguments, **options)

    monkeypatch.setattr(requests, "get", failing)
    with pytest.raises(UserError, match="REQUESTS_CA_BUNDLE"):
        fetch.fetch_file(remote(server, "good"), tmp_path)
    fetch.fetch_file(remote(server, "good"), tmp_path)
    assert (tmp_path / "rows.data").read_bytes() == CONTENT and not failures


def test_a_damaged_copy_is_replaced_and_a_whole_one_kept(server, tmp_path, capsys):
    (tmp_path / "rows.data").write_bytes(CONTENT[:-1])
    for _ in range(2):
        fetch.fetch_file(remote(server, "good"), tmp_path)
    assert (tmp_path / "rows.data").read_bytes() == CONTENT and server.seen == ["good"]
    assert "rows.data is damaged" in capsys.readouterr().err


def test_a_mirror_keeps_the_network_out(server, tmp_path):
    with pytest.raises(UserError, match="no such file"):
        fetch.fetch_file(remote(server, "good"), tmp_path / "raw", tmp_path)
    assert not server.seen


def test_tictactoe_comes_from_the_rules(tmp_path):
    fetch.fetch("tictactoe", tmp_path, mirror=tmp_path)
    content = (tmp_path / "tic-tac-toe.data").read_bytes()
    assert hashlib.sha256(content).hexdigest() == files_of("tictactoe")[0].sha256


def test_every_file_has_an_address():
    assert all(file.urls for name in DATASETS for file in files_of(name))
    assert sum(len(files_of(name)) for name in PAPER_DATASETS) == 23


def test_phishing_is_checked_by_its_content(mirror, tmp_path):
    (file,), path = files_of("phishing"), tmp_path / "phishing"
    original = (mirror / "phishing" / "phishing").read_bytes()
    path.write_bytes(original.rstrip().replace(b"\n", b"\r\n"))
    assert fetch.is_intact(file, path)
    for wrong in (b"1" + original[1:], b"<html>", b""):
        path.write_bytes(wrong)
        assert not fetch.is_intact(file, path)
