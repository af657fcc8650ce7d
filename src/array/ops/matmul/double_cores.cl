// Multiplies two panels of doubles on NVIDIA's tensor cores, in full precision.

// A panel lies as its operand does. The padding spreads its lines over the banks of local memory.
typedef sum_t item_t;
#define PANEL_AT(X, index, k) \
    (X##_ALONG_DEPTH ? (index) * (DEPTH + 4) + (k) : (k) * (X##_EXTENT + (COMPLEX ? 2 : 4)) + (index))
#define PANEL_ITEMS(X) (X##_ALONG_DEPTH ? PANEL_AT(X, X##_EXTENT, 0) : PANEL_AT(X, 0, DEPTH))

#define BLOCK_SUMS(part) sums[i][j] part, sums[i][j + 1] part, sums[i + 1][j] part, sums[i + 1][j + 1] part
#define SET_BLOCK(part, to) \
    sums[i][j] part = to.x, sums[i][j + 1] part = to.y, sums[i + 1][j] part = to.z, sums[i + 1][j + 1] part = to.w

// Adds four terms to a block's sums. The lane gives one term's factors for its two rows, and for the
// column whose number its row has.
HELPER double4 add_terms(double upper, double lower, double factor, double4 sums)
{
    double x = sums.x, y = sums.y, z = sums.z, w = sums.w;
#if PTX >= 90
    asm volatile("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 "
                 "{%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
#else
    asm volatile("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%4}, {%6}, {%0, %1};"
                 "mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%2, %3}, {%5}, {%6}, {%2, %3};"
#endif
                 : "+d"(x), "+d"(y), "+d"(z), "+d"(w) : "d"(upper), "d"(lower), "d"(factor));
    return (double4)(x, y, z, w);
}

#define ADD_TERMS(part, of_a, factor)                                                             \
    {                                                                                             \
        const double4 added = add_terms(of->a[i] of_a, of->a[i + 1] of_a, factor, (double4)(BLOCK_SUMS(part))); \
        SET_BLOCK(part, added);                                                                   \
    }

// What a lane needs of the panels for the next STEP terms.
#define STEP 4
typedef struct {
    sum_t a[ROWS], b[COLUMNS / 2];
} factors_t;

HELPER void read_factors(factors_t *to, __local const sum_t *a, __local const sum_t *b, uint k)
{
    const uint id = get_local_id(0);
    a += PANEL_AT(A, WARP_ROW + LANE / 4, LANE % 4);
    b += PANEL_AT(B, WARP_COLUMN + LANE / 4, LANE % 4);
    UNROLL for (uint i = 0; i < ROWS; i++)
        to->a[i] = a[PANEL_AT(A, 8 * i, k)];
    UNROLL for (uint j = 0; j < COLUMNS / 2; j++)
        to->b[j] = b[PANEL_AT(B, 8 * j, k)];
}

HELPER void add_products(sum_t sums[ROWS][COLUMNS], const factors_t *of)
{
#if COMPLEX
    EACH_BLOCK ADD_TERMS(.x, .x, of->b[j / 2].x)
    EACH_BLOCK ADD_TERMS(.y, .x, of->b[j / 2].y)
    EACH_BLOCK ADD_TERMS(.x, .y, -of->b[j / 2].y)
    EACH_BLOCK ADD_TERMS(.y, .y, of->b[j / 2].x)
#else
    EACH_BLOCK ADD_TERMS(, , of->b[j / 2])
#endif
}

// NVIDIA's assembler (CUDA 13.0) lets arithmetic on doubles after the loop start before the last `mma` has
// ended. Arithmetic on integers waits for it, and the assembler cannot know that this changes no bit.
#if COMPLEX
#define SETTLE(sum) sum = as_double2(as_ulong2(sum) ^ plan.pieces >> 63);
#else
#define SETTLE(sum) sum = as_double(as_ulong(sum) ^ plan.pieces >> 63);
#endif
