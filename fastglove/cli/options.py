"""Options that several commands share. Each has the name and the default that it has in Python."""

from collections.abc import Callable, Sequence
from dataclasses import fields
from importlib import import_module
from typing import Any

import click
from click.core import ParameterSource
lazy import psutil

import fastglove
from fastglove import settings
from fastglove._runtime.resources import Budget
lazy from fastglove.text.corpus import Corpus
lazy from fastglove.text.word_lists import read_words

Options = dict[str, Any]
Decorator = Callable[[Any], Any]

# Beyond what the process holds at the start: later imports, thread stacks, the heap's slack.
_PROCESS_MARGIN = 12 << 20
_OPPOSITES = {
    "symmetric": "/--asymmetric",
    "punctuation": "/--no-punctuation",
    "markup": "/--no-markup",
    "typography": "/--no-typography",
    "tied": "/--untied",
    "subwords": "/--no-subwords",
    "word_order": "/--no-word-order",
}


def option(*names: str, default: Any = None, help: str, **rest: Any) -> Decorator:
    if isinstance(rest.get("type"), tuple) and isinstance(rest["type"][0], str):
        rest["type"] = click.Choice(rest["type"])
    shown = default is not None and default is not False
    return click.option(*names, default=default, help=help, show_default=shown, **rest)


def flag(*names: str, help: str) -> Decorator:
    return option(*names, default=False, is_flag=True, help=help)


def together(*decorators: Decorator) -> Decorator:
    def decorate(command: Any) -> Any:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def output(help: str, required: bool = True) -> Decorator:
    return click.option("-o", "--output", metavar="PATH", required=required, help=help)


def declared(*names: str) -> Decorator:
    """The options for these settings, with the types, defaults and help that Python has."""
    options = []
    for name in names:
        field, spelled = settings.FIELDS[name], f"--{name.replace('_', '-')}"
        kind, help = field.metadata["kind"], field.metadata["help"]
        spelled += _OPPOSITES.get(name, "")
        rest = {"is_flag": True} if kind is bool else {"type": kind}
        rest |= {"metavar": "INTEGER"} if name == "window" else {}
        options.append(option(spelled, default=field.default, help=help, **rest))
    return together(*options)


encoding = option("--encoding", default="utf-8", help=settings.HELP["encoding"])
recipe = together(
    option("--best", "recipe", flag_value="best", help="Start from the highest-scoring settings."),
    option(
        "--for-documents",
        "recipe",
        flag_value="documents",
        help="Start from the settings for vectors of documents; see embed.",
    ),
)
as_json = flag("--json", "as_json", help="Print JSON, and nothing else.")
# svd has --columns of its own, so there the names of a table's can only be --headings.
_HEADINGS = {"metavar": "A,B,...", "help": "The names of a CSV's columns, if it has no headings."}
headings = option("--headings", **_HEADINGS)
table_columns = option("--columns", "--headings", "headings", **_HEADINGS)
column = option(
    "--column", metavar="NAME", help="INPUTS are tables, and this column holds the text."
)
table_layout = together(
    option("--delimiter", help=r"What parts a CSV's cells, such as :: or \t; else it is found."),
    option("--quoting", type=settings.QUOTINGS, help="How a CSV holds quotes; else it is found."),
    option("--missing", multiple=True, help="A spelling of an empty cell, such as NA. Repeatable."),
)
errors = option(
    "--errors", default="strict", type=settings.DECODING_ERRORS, help=settings.HELP["errors"]
)
text_but_columns = together(
    flag("--prose", help=settings.HELP["prose"]),
    declared("tokenizer", "lowercase", "punctuation", "documents", "markup", "typography"),
    flag("--phrases", help="Find phrases such as new_york, and join them."),
    option("--phrase-list", metavar="FILE", help="Join these phrases, one a line."),
    column,
    option(
        "--group",
        metavar="NAME",
        multiple=True,
        help="The column that names each row's group. With --item, it may be repeated.",
    ),
    option(
        "--item", metavar="NAME", help="INPUTS are events: each --group is a document of these."
    ),
    option("--order", metavar="NAME", help="The column that orders events; else they are baskets."),
    flag("--baskets", help="INPUTS are CSV files with a basket on each line."),
    table_layout,
    option("--stop-words", metavar="FILE", help="Words to leave out, one a line."),
    encoding,
    errors,
)
text = together(text_but_columns, table_columns)
vocabulary = option("--vocabulary", metavar="PATH", help="Use the words of this file or folder.")
counting = together(
    declared(*(field.name for field in fields(settings.CountSettings))),
    vocabulary,
    flag("--records", help="INPUT is a Stanford record file, and --vocabulary its vocabulary."),
    option("--scheduler", metavar="ADDRESS", help="Count on this Dask cluster."),
)
machine = together(
    option("--threads", type=int, help=settings.HELP["threads"]),
    option(
        "--memory", metavar="SIZE", help=f"{settings.HELP['memory']} It covers the whole process."
    ),
    option("--workdir", metavar="FOLDER", help=settings.HELP["workdir"]),
    flag("-q", "--quiet", help="Show no progress."),
)


def given(options: Options, names: Sequence[str] | None = None) -> Options:
    """Those options that the user typed, so that the library's defaults decide the rest."""
    source = click.get_current_context().get_parameter_source
    return {
        name: value
        for name, value in options.items()
        if (names is None or name in names) and source(name) is not ParameterSource.DEFAULT
    }


def take(options: Options, *names: str) -> Options:
    """Remove these options, and return those of them that were typed."""
    return given({name: options.pop(name) for name in names if name in options})


def take_machine(options: Options) -> Options:
    """Call this after the heavy imports: the budget covers what the process already holds."""
    machine = take(options, "threads", "memory", "workdir")
    if "memory" in machine:
        machine["memory"] = process_budget(machine["memory"])
    return machine


def process_budget(memory: int | str) -> Budget:
    import_module("fastglove.trainer")  # the job will, so it counts among what is held
    return Budget(memory, psutil.Process().memory_info().rss + _PROCESS_MARGIN)


def take_corpus(inputs: Sequence[str], options: Options) -> Corpus:
    text = take(options, *vars(settings.TextSettings()), "prose", "encoding", "errors")
    table = take(options, "column", "group", "item", "order", "baskets", "author")
    table |= take(options, "headings", "delimiter", "quoting", "missing")
    encoding, phrase_list = text.get("encoding", "utf-8"), options.pop("phrase_list", None)
    if text.get("stop_words"):
        text["stop_words"] = read_words(text["stop_words"], encoding, may_be_empty=True)
    if phrase_list is not None:
        text["phrases"] = read_words(phrase_list, encoding, may_be_empty=True)
    return _table(list(inputs), table, text) if table else fastglove.Corpus(inputs, **text)


def _table(paths: list[str], table: Options, text: Options) -> Corpus:
    if "headings" in table:
        table["columns"] = [name.strip() for name in table.pop("headings").split(",")]
    if table.pop("baskets", False):
        if table.keys() - {"delimiter", "quoting", "missing"}:
            raise click.UsageError("--baskets reads whole lines, so no column can be named")
        return fastglove.Corpus.from_baskets(paths, **table, **text)
    if "item" in table or "order" in table:
        if table.keys() & {"column", "author"} or not {"group", "item"} <= table.keys():
            raise click.UsageError("events need --group and --item, and no --column or --author")
        return fastglove.Corpus.from_events(paths, **table, **text)
    group, *more = table.pop("group", [None])
    if more:
        raise click.UsageError("only events, with --item, take more than one --group")
    column = table.pop("column", None)
    return fastglove.Corpus.from_table(paths, text=column, group=group, **table, **text)
