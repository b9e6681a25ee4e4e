"""Products of a CSR matrix with a few dense columns, which SciPy does several times slower."""

from libc.stdint cimport int32_t, int64_t

cdef extern from *:
    void __builtin_prefetch(const void *) nogil

cdef enum:
    WIDTH = 16  # one cache line a row
    AHEAD = 12

PANEL_WIDTH = WIDTH

ctypedef fused index_t:
    int32_t
    int64_t


def multiply(
    const index_t[::1] starts,
    const index_t[::1] columns,
    const float[::1] values,
    const float[:, ::1] block,
    float[:, ::1] product,
    float[:, ::1] back,
):
    """For these rows A: `product = A @ block`, and `back += A.T @ product` unless it is None."""
    cdef Py_ssize_t row, at, k, last = columns.shape[0] - 1
    cdef float[WIDTH] total, line
    cdef float value
    cdef const float *source
    cdef float *target
    cdef bint go_back = back is not None
    if block.shape[1] != WIDTH or product.shape[1] != WIDTH or go_back and back.shape[1] != WIDTH:
        raise ValueError(f"blocks have {WIDTH} columns")
    with nogil:
        for row in range(starts.shape[0] - 1):
            for k in range(WIDTH):
                total[k] = 0
            for at in range(starts[row], starts[row + 1]):
                __builtin_prefetch(&block[columns[min(at + AHEAD, last)], 0])
                source, value = &block[columns[at], 0], values[at]
                for k in range(WIDTH):
                    total[k] += value * source[k]
            for k in range(WIDTH):
                product[row, k] = total[k]
            if go_back:
                for at in range(starts[row], starts[row + 1]):
                    __builtin_prefetch(&back[columns[min(at + AHEAD, last)], 0])
                    target, value = &back[columns[at], 0], values[at]
                    for k in range(WIDTH):
                        line[k] = target[k] + value * total[k]
                    for k in range(WIDTH):
                        target[k] = line[k]
