"""Which store serves a URL."""

from collections.abc import Callable
from functools import lru_cache

from rorqual.errors import RorqualError, UsageError
from rorqual.recordings.cloud.buckets import Bucket, gs_connections, s3_connections
from rorqual.recordings.cloud.web import Web
from rorqual.recordings.storage import File, explain


def store_for(url: str) -> Bucket | Web:
    """The store of a URL's bucket or server, connected once in each process."""
    scheme, _, rest = url.partition("://")
    return _connect(scheme, rest.partition("/")[0])


@lru_cache
def _connect(scheme: str, host: str) -> Bucket | Web:
    if scheme in ("http", "https"):
        return Web()
    if scheme in ("s3", "gs", "gcs"):
        return Bucket(scheme, s3_connections if scheme == "s3" else gs_connections)
    raise UsageError(f"{scheme}://{host}: a URL must start with s3://, gs://, https:// or http://")


def list_url(url: str, wanted: Callable[[str], bool]) -> list[File]:
    """The files that an input URL names or holds."""
    try:
        return store_for(url).search(url, wanted)
    except FileNotFoundError as error:
        raise UsageError(f"{url}: no such file or folder") from error
    except OSError as error:
        raise RorqualError(f"{url}: {explain(error)}") from error
