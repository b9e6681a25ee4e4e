"""The stages of a fit, in order: settle the settings, get the counts, run the epochs."""

import os
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from zlib_ng.zlib_ng import crc32

from fastglove._runtime.errors import OutputError, SettingError
from fastglove._runtime.machine import Resources, StrPath
from fastglove._runtime.outputs import check_output, is_within
from fastglove._runtime.progress import Meter, ProgressCallback
from fastglove._runtime.stored import check_output_folder, stored_kind
from fastglove._runtime.threads import Workers
from fastglove.counting import VocabularyLike, check_conflicts, count_corpus, resolve_counting
from fastglove.counts.cooccurrences import Cooccurrences
from fastglove.models.checkpoint import Checkpoint, open_checkpoint
from fastglove.models.finetuning import Start
from fastglove.models.model import Model, load
from fastglove.models.parameters import Parameters
from fastglove.models.sweeping import thread_memory
from fastglove.models.training import Epoch, Training
from fastglove.settings import SKIPGRAM_SUBSAMPLE, TrainSettings
from fastglove.text.corpus import Corpus, as_corpus
from fastglove.text.selection import BYTES_A_WORD
from fastglove.text.vocabulary import words_checksum
from fastglove.vectors.vectors import Vectors

if TYPE_CHECKING:
    from distributed import Client

_TABLES_A_WORD = 64  # bytes: its place, its masses and its biases
_SURVEY_A_WORD = 16  # bytes for each thread
_SLACK = 6 << 20  # one thread's buffers, and NumPy's temporary arrays


def load_start(init: Model | Vectors | StrPath) -> Start:
    if isinstance(init, str | os.PathLike):
        init = load(init) if stored_kind(init) == "model" else Vectors.load(init)
    return Start(init)


@dataclass
class Fit:
    settings: TrainSettings
    asked: Mapping[str, Any]  # the counting settings that were given
    vocabulary: VocabularyLike | None
    resources: Resources
    start: Start | None
    progress: ProgressCallback | None
    on_epoch: Callable[[Epoch], object] | None
    tolerance: float | None
    output: StrPath | None

    def run(self, source: Any, checkpoint_path: StrPath | None, client: "Client | None") -> Model:
        kind = stored_kind(source) if isinstance(source, str | os.PathLike) else None
        if kind == "checkpoint":
            if checkpoint_path is not None and not _same_place(source, checkpoint_path):
                raise SettingError(f"{source} is a checkpoint, and resumes in its own folder")
            source, checkpoint_path = None, source
        if source is None and checkpoint_path is None:
            raise SettingError("nothing to train on: give a corpus, counts or a checkpoint")
        inputs: Iterable[StrPath] = [source] if kind == "counts" else []
        if kind == "counts":
            source = Cooccurrences.load(source)
        elif source is not None and not isinstance(source, Cooccurrences):
            source = as_corpus(source).inheriting(self.start.text if self.start else None)
            inputs = source.paths
        self._check_places(checkpoint_path, inputs)
        with ExitStack() as stack:
            checkpoint = None
            if checkpoint_path is not None:
                checkpoint = stack.enter_context(open_checkpoint(checkpoint_path, inputs))
            if checkpoint is not None and source is None:
                counts = self._accept(checkpoint.load_counts())
                checkpoint.require_same_settings(self._identity())
            elif isinstance(source, Cooccurrences):
                counts = self._accept(source)
                if checkpoint and not self._resumes(checkpoint, _fingerprint(counts), {}):
                    checkpoint.save_counts(counts)
            else:
                counts = self._count(source, checkpoint, client)
            model = self._train(counts, checkpoint, is_ours=bool(kind) or counts is not source)
        if self.output is not None:
            model.save(self.output)
        return model

    def _check_places(self, checkpoint: StrPath | None, inputs: Iterable[StrPath]) -> None:
        if self.output is None:
            return
        check_output_folder(self.output, "model", inputs)
        if checkpoint is not None and (
            is_within(checkpoint, self.output) or is_within(self.output, Path(checkpoint, "counts"))
        ):
            raise OutputError(f"cannot write {self.output}: the checkpoint needs a folder apart")

    def _count(
        self, corpus: Corpus, checkpoint: Checkpoint | None, client: "Client | None"
    ) -> Cooccurrences:
        asked = dict(self.asked)
        if self.settings.objective == "skipgram":  # it scales exact counts instead
            asked.pop("subsample", None)
        counting, supplied = resolve_counting(corpus, asked, self.vocabulary)
        if supplied is not None:
            self._reserve(len(supplied))
        is_resumed = False
        if checkpoint is not None:
            reading = {"encoding": corpus.encoding, **asdict(corpus.settings), **asdict(counting)}
            reading["vocabulary"] = supplied and [words_checksum(supplied.words)]
            reading["subsample"] = counting.subsample or self._subsample()
            is_resumed = self._resumes(checkpoint, corpus.fingerprint(), reading)
            if is_resumed and not corpus.settings.tokenizer.startswith("function"):
                return checkpoint.load_counts()
        counts = count_corpus(
            corpus, counting, supplied, self.resources, self.progress, client, self._reserve
        )
        if checkpoint is not None and is_resumed:  # only its tokens can tell what a function does
            stored = checkpoint.load_counts()
            is_thinned = stored.settings != counts.settings
            if stored.words != counts.words or (
                not is_thinned and _fingerprint(stored) != _fingerprint(counts)
            ):
                raise SettingError(
                    f"the checkpoint {checkpoint.path} was made with a tokenizer that gave other "
                    "tokens: repeat its settings, or use another checkpoint"
                )
            return stored
        if checkpoint is not None:
            checkpoint.save_counts(counts)
        return counts

    def _subsample(self) -> float:
        if self.settings.objective != "skipgram":
            return 0.0
        return float(self.asked.get("subsample", SKIPGRAM_SUBSAMPLE))

    def _accept(self, counts: Cooccurrences) -> Cooccurrences:
        asked = dict(self.asked)
        if self.settings.objective == "skipgram" and not _is_thinned(counts):
            asked.pop("subsample", None)
        check_conflicts(counts, asked, self.vocabulary)
        if self.start is not None and self.start.text and counts.vocabulary.text:
            ours, theirs = counts.vocabulary.text, self.start.text
            if ours.lowercase != theirs.lowercase:
                raise SettingError(
                    f"init was made with lowercase {theirs.lowercase}, the counts not"
                )
        self._reserve(len(counts.words))
        return counts

    def _identity(self) -> dict[str, Any]:
        """The settings that shape this run."""
        identity = {**asdict(self.settings), "init": self.start and [self.start.checksum()]}
        del identity["subsample"]
        if self.start is None:
            del identity["hold"]
        if self.settings.objective == "glove":
            del identity["negatives"]
        return identity

    def _resumes(self, checkpoint: Checkpoint, source: Any, reading: Mapping[str, Any]) -> bool:
        """Whether the checkpoint already has these counts. One that holds no work is begun."""
        identity = {**reading, **self._identity()}
        if checkpoint.holds_work:
            checkpoint.require_same_source(source)
            checkpoint.require_same_settings(identity)
        else:
            checkpoint.begin(source, identity)
        return checkpoint.has_counts

    def _reserve(self, words: int) -> int:
        """The memory that training needs beside the counts and their words; too much is refused."""
        dim = self.settings.dim
        side = words * dim * 4
        copies = 0 if self.on_epoch is None else 3 * side  # `epoch.model`, and its sum
        if self.start is not None:
            copies += (len(self.start.words) + words) * (4 * 4 * dim + BYTES_A_WORD)
        size = Parameters.size(words, dim, self.settings.optimizer == "stanford") + copies
        size += words * _TABLES_A_WORD + min(_SLACK, 3 * side)
        what = f"training {words:,} words in {dim} dimensions"
        self.resources.require(size + words * BYTES_A_WORD, what, "lower dim or max_vocab")
        if self.output is not None:
            known = 0 if self.start is None else len(self.start.words)
            check_output(self.output, size=max(words, known) * (12 * dim + 30))
        return size + self.resources.memory // 12  # where there is room, a margin for the heap

    def _train(self, counts: Cooccurrences, checkpoint: Checkpoint | None, is_ours: bool) -> Model:
        words, store = len(counts.words), counts.store
        taken = self._reserve(words) + words * BYTES_A_WORD + (store.memory if is_ours else 0)
        left = self.resources.without(taken)
        each = thread_memory(store) + words * _SURVEY_A_WORD
        threads = left.threads_within(left.memory + each, each)
        threads = min(threads, store.geometry.blocks)
        store = store.cached(replace(left, threads=threads).without(threads * each))
        counts = Cooccurrences(counts.vocabulary, store, counts.settings)

        with Workers(threads, inline=False) as workers:
            chosen = {} if checkpoint is None else checkpoint.chosen_defaults()
            chosen["subsample"] = 0.0 if _is_thinned(counts) else self._subsample()
            training = Training(counts, replace(self.settings, **chosen), workers, self.start)
            if checkpoint is not None:
                checkpoint.restore(training)
            self._run_epochs(training, checkpoint)
            return training.model(last=True)

    def _run_epochs(self, training: Training, checkpoint: Checkpoint | None) -> None:
        # One more for the end of the epoch, so that the last report has the last loss.
        size, history = training.records_an_epoch + 1, training.history
        meter = Meter(
            self.progress, "training", size * training.epochs, "cells", size * len(history)
        )
        while len(history) < training.epochs and not self._has_settled(history):
            loss = training.run_epoch(meter.advance)
            if checkpoint is not None:
                training.check_parameters()
                checkpoint.save(training)
            meter.advance(1, loss)
            if self.on_epoch is not None:
                epoch = Epoch(training)
                self.on_epoch(epoch)
                epoch.close()
                if epoch.stopped:
                    break
        training.check_parameters()
        meter.finish()

    def _has_settled(self, history: list[float]) -> bool:
        if self.tolerance is None or len(history) < 2:
            return False
        return history[-2] - history[-1] <= self.tolerance * history[-2]


def _is_thinned(counts: Cooccurrences) -> bool:
    return counts.settings is not None and counts.settings.subsample > 0


def _same_place(first: StrPath, second: StrPath) -> bool:
    return os.path.realpath(first) == os.path.realpath(second)


def _fingerprint(counts: Cooccurrences) -> list[list[Any]]:
    checksum = crc32(counts.store.tile_sizes().tobytes(), words_checksum(counts.words))
    for _, piece in counts.store.all_pieces():
        checksum = crc32(piece.records.view("u1").data, checksum)
    return [["the counts", [counts.nnz, checksum]]]
