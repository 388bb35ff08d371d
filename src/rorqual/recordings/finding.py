"""From the files, folders, globs and URLs that a user names to a list of files."""

import os
from collections.abc import Iterable, Iterator
from pathlib import PurePath

from rorqual.errors import Problem, UsageError
from rorqual.recordings.formats import miniseed
from rorqual.recordings.storage import File, explain, is_url
from rorqual.settings import matching_paths

MAX_FILES = 2_000_000
SUFFIXES = (
    ".wav",
    ".wave",
    ".rf64",
    ".w64",
    ".bwf",
    ".flac",
    ".ogg",
    ".oga",
    ".opus",
    ".mp3",
    ".aif",
    ".aiff",
    ".aifc",
    *miniseed.SUFFIXES,
)

# Audio that cannot be decoded is listed, or a folder of it would pass for silence.
_NOT_SUPPORTED = (".sud", ".w4v", ".wac", ".wv", ".m4a", ".aac", ".wma")
_SYSTEM_FOLDERS = {"__MACOSX", "$RECYCLE.BIN", "System Volume Information", "lost+found", "@eaDir"}


def is_audio(name: str) -> bool:
    """Whether a search should pick up a file of this name."""
    known = name.lower().endswith(SUFFIXES + _NOT_SUPPORTED) or miniseed.NAME.search(name) is not None
    return known and not name.startswith("._")


def find_files(inputs: list[str], problems: list[Problem]) -> list[File]:
    """Every file that the inputs name or hold, once each, in the order of their paths."""
    found: dict[str, File] = {}
    for given in inputs:
        before = len(problems)
        files = _remote(given) if is_url(given) else list(_local(given, problems))
        if not files and len(problems) == before:  # As with a disk that is not mounted.
            cause = "no recordings found (WAV, FLAC, AIFF, OGG, MP3 or miniSEED)"
            problems.append(Problem(given, "empty", cause, unread=True))
        for file in files:
            if file.path in found:
                problems.append(Problem(file.path, "duplicate", "given more than once, and read once"))
            found[file.path] = file
            if len(found) > MAX_FILES:
                raise UsageError(f"{given}: more than {MAX_FILES:,} recordings; run the archive in parts")
    others = [path for path in found if path.lower().endswith(_NOT_SUPPORTED)]
    converted = {os.path.splitext(path)[0] for path in found.keys() - set(others)} if others else set()
    for path in others:
        del found[path]
        stem, suffix = os.path.splitext(path)
        if stem not in converted:
            problems.append(Problem(path, "unreadable", f"{suffix} cannot be read; convert it to WAV or FLAC", True))
    return [found[path] for path in sorted(found)]


def describe(path: str) -> File:
    """One file or URL as it is now. Raises OSError."""
    if is_url(path):
        from rorqual.recordings.cloud.stores import store_for

        return store_for(path).describe(path)
    status = os.stat(path)
    return File(os.path.abspath(path), status.st_size, str(status.st_mtime_ns))


def _remote(url: str) -> list[File]:
    from rorqual.recordings.cloud.stores import list_url

    return list_url(url, is_audio)


def _local(given: str, problems: list[Problem]) -> Iterator[File]:
    matches = matching_paths(given)
    paths: Iterable[str] = matches
    if matches not in ([given], [os.path.expanduser(given)]):
        paths = _from_matches(matches, problems)
    elif os.path.isdir(matches[0]):
        paths = _search(matches[0], problems)
    for one in paths:
        try:
            file = describe(one)
            file.path.encode()
        except OSError as error:
            problems.append(_unreadable(one, explain(error)))
        except UnicodeEncodeError:
            problems.append(_unreadable(one, "its path is not valid UTF-8, so no table could name it; rename it"))
        else:
            yield file


def _unreadable(path: str, cause: str) -> Problem:
    return Problem(os.path.abspath(path).encode(errors="backslashreplace").decode(), "unreadable", cause, unread=True)


def _from_matches(matches: list[str], problems: list[Problem]) -> set[str]:
    """A glob such as `**` matches both a folder and what is in it."""
    matches = [os.path.abspath(match) for match in matches if _SYSTEM_FOLDERS.isdisjoint(PurePath(match).parts)]
    folders = set(filter(os.path.isdir, matches))
    paths = {match for match in set(matches) - folders if is_audio(os.path.basename(match))}
    for folder in folders:
        if os.path.dirname(folder) not in folders:
            paths.update(_search(folder, problems))
    return paths


def _search(top: str, problems: list[Problem]) -> Iterator[str]:
    def note(error: OSError) -> None:
        problems.append(_unreadable(error.filename, explain(error)))

    seen = set()
    for folder, below, names in os.walk(top, onerror=note, followlinks=True):
        real = os.path.realpath(folder)
        if real in seen:
            below.clear()
            continue
        seen.add(real)
        below[:] = sorted(name for name in below if not name.startswith(".") and name not in _SYSTEM_FOLDERS)
        yield from (os.path.join(folder, name) for name in names if is_audio(name))
