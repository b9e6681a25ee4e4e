"""`fastglove stanford`: the four Stanford tools, with their flags, streams and files."""

import os
import shlex
import sys
import time
from pathlib import Path
from typing import Any

import click

from fastglove._io.outputs import atomic_file, writing_errors
from fastglove._runtime.checks import positive_number, whole_number
from fastglove._runtime.errors import OutputError
from fastglove._runtime.resources import Resources, resolve_threads
from fastglove.cli.options import Decorator, given, process_budget, together
from fastglove.settings import MAX_EPOCHS, CountSettings, TrainSettings
lazy from fastglove.stanford import counting, shuffling
lazy from fastglove.stanford.training import Glove

_TOOLS = ("vocab_count", "cooccur", "shuffle", "glove")
_LINK_MARK = b"# Written by `fastglove stanford link`.\n"
_UNUSED = "Accepted, and not needed."


def flags(**table: tuple[Any, str]) -> Decorator:
    """One-dash options from `name=(default, help)`. As in the originals, the first use wins."""
    return together(
        *(
            click.option(
                f"-{name.replace('_', '-')}",
                name,
                type=type(default),
                default=[default],
                multiple=True,
                callback=lambda context, parameter, values: values[0],
                show_default=help != _UNUSED,
                help=help,
            )
            for name, (default, help) in (table | {"verbose": (2, "0 logs less.")}).items()
        )
    )


@click.group(context_settings={"help_option_names": ["-h", "-help", "--help"]})
def stanford() -> None:
    """Drop-in replacements for the Stanford GloVe tools."""


@stanford.command("vocab_count")
@flags(min_count=(1, "Leave out rarer words."), max_vocab=(0, "Keep this many; 0 keeps all."))
def vocab_count(min_count: int, max_vocab: int, verbose: int) -> None:
    """Count words: text on standard input, the vocabulary on standard output."""
    with writing_errors("standard output"):
        summary = counting.vocab_count(sys.stdout.buffer, min_count, max_vocab, Resources.resolve())
    _log(summary, verbose)


@stanford.command(no_args_is_help=True)
@flags(
    vocab_file=("vocab.txt", "From vocab_count."),
    window_size=(15, "Words counted on each side."),
    symmetric=(1, "0 counts only the words before."),
    distance_weighting=(1, "0 weighs all distances alike."),
    memory=(3.0, "In GiB."),
    overflow_file=("overflow", "Scratch data goes in this file's folder."),
    max_product=(0, _UNUSED),
    overflow_length=(0, _UNUSED),
)
def cooccur(
    vocab_file: str, window_size: int, symmetric: int, distance_weighting: int, **rest: Any
) -> None:
    """Count pairs: text on standard input, sorted records on standard output."""
    weighting = "harmonic" if distance_weighting else "flat"
    settings = CountSettings(window=window_size, symmetric=symmetric > 0, weighting=weighting)
    resources = _resources(rest["memory"], rest["overflow_file"])
    with writing_errors("standard output"):
        summary = counting.cooccur(sys.stdout.buffer, vocab_file, settings, resources)
    _log(summary, rest["verbose"])


@stanford.command()
@flags(
    memory=(2.0, "In GiB."),
    temp_file=("temp_shuffle", "Scratch data goes in this file's folder."),
    seed=(0, "0 takes the clock."),
    array_size=(0, _UNUSED),
)
def shuffle(memory: float, temp_file: str, seed: int, verbose: int, array_size: int) -> None:
    """Shuffle records from standard input to standard output."""
    resources, seed = _resources(memory, temp_file), _seed(seed)
    with writing_errors("standard output"):
        summary = shuffling.shuffle(sys.stdin.buffer, sys.stdout.buffer, seed, resources)
    _log(summary, verbose)


@stanford.command(no_args_is_help=True)
@flags(
    input_file=("cooccurrence.shuf.bin", "From cooccur or shuffle."),
    vocab_file=("vocab.txt", "From vocab_count."),
    save_file=("vectors", "The outputs' name, without its ending."),
    vector_size=(50, "Dimensions, without the bias."),
    iter=(25, "Epochs."),
    threads=(8, "At most; no more are used than there are cores."),
    eta=(0.05, "The learning rate."),
    alpha=(0.75, "The power in a cell's weight."),
    x_max=(100.0, "The count of full weight."),
    grad_clip=(100.0, "The limit on a gradient's components."),
    binary=(0, "0 text, 1 binary, 2 both."),
    model=(2, "In text: 0 all, 1 word, 2 word + context, 3 word then context."),
    write_header=(0, "1 starts the text with its rows and columns."),
    save_gradsq=(0, "1 saves the accumulators."),
    gradsq_file=("gradsq", "Their name; giving it saves them."),
    checkpoint_every=(0, "Save after every so many epochs."),
    save_init_param=(0, "1 saves the start as epoch 000."),
    load_init_param=(0, "1 starts from -init-param-file."),
    init_param_file=("vectors.000.bin", "Binary parameters."),
    load_init_gradsq=(0, "1 starts from -init-gradsq-file."),
    init_gradsq_file=("gradsq.000.bin", "Binary accumulators."),
    seed=(0, "Of the starting values; 0 takes the clock."),
)
def glove(
    vector_size: int, eta: float, alpha: float, x_max: float, threads: int, seed: int, **rest: Any
) -> None:
    """Train with Stanford's rule, from a record file to vector files."""
    del rest["verbose"]  # the costs are logged at every level
    rest["save_gradsq"] |= bool(given(rest, ["gradsq_file"]))
    for switch, name in (
        ("save_gradsq", "gradsq_file"),
        ("load_init_param", "init_param_file"),
        ("load_init_gradsq", "init_gradsq_file"),
    ):
        if not rest.pop(switch):
            rest[name] = None
    positive_number("-grad-clip", rest["grad_clip"])
    epochs = max(1, whole_number("-iter", rest["iter"], 0, MAX_EPOCHS))
    settings = TrainSettings(
        dim=vector_size,
        x_max=x_max,
        alpha=alpha,
        epochs=epochs,
        learning_rate=eta,
        optimizer="stanford",
        seed=_seed(seed),
    )
    resources = Resources.resolve(min(whole_number("-threads", threads), resolve_threads(None)))
    Glove(**rest).run(settings, resources, _log)


@stanford.command()
@click.argument("folder")
def link(folder: str) -> None:
    """Write the four tools in FOLDER, for a script's BUILDDIR."""
    paths = [Path(folder, tool) for tool in _TOOLS]
    # Without the working folder on its path, no file of the user's can stand in for a module.
    code = "import sys; sys.path[:] = filter(None, sys.path); from fastglove.cli.main import main"
    python = shlex.join([sys.executable, "-c", f"{code}; main()", "stanford"])
    with writing_errors(folder):
        for path in paths:
            if path.exists() and _LINK_MARK not in path.read_bytes()[:100]:
                raise OutputError(f"cannot write {path}: it exists, and is not one of ours")
        Path(folder).mkdir(parents=True, exist_ok=True)
        for path in paths:
            with atomic_file(path) as file:
                command = os.fsencode(f'exec {python} {path.name} "$@"\n')
                file.write(b"#!/bin/sh\n" + _LINK_MARK + command)
            path.chmod(0o755)


def _resources(gibibytes: float, scratch_prefix: str) -> Resources:
    budget = process_budget(int(positive_number("-memory", gibibytes) * 2**30) + 1)
    return Resources.resolve(None, budget, os.path.dirname(scratch_prefix) or ".")


def _seed(seed: int) -> int:
    seed = seed % 2**63 or int(time.time())
    _log(f"Using random seed {seed}")
    return seed


def _log(text: str, verbose: int = 1) -> None:
    if verbose > 0:
        click.echo(text, err=True)
