"""One way to open a file's bytes, on disk or in the cloud."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import BinaryIO
from urllib.parse import unquote, urlsplit

REQUESTS_AT_ONCE = 16

_SIDECAR_BYTES = 1 << 22
_URL = re.compile(r"[a-z][a-z0-9]+://", re.IGNORECASE)


def is_url(path: str) -> bool:
    """Whether a path names something that is not on this machine's disks."""
    return _URL.match(path) is not None


@dataclass(frozen=True, slots=True)
class File:
    """A file as it was listed. `version` changes when the file is rewritten."""

    path: str
    size: int
    version: str

    @property
    def location(self) -> str:
        """The path with forward slashes, and without a web address's query and escapes."""
        if self.path.startswith(("http://", "https://")):
            address = urlsplit(self.path)
            return f"{address.scheme}://{address.netloc}{unquote(address.path)}"
        return self.path.replace(os.sep, "/")

    @property
    def folder(self) -> str:
        """The location without its last part."""
        return self.location.rpartition("/")[0]

    @property
    def name(self) -> str:
        """The last part of the location."""
        return self.location.rpartition("/")[2]

    def open(self) -> BinaryIO:
        """Open the bytes for reading and seeking."""
        if is_url(self.path):
            from rorqual.recordings.cloud.stream import open_remote

            return open_remote(self.path, self.size)
        return open(self.path, "rb")


def common_folder(paths: Iterable[str]) -> str:
    """The leading folders that paths or URLs share, with the last separator."""
    shared = os.path.commonprefix(list(paths))  # noqa: RUF071 (commonpath would mangle a URL)
    return shared[: max(shared.rfind("/"), shared.rfind(os.sep)) + 1]


def explain(error: Exception) -> str:
    """The cause of a failed read, without the path that a Problem already holds."""
    if isinstance(error, OSError) and error.strerror:
        return error.strerror[0].lower() + error.strerror[1:]
    return str(error)


def read_beside(file: File, suffix: str) -> bytes:
    """The small file that has this suffix in place of a recording's, or nothing if there is none."""
    path = os.path.splitext(file.path)[0] + suffix
    try:
        if is_url(path):
            from rorqual.recordings.cloud.stores import store_for

            return store_for(path).read(path, 0, _SIDECAR_BYTES)
        with open(path, "rb") as stream:
            return stream.read(_SIDECAR_BYTES)
    except (FileNotFoundError, PermissionError, IsADirectoryError):
        return b""
