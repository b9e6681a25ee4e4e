"""Sums of listed rows of a matrix: a document's words, or a word's n-grams."""

from libc.stdint cimport int32_t, int64_t

import numpy as np

from .dispatch cimport Simd

cdef enum:
    SHORT = 64  # so few rows lose next to nothing in float32


def sum_rows(
    Simd simd, const float[:, ::1] matrix, const int32_t[::1] rows, const int64_t[::1] starts
):
    cdef Py_ssize_t n, at, k, count, dim = matrix.shape[1], listed = rows.shape[0]
    if listed and not 0 <= np.min(rows) <= np.max(rows) < matrix.shape[0]:
        raise IndexError("a row is out of range")
    result = np.empty((starts.shape[0] - 1, dim), np.float32)
    cdef float[:, ::1] sums = result
    cdef double[::1] total = np.zeros(dim)
    cdef bint is_long
    with nogil:
        for n in range(sums.shape[0]):
            at = starts[n]
            is_long = starts[n + 1] - at > SHORT
            if at == starts[n + 1]:
                sums[n, :] = 0
            while at < starts[n + 1]:
                count = min(SHORT, starts[n + 1] - at)
                simd.kernels.add_rows(
                    &matrix[0, 0], dim, &rows[at], count, listed - at, &sums[n, 0]
                )
                for k in range(dim if is_long else 0):
                    total[k] += sums[n, k]
                at += count
            for k in range(dim if is_long else 0):
                sums[n, k], total[k] = total[k], 0
    return result
