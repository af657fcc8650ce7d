// One work-item computes COLUMNS elements of a complex product that has one row. It goes through `b` once,
// row by row, and keeps apart what the real and the imaginary parts of `a` contribute.
#define IN_A_VECTOR (LANES / 2)
#define TILE_ACROSS tile
#define TILE_DOWN 0
#define load_terms(pointer) load_vector(0, (__global const lane_t *)(pointer))
// The rows of `b` that are read side by side.
#define LINES 4

typedef union {
    vector_t vectors[COLUMNS / IN_A_VECTOR];
    sum_t columns[COLUMNS];
} row_t;

// Adds the terms of `count` rows from `k` to `sums`.
#define ADD_ROWS(count)                                                                           \
    {                                                                                             \
        __global const stored_factor_t *from = b + k * plan.b_depth_stride;                       \
        sum_t factors[count];                                                                     \
        UNROLL for (uint i = 0; i < count; i++)                                                   \
            factors[i] = load_term(a, (k + i) * plan.a_depth_stride);                             \
        ROLLED for (uint v = 0; v < vectors; v++) {                                               \
            vector_t by_real = 0, by_imaginary = 0;                                               \
            UNROLL for (uint i = 0; i < count; i++) {                                             \
                const vector_t terms = load_terms(from + i * plan.b_depth_stride + v * IN_A_VECTOR); \
                by_real += factors[i].x * terms;                                                  \
                by_imaginary += factors[i].y * terms;                                             \
            }                                                                                     \
            sums.vectors[v] += by_real + turned(by_imaginary);                                    \
        }                                                                                         \
        ROLLED for (long j = vectors * IN_A_VECTOR; j < columns; j++) {                           \
            sum_t sum = 0;                                                                        \
            UNROLL for (uint i = 0; i < count; i++)                                               \
                sum = multiply_add(load_term(from, i * plan.b_depth_stride + j * plan.b_stride), factors[i], sum); \
            sums.columns[j] += sum;                                                               \
        }                                                                                         \
    }

KERNEL void matmul(PARAMETERS)
{
    ARRAYS
    FIND_TILE(1, COLUMNS)
    const uint vectors = plan.b_stride == 1 ? columns / IN_A_VECTOR : 0;
    for (long done = 0; done < whole_depth; done += DEPTH) {
        const long end = min(done + DEPTH, whole_depth);
        row_t sums;
        for (uint v = 0; v < (columns + IN_A_VECTOR - 1) / IN_A_VECTOR; v++)
            sums.vectors[v] = 0;
        long k = done;
        for (; k + LINES <= end; k += LINES)
            ADD_ROWS(LINES)
        ROLLED for (; k < end; k++)
            ADD_ROWS(1)
        for (uint j = 0; j < columns; j++)
            PUT(0, j, sums.columns[j], done == 0, end == whole_depth);
    }
}
