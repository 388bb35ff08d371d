"""Time a piece of work in a process of its own, with its peak memory, and print rows of results."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile

import psutil

ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS"], "1")


@dataclass(frozen=True)
class Timing:
    seconds: float
    peak_mb: float
    """Of the largest single process."""
    out: str


def time_command(*command: object) -> Timing:
    """Run a command from start to exit, with numerical libraries on one thread."""
    began, peak = time.perf_counter(), 0
    with TemporaryFile("w+") as out:
        process = psutil.Popen(list(map(str, command)), stdout=out, stderr=subprocess.PIPE, env=os.environ | ONE_THREAD)
        while True:
            try:
                _, err = process.communicate(timeout=0.1)
                break
            except subprocess.TimeoutExpired:
                with suppress(psutil.NoSuchProcess):
                    peak = max(peak, *(each.memory_info().rss for each in [process, *process.children(recursive=True)]))
        seconds = time.perf_counter() - began
        if process.returncode:
            raise RuntimeError(err.decode())
        out.seek(0)
        return Timing(seconds, peak / 1e6, out.read())


def time_rorqual(*arguments: object) -> Timing:
    return time_command(sys.executable, "-m", "rorqual", *arguments)


def time_function(function: Callable[..., dict], *arguments: object) -> dict:
    """Call a benchmark module's function in a new process. Its dict, which holds its own timings, gains `peak_mb`."""
    module = Path(function.__code__.co_filename)
    script = (
        f"import json, sys; sys.path.insert(0, {str(module.parent)!r}); import {module.stem} as module;"
        f"print(json.dumps(module.{function.__name__}(*json.loads(sys.argv[1]))))"
    )
    timing = time_command(sys.executable, "-c", script, json.dumps(arguments, default=str))
    return json.loads(timing.out.splitlines()[-1]) | {"peak_mb": timing.peak_mb}


def best_of(repeats: int, work: Callable[[], object]) -> float:
    """The shortest of several runs, in seconds: other load can only add time."""

    def once() -> float:
        began = time.perf_counter()
        work()
        return time.perf_counter() - began

    return min(once() for _ in range(repeats))


def print_table(title: str, rows: list[dict[str, object]]) -> None:
    """Rows as a Markdown table."""
    lines = [list(rows[0]), ["---"] * len(rows[0]), *([_cell(value) for value in row.values()] for row in rows)]
    print(f"\n## {title}\n", *(f"| {' | '.join(line)} |" for line in lines), sep="\n", flush=True)


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
    return str(value)
