"""S3 and Google Cloud Storage.

Every request is first made anonymously. Credentials are used only if that is refused, and only
those in the environment or in the user's files: left to themselves, both libraries would ask the
network for a metadata server, which stalls on any machine outside their clouds.
"""

import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar

import fsspec

from rorqual.errors import require
from rorqual.recordings.cloud.retries import with_retries
from rorqual.recordings.storage import REQUESTS_AT_ONCE, File

T = TypeVar("T")


def s3_connections() -> Iterator[Any]:
    """An anonymous file system, and then a signed one if there are credentials."""
    s3fs = require("s3fs", "cloud")
    config = {"retries": {"total_max_attempts": 1}, "max_pool_connections": REQUESTS_AT_ONCE}

    def connect(anonymous: bool) -> Any:
        options = fsspec.config.conf.get("s3", {}).get("config_kwargs", {}) | config
        system = s3fs.S3FileSystem(
            anon=anonymous, config_kwargs=options, use_listings_cache=False, skip_instance_cache=True
        )
        system.retries = 1  # Its own retries would multiply ours.
        return system

    yield connect(anonymous=True)
    providers = require("botocore.session", "cloud").Session().get_component("credential_provider")
    providers.remove("iam-role")
    providers.remove("container-role")
    if fsspec.config.conf.get("s3", {}).keys() & {"key", "profile"} or providers.load_credentials():
        yield connect(anonymous=False)


def gs_connections() -> Iterator[Any]:
    """An anonymous file system, and then a signed one if there is a credentials file."""
    # The core class speaks only to the storage service. The default one also asks a control service.
    connect = require("gcsfs.core", "cloud").GCSFileSystem
    options = {"access": "read_only", "use_listings_cache": False, "skip_instance_cache": True}
    yield connect(token="anon", **options)
    folder = Path(os.environ.get("APPDATA", Path.home() / ".config"), "gcloud")
    token = os.environ.get("GOOGLE_APPLICATION_CREDENTIALS", str(folder / "application_default_credentials.json"))
    if os.path.isfile(token):
        yield connect(token=token, **options)


class Bucket:
    """Lists and reads one bucket."""

    def __init__(self, scheme: str, connections: Callable[[], Iterator[Any]]) -> None:
        self._scheme, self._connections = scheme, connections
        self._system = next(connections())

    def _request(self, action: Callable[[Any], T]) -> T:
        retry = self._scheme == "s3"  # gcsfs always makes six attempts of its own.
        try:
            return with_retries(lambda: action(self._system), retry=retry)
        except PermissionError:
            if (signed := with_retries(self._signed)) is None:
                raise
        result = with_retries(lambda: action(signed), retry=retry)
        self._system = signed
        return result

    def _signed(self) -> Any:
        return next(iter(list(self._connections())[1:]), None)

    def _file(self, info: dict[str, Any]) -> File:
        version = info.get("ETag") or info.get("generation") or info.get("updated", "")
        return File(f"{self._scheme}://{info['name']}", int(info["size"]), str(version))

    def describe(self, url: str) -> File:
        """One object."""
        return self._file(self._request(lambda system: system.info(url)))

    def search(self, url: str, wanted: Callable[[str], bool]) -> list[File]:
        """The object at a URL, or the wanted ones under a prefix or matching a glob."""

        def listing(system: Any) -> list[dict[str, Any]]:
            if any(mark in url for mark in "*?["):
                infos = list(system.glob(url, detail=True).values())
            else:
                infos = [system.info(url)]
                if infos[0]["type"] == "file" and not url.endswith("/"):
                    return infos
                infos = [infos[0] | {"type": "directory"}]
            if not infos:
                raise FileNotFoundError(url)
            files = {info["name"]: info for info in infos if info["type"] == "file"}
            for folder in (info["name"] for info in infos if info["type"] == "directory"):
                files |= system.find(folder, detail=True)
            return [info for name, info in files.items() if wanted(name.rpartition("/")[2])]

        return [self._file(info) for info in self._request(listing)]

    def read(self, url: str, first: int, last: int) -> bytes:
        """The bytes from `first` up to `last`, or up to the end."""
        return self._request(lambda system: system.cat_file(url, start=first, end=last))
