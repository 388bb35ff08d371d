"""Files on web servers, and folders on those that show an index page."""

import errno
import fnmatch
import os
import re
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any
from urllib.parse import quote, unquote, urljoin

from aiohttp import ClientTimeout
from fsspec.asyn import sync
from fsspec.implementations.http import HTTPFileSystem, HTTPStreamFile

from rorqual.recordings.cloud.retries import with_retries
from rorqual.recordings.storage import REQUESTS_AT_ONCE, File

_MAX_DEPTH = 8
_SKIP_BYTES = 1 << 20


class Web:
    """Lists and reads over HTTP."""

    def __init__(self) -> None:
        client = {"timeout": ClientTimeout(sock_connect=15, sock_read=60), "trust_env": True}
        self._system: Any = HTTPFileSystem(client_kwargs=client, encoded=True, use_listings_cache=False)
        self._thread = threading.local()

    def describe(self, url: str) -> File:
        """One file."""
        return self._file(url, with_retries(lambda: self._system.info(_escape(url))))

    def _file(self, url: str, info: dict[str, Any]) -> File:
        if info["size"] is None:
            raise OSError("the server does not say how large the file is")
        return File(url, info["size"], info.get("ETag") or info.get("Last-Modified", ""))

    def search(self, url: str, wanted: Callable[[str], bool]) -> list[File]:
        """The file at a URL, or the wanted ones that its index pages link to."""
        if "*" in url.partition("?")[0]:
            top = url[: url.index("*")].rpartition("/")[0] + "/"
            pattern = unquote(url).replace("**/", "*")
            links = [link for link in self._links(top) if fnmatch.fnmatchcase(unquote(link), pattern)]
            if not links:
                raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT))
        else:
            info = with_retries(lambda: self._system.info(_escape(url)))
            if info.get("mimetype") != "text/html" or wanted(url.partition("?")[0].rpartition("/")[2]):
                return [self._file(url, info)]
            links = list(self._links(url.rstrip("/") + "/"))
        with ThreadPoolExecutor(REQUESTS_AT_ONCE) as pool:
            return list(pool.map(self._linked, [link for link in links if wanted(unquote(link).rpartition("/")[2])]))

    def _linked(self, url: str) -> File:
        """A dead link is kept, to fail by itself when it is read."""
        with suppress(OSError):
            return self.describe(url)
        return File(url, 1, "")

    def _links(self, folder: str, depth: int = 0) -> Iterator[str]:
        page = with_retries(lambda: self._system.cat_file(_escape(folder))).decode(errors="replace")
        targets = re.findall(r"""href=["']([^"'?#]+)["']""", page, re.IGNORECASE)
        for link in sorted({urljoin(folder, target) for target in targets}):
            if unquote(link).startswith(unquote(folder)) and len(unquote(link)) > len(unquote(folder)):
                if not link.endswith("/"):
                    yield link
                elif depth < _MAX_DEPTH:
                    yield from self._links(link, depth + 1)

    def read(self, url: str, first: int, last: int) -> bytes:
        """The bytes from `first` up to `last`, or up to the end."""
        return with_retries(lambda: self._read(url, first, last))

    def _read(self, url: str, first: int, last: int) -> bytes:
        # A server that ignores ranges sends the whole file. That reply is kept open for the next read.
        held_url, reply = vars(self._thread).pop("held", (None, None))
        if held_url != url or reply.loc > first:
            if reply is not None:
                reply.close()
            headers = {"Range": f"bytes={first}-{last - 1}", "Accept-Encoding": "identity"}
            reply = HTTPStreamFile(
                self._system, _escape(url), loop=self._system.loop, session=self._session(), headers=headers
            )
        is_whole = reply.r.status != 206
        try:
            while is_whole and reply.loc < first and reply.read(min(first - reply.loc, _SKIP_BYTES)):
                pass
            data = bytearray()
            while len(data) < last - first and (more := reply.read(last - first - len(data))):
                data += more
        except BaseException:
            reply.close()
            raise
        if is_whole and not reply.r.content.at_eof():
            self._thread.held = (url, reply)
        else:
            reply.close()
        return bytes(data)

    def _session(self) -> Any:
        return sync(self._system.loop, self._system.set_session)


def _escape(url: str) -> str:
    """Escape spaces and the like, and leave alone what is escaped already, since a signature may cover it."""
    return quote(url, safe="%/:?&=+,;@!$'()*[]~")
