/* A register as quads of four lanes. Shuffles within them are cheap on every instruction set. */
INLINE quad load_quad(const void *source) {
    quad value;
    memcpy(&value, source, sizeof value);
    return value;
}

/* A register whose quad `q` is loaded from `address`. */
#define FROM_QUADS(q, address)                                                  \
    ({                                                                          \
        quad parts[QUADS];                                                      \
        UNROLLED for (int q = 0; q < QUADS; q++) parts[q] = load_quad(address); \
        joined(parts);                                                          \
    })

/* In each quad, lanes i and j of `a`, and then lanes k and l of `b`. */
#define IN_QUADS(a, b, i, j, k, l) SHUFFLE(a, b, EACH_QUAD(i, j, LANES + k, LANES + l))
#define EACH(x, lane) IN_QUADS(x, x, lane, lane, lane, lane)

INLINE floats add_pairs(floats a, floats b) { return IN_QUADS(a, b, 0, 2, 0, 2) + IN_QUADS(a, b, 1, 3, 1, 3); }

/* Lane k of a quad is the sum of that quad of x[k]. */
INLINE floats total_each(const floats *x) { return add_pairs(add_pairs(x[0], x[1]), add_pairs(x[2], x[3])); }

/* The sum of each quad, in all its lanes. */
INLINE floats quad_totals(floats x) {
    x += IN_QUADS(x, x, 2, 3, 0, 1);
    return x + IN_QUADS(x, x, 1, 0, 3, 2);
}

INLINE float total(floats x) {
    floats copies[QUADS];
    UNROLLED for (int q = 0; q < QUADS; q++) copies[q] = x;
    return quad_totals(add_quads(copies))[0];
}

/* Within each quad, lane i of x[k] becomes lane k of x[i]. */
INLINE void transpose(floats *x) {
    floats ab_low = IN_QUADS(x[0], x[1], 0, 1, 0, 1), ab_high = IN_QUADS(x[0], x[1], 2, 3, 2, 3);
    floats cd_low = IN_QUADS(x[2], x[3], 0, 1, 0, 1), cd_high = IN_QUADS(x[2], x[3], 2, 3, 2, 3);
    x[0] = IN_QUADS(ab_low, cd_low, 0, 2, 0, 2), x[1] = IN_QUADS(ab_low, cd_low, 1, 3, 1, 3);
    x[2] = IN_QUADS(ab_high, cd_high, 0, 2, 0, 2), x[3] = IN_QUADS(ab_high, cd_high, 1, 3, 1, 3);
}
