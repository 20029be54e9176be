import bz2
import hashlib
import socket
import sys
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from fairgaze import InputError
from fairgaze.methods import model_files
from fairgaze.methods.model_files import ModelFile, import_extra, model_path

CONTENT = b"weights " * 1000
SERVED = {
    "/model": CONTENT,
    "/model.bz2": bz2.compress(CONTENT),
    "/cut": CONTENT,
    "/page": b"<html>",
    "/page.bz2": b"<",
}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        body = SERVED.get(self.path, b"")
        self.send_response(200 if body else 404)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[:100] if self.path == "/cut" else body)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("FAIRGAZE_MODELS", str(tmp_path))
    monkeypatch.setattr(model_files, "download_folder", lambda: tmp_path / "downloads")
    with HTTPServer(("127.0.0.1", 0), Handler) as running:
        running.requests = []
        threading.Thread(target=running.serve_forever, args=(0.01,)).start()
        yield running
        running.shutdown()


def model_at(port, path):
    return ModelFile("model.bin", f"http://127.0.0.1:{port}{path}", hashlib.sha256(CONTENT).hexdigest())


@pytest.mark.parametrize("path", ["/model", "/model.bz2"])
def test_a_model_is_downloaded_once_and_again_if_it_is_damaged(server, path):
    model = model_at(server.server_port, path)
    assert model_path(model).read_bytes() == CONTENT
    model_path(model).write_bytes(b"damaged")
    assert server.requests == [path]
    assert model_path(model).read_bytes() == CONTENT


@pytest.mark.parametrize(
    ("path", "cause"),
    [("/cut", "broken"), ("/absent", "404"), ("/page", "wrong checksum"), ("/page.bz2", "Invalid data")],
)
def test_a_failed_download_leaves_nothing_and_says_what_to_do(server, tmp_path, path, cause):
    with pytest.raises(InputError, match=f"^model.bin .*{cause}.*get http.*FAIRGAZE_MODELS names$"):
        model_path(model_at(server.server_port, path))
    assert not list(tmp_path.glob("downloads/*"))


def test_offline(server):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match=r"refused.*FAIRGAZE_MODELS"):
            model_path(model_at(deaf.getsockname()[1], "/model"))


def test_local_copies_come_first_and_are_checked(server, tmp_path):
    model = replace(model_at(server.server_port, "/model"), system_path=tmp_path / "debian.bin")
    for path in (model.system_path, tmp_path / model.name):
        path.write_bytes(CONTENT)
        assert model_path(model) == path
    path.write_bytes(CONTENT[:-1])
    with pytest.raises(InputError, match=r"model\.bin: damaged.*replace it from http"):
        model_path(model)
    assert not server.requests


def test_a_missing_extra_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "dlib", None)
    with pytest.raises(InputError, match=r'pip install ".\[paper\]"'):
        import_extra("dlib", "paper")
