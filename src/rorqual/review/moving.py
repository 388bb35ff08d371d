"""Take decisions along when the recordings are moved to another folder, drive or machine."""

import os
import re
from collections.abc import Mapping

from rorqual.errors import UsageError
from rorqual.recordings.storage import is_url
from rorqual.study import Study
from rorqual.study.decisions import Decisions


def move_decisions(study: Study, folders: Mapping[str, str]) -> int:
    """Point decisions at the same files under each old folder's new place. Give the number of files.

    Only decisions on files that have left the study move, and only to files that are in it.
    """
    store = Decisions(study.path)
    present = {_parts(path): path for path in study.table("recordings.csv")["recording"]}
    strays = {path: _parts(path) for path in set(store.table()["recording"]) - set(present.values())}
    paths = dict[str, str]()
    for old, new in folders.items():
        before, after = _parts(old), _parts(new if is_url(new) else os.path.abspath(os.path.expanduser(new)))
        under = {path: after + parts[len(before) :] for path, parts in strays.items() if parts[: len(before)] == before}
        if not under:
            hint = f"Some are on {min(strays)}." if strays else "First run the study's command on the new folder."
            raise UsageError(f"--moved {old}: no unused decision is on a recording there. {hint}")
        found = {path: present[parts] for path, parts in under.items() if parts in present}
        if not found:
            raise UsageError(f"--moved {old}={new}: the study has no recording {'/'.join(min(under.values()))}")
        paths |= found
    store.rename_recordings(paths)
    return len(paths)


def _parts(path: str) -> tuple[str, ...]:
    """The old path may be another system's."""
    return tuple(re.split(r"[/\\]+", path.rstrip("/\\")))
