"""Sums of listed rows of a matrix: a document's words, or a word's n-grams."""

from libc.stdint cimport int32_t, int64_t

import numpy as np

cdef extern from *:
    void __builtin_prefetch(const void *) nogil

cdef enum:
    AHEAD = 6
    LINE = 16  # floats in a cache line


def sum_rows(const float[:, ::1] matrix, const int32_t[::1] rows, const int64_t[::1] starts):
    """Row n is the sum of `matrix[rows[starts[n]:starts[n + 1]]]`, added up in float64."""
    cdef Py_ssize_t n, at, k, line, dim = matrix.shape[1], last = rows.shape[0] - 1
    if last >= 0 and not 0 <= np.min(rows) <= np.max(rows) < matrix.shape[0]:
        raise IndexError("a row is out of range")
    result = np.empty((starts.shape[0] - 1, dim), np.float32)
    cdef float[:, ::1] sums = result
    cdef double[::1] space = np.empty(dim)
    cdef double *total = &space[0]
    cdef const float *row
    with nogil:
        for n in range(sums.shape[0]):
            for k in range(dim):
                total[k] = 0
            for at in range(starts[n], starts[n + 1]):
                row = &matrix[rows[min(at + AHEAD, last)], 0]
                for line in range((dim + LINE - 1) // LINE):
                    __builtin_prefetch(row + line * LINE)
                row = &matrix[rows[at], 0]
                for k in range(dim):
                    total[k] += row[k]
            for k in range(dim):
                sums[n, k] = total[k]
    return result
