#include "kernels.h"

#ifdef __x86_64__
#include <immintrin.h>
#include <string.h>

#ifdef __clang__
#pragma clang attribute push(__attribute__((target("avx512f,avx512dq,avx512vl,fma,bmi2"))), apply_to = function)
#else
#pragma GCC push_options
#pragma GCC target("avx512f,avx512dq,avx512vl,fma,bmi2")
#endif

#define LANES 16
#include "types.h"

INLINE floats multiply_add(floats a, floats b, floats c) { return _mm512_fmadd_ps(a, b, c); }
INLINE floats minimum(floats a, floats b) { return _mm512_min_ps(a, b); }
INLINE floats maximum(floats a, floats b) { return _mm512_max_ps(a, b); }
INLINE floats inverse_root(floats x) { return _mm512_rsqrt14_ps(x); }
INLINE unsigned less_bits(ints a, ints b) { return _mm512_cmplt_epi32_mask((__m512i)a, (__m512i)b); }

INLINE ints even_lanes(ints a, ints b) {
    return SHUFFLE(a, b, 0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30);
}

INLINE ints odd_lanes(ints a, ints b) {
    return SHUFFLE(a, b, 1, 3, 5, 7, 9, 11, 13, 15, 17, 19, 21, 23, 25, 27, 29, 31);
}

INLINE floats widen_halves(const void *x) { return _mm512_cvtph_ps(_mm256_loadu_si256(x)); }
INLINE floats widen_bytes(const void *x) { return _mm512_cvtepi32_ps(_mm512_cvtepi8_epi32(_mm_loadu_si128(x))); }

INLINE int store_selected(void *target, ints x, unsigned chosen) {
    _mm512_storeu_si512(target, _mm512_mask_compress_epi32((__m512i)x, chosen, (__m512i)x));
    return __builtin_popcount(chosen);
}

INLINE floats joined(const quad *parts) {
    floats x = _mm512_mask_broadcast_f32x4(_mm512_broadcast_f32x4(parts[0]), 0x00f0, parts[1]);
    return _mm512_mask_broadcast_f32x4(_mm512_mask_broadcast_f32x4(x, 0x0f00, parts[2]), 0xf000, parts[3]);
}

INLINE floats add_halves(floats a, floats b) { return _mm512_shuffle_f32x4(a, b, 0x88) + _mm512_shuffle_f32x4(a, b, 0xdd); }
INLINE floats add_quads(const floats *x) { return add_halves(add_halves(x[0], x[1]), add_halves(x[2], x[3])); }

#include "loops.h"

#ifdef __clang__
#pragma clang attribute pop
#else
#pragma GCC pop_options
#endif

const Kernels *avx512_kernels(void) {
    int runs = __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
    return runs && avx2_kernels() ? &kernels : NULL;
}
#else
const Kernels *avx512_kernels(void) { return NULL; }
#endif
