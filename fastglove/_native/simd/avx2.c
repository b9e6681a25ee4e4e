#include "kernels.h"

#ifdef __x86_64__
#include <immintrin.h>
#include <string.h>

#ifdef __clang__
#pragma clang attribute push(__attribute__((target("avx2,fma,bmi2,f16c"))), apply_to = function)
#else
#pragma GCC push_options
#pragma GCC target("avx2,fma,bmi2,f16c")
#endif

#define LANES 8
#include "types.h"

INLINE floats multiply_add(floats a, floats b, floats c) { return _mm256_fmadd_ps(a, b, c); }
INLINE floats minimum(floats a, floats b) { return _mm256_min_ps(a, b); }
INLINE floats maximum(floats a, floats b) { return _mm256_max_ps(a, b); }
INLINE floats inverse_root(floats x) { return _mm256_rsqrt_ps(x); }
INLINE unsigned less_bits(ints a, ints b) { return _mm256_movemask_ps((floats)(a < b)); }
INLINE ints even_lanes(ints a, ints b) { return SHUFFLE(a, b, 0, 2, 4, 6, 8, 10, 12, 14); }
INLINE ints odd_lanes(ints a, ints b) { return SHUFFLE(a, b, 1, 3, 5, 7, 9, 11, 13, 15); }

INLINE floats widen_halves(const void *x) { return _mm256_cvtph_ps(_mm_loadu_si128(x)); }
INLINE floats widen_bytes(const void *x) { return _mm256_cvtepi32_ps(_mm256_cvtepi8_epi32(_mm_loadl_epi64(x))); }

INLINE int store_selected(void *target, ints x, unsigned chosen) {
    /* For each four bits, the positions of the set ones, a byte each. */
    static const uint32_t set_bits[16] = {0x0, 0x0,   0x1,   0x100,   0x2,   0x200,   0x201,   0x20100,
                                          0x3, 0x300, 0x301, 0x30100, 0x302, 0x30200, 0x30201, 0x3020100};
    uint64_t upper = set_bits[chosen >> 4] + 0x04040404u;
    uint64_t lanes = set_bits[chosen & 15] | upper << 8 * __builtin_popcount(chosen & 15);
    __m256i order = _mm256_cvtepu8_epi32(_mm_cvtsi64_si128(lanes));
    _mm256_storeu_si256(target, _mm256_permutevar8x32_epi32((__m256i)x, order));
    return __builtin_popcount(chosen);
}

INLINE floats joined(const quad *parts) { return _mm256_set_m128(parts[1], parts[0]); }

INLINE floats add_quads(const floats *x) {
    return _mm256_blend_ps(x[0], x[1], 0xf0) + _mm256_permute2f128_ps(x[0], x[1], 0x21);
}

#include "loops.h"

#ifdef __clang__
#pragma clang attribute pop
#else
#pragma GCC pop_options
#endif

const Kernels *avx2_kernels(void) {
    int runs = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
    return runs && __builtin_cpu_supports("bmi2") ? &kernels : NULL;
}
#else
const Kernels *avx2_kernels(void) { return NULL; }
#endif
