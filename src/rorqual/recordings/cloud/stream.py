"""A remote file as a seekable stream that fetches only what is read."""

import io
from typing import Any, BinaryIO, cast

from rorqual.recordings.cloud.stores import store_for

# Requests start small, for headers and clips, and grow while reading goes straight on.
_FIRST_BYTES = 1 << 16
_MOST_BYTES = 1 << 22


class _Remote(io.BufferedIOBase):
    def __init__(self, url: str, size: int) -> None:
        self._url, self._size = url, size
        self._position = self._held_from = 0
        self._held = b""

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._size)[whence]
        return self._position

    def read(self, size: Any = -1) -> bytes:
        end = self._size if size is None or size < 0 else min(self._position + size, self._size)
        pieces = []
        while self._position < end:
            if not 0 <= self._position - self._held_from < len(self._held):
                self._fetch(end - self._position)
            pieces.append(self._held[self._position - self._held_from : end - self._held_from])
            self._position += len(pieces[-1])
        return b"".join(pieces)

    def _fetch(self, needed: int) -> None:
        goes_on = self._position == self._held_from + len(self._held)
        count = max(needed, _FIRST_BYTES, min(2 * len(self._held), _MOST_BYTES) if goes_on else 0)
        last = min(self._position + count, self._size)
        self._held_from, self._held = self._position, b""
        self._held = store_for(self._url).read(self._url, self._position, last)
        if not self._held:
            raise OSError("the file is shorter than when it was listed")


def open_remote(url: str, size: int) -> BinaryIO:
    """Open a URL whose size is known."""
    return cast(BinaryIO, _Remote(url, size))
