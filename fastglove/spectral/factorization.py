"""Word vectors by truncated SVD of the reweighted counts."""

import os
from dataclasses import replace
from typing import Any

import numpy as np

from fastglove._io.folders import stored_kind
from fastglove._runtime.blas import one_blas_thread
from fastglove._runtime.errors import InputError, SettingError
from fastglove._runtime.progress import Meter, ProgressCallback
from fastglove._runtime.resources import Memory, Resources, StrPath
from fastglove._runtime.threads import Workers
from fastglove.counts.cooccurrences import Cooccurrences
from fastglove.counts.machines import Client
from fastglove.counts.stages import CountRequest
from fastglove.memory import MemoryPlan
from fastglove.settings import CountSettings, SpectralSettings, TrainSettings, documented, pick
from fastglove.spectral.lanczos import memory_needed, truncated_svd
from fastglove.spectral.transforms import Reweighing, as_counts
from fastglove.text.corpus import CorpusLike, as_corpus
from fastglove.vectors.vectors import Vectors

_BYTES_PER_CELL = 9
_BUFFERS = 4 << 20  # of each thread


@documented
def svd(
    counts: Cooccurrences | CorpusLike,
    *,
    dim: int | None = None,
    transform: str = SpectralSettings.transform,
    exponent: float | None = None,
    seed: int | None = None,
    threads: int | None = None,
    memory: Memory = None,
    workdir: StrPath | None = None,
    client: Client | None = None,
    progress: ProgressCallback | None = None,
    **options: Any,
) -> Vectors:
    """Vectors by truncated SVD of the reweighted counts: U * s ** exponent.

    Args:
        counts: Counts or their folder, or any corpus to count first.
        options: Those of `fastglove.transform`, and of `fastglove.count`.
    """
    asked = pick(CountSettings, options | {"seed": seed})
    vocabulary = options.pop("vocabulary", None)
    own = {name: value for name, value in options.items() if not hasattr(CountSettings, name)}
    reweighing = Reweighing(transform, exponent=exponent, **own)
    settings = TrainSettings(**pick(TrainSettings, {"dim": dim, "seed": seed}))
    dim, seed, resources = settings.dim, settings.seed, Resources.resolve(threads, memory, workdir)
    is_saved = isinstance(counts, str | os.PathLike) and stored_kind(counts) is not None
    if is_saved or isinstance(counts, Cooccurrences):
        counts = as_counts(counts)  # type: ignore[arg-type]
        CountRequest(asked, vocabulary).check(counts)
    else:
        request = CountRequest(reweighing.kind.counting | asked, vocabulary)
        counts = request.for_corpus(as_corpus(counts)).run(MemoryPlan(resources), progress, client)
        resources = resources.without(counts.store.memory)
    words = len(counts.words)
    columns = min(words, reweighing.columns or words)
    _check_rank(dim, columns)
    needed = counts.nnz * _BYTES_PER_CELL + memory_needed(words, columns, dim, 1)
    what = f"an SVD of {counts.nnz:,} cells in {dim} dimensions"
    resources.require(needed, what, "lower dim or max_vocab")
    each = memory_needed(words, columns, dim, 1) - memory_needed(words, columns, dim, 0) + _BUFFERS
    threads = resources.threads_within(resources.memory - needed, each)
    resources = replace(resources, threads=threads)
    meter = Meter(progress, "factorising", None, "passes")
    matrix = reweighing.apply(counts, resources).matrix
    _check_rank(dim, matrix.shape[1])
    if not matrix.nnz:
        raise InputError(f"no cell is above zero after the {transform} transform")
    with one_blas_thread(), Workers(resources.threads) as workers:
        left, values = truncated_svd(matrix, dim, seed, workers, meter)
    meter.finish()
    left[np.diff(matrix.indptr) == 0] = 0  # a word without cells is like no other word
    # A singular vector's sign is arbitrary, and past the matrix's rank so is the vector.
    signs = np.sign(left.max(axis=0) + left.min(axis=0) + np.float32(1e-30))
    scales = np.where(values > 1e-7 * values[0], signs * values**reweighing.exponent, 0)
    matrix, known = np.multiply(left, scales.astype(np.float32), order="C"), counts.vocabulary
    return Vectors(known.words, matrix, known.text, known.counts)


def _check_rank(dim: int, columns: int) -> None:
    if dim > columns:
        raise SettingError(f"dim is {dim}, but the matrix has only {columns:,} columns: lower dim")
