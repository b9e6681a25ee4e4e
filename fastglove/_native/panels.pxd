"""The product of a sparse matrix with a panel, which is a dense one of a few columns."""

from libc.stdint cimport int32_t, int64_t

from .prefetch cimport prefetch

cdef enum:
    WIDTH = 16  # one cache line a row
    AHEAD = 12

ctypedef fused start_t:
    int32_t
    int64_t

ctypedef fused column_t:
    int32_t
    int64_t


cdef inline void multiply_panel(
    const start_t[::1] starts, const column_t[::1] columns, const float *values,
    const float *scales, const float *panel, float *out, float *back,
) noexcept nogil:
    """With A in CSR form: `out = scales * (A @ panel)`, and `back += A.T @ out`.

    NULL stands for `values` or `scales` of 1, for an `out` or a `back` that is not wanted, or for
    a `panel` whose product `out` already holds; `out` is then only read.
    """
    cdef Py_ssize_t row, at, k, last = columns.shape[0] - 1
    cdef float[WIDTH] total, line
    cdef float value
    cdef float *cells
    for row in range(starts.shape[0] - 1):
        for k in range(WIDTH):
            total[k] = 0 if panel else out[row * WIDTH + k]
        for at in range(starts[row], starts[row + 1] if panel else 0):
            prefetch(panel + <Py_ssize_t>columns[min(at + AHEAD, last)] * WIDTH)
            cells = <float *>panel + <Py_ssize_t>columns[at] * WIDTH
            value = values[at] if values else 1
            for k in range(WIDTH):
                total[k] += value * cells[k]
        for k in range(WIDTH if scales else 0):
            total[k] *= scales[row]
        for k in range(WIDTH if panel and out else 0):
            out[row * WIDTH + k] = total[k]
        for at in range(starts[row], starts[row + 1] if back else 0):
            prefetch(back + <Py_ssize_t>columns[min(at + AHEAD, last)] * WIDTH)
            cells = back + <Py_ssize_t>columns[at] * WIDTH
            value = values[at] if values else 1
            for k in range(WIDTH):
                line[k] = cells[k] + value * total[k]
            for k in range(WIDTH):
                cells[k] = line[k]
