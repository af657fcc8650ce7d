// One work-item computes COLUMNS elements of a complex product that has one row. It goes through `b` once,
// in the order of its memory, and keeps apart what the real and the imaginary parts of `a` contribute.
#define IN_A_VECTOR (LANES / 2)
#define TILE_ACROSS tile
#define TILE_DOWN 0
#define load_terms(pointer) load_vector(0, (__global const lane_t *)(pointer))
#define JOINED(by_real, by_imaginary) ((by_real) + (sum_t)(-(by_imaginary).y, (by_imaginary).x))

#if B_ALONG_DEPTH

typedef union {
    vector_t vector;
    sum_t terms[IN_A_VECTOR];
} run_t;

KERNEL void matmul(PARAMETERS)
{
    ARRAYS
    FIND_TILE(1, COLUMNS)
    const bool has_vectors = plan.a_depth_stride == 1 && plan.b_depth_stride == 1;
    ROLLED for (long j = 0; j < columns; j++, b += plan.b_stride)
        ROLLED for (long done = 0; done < whole_depth; done += DEPTH * IN_A_VECTOR) {
            const long end = min(done + DEPTH * IN_A_VECTOR, whole_depth);
            sum_t by_real = 0, by_imaginary = 0;
            long k = done;
            if (has_vectors && k + IN_A_VECTOR <= end) {
                // The products of like parts, and of unlike ones.
                run_t like = {0}, unlike = {0};
                for (; k + IN_A_VECTOR <= end; k += IN_A_VECTOR) {
                    const vector_t factors = load_terms(a + k), terms = load_terms(b + k);
                    vector_t swapped;
                    swapped.even = factors.odd;
                    swapped.odd = factors.even;
                    like.vector += factors * terms;
                    unlike.vector += swapped * terms;
                }
                sum_t likes = 0, unlikes = 0;
                UNROLL for (uint i = 0; i < IN_A_VECTOR; i++)
                    likes += like.terms[i], unlikes += unlike.terms[i];
                by_real = (sum_t)(likes.x, unlikes.y), by_imaginary = (sum_t)(unlikes.x, likes.y);
            }
            ROLLED for (; k < end; k++) {
                const sum_t factor = load_term(a, k * plan.a_depth_stride);
                const sum_t term = load_term(b, k * plan.b_depth_stride);
                by_real += factor.x * term;
                by_imaginary += factor.y * term;
            }
            PUT(0, j, JOINED(by_real, by_imaginary), done == 0, end == whole_depth);
        }
}

#else

typedef union {
    vector_t vectors[COLUMNS / IN_A_VECTOR];
    sum_t columns[COLUMNS];
} row_t;

KERNEL void matmul(PARAMETERS)
{
    ARRAYS
    FIND_TILE(1, COLUMNS)
    const uint vectors = plan.b_stride == 1 ? columns / IN_A_VECTOR : 0;
    for (long done = 0; done < whole_depth; done += DEPTH) {
        const long end = min(done + DEPTH, whole_depth);
        row_t by_real, by_imaginary;
        for (uint j = 0; j < columns; j++)
            by_real.columns[j] = by_imaginary.columns[j] = 0;
        for (long k = done; k < end; k++) {
            const sum_t factor = load_term(a, k * plan.a_depth_stride);
            __global const stored_factor_t *from = b + k * plan.b_depth_stride;
            for (uint v = 0; v < vectors; v++) {
                const vector_t terms = load_terms(from + v * IN_A_VECTOR);
                by_real.vectors[v] += factor.x * terms;
                by_imaginary.vectors[v] += factor.y * terms;
            }
            ROLLED for (long j = vectors * IN_A_VECTOR; j < columns; j++) {
                const sum_t term = load_term(from, j * plan.b_stride);
                by_real.columns[j] += factor.x * term;
                by_imaginary.columns[j] += factor.y * term;
            }
        }
        for (uint j = 0; j < columns; j++)
            PUT(0, j, JOINED(by_real.columns[j], by_imaginary.columns[j]), done == 0, end == whole_depth);
    }
}

#endif
