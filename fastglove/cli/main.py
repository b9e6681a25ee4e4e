"""The `fastglove` command: its subcommands, and how a failure reaches the user."""

import gc
import io
import os
import signal
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NoReturn

import click

from fastglove._runtime.errors import FastGloveError, FastGloveWarning
from fastglove._runtime.words import printable
from fastglove.cli import about, building, embedding, pictures, querying, stanford, studies


class _ReaderLeft(Exception):
    """A broken pipe, on its way past click, which would end the process with status 1."""


@contextmanager
def _past_click() -> Iterator[None]:
    try:
        yield
    except BrokenPipeError as error:
        raise _ReaderLeft from error


class _Commands(click.Group):
    parse_args = _past_click()(click.Group.parse_args)
    invoke = _past_click()(click.Group.invoke)


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="fastglove")
def cli() -> None:
    """Train GloVe word vectors, fast, and use them. Try `fastglove demo`."""


COMMANDS: list[click.Command] = [
    about.demo,
    building.train,
    building.count,
    building.vocab,
    building.merge,
    building.svd,
    querying.neighbors,
    querying.analogy,
    querying.evaluate,
    querying.export,
    embedding.embed,
    studies.compare,
    studies.bootstrap,
    pictures.plot,
    pictures.scaling,
    about.info,
    stanford.stanford,
]
_KILLED_BY_SIGPIPE = 141  # what a shell reports; Windows has no such signal
_WITHOUT_BLAS = ("train", "count", "vocab", "merge", "stanford")
for command in COMMANDS:
    cli.add_command(command)


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    # Exiting by exception runs the clean-up of half-written outputs.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    if isinstance(sys.stdout, io.TextIOWrapper):  # a terminal may lack a word's characters
        sys.stdout.reconfigure(errors="backslashreplace")
    warnings.simplefilter("always", FastGloveWarning)
    warnings.showwarning = lambda message, *_, **__: _say("warning", message)
    typed = sys.argv[1:] if arguments is None else arguments
    if typed and typed[0] in _WITHOUT_BLAS:  # its idle threads would spin on our cores
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    status = run_command(arguments)  # on Windows, click expands *.txt only if it is given None
    gc.freeze()  # the process is ending; collecting first only takes time
    sys.exit(status)


def run_command(arguments: Sequence[str] | None) -> int:
    try:
        try:
            status = cli.main(arguments, "fastglove", standalone_mode=False)
        except click.exceptions.NoArgsIsHelpError as error:
            click.echo(error.format_message())
            status = 0
        sys.stdout.flush()
    except click.ClickException as error:
        _say("error", " ".join(error.format_message().split()))
        return error.exit_code
    except click.Abort, KeyboardInterrupt:
        return 128 + signal.SIGINT
    except BrokenPipeError, _ReaderLeft:  # keep Python from flushing again
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _KILLED_BY_SIGPIPE
    except (FastGloveError, OSError) as error:
        _say("error", error)
        return 1
    except MemoryError:
        _say("error", "out of memory: set --memory to what this machine can give")
        return 1
    return int(status or 0)


def _say(level: str, message: object) -> None:
    click.echo("\r\x1b[K" * sys.stderr.isatty(), err=True, nl=False)  # over a bar's open line
    click.echo(f"fastglove: {level}: {printable(str(message))}", err=True)
