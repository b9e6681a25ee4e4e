/* The operations on a batch's cells, which fill one 256-bit register under AVX2 and AVX-512. */
INLINE cells cell_minimum(cells a, cells b) { return _mm256_min_ps(a, b); }
INLINE cells cell_maximum(cells a, cells b) { return _mm256_max_ps(a, b); }
INLINE cells cell_inverse_root(cells x) { return _mm256_rsqrt_ps(x); }

/* The sum of the lanes, in every lane. */
INLINE cells cell_total(cells x) {
    x += _mm256_permute2f128_ps(x, x, 1);
    x += _mm256_permute_ps(x, 0x4e);
    return x + _mm256_permute_ps(x, 0xb1);
}

INLINE float total(floats x) { return cell_total(fold(x))[0]; }

INLINE cells add_pairs(cells a, cells b) {
    return _mm256_blend_ps(a, b, 0xaa) + _mm256_permute_ps(_mm256_blend_ps(b, a, 0xaa), 0xb1);
}

INLINE cells add_fours(const floats *x, int count) {
    cells a = add_pairs(fold(x[0]), fold(x[1])), b = count > 2 ? add_pairs(fold(x[2]), fold(x[3])) : a;
    return _mm256_blend_ps(a, b, 0xcc) + _mm256_shuffle_ps(a, b, 0x4e);
}

/* Lane k is the sum of the lanes of x[k], for k below `count`; the others are finite. */
INLINE cells total_each(const floats *x, int count) {
    cells a = add_fours(x, count), b = count > 4 ? add_fours(x + 4, 4) : a;
    return _mm256_blend_ps(a, b, 0xf0) + _mm256_permute2f128_ps(a, b, 0x21);
}

INLINE CellScalars transposed(cells a, cells b, cells c, cells d) {
    cells ab_low = _mm256_unpacklo_ps(a, b), ab_high = _mm256_unpackhi_ps(a, b);
    cells cd_low = _mm256_unpacklo_ps(c, d), cd_high = _mm256_unpackhi_ps(c, d);
    return (CellScalars){
        _mm256_shuffle_ps(ab_low, cd_low, 0x44), _mm256_shuffle_ps(ab_low, cd_low, 0xee),
        _mm256_shuffle_ps(ab_high, cd_high, 0x44), _mm256_shuffle_ps(ab_high, cd_high, 0xee)};
}

INLINE cells load_two(Scalars *const *words) {
    cells low = _mm256_castps128_ps256(_mm_loadu_ps(&words[0]->bias));
    return _mm256_insertf128_ps(low, _mm_loadu_ps(&words[4]->bias), 1);
}

INLINE CellScalars load_scalars(Scalars *const *words) {
    return transposed(load_two(words), load_two(words + 1), load_two(words + 2), load_two(words + 3));
}

INLINE void store_scalars(Scalars *const *words, CellScalars s, int count) {
    CellScalars t = transposed(s.bias, s.bias_squares, s.vector_squares, s.squared_norm);
    cells pairs[4] = {t.bias, t.bias_squares, t.vector_squares, t.squared_norm};
    UNROLLED for (int k = count - 1; k >= 0; k--)
        _mm_storeu_ps(&words[k]->bias, k < 4 ? _mm256_castps256_ps128(pairs[k & 3])
                                             : _mm256_extractf128_ps(pairs[k & 3], 1));
}
