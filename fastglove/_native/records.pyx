"""Sorting, adding and checking records. Python holds each record as one uint64."""

from libc.float cimport FLT_MAX, FLT_MIN
from libc.math cimport log2
from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t
from libc.string cimport memset

import numpy as np

from .dispatch cimport Record


cdef inline Record *pointer(const uint64_t[::1] records) noexcept nogil:
    return <Record *>&records[0] if records.shape[0] else NULL


cdef inline void to_cursors(uint32_t *counts, Py_ssize_t length) noexcept nogil:
    cdef uint32_t total = 0
    cdef Py_ssize_t at
    for at in range(length):
        counts[at], total = total, total + counts[at]


cdef inline void distribute(
    const Record *source, Py_ssize_t count, int shift, uint32_t *cursors, Record *target
) noexcept nogil:
    cdef Py_ssize_t at
    cdef uint32_t digit
    for at in range(count):
        digit = source[at].key >> shift & 0xffff
        target[cursors[digit]] = source[at]
        cursors[digit] += 1


cdef Py_ssize_t add_parts(
    const Record *ordered, Py_ssize_t count, double unit, Record *out
) noexcept nogil:
    """Add up equal keys. The sums become floats, in `unit`s, or stay exact if `unit` is 0."""
    cdef Py_ssize_t at, last = -1
    cdef uint64_t total = 0, previous = <uint64_t>-1
    cdef uint32_t key
    cdef bint fresh
    for at in range(count):
        key = ordered[at].key
        fresh = key != previous
        if unit == 0 and fresh and total >> PART_BITS:
            last += 1
            out[last] = Record(previous, upper_part(total))
        total = (total & (<uint64_t>fresh - 1)) + part_value(ordered[at].value)
        last += fresh
        out[last] = Record(key, as_bits(<int64_t>total * unit) if unit else total & PART_MASK)
        previous = key
    if unit == 0 and total >> PART_BITS:
        last += 1
        out[last] = Record(previous, upper_part(total))
    return last + 1


cdef Py_ssize_t add_floats(const Record *ordered, Py_ssize_t count, Record *out) noexcept nogil:
    cdef Py_ssize_t at, last = -1
    cdef uint64_t previous = <uint64_t>-1
    cdef uint32_t key
    cdef double total = 0
    cdef bint fresh
    for at in range(count):
        key = ordered[at].key
        fresh = key != previous
        total = total * (not fresh) + as_float(ordered[at].value)
        last += fresh
        out[last] = Record(key, as_bits(total))
        previous = key
    return last + 1


def combine(
    const uint64_t[::1] records,
    const int64_t[:, ::1] part_starts,
    Py_ssize_t block_size,
    bint floats,
    double unit,
    uint64_t[::1] scratch,
    uint64_t[::1] out,
    int64_t[::1] out_starts,
):
    """Sort and add up each tile's records from several parts, in any order within a part.

    Part p holds tile t at `records[part_starts[p, t]:part_starts[p, t + 1]]`. `scratch` must
    hold the largest tile of all parts together. See `add_parts` for `unit`.
    """
    cdef uint32_t[::1] counts = np.empty(2 * block_size, np.uint32)
    cdef uint32_t *by_row = &counts[0]
    cdef uint32_t *by_column = &counts[block_size]
    cdef const Record *source = pointer(records)
    cdef Record *spare = pointer(scratch)
    cdef Record *target
    cdef Py_ssize_t tile, part, at, count, first, parts = part_starts.shape[0]
    cdef uint32_t column, previous
    cdef bint unordered
    with nogil:
        out_starts[0] = 0
        for tile in range(part_starts.shape[1] - 1):
            count = 0
            for part in range(parts):
                count += part_starts[part, tile + 1] - part_starts[part, tile]
            out_starts[tile + 1] = out_starts[tile]
            if count == 0:
                continue
            if count > scratch.shape[0] or out_starts[tile] + count > out.shape[0]:
                raise ValueError("the buffers do not fit the tile")
            target = pointer(out) + out_starts[tile]
            memset(by_row, 0, 2 * block_size * sizeof(uint32_t))
            unordered, previous = parts > 1, 0
            for part in range(parts):
                for at in range(part_starts[part, tile], part_starts[part, tile + 1]):
                    column = source[at].key & 0xffff
                    by_row[source[at].key >> 16] += 1
                    unordered |= column < previous
                    previous = column
            to_cursors(by_row, block_size)
            if unordered:
                for part in range(parts):
                    for at in range(part_starts[part, tile], part_starts[part, tile + 1]):
                        by_column[source[at].key & 0xffff] += 1
                to_cursors(by_column, block_size)
                for part in range(parts):
                    first = part_starts[part, tile]
                    distribute(
                        source + first, part_starts[part, tile + 1] - first, 0, by_column, target
                    )
                distribute(target, count, 16, by_row, spare)
            else:
                distribute(source + part_starts[0, tile], count, 16, by_row, spare)
            if floats:
                out_starts[tile + 1] += add_floats(spare, count, target)
            else:
                out_starts[tile + 1] += add_parts(spare, count, unit, target)


def first_invalid(const uint64_t[::1] records, const int64_t[::1] starts,
                  const int32_t[:, ::1] row_words, const int32_t[::1] column_words):
    """The index of the first record that training could not trust, or -1."""
    cdef const Record *source = pointer(records)
    cdef Py_ssize_t tile, at, found = -1
    cdef uint32_t key, size = column_words.shape[0]
    with nogil:
        for tile in range(starts.shape[0] - 1):
            for at in range(starts[tile], starts[tile + 1]):
                key = source[at].key
                if (
                    key >> 16 >= size
                    or key & 0xffff >= size
                    or (row_words[tile, key >> 16] | column_words[key & 0xffff]) < 0
                    or not FLT_MIN <= as_float(source[at].value) <= FLT_MAX
                    or at > starts[tile] and key <= source[at - 1].key
                ) and found < 0:
                    found = at
    return found


def add_weights(
    const uint64_t[::1] records,
    const int64_t[::1] starts,
    double x_max,
    float alpha,
    const float[:, ::1] row_scales,
    const float[::1] column_scales,
    double[:, ::1] by_row,
    double[::1] by_column,
):
    """Add each record's weight, min(1, count / x_max) ** alpha, to its row and its column.

    A count is first multiplied by the scales of its row and its column.
    Returns the sum of each weight * log2(count) ** 2. All is right to a few percent only,
    since a float's bits serve as its logarithm.
    """
    cdef const Record *source = pointer(records)
    cdef Py_ssize_t tile, at
    cdef int64_t one = 127 << 23, level, slope = <int64_t>(alpha * 65536)
    cdef int64_t top = <int64_t>(log2(x_max) * (1 << 23))
    cdef uint32_t row, column
    cdef float weight, row_weight, row_squares, scale, count
    cdef double squares = 0
    with nogil:
        for tile in range(starts.shape[0] - 1):
            at = starts[tile]
            while at < starts[tile + 1]:
                row, row_weight, row_squares = source[at].key >> 16, 0, 0
                scale = row_scales[tile, row]
                while at < starts[tile + 1] and source[at].key >> 16 == row:
                    column = source[at].key & 0xffff
                    count = as_float(source[at].value) * scale * column_scales[column]
                    level = as_bits(count) - one
                    weight = as_float(max(one + (min(level - top, 0) * slope >> 16), 27 << 23))
                    by_column[column] += weight
                    row_weight += weight
                    row_squares += weight * <float>(level * level)
                    at += 1
                by_row[tile, row] += row_weight
                squares += row_squares / <double>(1ULL << 46)
    return squares


def add_counts(
    const uint64_t[::1] records,
    const int64_t[::1] starts,
    double[:, ::1] by_row,
    double[::1] by_column,
):
    """Add each record's count to its row and its column."""
    cdef const Record *source = pointer(records)
    cdef Py_ssize_t tile, at
    cdef uint32_t row
    cdef double total
    with nogil:
        for tile in range(starts.shape[0] - 1):
            at = starts[tile]
            while at < starts[tile + 1]:
                row, total = source[at].key >> 16, 0
                while at < starts[tile + 1] and source[at].key >> 16 == row:
                    total += as_float(source[at].value)
                    by_column[source[at].key & 0xffff] += as_float(source[at].value)
                    at += 1
                by_row[tile, row] += total
