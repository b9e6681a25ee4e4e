/* Logarithms and powers to about float precision. */
#define LN_2 0.69314718f

/* For positive normal x: the series of atanh, around a mantissa in [0.71, 1.41). */
INLINE floats logarithm_2(floats x) {
    ints exponent = ((ints)x - 0x3f3504f3) >> 23;
    floats mantissa = (floats)((ints)x - exponent * (1 << 23));
    floats z = (mantissa - 1.0f) / (mantissa + 1.0f), zz = z * z;
    floats series = 2.8853901f + zz * (0.96179670f + zz * (0.57707802f + zz * 0.42f));
    return __builtin_convertvector(exponent, floats) + z * series;
}

/* For |x| <= 126. Adding 1.5 * 2^23 leaves the nearest integer in the low bits. */
INLINE floats power_of_2(floats x) {
    floats shifted = x + 12582912.0f, r = x - (shifted - 12582912.0f), rr = r * r;
    floats series = (1.0f + r * LN_2) + rr * ((0.24022210f + r * 0.05550327f) + rr * (0.00967077f + r * 0.00134004f));
    return series * (floats)((((ints)shifted + 127) & 0xff) << 23);
}
