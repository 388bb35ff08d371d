"""Open a study folder for a command, and fill it."""

import json
import logging
import math
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import asdict, fields
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar

import filelock
import numpy as np
import pandas as pd
import pyarrow

from rorqual.dsp.audio import Columns
from rorqual.errors import Problem, RorqualError, UsageError
from rorqual.recordings import Archive
from rorqual.settings import ComputeSettings, PathLike, Settings
from rorqual.study.folder import Study
from rorqual.study.outputs import FORMAT_VERSION, WORK, publish, read_manifest, write_manifest
from rorqual.study.pieces import Analysis
from rorqual.study.progress import progress
from rorqual.study.raven import raven_files
from rorqual.study.run import Run
from rorqual.study.store import Result, Store, make_key
from rorqual.study.workers import run_tasks
from rorqual.tables import write_csv

log = logging.getLogger(__name__)

T = TypeVar("T")

_CLUTTER = {WORK, ".DS_Store", "Thumbs.db", "desktop.ini"}


class OpenStudy(Study):
    """A study being filled. What is written appears in the folder only when the whole command has succeeded."""

    def __init__(self, path: Path, manifest: dict[str, Any], store: Store, compute: ComputeSettings) -> None:
        self.path, self.manifest, self.problems = path, manifest, []
        self._store, self._compute = store, compute
        self._drafts = path / WORK / "drafts"
        self._keep: list[str] = []
        self.recordings: pd.DataFrame | None = None
        """The rows of recordings.csv, which Raven tables over several files need."""

    def analyze(
        self,
        archive: Archive,
        analysis: Analysis,
        *,
        key: Any,
        rate: float | tuple[float, ...],
        piece_s: float,
        margin_s: float,
        label: str = "Analysing",
    ) -> Run:
        """Run `analysis` over all live audio at `rate`, and write effort.csv and recordings.csv.

        `analysis` gives tables whose `time_s` counts from the first sample that it was given. It gets pieces of
        `piece_s` with up to `margin_s` of context on each side, whose rows are dropped. `key` must hold all
        else that its result depends on, and nothing more. Of several rising rates, a recording is read at the
        first that loses none of its band.
        """
        self._warn_of_dropped(archive)
        run = Run(archive.stretches, analysis, rate if isinstance(rate, tuple) else (rate,), self._store)
        run.complete(make_key(_name_of(analysis), key, rate), piece_s, margin_s, self._compute, label)
        self.problems += [*archive.problems, *run.problems]
        self.recordings = pd.DataFrame(
            [(each.path, each.duration_s, each.rate, each.channels) for each in archive.recordings],
            columns=["recording", "duration_s", "sample_rate", "channels"],
        )
        self.write_table("recordings.csv", self.recordings)
        self.write_table("effort.csv", run.effort())
        return run

    def _warn_of_dropped(self, archive: Archive) -> None:
        with suppress(RorqualError, KeyError):  # a first run has no such table
            earlier = set(self.table("recordings.csv")["recording"])
            if dropped := earlier - {each.path for each in archive.recordings}:
                log.warning(
                    "Recordings of the last run that are not inputs now: %d, such as %s. Their rows will leave the "
                    "study. To add to a study, give the old inputs too: they are not analysed again.",
                    len(dropped),
                    min(dropped),
                )

    def map(
        self, function: Callable[[T], Columns], items: Sequence[T], keys: Sequence[Any], *, label: str = "Working"
    ) -> list[Columns]:
        """`function` of each item, in order: on all cores or Dask, and only where no earlier run has that key."""
        names = [make_key(_name_of(function), key) for key in keys]
        finished = self._store.finished()
        todo = {name: item for name, item in zip(names, items, strict=True) if name not in finished}
        waiting = list(todo)
        with progress(label, len(set(names)), len(set(names)) - len(todo), "tasks") as advance:
            for index, columns in run_tasks(function, list(todo.values()), self._compute):
                if columns is None:
                    raise RorqualError(f"{self.path}: a worker died each time it tried one task; is memory short?")
                self._store.put([(waiting[index], Result({"": columns}))])
                advance(1)
        return [self._store.columns(name, "") for name in names]

    def keep(self, *patterns: str) -> None:
        """Let the last run's files that match stay. All others go, so that old results never mix with new."""
        self._keep += patterns

    def file(self, name: str) -> Path:
        return self._drafts / name if (self._drafts / name).is_file() else super().file(name)

    def draft(self, name: str) -> Path:
        """Where to write the file that will become `name`."""
        path = self._drafts / name
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def write_bytes(self, name: str, content: bytes) -> None:
        self.draft(name).write_bytes(content)

    def write_text(self, name: str, text: str) -> None:
        self.write_bytes(name, text.encode())

    def write_json(self, name: str, value: Any) -> None:
        self.write_text(name, json.dumps(_jsonable(value), indent=2, ensure_ascii=False) + "\n")

    def write_table(self, name: str, frame: pd.DataFrame) -> None:
        write_csv(frame, self.draft(name))
        _release_memory()

    def write_raven(self, level: str, events: pd.DataFrame) -> None:
        """Write selection tables of `recording, channel, begin_s, end_s, low_hz, high_hz` and any labels."""
        for name, text in raven_files(level, events, self.recordings):
            self.write_text(f"raven/{name}", text)
        _release_memory()

    def problem_table(self) -> pd.DataFrame:
        return pd.DataFrame(
            map(asdict, dict.fromkeys(self.problems)), columns=[field.name for field in fields(Problem)]
        )

    def _publish(self) -> None:
        self.write_table("problems.csv", self.problem_table())
        publish(self.path, self._drafts, self.manifest, self._keep)


@contextmanager
def open_study(out: PathLike, command: str, settings: Settings, *, extends: str | None = None) -> Iterator[OpenStudy]:
    """Lock `out` for one command. It must be new, empty, or a study of the same command or of `extends`."""
    path = Path(out).expanduser()
    _check_ours(path, (command, extends))
    (path / WORK).mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(path / WORK / "lock", timeout=0)
    try:
        lock.acquire()
    except filelock.Timeout:
        raise RorqualError(
            f"{path}: another run is writing to this study; wait for it, or choose another OUT"
        ) from None
    try:
        earlier = read_manifest(path) or {}
        extending = earlier.get("command", command) != command
        manifest = (earlier if extending else {"command": command}) | {
            "format_version": FORMAT_VERSION,
            "rorqual_version": version("rorqual"),
            "settings": (earlier["settings"] if extending else {}) | settings.model_dump(mode="json"),
            "finished": False,
            "files": earlier.get("files", {}),
        }
        if not earlier:
            write_manifest(path, manifest)
        compute = settings.only(ComputeSettings) if isinstance(settings, ComputeSettings) else ComputeSettings()
        with closing(Store(path / WORK)) as store:
            study = OpenStudy(path, manifest, store, compute)
            shutil.rmtree(study._drafts, ignore_errors=True)
            try:
                yield study
                study._publish()
                if not extending:
                    store.remove_other_versions()
            finally:
                shutil.rmtree(study._drafts, ignore_errors=True)
    except OSError as error:
        raise RorqualError(f"{error.filename or path}: {error.strerror or error}") from error
    finally:
        lock.release()


def _check_ours(path: Path, commands: tuple[str | None, ...]) -> None:
    if not path.exists():
        return
    if not path.is_dir():
        raise UsageError(f"{path}: is a file, and OUT must be a folder")
    if (manifest := read_manifest(path)) is not None:
        if manifest["command"] not in commands:
            raise UsageError(f"{path}: holds a '{manifest['command']}' study; choose another OUT")
    elif foreign := next((each for each in path.iterdir() if each.name not in _CLUTTER), None):
        raise UsageError(f"{path}: holds files that are not a study's, such as {foreign.name}; choose a new OUT")


def _release_memory() -> None:
    """Arrow keeps what it used for a table's text, where NumPy and the report cannot use it."""
    pyarrow.default_memory_pool().release_unused()


def _name_of(function: Any) -> str:
    function = getattr(function, "func", function)
    return f"{function.__module__}.{function.__qualname__}"


def _jsonable(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {str(name): _jsonable(each) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return [_jsonable(each) for each in value]
    if value is pd.NA or value is pd.NaT or (isinstance(value, float) and not math.isfinite(value)):
        return None
    return value.isoformat().replace("+00:00", "Z") if hasattr(value, "isoformat") else value
