/* Stanford's rule: AdaGrad with an accumulator for each coordinate, one record at a time.
 *
 * Records are taken alternately from the two halves of the visits, so that neighbours rarely share
 * a word. Where they do not, the next dot product is started before this record's update.
 */
INLINE int32_t alternate(int32_t n, int32_t count) { return n / 2 + (n & 1) * ((count + 1) / 2); }

INLINE float score(size_t stride, uint32_t key, Block rows, Block columns) {
    size_t i = key >> 16, j = key & 0xffff;
    return dot_product(rows.vectors + i * stride, columns.vectors + j * stride, stride) +
           (rows.scalars[i].bias + columns.scalars[j].bias);
}

INLINE void move(float *vector, float *squares, floats own, floats step) {
    floats sum = load(squares);
    store(vector, multiply_add(-step, inverse_root(sum), own));
    store(squares, multiply_add(step, step, sum));
}

INLINE void move_bias(Scalars *word, float gradient) {
    word->bias -= gradient / __builtin_sqrtf(word->bias_squares);
    word->bias_squares += gradient * gradient;
}

static double learn_stanford(const Rule *rule, const Visits *all, Block rows, Block columns,
                             const char *upcoming) {
    const Visits visits = *all;
    const size_t stride = rule->stride;
    const float rate = rule->rate;
    const floats high = splat(rate * rule->limit), low = -high;
    if (visits.count == 0) return 0;

    double loss = 0;
    float next_score = score(stride, visits.keys[0], rows, columns);
    for (int32_t n = 0; n < visits.count; n++) {
        int32_t at = alternate(n, visits.count);
        uint32_t key = visits.keys[at];
        uint32_t next = n + 1 < visits.count ? visits.keys[alternate(n + 1, visits.count)] : key;
        uint32_t later = n + 4 < visits.count ? visits.keys[at + 2] : key;
        float error = next_score - visits.targets[at], gradient = visits.weights[at] * error;
        loss += 0.5f * gradient * error;
        int independent = (key ^ next) >> 16 && (key ^ next) & 0xffff;
        if (independent) next_score = score(stride, next, rows, columns);
        if ((key ^ later) >> 16) {
            prefetch_row(rows.vectors + (size_t)(later >> 16) * stride, stride);
            prefetch_row(rows.squares + (size_t)(later >> 16) * stride, stride);
        }
        __builtin_prefetch(upcoming + n * sizeof(Record), 0, 2);

        size_t i = key >> 16, j = key & 0xffff, ahead = (size_t)(later & 0xffff) * stride;
        float *row = rows.vectors + i * stride, *row_squares = rows.squares + i * stride;
        float *column = columns.vectors + j * stride, *column_squares = columns.squares + j * stride;
        floats scale = splat(rate * gradient);
        for (size_t d = 0; d < stride; d += LANES) {
            __builtin_prefetch(columns.vectors + ahead + d, 1);
            __builtin_prefetch(columns.squares + ahead + d, 1);
            floats w = load(row + d), c = load(column + d);
            move(row + d, row_squares + d, w, minimum(high, maximum(low, scale * c)));
            move(column + d, column_squares + d, c, minimum(high, maximum(low, scale * w)));
        }
        move_bias(rows.scalars + i, gradient);
        move_bias(columns.scalars + j, gradient);
        if (!independent) next_score = score(stride, next, rows, columns);
    }
    return loss;
}
