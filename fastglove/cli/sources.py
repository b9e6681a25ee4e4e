"""What a command's INPUTS are: text, saved counts, a checkpoint, or Stanford's records."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from typing import Any
lazy import logging

import click

from fastglove._io.folders import StoredFolder, stored_kind
from fastglove._runtime.errors import InputError, SettingError, import_extra
from fastglove._runtime.resources import StrPath
from fastglove.cli.options import Options, given, take_corpus, take_machine
from fastglove.counts.cooccurrences import Cooccurrences
from fastglove.settings import PROSE, TextSettings, differences


class Inputs:
    """Takes the text, machine and cluster options out of `options`."""

    def __init__(self, inputs: Sequence[str], options: Options) -> None:
        typed = given(options, [name for name in vars(TextSettings()) if name != "phrases"])
        typed = (PROSE if options["prose"] else {}) | typed
        self._wants_phrases = bool(options["phrases"] or options["phrase_list"])
        self._typed_text = [name for name, value in typed.items() if value is not None]
        extras = [options.get(name) for name in ("stop_words", "phrase_list", "vocabulary", "init")]
        self.corpus = take_corpus(inputs, options)
        self._inputs, self._scheduler = inputs, options.pop("scheduler")
        has_records = options.pop("records")
        self._words = options.pop("vocabulary") if has_records else None
        self.kind = stored_kind(inputs[0]) if len(inputs) == 1 else None
        if len(inputs) > 1 and "counts" in map(stored_kind, inputs):
            raise InputError("give one folder of counts; `fastglove merge` adds several")
        if has_records and (len(inputs) != 1 or self._words is None):
            raise click.UsageError("--records takes one record file, and needs --vocabulary")
        if self.kind is None and options["memory"] is not None:
            self.corpus.tokenizer()  # its dictionary, if it has one, is part of the process
        if self._scheduler:
            import_extra("distributed", "dask")
        self.machine = take_machine(options)
        self._extras = list(filter(None, extras))

    def paths(self) -> Iterator[StrPath]:
        """Everything that is read."""
        yield from self._inputs if self.kind else self.corpus.source.paths()
        yield from self._extras

    def open(self) -> Any:
        """A corpus, counts, the path of a saved folder, or None where there are no inputs."""
        if self._words is not None:
            encoding = self.corpus.encoding
            return Cooccurrences.from_stanford(
                self._words, self._inputs[0], encoding=encoding, **self.machine
            )
        if self.kind not in ("counts", "checkpoint"):
            return self.corpus if self._inputs else None
        details = StoredFolder(self._inputs[0]).details
        typed = {k: v for k, v in asdict(self.corpus.settings).items() if k in self._typed_text}
        made = vars(TextSettings()) | (details.get("text") or details.get("settings", {}))
        has_phrases = made["phrases"] or made.get("finds_phrases") or not self._wants_phrases
        if found := differences(made, typed) + ["no phrases"] * (not has_phrases):
            raise SettingError(f"{self._inputs[0]} was made with {'; '.join(found)}")
        return self._inputs[0]

    @contextmanager
    def client(self) -> Iterator[Any]:
        if self._scheduler is None:
            yield None
            return
        distributed = import_extra("distributed", "dask")
        logging.disable()  # Dask logs tracebacks of the errors that we report in a line
        try:
            client = distributed.Client(self._scheduler, timeout=10, set_as_default=False)
        except (OSError, ValueError) as error:
            raise SettingError(f"cannot reach the scheduler {self._scheduler}: {error}") from error
        with client:
            yield client
