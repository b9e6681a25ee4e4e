"""The stages of a fit, in order: settle the settings, get the counts, run the epochs."""

import os
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, Any

from zlib_ng.zlib_ng import crc32

from fastglove._runtime.errors import SettingError
from fastglove._runtime.machine import Resources, StrPath
from fastglove._runtime.progress import Meter, ProgressCallback
from fastglove._runtime.stored import stored_kind
from fastglove._runtime.threads import Workers
from fastglove.counting import VocabularyLike, check_conflicts, count_corpus, resolve_counting
from fastglove.counts.cooccurrences import Cooccurrences
from fastglove.models.checkpoint import Checkpoint
from fastglove.models.finetuning import Start
from fastglove.models.model import Model, load
from fastglove.models.parameters import Parameters
from fastglove.models.sweeping import thread_memory
from fastglove.models.training import Epoch, Training
from fastglove.settings import SKIPGRAM_SUBSAMPLING, TrainSettings
from fastglove.text.corpus import as_corpus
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

    def run(self, source: Any, checkpoint_path: StrPath | None, client: "Client | None") -> Model:
        kind = stored_kind(source) if isinstance(source, str | os.PathLike) else None
        if kind == "checkpoint":
            if checkpoint_path is not None and not _same_place(source, checkpoint_path):
                raise SettingError(f"{source} is a checkpoint, and resumes in its own folder")
            source, checkpoint_path = None, source
        if source is None:
            if checkpoint_path is None:
                raise SettingError("nothing to train on: give a corpus, counts or a checkpoint")
            checkpoint: Checkpoint | None = Checkpoint(checkpoint_path)
            assert checkpoint is not None
            counts = self._accept(checkpoint.load_counts())
            checkpoint.require_same_settings(self._identity())
        elif kind == "counts" or isinstance(source, Cooccurrences):
            counts = self._accept(Cooccurrences.load(source) if kind else source)
            inputs = [source] if kind else []
            checkpoint = None if checkpoint_path is None else Checkpoint(checkpoint_path, inputs)
            if checkpoint is not None and not self._resumes(checkpoint, _fingerprint(counts), {}):
                checkpoint.save_counts(counts)
        else:
            counts, checkpoint = self._count(source, checkpoint_path, client)
        return self._train(counts, checkpoint, is_ours=counts is not source)

    def _count(
        self, source: Any, checkpoint_path: StrPath | None, client: "Client | None"
    ) -> tuple[Cooccurrences, Checkpoint | None]:
        corpus, checkpoint = as_corpus(source), None
        asked = self.asked
        if self.settings.objective == "skipgram" and "subsample" not in asked:
            asked = {**asked, **SKIPGRAM_SUBSAMPLING}
        counting, supplied = resolve_counting(corpus, asked, self.vocabulary)
        if supplied is not None:
            self._reserve(len(supplied))
        if checkpoint_path is not None:
            checkpoint = Checkpoint(checkpoint_path, corpus.paths)
            reading = {"encoding": corpus.encoding, **asdict(corpus.settings), **asdict(counting)}
            reading["vocabulary"] = supplied and [words_checksum(supplied.words)]
            if self._resumes(checkpoint, corpus.fingerprint(), reading):
                return checkpoint.load_counts(), checkpoint
        counts = count_corpus(
            corpus, counting, supplied, self.resources, self.progress, client, self._reserve
        )
        if checkpoint is not None:
            checkpoint.save_counts(counts)
        return counts, checkpoint

    def _accept(self, counts: Cooccurrences) -> Cooccurrences:
        check_conflicts(counts, self.asked, self.vocabulary)
        self._reserve(len(counts.words))
        return counts

    def _identity(self) -> dict[str, Any]:
        """The settings that shape this run."""
        identity = {**asdict(self.settings), "init": self.start and [self.start.checksum()]}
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


def _same_place(first: StrPath, second: StrPath) -> bool:
    return os.path.realpath(first) == os.path.realpath(second)


def _fingerprint(counts: Cooccurrences) -> list[list[Any]]:
    checksum = crc32(counts.store.tile_sizes().tobytes(), words_checksum(counts.words))
    for _, piece in counts.store.all_pieces():
        checksum = crc32(piece.records.view("u1").data, checksum)
    return [["the counts", [counts.nnz, checksum]]]
