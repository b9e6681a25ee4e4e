from libc.stdint cimport int32_t, uint32_t

cdef extern from "kernels.h" nogil:
    enum:
        WIDEST
        GROUP
        LOTS
        DOCUMENT_END
        TEXT_END

    ctypedef struct Record:
        uint32_t key
        uint32_t value

    ctypedef struct Windows:
        const int32_t *ids
        const uint32_t *rising
        const uint32_t *falling
        int32_t window, padded_window, both_sides, table_width

    ctypedef struct Sampling:
        float log2_x_max, alpha, log2_threshold, power, epoch
        uint32_t salt
        int32_t skip_diagonal, first_lot, end_lot
        const float *row_scales
        const float *column_scales

    ctypedef struct Visits:
        uint32_t *keys
        float *weights
        float *targets
        uint32_t *group_starts
        int32_t count

    ctypedef struct Scalars:
        float bias, bias_squares, vector_squares, squared_norm

    ctypedef struct Block:
        float *vectors
        float *squares
        Scalars *scalars

    ctypedef struct Rule:
        int32_t stride, dim
        float rate, bias_rate, limit

    ctypedef double (*Update)(
        const Rule *, const Visits *, Block, Block, const char *
    ) noexcept nogil

    ctypedef struct Kernels:
        int32_t lanes
        int32_t (*gather_neighbours)(
            const Windows *, const uint32_t *, int32_t, int32_t, int32_t *, uint32_t *
        ) noexcept nogil
        void (*sample)(const Sampling *, const Record *, int32_t, Visits *) noexcept nogil
        void (*measure_norms)(const Rule *, Block, int32_t) noexcept nogil
        Update learn_squared, measure_squared, learn_logistic, measure_logistic, learn_stanford
        Update sum_contexts
        void (*narrow_products)(
            const char *, size_t, size_t, size_t, const float *, float *
        ) noexcept nogil
        void (*add_rows)(
            const float *, size_t, const int32_t *, size_t, size_t, float *
        ) noexcept nogil
        void (*step_row)(float *, size_t, const float *, float, float *) noexcept nogil


cdef class Simd:
    cdef const Kernels *kernels
    cdef readonly str name
