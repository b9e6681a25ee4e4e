/* Register types. The including file defines LANES, and then the operations that loops.h lists. */
#include <string.h>

#include "kernels.h"

typedef float floats __attribute__((vector_size(4 * LANES)));
typedef int32_t ints __attribute__((vector_size(4 * LANES)));
typedef uint32_t uints __attribute__((vector_size(4 * LANES)));
typedef float quad __attribute__((vector_size(16)));
enum { QUADS = LANES / 4 };

#define INLINE static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 8")

#ifdef __clang__
#define SHUFFLE(a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define SHUFFLE(a, b, ...) __builtin_shuffle(a, b, (ints){__VA_ARGS__})
#endif

/* The same four lane numbers for each quad. */
#define QUAD_AT(at, i, j, k, l) at + i, at + j, at + k, at + l
#if LANES == 4
#define EACH_QUAD(...) __VA_ARGS__
#elif LANES == 8
#define EACH_QUAD(...) __VA_ARGS__, QUAD_AT(4, __VA_ARGS__)
#else
#define EACH_QUAD(...) __VA_ARGS__, QUAD_AT(4, __VA_ARGS__), QUAD_AT(8, __VA_ARGS__), QUAD_AT(12, __VA_ARGS__)
#endif
