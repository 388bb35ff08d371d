"""From the files, folders, globs and URLs that a user names to a list of recordings."""

import glob
import os

from rorqual.errors import UsageError
from rorqual.recordings.storage import File

SUFFIXES = (".wav", ".flac", ".ogg", ".oga", ".mp3", ".aif", ".aiff")


def describe(path: str) -> File:
    status = os.stat(path)
    return File(os.path.abspath(path), status.st_size, str(status.st_mtime_ns))


def find_files(inputs: list[str]) -> list[File]:
    paths = set()
    for given in inputs:
        matches = [given] if os.path.exists(given) else glob.glob(given, recursive=True)
        if not matches:
            raise UsageError(f"{given}: no such file or folder")
        for match in matches:
            if os.path.isfile(match) and (match == given or match.lower().endswith(SUFFIXES)):
                paths.add(match)
            for folder, _, names in os.walk(match):
                paths.update(os.path.join(folder, n) for n in names if n.lower().endswith(SUFFIXES))
    return [describe(path) for path in sorted(paths)]
