"""Word vectors by truncated SVD of the reweighted counts."""

from dataclasses import replace
from typing import Any

import numpy as np

from fastglove._runtime.blas import one_blas_thread
from fastglove._runtime.checks import one_of, real_number, whole_number
from fastglove._runtime.errors import InputError, SettingError
from fastglove._runtime.machine import Memory, Resources, StrPath
from fastglove._runtime.progress import Meter, ProgressCallback
from fastglove._runtime.threads import Workers
from fastglove.counts.cooccurrences import Cooccurrences
from fastglove.models.lanczos import memory_needed, truncated_svd
from fastglove.models.transforms import as_counts, most_columns, reweigh
from fastglove.settings import DIM, MAX_DIM, SEED, TRANSFORMS
from fastglove.vectors.vectors import Vectors

# Levy, Goldberg and Dagan split the values evenly; COALS leaves them out; LSA keeps them.
_EXPONENTS = {"ppmi": 0.5, "coals": 0.0, "count": 1.0, "log": 1.0}
_BYTES_A_CELL = 9
_BUFFERS = 4 << 20  # of each thread


def svd(
    counts: Cooccurrences | StrPath,
    *,
    dim: int = DIM,
    transform: str = "ppmi",
    exponent: float | None = None,
    seed: int = SEED,
    threads: int | None = None,
    memory: Memory = None,
    workdir: StrPath | None = None,
    progress: ProgressCallback | None = None,
    **options: Any,
) -> Vectors:
    """The vectors U * s ** exponent. The other options are those of `fastglove.transform`."""
    dim, exponent, seed = check_svd_settings(dim, transform, exponent, seed)
    counts, resources = as_counts(counts), Resources.resolve(threads, memory, workdir)
    words = len(counts.words)
    columns = min(words, most_columns(transform, options.get("columns")) or words)
    _check_rank(dim, columns)
    needed = counts.nnz * _BYTES_A_CELL + memory_needed(words, columns, dim, 1)
    what = f"an SVD of {counts.nnz:,} cells in {dim} dimensions"
    resources.require(needed, what, "lower dim or max_vocab")
    each = memory_needed(words, columns, dim, 1) - memory_needed(words, columns, dim, 0) + _BUFFERS
    resources = replace(
        resources, threads=resources.threads_within(resources.memory - needed, each)
    )
    meter = Meter(progress, "factorising", None, "passes")
    matrix = reweigh(counts, transform, resources, **options).matrix
    _check_rank(dim, matrix.shape[1])
    if not matrix.nnz:
        raise InputError(f"no cell is above zero after the {transform} transform")
    with one_blas_thread(), Workers(resources.threads) as workers:
        left, values = truncated_svd(matrix, dim, seed, workers, meter)
    meter.finish()
    left[np.diff(matrix.indptr) == 0] = 0  # a word without cells is like no other word
    # A singular vector's sign is arbitrary, and past the matrix's rank so is the vector.
    signs = np.sign(left.max(axis=0) + left.min(axis=0) + np.float32(1e-30))
    scales = np.where(values > 1e-7 * values[0], signs * values**exponent, 0).astype(np.float32)
    return Vectors(counts.words, np.multiply(left, scales, order="C"), counts.vocabulary.text)


def check_svd_settings(
    dim: int = DIM, transform: str = "ppmi", exponent: float | None = None, seed: int = SEED
) -> tuple[int, float, int]:
    default = _EXPONENTS[one_of("transform", transform, TRANSFORMS)]
    return (
        whole_number("dim", dim, 1, MAX_DIM),
        default if exponent is None else real_number("exponent", exponent, 0, 2),
        whole_number("seed", seed, 0),
    )


def _check_rank(dim: int, columns: int) -> None:
    if dim > columns:
        raise SettingError(f"dim is {dim}, but the matrix has only {columns:,} columns: lower dim")
