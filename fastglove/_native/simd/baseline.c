/* 128-bit registers, which every 64-bit CPU has: SSE2 on x86, NEON on Arm. */
#define LANES 4
#include "types.h"

#if defined(__x86_64__)
#include <emmintrin.h>
INLINE floats multiply_add(floats a, floats b, floats c) { return a * b + c; }
INLINE floats minimum(floats a, floats b) { return _mm_min_ps(a, b); }
INLINE floats maximum(floats a, floats b) { return _mm_max_ps(a, b); }
INLINE floats inverse_root(floats x) { return _mm_rsqrt_ps(x); }
INLINE unsigned less_bits(ints a, ints b) { return _mm_movemask_ps((floats)(a < b)); }
#elif defined(__aarch64__)
#include <arm_neon.h>
INLINE floats multiply_add(floats a, floats b, floats c) { return vfmaq_f32(c, a, b); }
INLINE floats minimum(floats a, floats b) { return vminq_f32(a, b); }
INLINE floats maximum(floats a, floats b) { return vmaxq_f32(a, b); }
INLINE floats inverse_root(floats x) {
    floats guess = vrsqrteq_f32(x);
    return guess * vrsqrtsq_f32(x, guess * guess);
}
INLINE unsigned less_bits(ints a, ints b) { return vaddvq_s32((a < b) & (ints){1, 2, 4, 8}); }
#else
#error "fastglove needs an x86-64 or a 64-bit Arm CPU"
#endif

INLINE ints even_lanes(ints a, ints b) { return SHUFFLE(a, b, 0, 2, 4, 6); }
INLINE ints odd_lanes(ints a, ints b) { return SHUFFLE(a, b, 1, 3, 5, 7); }

INLINE floats widen_bytes(const void *x) {
    const int8_t *bytes = x;
    return (floats){bytes[0], bytes[1], bytes[2], bytes[3]};
}

/* A finite half's bits, moved to a float's places, are its value over 2 ** 112. */
INLINE floats widen_halves(const void *x) {
    uint16_t halves[LANES];
    memcpy(halves, x, sizeof halves);
    uints bits = {halves[0], halves[1], halves[2], halves[3]};
    return (floats)((bits & 0x8000) << 16 | (bits & 0x7fff) << 13) * 0x1p112f;
}

INLINE int store_selected(void *target, ints x, unsigned chosen) {
    int count = 0;
    UNROLLED for (int k = 0; k < LANES; k++) {
        int32_t lane = x[k];
        memcpy((char *)target + count * sizeof lane, &lane, sizeof lane);
        count += chosen >> k & 1;
    }
    return count;
}

INLINE floats joined(const quad *parts) { return parts[0]; }
INLINE floats add_quads(const floats *x) { return x[0]; }

#include "loops.h"

const Kernels *baseline_kernels(void) { return &kernels; }
