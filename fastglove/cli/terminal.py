"""Progress, tables and JSON, on a terminal, or in a log."""

import json
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import click

from fastglove._runtime.progress import Clock, Progress, ProgressCallback
from fastglove._runtime.words import printable

_LOG_EVERY_SECONDS = 10


@contextmanager
def show_progress(quiet: bool = False) -> Iterator[ProgressCallback | None]:
    """A callback that draws bars on a terminal and writes plain lines anywhere else."""
    if quiet:
        yield None
    elif sys.stderr.isatty():
        with _bars() as callback:
            yield callback
    else:
        yield _Log()


class _Log:
    """A line when a stage ends or has its first loss, and now and then in between."""

    def __init__(self) -> None:
        self._clock = Clock()
        self._last_time = time.monotonic()
        self._last_loss: float | None = None

    def __call__(self, report: Progress) -> None:
        text = self._clock.describe(report)
        is_first_loss = self._last_loss is None and report.loss is not None
        is_news = is_first_loss or report.done == report.total
        if is_news or time.monotonic() - self._last_time > _LOG_EVERY_SECONDS:
            share = f" {report.done / report.total:.0%}" if report.total else ""
            click.echo(f"{report.stage}{share}: {text}", err=True)
            self._last_time, self._last_loss = time.monotonic(), report.loss


@contextmanager
def _bars() -> Iterator[ProgressCallback]:
    from rich import console, progress

    columns = (
        progress.TextColumn("{task.description:<10}", style="bold", markup=False),
        progress.BarColumn(bar_width=16),
        progress.TextColumn("{task.fields[text]}", markup=False),
    )
    clock = Clock()
    tasks: dict[str, progress.TaskID] = {}
    with progress.Progress(
        *columns, console=console.Console(stderr=True), redirect_stdout=False
    ) as bars:

        def draw(report: Progress) -> None:
            text = clock.describe(report)
            if report.stage not in tasks:
                tasks[report.stage] = bars.add_task(report.stage, total=report.total, text=text)
            bars.update(tasks[report.stage], completed=report.done, total=report.total, text=text)

        yield draw


def print_json(value: object) -> None:
    click.echo(json.dumps(value, indent=2))


def print_table(rows: Sequence[Sequence[str]], left: int) -> None:
    """Aligned columns: the first `left` to the left, and the others to the right."""
    cells = [list(map(printable, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        padded = (
            cell.ljust(width) if column < left else cell.rjust(width)
            for column, (cell, width) in enumerate(zip(row, widths, strict=True))
        )
        click.echo("  ".join(padded).rstrip())
