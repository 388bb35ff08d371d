"""`rorqual review`: serve the page, or exchange tables with Raven."""

import contextlib
import logging
import socket
import threading
import webbrowser
from pathlib import Path
from typing import Any, Self

from pydantic import Field, model_validator
from werkzeug.serving import BaseWSGIServer, WSGIRequestHandler, make_server

from rorqual.errors import RorqualError, UsageError
from rorqual.review.app import make_app
from rorqual.review.desk import Desk
from rorqual.review.moving import move_decisions
from rorqual.review.raven import export_tables, import_tables, tally
from rorqual.settings import PathLike, Paths, Settings, takes
from rorqual.study import Study

log = logging.getLogger(__name__)

LOOPBACK = "127.0.0.1"


class ReviewSettings(Settings):
    port: int = Field(default=0, ge=0, le=65535, description="The port on this machine. 0 takes any that is free.")
    open: bool = Field(default=True, description="Open the page in a browser.")
    to_raven: Path | None = Field(
        default=None, description="In place of the page, export the decisions to this folder as Raven tables."
    )
    from_raven: Paths = Field(
        default=(), description="In place of the page, import a table corrected in Raven, or a folder of them."
    )
    complete: bool = Field(
        default=False, description="Every box in the imported tables is right, and their recordings hold no others."
    )
    moved: dict[str, str] = Field(
        default_factory=dict, description="In place of the page, move decisions along with their recordings: OLD=NEW."
    )

    @model_validator(mode="after")
    def _complete_needs_tables(self) -> Self:
        if self.complete and not self.from_raven:
            raise ValueError("--complete goes with --from-raven")
        return self


@takes(ReviewSettings)
def review_study(study: PathLike, settings: ReviewSettings) -> Study:
    """See, hear and correct a study's results on a local page. Ctrl-C closes it and updates the tables and report.

    The study is one of `fin detect`, `fin analyze`, `humpback segment` or `humpback find`. With `moved`,
    `from_raven` or `to_raven` no page is served.
    """
    desk = open_desk(study)
    if settings.moved:
        log.info("Recordings whose decisions were moved: %d.", move_decisions(desk.study, settings.moved))
        desk.refresh()
    if settings.from_raven:
        log.info("Imported: %s.", tally(import_tables(desk, settings.from_raven, settings.complete)))
    if settings.to_raven:
        log.info("Raven tables written to %s: %d.", settings.to_raven, len(export_tables(desk, settings.to_raven)))
    if not (settings.moved or settings.from_raven or settings.to_raven):
        _serve(desk, settings)
    desk.bring_up_to_date()
    return Study(study)


def open_desk(path: PathLike) -> Desk:
    study = Study(path)
    if study.command in ("fin detect", "fin analyze"):
        from rorqual.review.fin_desk import FinDesk

        desk: Desk = FinDesk(study)
    elif study.command == "humpback segment":
        from rorqual.review.phrase_desk import PhraseDesk

        desk = PhraseDesk(study)
    elif study.command == "humpback find":
        from rorqual.review.match_desk import MatchDesk

        desk = MatchDesk(study)
    else:
        raise UsageError(
            f"{path}: a '{study.command}' study cannot be reviewed. "
            "Give one of fin detect, fin analyze, humpback segment or humpback find."
        )
    if desk.timeline.effort.empty:
        raise RorqualError(f"{path}: no audio was analysed, so there is nothing to review. See its problems.csv.")
    return desk


class _Quiet(WSGIRequestHandler):
    def log_request(self, *_: Any) -> None:
        """An afternoon makes thousands."""


def listen(desk: Desk, port: int = 0) -> BaseWSGIServer:
    """A server for the page, bound to loopback and ready for `serve_forever`."""
    try:  # Werkzeug would end the process if it could not bind
        bound = socket.create_server((LOOPBACK, port))
    except OSError as error:
        raise RorqualError(f"cannot use port {port} ({error.strerror}). Choose another, or leave out --port.") from None
    with bound:
        return make_server(LOOPBACK, port, make_app(desk), threaded=True, request_handler=_Quiet, fd=bound.fileno())


def _serve(desk: Desk, settings: ReviewSettings) -> None:
    server = listen(desk, settings.port)
    address = f"http://{LOOPBACK}:{server.socket.getsockname()[1]}/"
    # A warning, so that a Python caller with no logging set up is shown it too.
    log.warning("Review at %s  (Ctrl-C to finish; each decision is saved as you make it)", address)
    with contextlib.suppress(KeyboardInterrupt), server:
        if settings.open:
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
        server.serve_forever()
