"""The download, against a loopback server that holds made-up files."""

from hashlib import sha256
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest

from funclearn import InputError
from funclearn.datasets.open_data import Source, download

FILES = {"a.csv": b"x,y\n1,2\n", "b.csv": b"x,y\n" + b"3,4\n" * 5000}
SOURCES = [Source("ours", "owner/commit", {k: sha256(v).hexdigest() for k, v in FILES.items()})]


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        name = self.path.removeprefix("/owner/commit/")
        body, fault = FILES[name], self.server.fault if name == "b.csv" else None
        self.send_response(404 if fault == "missing" else 200)
        if fault != "cut off unannounced":
            self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if fault == "corrupt":
            body = body.replace(b"3", b"5", 1)
        elif fault:
            body = body[:1000]
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.fault = [], None
        server.url = f"http://127.0.0.1:{server.server_port}"
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def contents(folder):
    return {path.name: path.read_bytes() for path in (folder / "ours").iterdir()}


def test_files_arrive_once(server, tmp_path):
    folder = tmp_path / "données publiques"
    for _ in range(2):
        download(folder, server.url, SOURCES)
    assert contents(folder) == FILES
    assert server.asked == ["/owner/commit/a.csv", "/owner/commit/b.csv"]


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("corrupt", "b.csv arrived damaged"),
        ("cut off", "Could not download .*b.csv"),
        ("cut off unannounced", "b.csv arrived damaged"),
        ("missing", "Could not download .*b.csv: 404"),
    ],
)
def test_a_bad_file_is_not_kept_and_a_retry_completes(server, tmp_path, fault, message):
    server.fault = fault
    with pytest.raises(InputError, match=message):
        download(tmp_path, server.url, SOURCES)
    assert contents(tmp_path) == {"a.csv": FILES["a.csv"]}
    server.fault = None
    download(tmp_path, server.url, SOURCES)
    assert contents(tmp_path) == FILES


def test_a_different_local_file_is_not_overwritten(server, tmp_path):
    (tmp_path / "ours").mkdir()
    (tmp_path / "ours" / "a.csv").write_bytes(b"mine")
    with pytest.raises(InputError, match="not overwritten"):
        download(tmp_path, server.url, SOURCES)
    assert contents(tmp_path) == {"a.csv": b"mine"}
