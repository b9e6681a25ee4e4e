/* Register types. The including file defines LANES, and then the operations that loops.h lists. */
#include <string.h>

#include "kernels.h"

typedef float floats __attribute__((vector_size(4 * LANES)));
typedef int32_t ints __attribute__((vector_size(4 * LANES)));
typedef uint32_t uints __attribute__((vector_size(4 * LANES)));
typedef float cells __attribute__((vector_size(4 * BATCH))); /* a lane for each cell of a batch */
typedef int32_t cell_ints __attribute__((vector_size(4 * BATCH)));

#define INLINE static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 8")

#ifdef __clang__
#define SHUFFLE(a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define SHUFFLE(a, b, ...) __builtin_shuffle(a, b, (ints){__VA_ARGS__})
#endif

/* The Scalars of a batch's columns, transposed. */
typedef struct {
    cells bias, bias_squares, vector_squares, squared_norm;
} CellScalars;
