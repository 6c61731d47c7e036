"""Downloads, from a real HTTP server on loopback."""

import hashlib
import random
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from gaitpipe.errors import GaitpipeError
from gaitpipe.stages import download

CONTENT = random.Random(0).randbytes(300_000)
SHA256 = hashlib.sha256(CONTENT).hexdigest()


class RangeRequestHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        content = server.files.get(self.path)
        if content is None:
            return self.send_error(404)
        etag = f'"{hashlib.sha256(content).hexdigest()}"'
        start = int(self.headers.get("Range", "bytes=0-")[6:-1])
        if not server.supports_ranges or self.headers.get("If-Range", etag) != etag:
            start = 0
        server.start_offsets.append(start)
        self.send_response(206 if start else 200)
        self.send_header("ETag", etag)
        self.send_header("Content-Length", len(content) - start)
        if start:
            self.send_header("Content-Range", f"bytes {start}-{len(content) - 1}/{len(content)}")
        self.end_headers()
        self.wfile.write(
            content[start : server.disconnect_offsets.pop(0) if server.disconnect_offsets else None]
        )
        return None

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), RangeRequestHandler) as server:
        server.files, server.start_offsets, server.disconnect_offsets = {"/a.zip": CONTENT}, [], []
        server.supports_ranges = True
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def download_files(server, tmp_path):
    def download_files(*names, sha256=None):
        root = f"http://127.0.0.1:{server.server_port}"
        files = [{"url": f"{root}/{name}", "sha256": sha256} for name in names or ["a.zip"]]
        download.run(tmp_path / "data", {"layout": "casia-b", "downloads": files})
        assert [path.name for path in tmp_path.iterdir()] == ["data"]
        return {path.name: path.read_bytes() for path in (tmp_path / "data").iterdir()}

    return download_files


def test_a_file_is_downloaded_and_checked_with_a_progress_bar(download_files, capsys):
    assert download_files(sha256=SHA256.upper()) == {"a.zip": CONTENT}
    assert "a.zip: 100%" in capsys.readouterr().err


def test_a_dropped_connection_resumes_for_as_long_as_it_advances(server, download_files):
    server.disconnect_offsets = [50_000, 100_000, 150_000, 200_000]
    assert download_files() == {"a.zip": CONTENT}
    assert server.start_offsets == [0, 50_000, 100_000, 150_000, 200_000]


@pytest.mark.parametrize(
    ("content", "supports_ranges", "start"),
    [(CONTENT, True, 100_000), (CONTENT, False, 0), (CONTENT[::-1], True, 0)],
    ids=["resumed", "the server cannot resume", "the file has changed"],
)
def test_the_next_run_resumes_where_that_is_safe(
    server, download_files, tmp_path, content, supports_ranges, start
):
    server.disconnect_offsets = [100_000] * 4
    with pytest.raises(GaitpipeError, match="keeps disconnecting"):
        download_files()
    assert not (tmp_path / "data").exists()
    server.files["/a.zip"], server.supports_ranges = content, supports_ranges
    assert download_files() == {"a.zip": content}
    assert server.start_offsets[-1] == start


def test_a_complete_file_is_not_downloaded_again_when_another_failed(server, download_files):
    with pytest.raises(GaitpipeError, match=r"get\?id=2 returned 404.*--data PATH"):
        download_files("a.zip", "get?id=2")
    server.files = {"/get?id=2": b"second"}
    assert download_files("a.zip", "get?id=2") == {"a.zip": CONTENT, "get.zip": b"second"}


@pytest.mark.parametrize(
    ("served", "message"),
    [
        (CONTENT[::-1], f"not {SHA256}"),
        (b"<!doctype html><p>Sign in", "web page"),
        (b"", "empty response"),
    ],
    ids=["checksum", "page", "empty"],
)
def test_a_wrong_file_is_refused_and_not_kept(server, download_files, served, message):
    server.files["/a.zip"] = served
    with pytest.raises(GaitpipeError, match=message):
        download_files(sha256=SHA256)
    server.files["/a.zip"] = CONTENT
    assert download_files(sha256=SHA256) == {"a.zip": CONTENT}
