"""Training word vectors for being summed: a run of a passage's words must find the rest of it.

This is the inverse cloze task (Lee et al. 2019), with a sum in place of the encoder.
"""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastglove import tuning
from fastglove._native.dispatch import DOCUMENT_END_ID
from fastglove._native.passages import step_words, take_sides
from fastglove._runtime.blas import one_blas_thread
from fastglove._runtime.buffers import Floats
from fastglove._runtime.progress import Meter, ProgressCallback
from fastglove._runtime.simd import choose_simd
from fastglove._runtime.threads import Workers
from fastglove.algebra import inverse_lengths, row_dots, sum_rows
from fastglove.finishing.draft import Draft
from fastglove.store.passages import Passages
from fastglove.text.lexicon import Ids

Places = NDArray[np.int64]


class Batch(NamedTuple):
    ids: Ids
    bounds: Places  # for each passage: its start, its run's start and end, and its end
    seed: int


class Sides(NamedTuple):
    """Parts of passages."""

    words: Ids
    sizes: Places  # how many of those each has
    rows: Floats  # a vector for each


def schedule(passages: int, length: float = 1) -> tuple[int, int]:
    """How many steps to take, and how many batches make one."""
    pairs = np.clip(tuning.PAIRS * math.sqrt(passages), passages, tuning.MOST_ROUNDS * passages)
    batches = pairs / min(tuning.BATCH, passages)
    at_once = int(np.clip(batches // tuning.ENOUGH_STEPS, 1, tuning.MOST_BATCHES))
    return math.ceil(length * batches / at_once), at_once


def match_parts(
    draft: Draft,
    passages: Passages,
    length: float,
    seed: int,
    workers: Workers,
    progress: ProgressCallback | None = None,
) -> None:
    """Threads share a step's batches and then its words, so the bits do not follow them."""
    matrix, (steps, at_once) = draft.matrix, schedule(passages.count, length)
    shares = draft.counts / draft.counts.sum(dtype=float)
    keep_chances = np.sqrt(tuning.THINNED_SHARE / shares).astype(np.float32)
    squares = np.full(len(matrix), tuning.FIRST_SQUARES, np.float32)
    batches = _batches(passages, np.random.default_rng(seed))
    meter = Meter(progress, "matching", steps, "steps")

    def learn(batch: Batch) -> tuple[Sides, float]:
        words, starts = take_sides(*batch[:2], keep_chances, tuning.REST_SHARE, batch.seed)
        gradients, loss = contrast(sum_rows(matrix, words, starts))
        return Sides(words, np.diff(starts), gradients), loss

    with one_blas_thread():
        for step in range(steps):
            sides, losses = zip(*workers.map(learn, islice(batches, at_once)), strict=True)
            add_to_words(matrix, sides, tuning.MATCHING_RATE * (step / steps - 1), squares, workers)
            meter.advance(1, float(np.mean(losses)))


def add_to_words(
    matrix: Floats, sides: Sequence[Sides], rate: float, squares: Floats | None, workers: Workers
) -> None:
    """Add each side's row to its words' at `rate`, which falls by AdaGrad if given `squares`."""
    words, sizes, rows = (np.concatenate(each) for each in zip(*sides, strict=True))
    bits = (min(workers.threads, 2 * len(sides)) - 1).bit_length()
    starts = np.append(0, sizes.cumsum())
    step = partial(step_words, choose_simd(), matrix, squares, rows, words, starts, rate, bits)
    workers.run(step, range(1 << bits))


def contrast(sums: Floats) -> tuple[Floats, float]:
    """The gradient and the mean of the softmax loss by which each of the first half of `sums`
    picks its partner in the second by cosine, and each of those its own. `sums` is used up."""
    scales = inverse_lengths(sums)[:, None]
    sums *= scales
    runs, rests = np.split(sums, 2)
    odds = np.exp(runs @ rests.T / np.float32(tuning.TEMPERATURE))
    across, down = odds.sum(axis=1), odds.sum(axis=0)
    loss = np.log(across * down / odds.diagonal() ** 2).mean() / 2
    odds *= 1 / across[:, None] + 1 / down
    odds[np.diag_indices(len(odds))] -= 2
    gradients = np.concatenate([odds @ rests, odds.T @ runs])
    sums *= row_dots(gradients, sums)[:, None]
    gradients -= sums
    gradients *= scales / np.float32(2 * tuning.TEMPERATURE)
    return gradients, float(loss)


def _batches(passages: Passages, random: np.random.Generator) -> Iterator[Batch]:
    """Without end. No batch holds a passage twice, or it would be its own rival."""
    while True:
        for ids in passages.piles(random):
            bounds = draw_runs(ids, random)
            for part in np.array_split(bounds, math.ceil(len(bounds) / tuning.BATCH)):
                yield Batch(ids, part, int(random.integers(1 << 62)))


def draw_runs(ids: Ids, random: np.random.Generator) -> Places:
    """The bounds of some of the passages, the longer ones more often, in a random order."""
    ends = np.flatnonzero(ids == DOCUMENT_END_ID)
    sizes = np.diff(ends, prepend=-1) - 1
    chances = np.sqrt(sizes / np.quantile(sizes, tuning.LONG_QUANTILE))
    chosen = random.permutation(np.flatnonzero(random.random(len(sizes)) < chances))
    ends, sizes = ends[chosen], sizes[chosen]
    is_lead = random.random(len(sizes)) < tuning.LEAD_SHARE
    runs = random.integers(*np.where(is_lead[:, None], tuning.LEAD_WORDS, tuning.RUN_WORDS).T)
    runs = np.minimum(runs, sizes // 2)
    firsts = ends - sizes + random.integers(sizes - runs + 1) * ~is_lead
    return np.stack([ends - sizes, firsts, firsts + runs, ends], axis=1)
