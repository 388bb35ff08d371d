"""Replace a study's files all together, and never over a person's edits."""

import hashlib
import json
import logging
import os
from collections.abc import Sequence
from datetime import UTC, datetime
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from rorqual.errors import RorqualError

log = logging.getLogger(__name__)

FORMAT_VERSION = 1
MANIFEST = "study.json"
WORK = ".rorqual"
"""The folder inside a study for its lock, its stored results and files that are not yet published."""


def read_manifest(folder: Path) -> dict[str, Any] | None:
    """study.json, or None if the folder is not a study."""
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return None
    if not isinstance(manifest, dict) or "rorqual_version" not in manifest:
        return None
    if manifest["format_version"] > FORMAT_VERSION:
        raise RorqualError(f"{folder}: made by a newer Rorqual ({manifest['rorqual_version']}); upgrade to open it")
    return manifest


def write_manifest(folder: Path, manifest: dict[str, Any]) -> None:
    draft = folder / WORK / MANIFEST
    draft.write_text(json.dumps(manifest, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")
    os.replace(draft, folder / MANIFEST)


def publish(folder: Path, drafts: Path, manifest: dict[str, Any], keep: Sequence[str]) -> None:
    """Move `drafts` into the study, and remove the last run's files unless a pattern in `keep` covers them.

    The manifest lists the digests under which Rorqual wrote each file. Any other content is a person's.
    """
    old: dict[str, list[str]] = manifest["files"]
    # On an exFAT disk, macOS keeps a `._` companion of each file, and moves it along by itself.
    written = sorted(path for path in drafts.rglob("*") if path.is_file() and not path.name.startswith("._"))
    new = {path.relative_to(drafts).as_posix(): [_digest(path)] for path in written}
    kept = {name: old[name] for name in old if name not in new and any(fnmatch(name, pattern) for pattern in keep)}
    either = {name: old.get(name, []) + new.get(name, []) for name in old | new}
    write_manifest(folder, manifest | {"finished": False, "files": either})
    aside = folder / "edited" / f"{datetime.now(UTC):%Y%m%dT%H%M%S.%fZ}"
    for name, digests in either.items():
        target = folder / name
        if name in kept:
            continue
        try:
            if target.is_file() and _digest(target) not in digests:
                _move(target, aside / name)
                log.warning("%s was changed by hand, and is now %s", target, aside / name)
            if name in new:
                _move(drafts / name, target)
            else:
                target.unlink(missing_ok=True)
        except PermissionError as error:  # as on Windows, while a spreadsheet shows it
            raise RorqualError(
                f"{target}: cannot be replaced. Close any program that has it open, and run the same command again."
            ) from error
    write_manifest(folder, manifest | {"finished": True, "files": kept | new})


def _move(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    os.replace(source, target)


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]
