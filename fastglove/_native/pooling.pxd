from libc.stdint cimport int32_t

from .prefetch cimport prefetch

cdef enum:
    AHEAD = 4
    LINE = 16  # floats in a cache line


cdef inline void add_rows(
    const float[:, ::1] matrix, const int32_t[::1] rows, Py_ssize_t at, Py_ssize_t end, float *total
) noexcept nogil:
    """`total` becomes the sum of `matrix[rows[at:end]]`, four rows for each pass over it."""
    cdef Py_ssize_t n, k, dim = matrix.shape[1]
    cdef const float *a
    cdef const float *b
    cdef const float *c
    cdef const float *d
    for k in range(dim):
        total[k] = 0
    while at < end:
        for n in range(at + AHEAD, min(at + AHEAD + 4, end + AHEAD, rows.shape[0])):
            for k in range((dim + LINE - 1) // LINE):
                prefetch(&matrix[rows[n], 0] + k * LINE)
        a = &matrix[rows[at], 0]
        if at + 4 > end:
            for k in range(dim):
                total[k] += a[k]
            at += 1
            continue
        b, c, d = &matrix[rows[at + 1], 0], &matrix[rows[at + 2], 0], &matrix[rows[at + 3], 0]
        for k in range(dim):
            total[k] += (a[k] + b[k]) + (c[k] + d[k])
        at += 4
