"""The commands, and how their outcomes become messages and exit statuses."""

import gc
import io
import logging
import sys
from typing import Any, cast

import click

from rorqual.errors import RorqualError, UsageError

log = logging.getLogger("rorqual")


class Workflows(click.Group):
    """Commands that are built from their workflows only when run, which keeps `--help` quick."""

    def __init__(self, name: str, help: str, summaries: dict[str, str], **settings: Any) -> None:
        super().__init__(name, help=help, **settings)
        for command, summary in summaries.items():
            self.add_command(click.Command(command, short_help=summary))

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, command, rest = super().resolve_command(ctx, args)
        if name and not isinstance(command, click.Group):
            from rorqual.cli.commands import build_command

            function = name if ctx.parent is None else f"{self.name}_{name}"
            command = build_command(name, "review_study" if name == "review" else function)
        return name, command, rest


rorqual = Workflows(
    "rorqual",
    "Turn hydrophone archives into fin and humpback whale song structure.",
    {
        "demo": "Run both species' pipelines on simulated song.",
        "inspect": "List recordings, their times, gaps and problems.",
        "review": "See, hear and correct a study's results on a local page.",
        "simulate": "Write simulated recordings with known truth.",
    },
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    epilog="Exit status: 0 done, 1 failed, 2 wrong usage, 3 done but some inputs could not be read.",
)
click.version_option(package_name="rorqual")(rorqual)
rorqual.add_command(
    Workflows(
        "fin",
        "Fin whales: pulses, songs and trends.",
        {
            "detect": "Find and measure pulses, then analyse them.",
            "analyze": "Songs, note types, intervals and trends from pulses.",
            "train": "Train or fine-tune a detector from labels.",
            "evaluate": "Measure detectors against labels.",
        },
    )
)
rorqual.add_command(
    Workflows(
        "humpback",
        "Humpbacks: units, phrases, themes and cycles.",
        {
            "segment": "Split song into units, phrases, themes and cycles.",
            "parse": "Find phrases, themes and cycles in a transcript of units.",
            "find": "Find a phrase in an archive.",
            "compare": "Compare songs between singers, years and places.",
            "topics": "Run the MBARI report's topic model.",
            "score": "Score a study against annotations.",
            "sweep": "Sweep the topic model's settings.",
        },
    )
)


def run(arguments: list[str] | None = None) -> int:
    """Run a command line and give its exit status."""
    handler = logging.StreamHandler()
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        return rorqual.main(arguments, "rorqual", standalone_mode=False) or 0
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return 2
    except click.ClickException as error:
        return _fail(error.format_message(), error.exit_code)
    except click.Abort:
        return _fail("interrupted. The same command goes on from where this one stopped.", 130)
    except RorqualError as error:
        return _fail(str(error), 2 if isinstance(error, UsageError) else 1)
    except OSError as error:
        return _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error), 1)
    except MemoryError:
        return _fail("out of memory. Finished work is kept: run again with more memory, or on fewer inputs.", 1)
    finally:
        log.removeHandler(handler)


def _fail(message: str, status: int) -> int:
    click.echo(f"rorqual: {message}", err=True)
    return status


def main() -> None:
    # Redirected output on Windows is in a code page that lacks most of the world's letters.
    cast(io.TextIOWrapper, sys.stdout).reconfigure(errors="backslashreplace")
    # Searching the libraries' objects for garbage, as they load and again at exit, would take most of a second.
    gc.set_threshold(100_000)
    status = run()
    gc.freeze()
    sys.exit(status)
