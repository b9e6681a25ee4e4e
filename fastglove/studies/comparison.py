"""Two groups, compared by their words' contexts: whether each word differs, and by how much.

Contexts are added up as vectors of one fit that never saw the groups, so a regrouping only adds
the same sums another way.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from itertools import pairwise
from typing import Any

import numpy as np

from fastglove import tuning
from fastglove._runtime.blas import one_blas_thread
from fastglove._runtime.buffers import Floats
from fastglove._runtime.progress import Meter
from fastglove._runtime.threads import Workers
from fastglove.algebra import sum_rows, unit_rows
from fastglove.memory import comparison_bytes, summing_threads
from fastglove.settings import CountSettings
from fastglove.studies.documents import Documents, Numbers
from fastglove.studies.fitting import Fitter, Sample
from fastglove.studies.significance import gap_scores, q_values
from fastglove.studies.study import Runner
from fastglove.studies.uses import Uses, find_uses
from fastglove.text.lexicon import Ids
from fastglove.training.plan import Plan
from fastglove.vectors.induction import context_rows, context_vectors

_FOR_DISTANCES = 11  # the groups, and enough regroupings for a mean


@dataclass(eq=False)
class Comparison:
    documents: Documents
    counting: dict[str, Any]
    pair: list[int]
    units: Numbers  # of each document
    sides: Floats  # for each unit and regrouping, 1 on the first side and 0 on the other
    are_runs: bool

    def test(self, shared: Ids, is_list: bool, seed: int, runner: Runner) -> None:
        """Give each of the `shared` words its score and its q."""
        counts = self.documents.counts(*self.pair)
        least = max(self.counting["min_count"], tuning.FEWEST_USES)
        # A regrouping has other words on both sides, and those too count towards chance.
        others = np.flatnonzero(counts >= 2 * least).astype(np.int32)
        words, sizes = shared if is_list else others, list(map(self.documents.size, self.pair))
        held = comparison_bytes(len(words), len(counts), self.sides.shape)
        runner.resources.require(held, f"comparing {self.sides.shape[1] - 1} regroupings")
        enough = tuning.ENOUGH_USES * sum(sizes) // min(sizes)
        self._most = min(enough, tuning.MOST_USES, int(counts.max()))
        self.resources = runner.resources.without(held)
        threads = summing_threads(self.resources, self._most, len(counts), self.sides.shape)
        # A word draws the contexts of all its senses together, and so would hide its own change.
        rarest = shared[np.argsort(counts[shared], kind="stable")] if is_list else shared[:0]
        counts[rarest[counts[rarest].cumsum() <= tuning.LEFT_OUT * counts.sum()]] = 0
        near, self._wide = self._fit(counts, is_list, seed, runner)
        (fewest, enough), in_order = tuning.REFERENCE_WORDS, self.counting["window"] != "document"
        self._reference = np.union1d(_spread(shared, enough), _spread(others, fewest - len(shared)))

        def score(uses: Uses) -> list[Floats]:
            return [
                gap_scores(sums, counts, self.sides[units], np.diff(units) <= self.are_runs, least)
                for units, counts, sums in self._by_unit(uses, near, in_order)
            ]

        meter, done = Meter(runner.progress, "regrouping", len(words), "words"), 0
        scores = np.empty((len(words), self.sides.shape[1]), np.float32)
        reach = tuning.ORDERED_WINDOW if in_order else tuning.CONTEXT_WINDOW
        found = find_uses(self.documents, self.pair, words, self._most, reach, self.resources)
        with one_blas_thread(), Workers(threads) as workers:
            for part in workers.map(score, found):
                scores[done : (done := done + len(part))] = part
                meter.advance(len(part))
        self.scores = np.full(len(shared), -np.inf, np.float32)
        self.scores[np.isin(shared, words)] = scores[np.isin(words, shared), 0]
        self.q = q_values(self.scores, scores[:, 1:])

    def distances(self, words: Ids) -> Floats:
        """Each word's between the groups, and its mean between regroupings."""
        found = np.empty((len(words), _FOR_DISTANCES), np.float32)
        with one_blas_thread():
            # What all words' contexts share on a side, such as its style, is no change of theirs.
            common = _means(reduce(np.add, self._by_side(self._reference, tuning.REFERENCE_USES)))
            for row, sums in zip(found, self._by_side(words, self._most), strict=True):
                a, b = map(unit_rows, _means(sums) - common)
                row[:] = (1 - (a * b).sum(axis=1)).clip(0, 2)
        return np.stack([found[:, 0], found[:, 1:].mean(axis=1)])

    def _by_side(self, words: Ids, most: int) -> Iterator[Floats]:
        """For each word, the sum of its contexts and their number, by side and regrouping."""
        first, reach = self.sides[:, :_FOR_DISTANCES].T, tuning.CONTEXT_WINDOW
        sides = np.stack([first, 1 - first])
        for uses in find_uses(self.documents, self.pair, words, most, reach, self.resources):
            for units, counts, sums in self._by_unit(uses, self._wide, False):
                yield sides[..., units] @ np.column_stack([sums, counts])

    def _fit(self, counts: Numbers, spells: bool, seed: int, runner: Runner) -> list[Floats]:
        """The vectors that stand for contexts. They are the same whatever trained the groups."""
        window = "document" if self.counting["window"] == "document" else tuning.POOLED_WINDOW
        counting = CountSettings(window=window, min_count=self.counting["min_count"])
        plan = Plan.of({"objective": "skipgram", "blend": tuning.POOLED_BLEND, "seed": seed})
        words = (fitter := Fitter(self.documents, counting, plan)).choose_words(counts)
        epochs = round(np.interp(counts.sum(), tuning.POOLED_TOKENS, tuning.POOLED_EPOCHS))
        dim = int(np.clip(len(words) // tuning.WORDS_PER_AXIS, *tuning.CONTEXT_DIMS))
        # Spelling ranks a list better, but is not worth its time in a search of all words.
        fitter.plan = plan.having(dim=dim, epochs=epochs, warmup=(epochs + 3) // 2, subwords=spells)
        (fit,) = runner.fit(fitter, [Sample(self.pair, words)], "pooling")
        return [context_rows(*fit, len(counts), *numbers) for numbers in tuning.CONTEXT_MAPS]

    def _by_unit(self, uses: Uses, rows: Floats, in_order: bool) -> Iterator[tuple[Any, ...]]:
        """For each word: the units that use it, how often, and the sum of its contexts in each."""
        keys = uses.words * len(self.sides) + self.units[uses.documents]
        order, (keys, counts) = np.argsort(keys, kind="stable"), np.unique(keys, return_counts=True)
        contexts = context_vectors(uses.around, rows, in_order)
        sums = sum_rows(contexts, order.astype(np.int32), np.append(0, counts.cumsum()))
        words, units = np.divmod(keys, len(self.sides))
        for start, stop in pairwise(words.searchsorted(np.arange(uses.size + 1)).tolist()):
            yield units[start:stop], counts[start:stop].astype(np.float32), sums[start:stop]


def _means(sums: Floats) -> Floats:
    return np.asarray(sums[..., :-1] / sums[..., -1:].clip(1))


def _spread(words: Ids, count: int) -> Ids:
    return words.take(np.linspace(0, len(words) - 1, np.clip(count, 0, len(words)), dtype=int))
