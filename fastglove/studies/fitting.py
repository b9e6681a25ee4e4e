"""Fitting samples of a text that has been read, all by one plan: one, or many side by side."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
from zlib_ng.zlib_ng import crc32

from fastglove._io.spool import MemoryArray, Spool
from fastglove._native.dispatch import DOCUMENT_END_ID
from fastglove._native.heap import trim
from fastglove._runtime.blas import one_blas_thread
from fastglove._runtime.buffers import Floats
from fastglove._runtime.errors import InputError
from fastglove._runtime.progress import Meter, ProgressCallback
from fastglove._runtime.resources import Resources
from fastglove._runtime.threads import Workers
from fastglove.algebra import mapped
from fastglove.counts.cooccurrences import Cooccurrences
from fastglove.counts.pairs import count_pairs
from fastglove.counts.reading import IdBlock
from fastglove.counts.weighting import expected_records, keep_chances
from fastglove.counts.word_ids import Thinning, WordIds
from fastglove.memory import RECORD_BYTES, MemoryPlan, Share
from fastglove.settings import CountSettings
from fastglove.studies.documents import Documents, Numbers, add_ids
from fastglove.text.lexicon import Ids
from fastglove.text.vocabulary import Vocabulary
from fastglove.training.epochs import run_epochs, start_training
from fastglove.training.plan import Plan
from fastglove.training.result import finished_model
from fastglove.vectors.alignment import best_turn, frequent_in_both

_MATRICES_IN_FLIGHT = 2  # for each fit that runs: its result, and one that waits its turn
_MATRICES_IN_USE = 4  # by the caller, who aligns and compares them
_LEAST_FOR_A_LANE = 16 << 20


class Sample(NamedTuple):
    """A choice of documents, in a few numbers, so that any thread or machine can draw it."""

    groups: Sequence[int]
    words: Ids | None = None  # to fit, if not all that reach min_count
    resample: int | None = None  # its number, if it draws as many units with replacement

    def draw(self, documents: Documents, seed: int) -> tuple[Numbers, int]:
        """The documents, in order and with any repeats, and the seed to fit them with."""
        members, names = documents.members(*self.groups), documents.names
        if self.resample is None or documents.units is None:
            return members, seed
        # The luck of training is part of what an interval must cover.
        code = crc32(ascii(str(names[self.groups[0]]) if names else "").encode())
        seed = int(np.random.default_rng([seed, code, self.resample]).integers(2**63))
        count = int((units := documents.units[members]).max()) + 1
        draws = np.random.default_rng(seed).integers(count, size=count)
        return members.repeat(np.bincount(draws, minlength=count)[units]), seed


class Fit(NamedTuple):
    words: Ids  # in the study's vocabulary, the most frequent first
    counts: Numbers
    matrix: Floats

    def aligned_to(self, other: Fit) -> Fit:
        _, ours, theirs = np.intersect1d(self.words, other.words, True, return_indices=True)
        anchors = frequent_in_both(ours, theirs, self.matrix.shape[1])
        turn = best_turn(self.matrix, ours[anchors], other.matrix, theirs[anchors])
        return self._replace(matrix=mapped(self.matrix, turn))


@dataclass(eq=False)
class Fitter:
    documents: Documents
    counting: CountSettings
    plan: Plan

    def settled(self, sample: Sample, resources: Resources) -> Fitter:
        """With what the plan leaves to the counts decided by this sample's, for all others too."""
        counts = self._count(sample, self.plan.memory(resources), None)[1]
        with Workers(resources.threads) as workers:
            return replace(self, plan=self.plan.settled(counts, workers)[0])

    def choose_words(self, counts: Numbers) -> Ids:
        """The vocabulary that a text with these counts would have by itself."""
        words = np.flatnonzero(counts >= self.counting.min_count).astype(np.int32)
        return words[np.lexsort((self._alphabetical[words], -counts[words]))]

    @cached_property
    def _alphabetical(self) -> Numbers:
        words = self.documents.vocabulary.words
        return np.argsort(sorted(range(len(words)), key=words.__getitem__))

    def fit(self, sample: Sample, resources: Resources, check: ProgressCallback = False) -> Fit:
        words, counts, seed = self._count(sample, memory := self.plan.memory(resources), check)
        trim()
        with start_training(counts, self.plan.having(seed=seed), memory) as training:
            run_epochs(training, progress=check)
            vectors = finished_model(training, last=True).vectors
        del counts, training
        assert vectors.counts is not None
        at = slice(None) if (is_known := vectors.matrix.any(axis=1)).all() else is_known
        return Fit(words[at], vectors.counts[at], vectors.matrix[at])  # some may have met no word

    def _count(self, sample: Sample, memory: MemoryPlan, check: Any) -> tuple[Any, ...]:
        """The sample's words, their co-occurrences, and its seed."""
        documents, whole = self.documents, self.documents.vocabulary
        drawn, seed = sample.draw(documents, self.plan.settings.seed)
        counts, new_ids = np.zeros(len(whole), np.int64), np.full(len(whole), -1, np.int32)
        spool, blocks = Spool(memory.resources, memory.reading().stored_bytes), []
        for ids in documents.ids_of(drawn):
            add_ids(counts, ids)
            ends = int(np.count_nonzero(ids == DOCUMENT_END_ID))
            blocks.append(IdBlock(spool.put(ids), MemoryArray(new_ids), len(ids) - ends, ends))
        words = self.choose_words(counts) if sample.words is None else sample.words
        words = words[counts[words] > 0]
        new_ids[words] = np.arange(len(words))
        vocabulary = Vocabulary([whole.words[n] for n in words.tolist()], counts[words], whole.text)
        text, settings = WordIds(blocks, counts[words], spool.memory_used), self.counting
        del spool
        memory.reserve(vocabulary.words)
        if len(words):
            thinning = Thinning(keep_chances(vocabulary, None, settings), seed)
            if store := count_pairs(text, settings, thinning, memory, check):
                return words, Cooccurrences(vocabulary, store, settings), seed
        what = "a resample of " * (sample.resample is not None) + documents.describe(*sample.groups)
        why = f"no document holds two that reach min_count {settings.min_count}"
        raise InputError(f"{what} has no pairs to count: of its {counts.sum():,} words, {why}")

    def fit_all(self, samples: Sequence[Sample], left: Resources, meter: Meter) -> Iterator[Fit]:
        """In order. Small fits keep threads busier side by side than one after another."""
        lanes, share = self._lanes(len(samples), left)
        with one_blas_thread(), Workers(lanes, inline=False) as workers:
            fit = partial(self.fit, resources=share, check=lambda _: workers.check())
            for result in workers.map(fit, samples):
                meter.advance(1)
                yield result

    def _lanes(self, fits: int, resources: Resources) -> tuple[int, Resources]:
        """How many fits run at once without going to disk, and what each may use."""
        chosen = self.choose_words(counts := self.documents.counts(self.documents.by_size[-1]))
        words = [self.documents.vocabulary.words[n] for n in chosen.tolist()]
        counts, matrix = counts[chosen], 4 * self.plan.settings.dim * len(words)
        resources = resources.without(_MATRICES_IN_USE * matrix)
        window = self.counting.window if isinstance(self.counting.window, int) else 20
        records = expected_records(counts, window, self.counting.symmetric) * RECORD_BYTES
        waiting = _MATRICES_IN_FLIGHT * matrix
        (alone := self.plan.memory(resources.without(waiting))).reserve(words)
        training = alone.reserved - alone.resources.share(Share.HEAP)
        each = _LEAST_FOR_A_LANE + waiting + 2 * training + records + 12 * int(counts.sum())
        lanes = min(resources.threads_within(resources.memory, each), fits)
        share = resources.without(resources.memory - resources.memory // lanes + waiting)
        return lanes, replace(share, threads=resources.threads // lanes)
