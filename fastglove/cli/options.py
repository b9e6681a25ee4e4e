"""Options that several commands share. Each has the name and the default that it has in Python."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

import click
from click.core import ParameterSource

import fastglove
from fastglove import settings
from fastglove._runtime.machine import Budget

if TYPE_CHECKING:
    from fastglove.text.corpus import Corpus

Command = TypeVar("Command", bound=Callable[..., Any])
Options = dict[str, Any]

# Beyond what the process holds at the start: later imports, thread stacks, the heap's slack.
_PROCESS_MARGIN = 12 << 20


def option(
    *names: str, default: Any = None, help: str, **rest: Any
) -> Callable[[Command], Command]:
    if isinstance(default, settings.Default):
        default = int(default)
    if isinstance(rest.get("type"), tuple) and isinstance(rest["type"][0], str):
        rest["type"] = click.Choice(rest["type"])
    shown = default is not None and default is not False
    return click.option(*names, default=default, help=help, show_default=shown, **rest)


def flag(*names: str, help: str) -> Callable[[Command], Command]:
    return option(*names, default=False, is_flag=True, help=help)


def together(*decorators: Callable[[Any], Any]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def output(help: str, required: bool = True) -> Callable[[Command], Command]:
    return click.option("-o", "--output", metavar="PATH", required=required, help=help)


encoding = option("--encoding", default="utf-8", help="Of the text files that are read.")
as_json = flag("--json", "as_json", help="Print JSON, and nothing else.")
dim = option("--dim", default=settings.DIM, help="Dimensions of a vector.")
seed = option("--seed", default=settings.SEED, help="Of all random choices.")
window = option("--window", default=settings.WINDOW, help="Words counted on each side.")
min_count = option("--min-count", default=settings.MIN_COUNT, help="Leave out rarer words.")

text = together(
    option("--tokenizer", default="whitespace", type=settings.TOKENIZERS, help="words: raw prose."),
    flag("--lowercase", help="Fold case, in the text and in later queries."),
    option("--stop-words", metavar="FILE", help="Words to leave out, one a line."),
    encoding,
)
counting = together(
    window,
    min_count,
    option("--max-vocab", type=int, help="Keep only this many of the most frequent words."),
    option("--vocabulary", metavar="PATH", help="Use these words: a text file or a saved folder."),
    option("--symmetric/--asymmetric", default=True, help="Count both sides, or one."),
    option("--weighting", default="harmonic", type=settings.WEIGHTINGS, help="By distance."),
    option("--subsample", type=float, help="Thin out words more frequent than this, such as 1e-4."),
    seed,
    flag("--records", help="INPUT is a Stanford record file, and --vocabulary its vocabulary."),
    option("--scheduler", metavar="ADDRESS", help="Count on this Dask cluster."),
)
machine = together(
    option("--threads", type=int, help="[default: all cores]"),
    option(
        "--memory",
        metavar="SIZE",
        help="For the whole process, such as 2GB.  [default: 3/4 of free]",
    ),
    option(
        "--workdir", metavar="FOLDER", help="For scratch data.  [default: the temporary folder]"
    ),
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
    return given({name: options.pop(name) for name in names})


def take_machine(options: Options) -> Options:
    """Call this after the heavy imports: the budget covers what the process already holds."""
    machine = take(options, "threads", "memory", "workdir")
    if "memory" in machine:
        machine["memory"] = process_budget(machine["memory"])
    return machine


def process_budget(memory: int | str) -> Budget:
    import psutil

    return Budget(memory, psutil.Process().memory_info().rss + _PROCESS_MARGIN)


def take_corpus(inputs: Sequence[str], options: Options) -> "Corpus":
    from fastglove.text.stop_words import read_stop_words

    text = take(options, "tokenizer", "lowercase", "stop_words", "encoding")
    if text.get("stop_words"):
        text["stop_words"] = read_stop_words(text["stop_words"], text.get("encoding", "utf-8"))
    return fastglove.Corpus(inputs, **text)
