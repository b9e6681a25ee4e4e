/* Every loop, written once over the operations that an instruction set's file defines:
 *
 *   multiply_add, minimum, maximum, inverse_root, less_bits, store_selected, even_lanes, odd_lanes,
 *   widen_bytes, widen_halves, joined (a register from its quads), and add_quads (whose quad q is
 *   the sum of the quads of x[q])
 */
#include "quads.h"

INLINE floats load(const void *source) {
    floats value;
    memcpy(&value, source, sizeof value);
    return value;
}

INLINE void store(void *target, floats value) { memcpy(target, &value, sizeof value); }

INLINE floats splat(float value) { return value - (floats){0}; }

INLINE ints splat_int(int32_t value) { return value - (ints){0}; }

INLINE ints lane_numbers(void) {
    ints lane;
    for (int k = 0; k < LANES; k++) lane[k] = k;
    return lane;
}

INLINE unsigned first_lanes(int count) { return (1u << (count < LANES ? count : LANES)) - 1; }

INLINE float dot_product(const float *a, const float *b, size_t stride) {
    floats sum = load(a) * load(b);
    for (size_t at = LANES; at < stride; at += LANES) sum = multiply_add(load(a + at), load(b + at), sum);
    return total(sum);
}

INLINE void prefetch_row(const float *row, size_t stride) {
    for (size_t at = 0; at < stride; at += 16) __builtin_prefetch(row + at, 1);
}

#include "elementary.h"
#include "windows.h"
#include "sampling.h"
#include "rowwise_rule.h"
#include "stanford_rule.h"
#include "contexts.h"
#include "narrow.h"
#include "pooling.h"

static const Kernels kernels = {
    LANES,         gather_neighbours, sample,         measure_norms,    learn_squared,
    measure_squared, learn_logistic,  measure_logistic, learn_stanford, sum_contexts,
    narrow_products, add_rows,        step_row,
};
