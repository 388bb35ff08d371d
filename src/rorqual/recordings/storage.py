"""One way to open a file's bytes, on disk or in the cloud."""

import os
import re
from dataclasses import dataclass
from typing import BinaryIO
from urllib.parse import unquote, urlsplit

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
        return open(self.path, "rb")
