"""Reweighting a matrix of counts. Every transform keeps it sparse."""

import os
from collections.abc import Callable, Iterable
from dataclasses import fields
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse
from numpy.typing import NDArray

from fastglove._runtime.errors import InputError, SettingError
from fastglove._runtime.resources import Memory, Resources, StrPath
from fastglove._runtime.threads import Workers, ranges_within
from fastglove.counts.cooccurrences import Cooccurrences
from fastglove.settings import SpectralSettings, documented, pick
from fastglove.store.matrices import to_csr
from fastglove.text.word_lists import check_stop_words

_CELLS_AT_ONCE = 1 << 16

Numbers = NDArray[Any]
Formula = Callable[[Numbers, Numbers, Numbers], Numbers]  # of counts, their rows and columns


class Transformed(NamedTuple):
    matrix: scipy.sparse.csr_array
    columns: NDArray[np.intp]  # the word of each column


def as_counts(counts: Cooccurrences | StrPath) -> Cooccurrences:
    if isinstance(counts, str | os.PathLike):
        return Cooccurrences.load(counts)
    if not isinstance(counts, Cooccurrences):
        raise InputError(f"expected Cooccurrences, as fastglove.count gives, not {counts!r:.40}")
    return counts


@documented
def transform(
    counts: Cooccurrences | StrPath,
    name: str,
    *,
    threads: int | None = None,
    memory: Memory = None,
    **options: Any,
) -> scipy.sparse.csr_array:
    """The reweighted counts, with a row for each word. Columns stay in the order of their words.

    Args:
        counts: Counts, or their folder.
        name: "ppmi", "coals", "log" (of 1 + X) or "count".
        options: `cap` (on a count); `stop_words` and `drop_top` (columns to leave out: these
            words, and this many of the most frequent); `columns` (how many of the most frequent
            others to keep); and PPMI's `smoothing` and `shift`.
    """
    reweighing = Reweighing(name, **options)
    return reweighing.apply(as_counts(counts), Resources.resolve(threads, memory)).matrix


class Reweighing:
    """A transform with its options, checked and with its own defaults filled in."""

    def __init__(self, name: str, stop_words: Iterable[str] = (), **options: Any) -> None:
        if unknown := options.keys() - {each.name for each in fields(SpectralSettings)}:
            raise SettingError(f"a transform has no option {min(unknown)!r}")
        self.settings = settings = SpectralSettings(
            **pick(SpectralSettings, options), transform=name
        )
        self.kind, self._stop_words = TRANSFORMS[name], check_stop_words(stop_words)
        self.columns = settings.columns or self.kind.columns
        self.exponent = self.kind.exponent if settings.exponent is None else settings.exponent

    def apply(self, counts: Cooccurrences, resources: Resources) -> Transformed:
        settings, frequencies = self.settings, counts.vocabulary.counts
        matrix = to_csr(counts.store, counts.nnz, resources)
        with Workers(resources.threads) as workers:
            sizes = _margins(matrix, workers)[1] if frequencies is None else frequencies
            ranked = np.argsort(-sizes, kind="stable")[settings.drop_top :]
            stop_ids = [i for i in map(counts.vocabulary.find, self._stop_words) if i is not None]
            kept = np.sort(ranked[~np.isin(ranked, stop_ids)][: self.columns])
            if not len(kept):
                raise SettingError("no column is left: drop fewer words")
            if len(kept) < matrix.shape[1]:
                matrix = _rewrite(matrix, lambda x, *_: x, workers, kept)
            if settings.cap is not None:
                np.minimum(matrix.data, settings.cap, out=matrix.data)
            if self.kind.formula is not None:
                formula = self.kind.formula(*_margins(matrix, workers), settings)
                matrix = _rewrite(matrix, formula, workers)
        return Transformed(matrix, kept)


def _ppmi(row_sums: Numbers, column_sums: Numbers, settings: SpectralSettings) -> Formula:
    smoothed = np.where(column_sums > 0, column_sums**settings.smoothing, 0)
    scaled_rows = row_sums * (settings.shift / (smoothed.sum() or 1))
    return lambda x, rows, columns: np.log(x / (scaled_rows[rows] * smoothed[columns]))


def _coals(row_sums: Numbers, column_sums: Numbers, settings: SpectralSettings) -> Formula:
    total = row_sums.sum()

    def formula(x: Numbers, rows: Numbers, columns: Numbers) -> Numbers:
        r, c = row_sums[rows], column_sums[columns]
        spread = np.sqrt(np.maximum(r * (total - r) * c * (total - c), 0))
        excess = np.maximum(total * x - r * c, 0)
        roots: Numbers = np.sqrt(np.divide(excess, spread, np.zeros_like(r), where=spread > 0))
        return roots

    return formula


class Kind(NamedTuple):
    formula: Callable[[Numbers, Numbers, SpectralSettings], Formula] | None
    columns: int | None
    exponent: float  # of the singular values
    counting: dict[str, Any]  # what text is counted with, unless told otherwise
    correlates: bool = False  # whether explicit vectors are compared by correlation


TRANSFORMS = {
    "ppmi": Kind(_ppmi, None, 0.5, {}),  # Levy, Goldberg and Dagan
    "coals": Kind(_coals, 14_000, 0, {"window": 4, "weighting": "linear"}, True),  # Rohde et al.
    "log": Kind(lambda *_: lambda x, *_: np.log1p(x), 10_000, 1, {}),  # the GloVe paper's SVD-L
    "count": Kind(None, 10_000, 1, {}),  # and its SVD
}


def row_batches(matrix: scipy.sparse.csr_array, cells: int = _CELLS_AT_ONCE) -> list[slice]:
    return [slice(*batch) for batch in ranges_within(matrix.indptr, cells)]


def _cells(matrix: scipy.sparse.csr_array, at: slice) -> tuple[Numbers, Numbers, Numbers]:
    starts = matrix.indptr[at.start : at.stop + 1]
    rows = np.repeat(np.arange(at.start, at.stop), np.diff(starts))
    values, columns = (array[starts[0] : starts[-1]] for array in (matrix.data, matrix.indices))
    return values.astype(np.float64), rows, columns.astype(np.intp)


def _margins(matrix: scipy.sparse.csr_array, workers: Workers) -> tuple[Numbers, Numbers]:
    """Row and column sums in float64, without a float64 copy of the matrix."""
    row_sums, column_sums = map(np.zeros, matrix.shape)

    def add(at: slice) -> Numbers:
        values, rows, columns = _cells(matrix, at)
        row_sums[at] = np.bincount(rows - at.start, values, at.stop - at.start)
        return np.bincount(columns, values, len(column_sums))

    for part in workers.map(add, row_batches(matrix, max(_CELLS_AT_ONCE, 4 * len(column_sums)))):
        column_sums += part
    return row_sums, column_sums


def _rewrite(
    matrix: scipy.sparse.csr_array,
    formula: Formula,
    workers: Workers,
    kept: NDArray[np.intp] | None = None,
) -> scipy.sparse.csr_array:
    """The positive results of `formula` in the `kept` columns, written over the matrix's arrays."""
    kept = np.arange(matrix.shape[1]) if kept is None else kept
    new_column = np.full(matrix.shape[1], -1, matrix.indices.dtype)
    new_column[kept] = np.arange(len(kept))
    starts = np.zeros_like(matrix.indptr)

    def compute(at: slice) -> tuple[Numbers, Numbers]:
        values, rows, columns = _cells(matrix, at)
        values, columns = formula(values, rows, columns).astype(np.float32), new_column[columns]
        wanted = np.flatnonzero((values > 0) & (columns >= 0))
        old_starts = matrix.indptr[at.start : at.stop + 1]
        starts[1:][at] = np.diff(wanted.searchsorted(old_starts - old_starts[0]))
        return values[wanted], columns[wanted]

    filled = 0
    for values, columns in workers.map(compute, row_batches(matrix)):
        at = slice(filled, filled := filled + len(values))
        matrix.data[at], matrix.indices[at] = values, columns
    arrays = matrix.data[:filled], matrix.indices[:filled], starts.cumsum(dtype=starts.dtype)
    return scipy.sparse.csr_array(arrays, (matrix.shape[0], len(kept)))
