"""URLs, against servers on loopback. Any attempt to reach another host fails the test before it is made."""

import json
import logging
import os
import pickle
import re
import socket
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit

import numpy as np
import pytest
from audio_files import at, kinds, named, noise, outline, put, read, wav, write
from numpy.testing import assert_array_equal

from rorqual.errors import RorqualError, UsageError
from rorqual.recordings import clip, open_archive
from rorqual.recordings.cloud import retries, stores


@pytest.fixture(autouse=True)
def loopback_only(monkeypatch, tmp_path):
    """No credentials, no proxy, no pauses, and no way out."""
    outside = []

    def guard(original, host_of):
        def guarded(*arguments, **options):
            if (host := host_of(*arguments)) not in ("127.0.0.1", "::1"):
                outside.append(host)
                raise OSError(f"{host} is not loopback")
            return original(*arguments, **options)

        return guarded

    monkeypatch.setattr(socket, "getaddrinfo", guard(socket.getaddrinfo, lambda host, *_: host))
    monkeypatch.setattr(socket.socket, "connect", guard(socket.socket.connect, lambda _, address: address[0]))
    for name in list(os.environ):
        if re.match("AWS_|GOOGLE_|.*_PROXY$", name.upper()):
            monkeypatch.delenv(name)
    for name in ("HOME", "APPDATA", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.setattr(retries, "PAUSES_S", (0, 0, 0))
    stores._connect.cache_clear()
    yield
    assert not outside


class Handler(SimpleHTTPRequestHandler):
    """A folder with ranges, that can drop connections, and that also answers as Google Cloud Storage."""

    def do_GET(self):
        server, address = self.server, urlsplit(self.path)
        if address.path.startswith("/storage/"):
            return self.describe_objects(address)
        path = server.folder / unquote(address.path).removeprefix("/download/storage/v1/b/bucket/o").lstrip("/")
        if not (path.is_file() and server.ranges and "Range" in self.headers):
            server.whole += path.is_file()
            return super().do_GET()
        first, last = map(int, re.findall(r"\d+", self.headers["Range"]))
        body = path.read_bytes()[first : last + 1]
        drop = server.drops > 0 and first > 0
        server.drops -= drop
        server.sent += len(body)
        return self.reply(206, body, len(body) // 2 if drop else None)

    def describe_objects(self, address):
        folder = self.server.folder
        objects = [
            {"name": path.relative_to(folder).as_posix(), "size": str(path.stat().st_size), "bucket": "bucket"}
            for path in sorted(folder.rglob("*.*"))
        ]
        if name := unquote(address.path).partition("/o/")[2]:
            found = [one for one in objects if one["name"] == name]
            return self.reply(200 if found else 404, json.dumps(found[0] if found else {}).encode())
        prefix = parse_qs(address.query).get("prefix", [""])[0]
        items = [one for one in objects if one["name"].startswith(prefix)]
        return self.reply(200, json.dumps({"kind": "storage#objects", "items": items}).encode())

    def reply(self, status, body, sent=None):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[:sent])

    def log_message(self, *_):
        pass


@contextmanager
def serving(server):
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    try:
        yield f"http://127.0.0.1:{server.server_port}"
    finally:
        server.shutdown()
        server.server_close()


@pytest.fixture
def web(tmp_path):
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=tmp_path))
    server.folder, server.ranges, server.drops, server.sent, server.whole = tmp_path, True, 0, 0, 0
    server.handle_error = lambda *_: None
    with serving(server) as server.url:
        yield server


@pytest.mark.parametrize("suffix", ["wav", "flac"])
def test_a_clip_fetches_little_of_a_file(web, suffix):
    samples = noise(3_000_000)
    path = write(web.folder / f"a b.{suffix}", samples, 1000)
    stretch = pickle.loads(pickle.dumps(clip(f"{web.url}/a b.{suffix}?key=a%2Fb", 2000, 2010)))
    assert_array_equal(read(stretch), samples[2_000_000:2_010_000])
    assert web.sent < 0.15 * path.stat().st_size
    assert web.whole == 0


@pytest.mark.parametrize("suffix", ["wav", "flac"])
def test_dropped_connections_are_retried_and_then_given_up(web, suffix):
    samples = noise(300_000)
    write(web.folder / f"a.{suffix}", samples)
    (stretch,) = open_archive(f"{web.url}/a.{suffix}").stretches
    problems, web.drops = [], 3
    assert_array_equal(read(stretch, problems), samples)
    assert (problems, web.drops) == ([], 0)

    web.drops = 100
    got = read(stretch.cut(100_000, 300_000), problems)
    assert np.isnan(got).sum() == 200_000
    assert ([(problem.kind, problem.unread) for problem in problems], web.drops) == ([("unreachable", True)], 96)


def test_a_server_without_ranges_is_streamed_from_the_start(web):
    samples, web.ranges = noise(1_000_000), False
    write(web.folder / "a.wav", samples)
    assert_array_equal(read(clip(f"{web.url}/a.wav", 1000, 10_000)), samples[100_000:])
    assert web.whole <= 2


def test_a_file_that_is_replaced_by_one_of_its_size_is_not_taken_for_the_old_one(web):
    path = write(web.folder / "a.wav", noise(1000))
    before = clip(f"{web.url}/a.wav", 0, 10).fingerprint()
    os.utime(path, (0, 1e9))  # this server sends no ETag
    assert clip(f"{web.url}/a.wav", 0, 10).fingerprint() != before


def test_index_pages_are_searched(web):
    for number, folder in enumerate(["2020 01", "2020 02"]):
        write(web.folder / "site" / folder / named(10 * number), noise(1000, number))
    assert outline(open_archive(f"{web.url}/site")) == [(0, 20)]
    assert outline(open_archive(f"{web.url}/site/*02/*.wav")) == [(10, 10)]
    with pytest.raises(UsageError, match="no such file"):
        open_archive(f"{web.url}/gone.wav")


def test_a_server_that_is_down_is_not_a_missing_file():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(RorqualError, match="the connection failed repeatedly"):
            open_archive(f"http://127.0.0.1:{closed.getsockname()[1]}/a.wav")


def test_a_public_google_bucket(web, monkeypatch):
    pytest.importorskip("gcsfs")
    monkeypatch.setenv("STORAGE_EMULATOR_HOST", web.url)
    samples = noise(2000)
    write(web.folder / "site" / named(0), samples[:1000])
    put(web.folder / "site" / named(10), wav(samples[1000:], declared=0))
    archive = open_archive("gs://bucket/site")
    assert archive.recordings[0].path == f"gs://bucket/site/{named(0)}"
    assert_array_equal(read(archive.stretches[0]), samples)
    assert kinds(archive) == ["repaired"]


@pytest.fixture
def s3(monkeypatch):
    """Moto's S3 server, with pages of three keys. It cuts short the next `drops` replies of audio."""
    pytest.importorskip("s3fs")
    moto = pytest.importorskip("moto.server")
    from botocore.session import Session
    from werkzeug.serving import make_server
    from werkzeug.wrappers import Response

    application = moto.create_backend_app("s3")

    def unreliable(environ, start_response):
        server.pages += "continuation-token" in environ["QUERY_STRING"]
        reply = Response.from_app(application, environ, buffered=True)
        if server.drops and "HTTP_RANGE" in environ:
            server.drops -= 1
            reply.response = [reply.get_data()[:100]]
        return reply(environ, start_response)

    monkeypatch.setenv("MOTO_S3_DEFAULT_MAX_KEYS", "3")
    monkeypatch.setattr(logging.getLogger("werkzeug"), "disabled", True)
    server = make_server("127.0.0.1", 0, unreliable, threaded=True)
    server.pages = server.drops = 0
    with serving(server) as url:
        monkeypatch.setenv("AWS_ENDPOINT_URL", url)
        server.client = Session().create_client("s3", "us-east-1", aws_access_key_id="a", aws_secret_access_key="b")
        yield server


def test_a_public_s3_bucket_with_a_paged_listing_and_a_dropped_connection(s3):
    samples = noise(8000)
    s3.client.create_bucket(Bucket="public", ACL="public-read")
    for number, piece in enumerate(np.split(samples, 8)):
        key = f"site/{at(100 * number):%Y/%m}/5678.{at(100 * number):%y%m%d%H%M%S}.wav"
        s3.client.put_object(Bucket="public", Key=key, Body=wav(piece, 10), ACL="public-read")
    s3.drops = 2
    archive = open_archive("s3://public/site")
    assert (outline(archive), archive.problems, s3.drops) == ([(0, 800)], [], 0)
    assert s3.pages >= 2

    s3.drops = 2
    assert_array_equal(read(archive.stretches[0]), samples)
    assert s3.drops == 0
    assert outline(open_archive("s3://public/site/*/02/*.wav")) == [(600, 200)]
    assert outline(open_archive("s3://public")) == [(0, 800)]
    for url in ("s3://public/sit", "s3://public/*.flac", "s3://gone/site"):
        with pytest.raises(UsageError, match="no such file"):
            open_archive(url)


def test_a_private_s3_object_needs_credentials(s3, monkeypatch):
    s3.client.create_bucket(Bucket="private")
    s3.client.put_object(Bucket="private", Key="a.wav", Body=wav(noise(100)))
    with pytest.raises(RorqualError, match=r"a\.wav: permission denied"):
        open_archive("s3://private/a.wav")
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "a")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "b")
    assert_array_equal(read(open_archive("s3://private/a.wav").stretches[0]), noise(100))
