"""Commands that fit a text many times: compare and bootstrap."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

import click

import fastglove
from fastglove import settings
from fastglove._runtime.checks import check_level, whole_number
from fastglove._runtime.errors import InputError
from fastglove._runtime.words import printable
from fastglove.cli import options as shared
from fastglove.cli.options import Options, given, option
from fastglove.cli.terminal import print_json, print_table, show_progress
from fastglove.settings import LEVEL, REGROUPINGS, RESAMPLES, UNITS
lazy from fastglove._io.folders import StoredFolder, check_output_folder, stored_kind
lazy from fastglove.cli.querying import suggesting
lazy from fastglove.cli.sources import Inputs
lazy from fastglove.studies.groups import Groups
lazy from fastglove.studies.resamples import Resamples
lazy from fastglove.studies.rows import Rows, Similarity
lazy from fastglove.text.word_lists import read_words

_SETTINGS = dict.fromkeys(
    field.name
    for kind in (settings.TrainSettings, settings.CountSettings)
    for field in fields(kind)
    if field.name != "hold"
)

level = option("--level", default=LEVEL, help="The confidence of each interval.")
study = shared.together(
    option("--author", metavar="NAME", help="The column whose rows are drawn together."),
    option("--unit", type=UNITS, help=settings.HELP["unit"]),
    shared.as_json,
    shared.recipe,
    shared.declared(*_SETTINGS),
    shared.vocabulary,
    option("--scheduler", metavar="ADDRESS", help="Run the fits on this Dask cluster."),
    shared.text,
    shared.machine,
)


@click.command()
@click.argument("inputs", nargs=-1, required=True)
@option("--between", nargs=2, metavar="A B", help="The groups. By default, the two largest.")
@option("-n", "--topn", default=20, help="How many words to list. With --words, all by default.")
@option("--words", metavar="FILE|A,B,...", help="Rank and test only these, chosen beforehand.")
@option("--regroupings", default=REGROUPINGS, help="How often the text is dealt out at random.")
@shared.output("Also save the groups in this folder.", required=False)
@study
def compare(
    inputs: tuple[str, ...],
    between: tuple[str, str] | None,
    topn: int,
    words: str | None,
    regroupings: int,
    output: str | None,
    unit: str | None,
    as_json: bool,
    quiet: bool,
    **options: Any,
) -> None:
    """List the words that two groups use most differently.

    INPUTS are tables with --column and --group; or a file or folder for each group; or saved
    groups. A * marks the words that are significant at a false-discovery rate of 5%.
    """
    whole_number("topn", topn, 0)
    whole_number("regroupings", regroupings, *settings.REGROUPING_LIMITS)
    asked: Options = {"regroupings": regroupings, "unit": unit} | given({"topn": topn})
    if words is not None:
        listed = [word.strip() for word in words.split(",") if word.strip()]
        is_file = os.path.exists(words)
        asked["words"] = read_words(words, options["encoding"] or "utf-8") if is_file else listed
    has_column = bool(options["group"]) and options["item"] is None
    job = _Job(inputs, output, "groups", options, each_a_group=not has_column)
    with show_progress(quiet) as progress, job.client() as client:
        if job.is_saved:
            groups = Groups.load(inputs[0], **job.machine)
        else:
            groups = job.trainer.fit_groups(
                job.corpus,
                groups=between,
                largest=None if output else 2,
                progress=progress,
                client=client,
            )
        if output is not None:
            groups.save(output)
        if len(groups) < 2:
            raise InputError(f"there is only the group {next(iter(groups))!r}; comparing takes two")
        largest = sorted(groups, key=groups.tokens.__getitem__)[-2:]
        a, b = between or [name for name in groups if name in largest]
        changes = groups.changes(a, b, progress=progress, client=client, **asked)
    if as_json:
        facts = {name: value for name, value in vars(changes).items() if name != "columns"}
        print_json({"a": a, "b": b, **facts, "changes": _dicts(changes)})
        return
    rows = [["word", "distance", "q", "", "group", "uses", "texts", "contexts", "example"]]
    for change in changes:
        row, numbers = change._asdict(), (f"{change.distance:.3f}", f"{change.q:.3f}")
        starts = [change.word, *numbers, "*" * change.significant], [""] * 4
        for start, name, side in zip(starts, (a, b), "ab", strict=True):
            uses = (f"{row[f'{field}_{side}']:,}" for field in ("count", "texts"))
            shown = (
                " ".join(row[f"contexts_{side}"][:3]),
                _near(row[f"example_{side}"], change.word),
            )
            rows.append([*start, str(name), *uses, *shown])
    print_table(rows, left=len(rows[0]))
    click.echo(
        f"{changes.discoveries:,} of {changes.compared:,} words differ (*) beyond "
        f"{regroupings} regroupings of the {changes.unit}s, at a false-discovery rate of 5%."
    )


@click.command()
@click.argument("inputs", nargs=-1, required=True)
@option("-n", default=RESAMPLES, help="How many resamples.")
@option("--pair", "pairs", nargs=2, multiple=True, metavar="A B", help="Give their similarity.")
@option("--neighbors", multiple=True, metavar="WORD", help="Give how often each one recurs.")
@option("--topn", default=10, help="How many neighbours to list.")
@level
@option("--only", multiple=True, metavar="GROUP", help="Fit only these groups, in this order.")
@shared.output("Save the resamples in this folder.", required=False)
@study
def bootstrap(
    inputs: tuple[str, ...],
    pairs: Sequence[tuple[str, str]],
    neighbors: Sequence[str],
    topn: int,
    level: float,
    output: str | None,
    as_json: bool,
    quiet: bool,
    **options: Any,
) -> None:
    """Refit on resampled text, to put intervals on similarities and neighbours.

    INPUTS are as for train, or saved resamples. With --column and --group, each group gets its own.
    """
    if not (pairs or neighbors or output):
        raise click.UsageError("nothing to do: give --pair, --neighbors or --output")
    check_level(level)
    whole_number("topn", topn, 0)
    job = _Job(inputs, output, "resamples", options, fixed=("n", "unit", "only"))
    with show_progress(quiet) as progress, job.client() as client:
        if job.is_saved:
            resamples = Resamples.load(inputs[0])
        else:
            asked = {"groups" if name == "only" else name: v for name, v in job.fixed.items()}
            asked["require"] = [*neighbors, *(word for pair in pairs for word in pair)]
            resamples = job.trainer.bootstrap(job.corpus, progress=progress, client=client, **asked)
    if output is not None:
        resamples.save(output)
    parts: Any = {name: resamples[name] for name in resamples.groups} or {None: resamples}
    with suggesting(resamples.vocabulary.words):
        similar = Rows(
            Similarity, (r for a, b in pairs for r in resamples.similarities(a, b, level))
        )
        for word in neighbors:
            resamples.vocabulary.index(word)
        near: list[Options] = [
            {"group": name, "word": word, "neighbors": _dicts(part.most_similar(word, topn))}
            for word in neighbors
            for name, part in parts.items()
            if word in part.vectors
        ]
    if as_json:
        facts = {"resamples": resamples.n, "unit": resamples.unit, "level": level}
        print_json(facts | {"similarities": _dicts(similar), "neighbors": near})
        return
    first = 0 if resamples.groups else 1
    if pairs:
        print_table([row[first:] for row in similar.cells()], left=3 - first)
    for each in near:
        where = f" in {each['group']}" if resamples.groups else ""
        click.secho(printable(f"{each['word']}{where}"), bold=True)
        print_table([[n["word"], f"{n['share']:.0%}"] for n in each["neighbors"]], left=1)
    intervals = f"{100 * level:g}% intervals, from " * bool(pairs)
    click.echo(f"{intervals}{resamples.n} resamples of the {resamples.unit}s.")


class _Job:
    """What the INPUTS are, and how to fit them. Saved results take no such settings."""

    def __init__(
        self,
        inputs: tuple[str, ...],
        output: str | None,
        kind: str,
        options: Options,
        each_a_group: bool = False,
        fixed: Sequence[str] = (),
    ) -> None:
        self.is_saved = len(inputs) == 1 and stored_kind(inputs[0]) is not None
        typed = given(options).keys() - {"threads", "memory", "workdir", "scheduler"}
        if self.is_saved:
            StoredFolder(inputs[0], kind)
            if typed:
                name = min(typed).replace("_", "-")
                raise click.UsageError(f"{inputs[0]} is fitted already: drop the option {name!r}")
        self.fixed, parts = shared.take(options, *fixed), {}
        if each_a_group and not self.is_saved:
            parts = {
                name: shared.take_corpus([path], dict(options)) for name, path in _named(inputs)
            }
        source = Inputs(inputs, options | {"records": False})
        self.client = source.client
        self.corpus, self.machine = parts or source.corpus, source.machine
        asked = given(options, [*_SETTINGS, "recipe", "vocabulary"])
        self.trainer = fastglove.Trainer(**asked, **self.machine)
        if output is not None:
            check_output_folder(output, kind, source.paths())


def _named(paths: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Each path, under its name without endings if that tells them apart."""
    if len(set(paths)) < 2:
        raise click.UsageError("give a table with --column and --group, or a path for each group")
    names = [Path(path).name.split(".")[0] for path in paths]
    return zip(names if all(names) and len(set(names)) == len(names) else paths, paths, strict=True)


def _near(example: str, word: str) -> str:
    """As much of an example as a line has room for."""
    before, _, after = f" {example} ".partition(f" {word} ")
    return " ".join([*before.split()[-3:], word, *after.split()[:3]])


def _dicts(rows: Rows[Any]) -> list[dict[str, Any]]:
    return [row._asdict() for row in rows]
