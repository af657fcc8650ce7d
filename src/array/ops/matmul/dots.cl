// One work-item computes up to ROWS x COLUMNS elements of a thin product as dot products, in vectors along
// the summed axis. So nothing is copied. It reads A_LINES rows of `a` and B_LINES columns of `b` side by side.
// Of complex numbers, it keeps apart what the real and the imaginary parts of `a` contribute.
#define PARTS (COMPLEX + 1)
#define IN_A_VECTOR (LANES / PARTS)
#define TILE_ACROSS (tile % across)
#define TILE_DOWN (tile / across)
#define load_terms(pointer) load_vector(0, (__global const lane_t *)(pointer))
#define B_LINES 4
#define EACH_ROW UNROLL for (uint i = 0; i < A_LINES; i++)
#define EACH_LINE UNROLL for (uint j = 0; j < B_LINES; j++)
#define EACH_PART_OF_SUM ROLLED for (long done = 0; done < whole_depth; done += DEPTH * IN_A_VECTOR)
#define EACH_FEW_COLUMNS ROLLED for (long left = 0; left < columns; left += B_LINES)

#define HALVED(all) ((all).lo + (all).hi)
#if IN_A_VECTOR == 16
#define sum_of_terms(all) HALVED(HALVED(HALVED(HALVED(all))))
#elif IN_A_VECTOR == 8
#define sum_of_terms(all) HALVED(HALVED(HALVED(all)))
#elif IN_A_VECTOR == 4
#define sum_of_terms(all) HALVED(HALVED(all))
#elif IN_A_VECTOR == 2
#define sum_of_terms(all) HALVED(all)
#else
#define sum_of_terms(all) (all)
#endif

#if COMPLEX
#define ADD_PRODUCTS(totals, factors, terms)                                                      \
    {                                                                                             \
        vector_t reals = factors, imaginaries = factors;                                          \
        reals.odd = reals.even;                                                                   \
        imaginaries.even = imaginaries.odd;                                                       \
        totals[0] += reals * terms;                                                               \
        totals[1] += imaginaries * terms;                                                         \
    }
#define JOINED(totals) (totals[0] + turned(totals[1]))
#else
#define ADD_PRODUCTS(totals, factors, terms) totals[0] += factors * terms;
#define JOINED(totals) totals[0]
#endif

#define WHOLE(all) (all)
#define ONLY_FROM_K(all) (LANE_NUMBERS >= (lane_t)(int)(PARTS * (k + IN_A_VECTOR - end)) ? (all) : (vector_t)0)
#define ADD_TERMS(at, mask)                                                                       \
    {                                                                                             \
        vector_t terms[B_LINES];                                                                  \
        EACH_LINE terms[j] = mask(load_terms(lines[j] + (at)));                                   \
        EACH_ROW {                                                                                \
            const vector_t factors = mask(load_terms(starts[i] + (at)));                          \
            EACH_LINE ADD_PRODUCTS(totals[i][j], factors, terms[j])                               \
        }                                                                                         \
    }

KERNEL void matmul(PARAMETERS)
{
    ARRAYS
    FIND_TILE(ROWS, COLUMNS)
    const bool has_vectors = plan.a_depth_stride == 1 && plan.b_depth_stride == 1;
#if ROWS > 1
    // A part of each line is read several times, while it is in a cache.
    EACH_PART_OF_SUM EACH_FEW_COLUMNS
#else
    EACH_FEW_COLUMNS EACH_PART_OF_SUM
#endif
    ROLLED for (long top = 0; top < (ROWS > 1 ? rows : 1); top += A_LINES) {
        const long end = min(done + DEPTH * IN_A_VECTOR, whole_depth);
        __global const stored_factor_t *starts[A_LINES], *lines[B_LINES];
        EACH_ROW starts[i] = a + min(top + i, rows - 1L) * plan.a_stride;
        EACH_LINE lines[j] = b + min(left + j, columns - 1L) * plan.b_stride;
        long k = done;
        sum_t sums[A_LINES][B_LINES] = {0};
        if (has_vectors && end >= IN_A_VECTOR) {
            vector_t totals[A_LINES][B_LINES][PARTS];
            EACH_ROW EACH_LINE totals[i][j][0] = totals[i][j][PARTS - 1] = 0;
            ROLLED for (; k + IN_A_VECTOR <= end; k += IN_A_VECTOR)
                ADD_TERMS(k, WHOLE)
            // The last vector reaches back over terms that are in the sums already.
            if (k < end)
                ADD_TERMS(end - IN_A_VECTOR, ONLY_FROM_K)
            k = end;
            EACH_ROW EACH_LINE {
                const vector_t terms = JOINED(totals[i][j]);
                sums[i][j] = sum_of_terms(terms);
            }
        }
        ROLLED for (; k < end; k++)
            EACH_ROW {
                const sum_t factor = load_term(starts[i], k * plan.a_depth_stride);
                EACH_LINE sums[i][j] += multiply_add(load_term(lines[j], k * plan.b_depth_stride), factor, (sum_t)0);
            }
        ROLLED for (long i = 0; i < (ROWS > 1 ? min((long)A_LINES, rows - top) : 1); i++)
            EACH_LINE if (left + j < columns)
                PUT(top + i, left + j, sums[i][j], done == 0, end == whole_depth);
    }
}
