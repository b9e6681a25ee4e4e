"""Between tiles of records and plain (row, column, count) cells."""

from libc.float cimport FLT_MAX, FLT_MIN
from libc.stdint cimport int32_t, int64_t, uint16_t, uint32_t, uint64_t

import numpy as np

from .dispatch cimport Record
from .hashing cimport mix
from .records cimport as_bits


def inspect_cells(
    const int32_t[:] rows, const int32_t[:] columns, const double[:] values,
    int32_t first_id, uint32_t words,
):
    """The index of the first faulty cell or -1, and a hash in which mirrored cells cancel."""
    cdef Py_ssize_t at, bad = -1
    cdef uint64_t imbalance = 0, mark
    cdef uint32_t row, column
    with nogil:
        for at in range(values.shape[0]):
            row, column = <uint32_t>rows[at] - first_id, <uint32_t>columns[at] - first_id
            if row >= words or column >= words or not (
                FLT_MIN <= values[at] <= FLT_MAX or values[at] == 0
            ):
                bad = at
                break
            mark = mix(<uint64_t>min(row, column) << 32 | max(row, column))
            mark = mix(mark + as_bits(values[at]))
            imbalance += mark * (<int64_t>(row < column) - (row > column)) * (values[at] != 0)
    return bad, imbalance


def file_cells(
    const int32_t[:] rows, const int32_t[:] columns, const double[:] values,
    int32_t first_id, bint one_triangle, const uint32_t[::1] places, Py_ssize_t blocks,
    uint64_t[::1] out, int64_t[::1] starts,
):
    """Group cells that `inspect_cells` passed by stripe and tile. `starts` must be zeros, two
    more than there are tiles; all but the last become the tiles' starts in `out`."""
    cdef Py_ssize_t at, tile, kept = 0
    cdef uint32_t row, column, words = places.shape[0]
    cdef bint is_wanted
    cdef Record *records = <Record *>&out[0]
    cdef uint32_t[::1] tiles = np.empty(values.shape[0] + 1, np.uint32)
    cdef uint64_t[::1] unsorted = np.empty(values.shape[0] + 1, np.uint64)
    cdef Record *found = <Record *>&unsorted[0]
    with nogil:
        for at in range(values.shape[0]):
            row = min(<uint32_t>rows[at] - first_id, words - 1)
            column = min(<uint32_t>columns[at] - first_id, words - 1)
            is_wanted = (values[at] != 0) & (row <= column | -<uint32_t>(not one_triangle))
            row, column = places[row], places[column]
            tiles[kept] = (column >> 16) * blocks + (row >> 16)
            found[kept] = Record(row << 16 | column & 0xffff, as_bits(values[at]))
            kept += is_wanted
        for at in range(kept):
            starts[tiles[at] + 2] += 1
        for tile in range(2, starts.shape[0]):
            starts[tile] += starts[tile - 1]
        for at in range(kept):
            records[starts[tiles[at] + 1]] = found[at]
            starts[tiles[at] + 1] += 1


def deal_to_rows(
    const uint64_t[::1] records,
    const int64_t[::1] starts,
    bint mirrored,
    const int32_t[:, ::1] other_words,
    Py_ssize_t diagonal_tile,
    const uint16_t[::1] ranks,
    uint32_t first_rank,
    int64_t[::1] cursors,
    uint64_t[::1] out,
):
    """Append `other word << 32 | count` to each record's row, or to its column if `mirrored`.

    `cursors` has one entry for each rank from `first_rank` on; other words are passed over, and
    so is the diagonal of `diagonal_tile`. Without `out`, the cursors only count.
    """
    cdef const Record *source = <Record *>&records[0] if records.shape[0] else NULL
    cdef Py_ssize_t tile, at
    cdef uint32_t own, other, rank
    cdef bint write = out is not None
    with nogil:
        for tile in range(starts.shape[0] - 1):
            for at in range(starts[tile], starts[tile + 1]):
                own, other = source[at].key >> 16, source[at].key & 0xffff
                if mirrored:
                    own, other = other, own
                rank = ranks[own] - first_rank
                if rank >= cursors.shape[0] or tile == diagonal_tile and own == other:
                    continue
                if write:
                    out[cursors[rank]] = <uint64_t>other_words[tile, other] << 32 | source[at].value
                cursors[rank] += 1
