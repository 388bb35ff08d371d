"""Progress on standard error: a bar on a terminal, and a line now and then in a batch job's log."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn

log = logging.getLogger(__name__)

_LOG_EVERY_S = 30


@contextmanager
def progress(label: str, total: float, done: float, unit: str, decimals: int = 0) -> Iterator[Callable[[float], None]]:
    """Give a function to call with each further amount done. `done` is what an earlier run finished."""
    console = Console(stderr=True)
    drawn = console.is_terminal or console.is_jupyter
    count = f"{{task.completed:,.{decimals}f}} of {{task.total:,.{decimals}f}} {unit}"
    columns = TextColumn(label), BarColumn(), TextColumn(count), TimeRemainingColumn(), TextColumn("left")
    with Progress(*columns, console=console, disable=not drawn, transient=True, speed_estimate_period=300) as bar:
        bar.add_task(label, total=total)
        (task,) = bar.tasks
        task.completed = done
        logged = time.monotonic()

        def advance(amount: float) -> None:
            nonlocal logged
            bar.advance(task.id, amount)
            if not drawn and time.monotonic() - logged > _LOG_EVERY_S and task.time_remaining is not None:
                logged = time.monotonic()
                log.info("%s: %s, %s left", label, count.format(task=task), timedelta(seconds=task.time_remaining))

        yield advance
    reused = f" ({done:,.{decimals}f} from an earlier run)" if done else ""
    log.info("%s: %s%s", label, count.format(task=task), reused)
