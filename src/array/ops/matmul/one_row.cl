// One work-item computes COLUMNS elements of a complex product that has one row. It goes through `b` once,
// in the order of its memory, and keeps apart what the real and the imaginary parts of `a` contribute.
#define IN_A_VECTOR (LANES / 2)
#define TILE_ACROSS tile
#define TILE_DOWN 0
#define load_terms(pointer) load_vector(0, (__global const lane_t *)(pointer))
// The lines of `b` that are read side by side.
#define LINES 4

#if B_ALONG_DEPTH

#define HALVED(all) ((all).lo + (all).hi)
#if LANES == 16
#define TERM_OF_LANE (vector_t)(0, 0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5, 6, 6, 7, 7)
#define sum_of_terms(all) HALVED(HALVED(HALVED(all)))
#elif LANES == 8
#define TERM_OF_LANE (vector_t)(0, 0, 1, 1, 2, 2, 3, 3)
#define sum_of_terms(all) HALVED(HALVED(all))
#elif LANES == 4
#define TERM_OF_LANE (vector_t)(0, 0, 1, 1)
#define sum_of_terms(all) HALVED(all)
#else
#define TERM_OF_LANE (vector_t)0
#define sum_of_terms(all) (all)
#endif

#define ONLY_FROM_K(all) (TERM_OF_LANE >= (lane_t)(int)(k + IN_A_VECTOR - end) ? (all) : (vector_t)0)
#define ADD_TERMS(at, kept)                                                                       \
    {                                                                                             \
        vector_t reals = kept(load_terms(a + (at))), imaginaries = reals;                         \
        reals.odd = reals.even;                                                                   \
        imaginaries.even = imaginaries.odd;                                                       \
        UNROLL for (uint j = 0; j < LINES; j++) {                                                 \
            const vector_t terms = kept(load_terms(lines[j] + (at)));                             \
            by_real[j] += reals * terms;                                                          \
            by_imaginary[j] += imaginaries * terms;                                               \
        }                                                                                         \
    }

KERNEL void matmul(PARAMETERS)
{
    ARRAYS
    FIND_TILE(1, COLUMNS)
    const bool has_vectors = plan.a_depth_stride == 1 && plan.b_depth_stride == 1;
    ROLLED for (long left = 0; left < columns; left += LINES)
        ROLLED for (long done = 0; done < whole_depth; done += DEPTH * IN_A_VECTOR) {
            const long end = min(done + DEPTH * IN_A_VECTOR, whole_depth);
            __global const stored_factor_t *lines[LINES];
            vector_t by_real[LINES], by_imaginary[LINES];
            UNROLL for (uint j = 0; j < LINES; j++) {
                lines[j] = b + min(left + j, columns - 1L) * plan.b_stride;
                by_real[j] = by_imaginary[j] = 0;
            }
            long k = done;
            sum_t sums[LINES] = {0};
            if (has_vectors && end >= IN_A_VECTOR) {
                for (; k + IN_A_VECTOR <= end; k += IN_A_VECTOR)
                    ADD_TERMS(k, )
                // The last vector reaches back over terms that are in the sums already.
                if (k < end)
                    ADD_TERMS(end - IN_A_VECTOR, ONLY_FROM_K)
                k = end;
                UNROLL for (uint j = 0; j < LINES; j++) {
                    const vector_t terms = by_real[j] + turned(by_imaginary[j]);
                    sums[j] = sum_of_terms(terms);
                }
            }
            ROLLED for (; k < end; k++) {
                const sum_t factor = load_term(a, k * plan.a_depth_stride);
                UNROLL for (uint j = 0; j < LINES; j++)
                    sums[j] += multiply_add(load_term(lines[j], k * plan.b_depth_stride), factor, (sum_t)0);
            }
            UNROLL for (long j = 0; j < LINES; j++)
                if (left + j < columns)
                    PUT(0, left + j, sums[j], done == 0, end == whole_depth);
        }
}

#else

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
            vector_t by_real = sums.vectors[v], by_imaginary = 0;                                 \
            UNROLL for (uint i = 0; i < count; i++) {                                             \
                const vector_t terms = load_terms(from + i * plan.b_depth_stride + v * IN_A_VECTOR); \
                by_real += factors[i].x * terms;                                                  \
                by_imaginary += factors[i].y * terms;                                             \
            }                                                                                     \
            sums.vectors[v] = by_real + turned(by_imaginary);                                     \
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

#endif
