"""What can go wrong, in the terms that users see."""

import importlib
from dataclasses import dataclass
from types import ModuleType


class RorqualError(Exception):
    """The work could not be done. The message is one line that names the file and the cause."""


class UsageError(RorqualError):
    """A setting is wrong, or a path does not exist."""


@dataclass(frozen=True)
class Problem:
    """A row of problems.csv: an input that was skipped or repaired while the rest of the work went on."""

    recording: str
    kind: str
    cause: str
    unread: bool = False
    """Whether the input, or part of it, could not be used."""


def require(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say which extra installs it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise RorqualError(
            f"this needs {module}: install Rorqual's '{extra}' extra, with pip install \".[{extra}]\" in its folder"
        ) from error
