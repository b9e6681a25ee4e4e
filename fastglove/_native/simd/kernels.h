/* What Cython sees of the SIMD loops: their arguments, and one table of them per instruction set. */
#ifndef FASTGLOVE_KERNELS_H
#define FASTGLOVE_KERNELS_H

#include <stddef.h>
#include <stdint.h>

enum {
    WIDEST = 16, /* loops may read or write this many elements past the end of a buffer */
    GROUP = 4,   /* cells of one row that the row-wise rule learns from together */
    LOTS = 256,
    DOCUMENT_END = INT32_MAX,
    TEXT_END = INT32_MAX - 1, /* ends a document too; never in the ids that pairs are counted in */
};

/* A stored cell. The key is `row << 16 | column`, both local to the tile. */
typedef struct {
    uint32_t key;
    uint32_t value; /* a float's bits once finished; see records.pxd for sums in progress */
} Record;

typedef struct {
    const int32_t *ids;      /* with `window + WIDEST` readable ids on both sides */
    const uint32_t *rising;  /* weights by distance 1, 2, ..., padded to a multiple of WIDEST */
    const uint32_t *falling; /* the same, reversed */
    int32_t window, padded_window, both_sides;
    int32_t table_width; /* the id at the position, times this, is added to each neighbour's */
} Windows;

typedef struct {
    float log2_x_max, alpha;
    float log2_threshold, power; /* a lighter cell is visited less often; see sampling.h */
    float epoch;
    uint32_t salt;
    int32_t skip_diagonal;
    int32_t first_lot, end_lot; /* cells fall at random into LOTS lots; only these are visited */
    const float *row_scales, *column_scales; /* a count is multiplied by both, unless NULL */
} Sampling;

typedef struct {
    uint32_t *keys;
    float *weights;
    float *targets; /* log counts; labels for the logistic error */
    uint32_t *group_starts; /* scratch */
    int32_t count;
} Visits;

/* A word's scalars, together so that one load brings them all. */
typedef struct {
    float bias, bias_squares, vector_squares, squared_norm;
} Scalars;

/* The parameters of one block of words. */
typedef struct {
    float *vectors;
    float *squares; /* per coordinate; only Stanford's rule and `sum_contexts` have them */
    Scalars *scalars;
} Block;

typedef struct {
    int32_t stride, dim; /* rows are padded with zeros from `dim` to `stride` floats */
    float rate, bias_rate, limit;
} Rule;

/* Learns from the visits and returns their summed loss. `upcoming` is memory worth prefetching. */
typedef double (*Update)(const Rule *, const Visits *, Block rows, Block columns,
                         const char *upcoming);

typedef struct {
    int32_t lanes;
    int32_t (*gather_neighbours)(const Windows *, const uint32_t *positions, int32_t count,
                                 int32_t last_id, int32_t *ids, uint32_t *weights);
    void (*sample)(const Sampling *, const Record *records, int32_t count, Visits *);
    void (*measure_norms)(const Rule *, Block, int32_t count);
    Update learn_squared, measure_squared, learn_logistic, measure_logistic, learn_stanford;
    Update sum_contexts;
    void (*narrow_products)(const char *rows, size_t width, size_t dim, size_t count,
                            const float *probe, float *out);
    /* Adds up the first `count` of the `listed` rows, and prefetches among the rest. */
    void (*add_rows)(const float *matrix, size_t dim, const int32_t *rows, size_t count,
                     size_t listed, float *sum);
    /* By row-wise AdaGrad, unless `squares` is NULL. WIDEST zeros must follow the gradient. */
    void (*step_row)(float *row, size_t dim, const float *gradient, float rate, float *squares);
} Kernels;

/* Each gives NULL where this CPU cannot run it. */
const Kernels *baseline_kernels(void);
const Kernels *avx2_kernels(void);
const Kernels *avx512_kernels(void);

#endif
