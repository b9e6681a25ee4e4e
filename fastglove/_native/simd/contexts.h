/* Summing each word's contexts: the vectors of the words that it meets, by their cells' weights.
 * A block's `squares` hold the sums. */
static double sum_contexts(const Rule *rule, const Visits *visits, Block rows, Block columns,
                           const char *upcoming) {
    const size_t stride = rule->stride;
    const uint32_t *keys = visits->keys;
    for (int32_t at = 0; at < visits->count; at++) {
        const size_t row = (keys[at] >> 16) * stride, column = (keys[at] & 0xffff) * stride;
        const floats weight = splat(visits->weights[at]);
        if (keys[at + WIDEST] >> 16 != keys[at + WIDEST - 1] >> 16) {
            prefetch_row(rows.vectors + (keys[at + WIDEST] >> 16) * stride, stride);
            prefetch_row(rows.squares + (keys[at + WIDEST] >> 16) * stride, stride);
        }
        for (size_t d = 0; d < stride; d += LANES) {
            float *of_row = rows.squares + row + d, *of_column = columns.squares + column + d;
            store(of_row, multiply_add(weight, load(columns.vectors + column + d), load(of_row)));
            store(of_column, multiply_add(weight, load(rows.vectors + row + d), load(of_column)));
        }
    }
    return 0;
}
