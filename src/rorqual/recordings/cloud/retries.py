"""Bounded retries, and one kind of error for all that a network can do."""

import errno
import os
import time
from collections.abc import Callable
from typing import TypeVar

from rorqual.errors import RorqualError

T = TypeVar("T")

PAUSES_S = (0.1, 0.5, 2.0)
_FINAL = {401: errno.EACCES, 403: errno.EACCES, 404: errno.ENOENT, 410: errno.ENOENT}


def with_retries(request: Callable[[], T], *, retry: bool = True) -> T:
    """Make a request, and again after each pause. Raises OSError, at once for a missing or forbidden file."""
    pauses = iter(PAUSES_S if retry else ())
    while True:
        try:
            return request()
        except RorqualError:
            raise
        except Exception as raised:  # aiohttp, botocore and gcsfs have no base class in common.
            # fsspec reports a web server that is down as a missing file, with the truth as the cause.
            error = raised.__cause__ if _is_disguised(raised) else raised
            if code := _final_code(error):
                raise OSError(code, os.strerror(code)) from raised
            if (pause := next(pauses, None)) is None:
                cause = " ".join(str(error).split()) or type(error).__name__
                raise OSError(f"the connection failed repeatedly: {cause}") from raised
            time.sleep(pause)


def _is_disguised(error: Exception) -> bool:
    cause = error.__cause__
    return isinstance(error, FileNotFoundError) and (
        isinstance(cause, OSError) or type(cause).__module__.startswith("aiohttp")
    )


def _final_code(error: BaseException | None) -> int | None:
    if isinstance(error, FileNotFoundError):
        return errno.ENOENT
    if isinstance(error, PermissionError) or str(error).startswith("Forbidden"):
        return errno.EACCES
    return _FINAL.get(getattr(error, "status", None) or getattr(error, "code", 0))
