"""Fitting samples of a text that has been read: one, or many side by side."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from fastglove._io.spool import MemoryArray, Spool
from fastglove._native.dispatch import DOCUMENT_END_ID
from fastglove._native.heap import trim
from fastglove._runtime.buffers import Floats
from fastglove._runtime.errors import InputError
from fastglove._runtime.progress import Meter, ProgressCallback
from fastglove._runtime.resources import Resources
from fastglove._runtime.threads import Workers
from fastglove.counts.cooccurrences import Cooccurrences
from fastglove.counts.pairs import count_pairs
from fastglove.counts.reading import IdBlock
from fastglove.counts.weighting import expected_records, keep_chances
from fastglove.counts.word_ids import Thinning, WordIds
from fastglove.memory import MemoryPlan
from fastglove.settings import CountSettings, TrainSettings
from fastglove.store.geometry import Geometry
from fastglove.store.records import RECORD_BYTES, RecordStore
from fastglove.studies.documents import Documents, Numbers, word_counts
from fastglove.studies.samples import Resample, Sample
from fastglove.text.lexicon import Ids
from fastglove.text.vocabulary import Vocabulary
from fastglove.training.epochs import train
from fastglove.training.recipe import Recipe
from fastglove.vectors.alignment import best_turn, frequent_in_both, turned

if TYPE_CHECKING:
    from distributed import Client

_MATRICES_IN_FLIGHT = 2  # for each fit that runs: its result, and one that waits its turn
_MATRICES_IN_USE = 4  # by the caller, who aligns and compares them
_LEAST_FOR_A_LANE = 16 << 20


class Fit(NamedTuple):
    words: Ids  # in the study's vocabulary, the most frequent first
    counts: Numbers
    matrix: Floats
    settings: TrainSettings | None = None

    def shared_with(self, other: "Fit") -> tuple[Ids, Numbers, Numbers]:
        """The words that both have, and their rows in each."""
        return np.intersect1d(self.words, other.words, True, return_indices=True)

    def aligned_to(self, other: "Fit") -> "Fit":
        _, ours, theirs = self.shared_with(other)
        anchors = frequent_in_both(ours, theirs, self.matrix.shape[1])
        turn = best_turn(self.matrix, ours[anchors], other.matrix, theirs[anchors])
        return self._replace(matrix=turned(self.matrix, turn))


@dataclass(eq=False)
class Fitter:
    documents: Documents
    counting: CountSettings
    recipe: Recipe

    def choose_words(self, counts: Numbers) -> Ids:
        """The vocabulary that a text with these counts would have by itself."""
        words = np.flatnonzero(counts >= self.counting.min_count).astype(np.int32)
        return words[np.lexsort((self._alphabetical[words], -counts[words]))]

    @cached_property
    def _alphabetical(self) -> Numbers:
        words = self.documents.vocabulary.words
        return np.argsort(sorted(range(len(words)), key=words.__getitem__))

    def tally(self, sample: Sample) -> Numbers:
        counts = np.zeros(len(self.documents.vocabulary), np.int64)
        for ids in self.documents.chosen(sample.times(self.documents, self.recipe.settings.seed)):
            _add(counts, ids)
        return counts

    def fit(
        self, sample: Sample, resources: Resources, progress: ProgressCallback | None = None
    ) -> Fit:
        recipe = self.recipe
        if isinstance(sample, Resample):
            seed = sample.seed(self.documents, recipe.settings.seed)
            recipe = replace(recipe, settings=replace(sample.settings, seed=seed))
        memory = MemoryPlan(resources, recipe.needs())
        words, counts = self._count(sample, recipe.settings.seed, memory, progress)
        trim()
        model = train(counts, recipe, memory, progress=progress)
        del counts
        assert model.vocabulary.counts is not None
        fit = Fit(words, model.vocabulary.counts, model.vectors.matrix, model.settings)
        if (is_known := fit.matrix.any(axis=1)).all():  # a word that met no other has zeros
            return fit
        return Fit(words[is_known], fit.counts[is_known], fit.matrix[is_known], fit.settings)

    def _count(
        self, sample: Sample, seed: int, memory: MemoryPlan, progress: ProgressCallback | None
    ) -> tuple[Ids, Cooccurrences]:
        documents, whole = self.documents, self.documents.vocabulary
        counts, new_ids = np.zeros(len(whole), np.int64), np.full(len(whole), -1, np.int32)
        spool, blocks = Spool(memory.resources, memory.reading().stored_bytes), []
        for ids in documents.chosen(sample.times(documents, seed)):
            _add(counts, ids)
            ends = int(np.count_nonzero(ids == DOCUMENT_END_ID))
            blocks.append(IdBlock(spool.put(ids), MemoryArray(new_ids), len(ids) - ends, ends))
        if isinstance(sample, Resample):
            words = sample.words[counts[sample.words] > 0]
        else:
            words = self.choose_words(counts)
        new_ids[words] = np.arange(len(words))
        vocabulary = Vocabulary([whole.words[n] for n in words.tolist()], counts[words], whole.text)
        text, settings = WordIds(blocks, counts[words], spool.memory_used), self.counting
        del spool
        if len(words):
            thinning = Thinning(keep_chances(vocabulary, None, settings), seed)
            stripes = count_pairs(text, settings, thinning, memory, progress)
            if store := RecordStore(Geometry.for_words(len(words)), settings.symmetric, stripes):
                return words, Cooccurrences(vocabulary, store, settings)
        raise InputError(
            f"{sample.describe(documents)} has no pairs to count: of its {counts.sum():,} words, "
            f"no document holds two that reach min_count {settings.min_count}"
        )

    def fit_all(
        self,
        samples: Sequence[Sample],
        resources: Resources,
        stage: str,
        progress: ProgressCallback | None = None,
        client: "Client | None" = None,
    ) -> Iterator[Fit]:
        """In order. Small fits keep threads busier side by side than one after another."""
        meter = Meter(progress, stage, len(samples), "fits")
        if client is not None:
            from fastglove.studies.cluster import fit_on_cluster

            yield from fit_on_cluster(self, samples, resources, meter, client)
            return
        lanes, share = self._lanes(samples, resources)
        with Workers(lanes, inline=False) as workers:

            def fit(sample: Sample) -> Fit:
                return self.fit(sample, share, lambda _: workers.check())

            for result in workers.map(fit, samples):
                meter.advance(1)
                yield result

    def _lanes(self, samples: Sequence[Sample], resources: Resources) -> tuple[int, Resources]:
        """How many fits run at once without going to disk, and what each may use."""
        tallies = (self.tally(Sample(group)) for group in {sample.group for sample in samples})
        counts = max(tallies, key=np.sum)
        counts = counts[counts >= self.counting.min_count]
        matrix = 4 * self.recipe.settings.dim * len(counts)
        resources = resources.without(_MATRICES_IN_USE * matrix)
        window = self.counting.window if isinstance(self.counting.window, int) else 20
        records = expected_records(counts, window, self.counting.symmetric) * RECORD_BYTES
        waiting = _MATRICES_IN_FLIGHT * matrix
        alone = MemoryPlan(resources.without(waiting), self.recipe.needs())
        training = alone.training_bytes(len(counts)) - alone.resources.memory // 12
        each = _LEAST_FOR_A_LANE + waiting + 2 * training + records + 12 * int(counts.sum())
        lanes = min(resources.threads_within(resources.memory, each), len(samples))
        share = resources.without(resources.memory - resources.memory // lanes + waiting)
        return lanes, replace(share, threads=resources.threads // lanes)


def _add(counts: Numbers, ids: Ids) -> None:
    more = word_counts(ids)
    counts[: len(more)] += more
