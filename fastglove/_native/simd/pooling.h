/* Sums of listed rows of a matrix, and a step along one. Every variant's sums have the same bits. */
enum { ROWS_AHEAD = 8, REGISTERS = 8 };

/* As many columns as `registers` hold, from the first of `matrix`. */
INLINE void add_columns(const float *matrix, size_t dim, const int32_t *rows, size_t count,
                        size_t listed, float *sum, size_t registers) {
    floats sums[REGISTERS] = {0};
    for (size_t n = 0; n < count; n++) {
        const float *row = matrix + rows[n] * dim;
        const float *soon = matrix + rows[n + ROWS_AHEAD < listed ? n + ROWS_AHEAD : n] * dim;
        UNROLLED for (size_t at = 0; at < registers * LANES; at += 16) __builtin_prefetch(soon + at);
        UNROLLED for (size_t k = 0; k < registers; k++) sums[k] += load(row + k * LANES);
    }
    UNROLLED for (size_t k = 0; k < registers; k++) store(sum + k * LANES, sums[k]);
}

static void add_rows(const float *matrix, size_t dim, const int32_t *rows, size_t count,
                     size_t listed, float *sum) {
    size_t at = 0;
    for (; at + REGISTERS * LANES <= dim; at += REGISTERS * LANES)
        add_columns(matrix + at, dim, rows, count, listed, sum + at, REGISTERS);
    for (; at + LANES <= dim; at += LANES)
        add_columns(matrix + at, dim, rows, count, listed, sum + at, 1);
    for (; at < dim; at++) {
        float column = 0;
        for (size_t n = 0; n < count; n++) column += matrix[rows[n] * dim + at];
        sum[at] = column;
    }
}

static void step_row(float *row, size_t dim, const float *gradient, float rate, float *squares) {
    if (squares) rate /= __builtin_sqrtf(*squares += dot_product(gradient, gradient, dim));
    for (size_t at = 0; at < dim; at++) row[at] += rate * gradient[at];
}
