// Each warp multiplies its part of two panels of `halves.cl`.

// What a warp needs of the panels for the next STEP terms: squares of 16 by 16.
#define STEP 16
typedef struct {
    uint a[ROWS / 2][4], b[COLUMNS / 4][4];
} factors_t;

// Reads a square as four of 8 by 8: the second and the fourth have the later rows or columns, and the
// last two the later terms. Each lane gives the address of one line of one of them.
#define READ_SQUARE(turn, to, address)                                                            \
    asm volatile("ldmatrix.sync.aligned.m8n8.x4" turn ".shared.b16 {%0, %1, %2, %3}, [%4];"       \
                 : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3]) : "r"(address) : "memory")
// The warp's rows or columns begin at `corner`, and lie within one block.
#define READ_SQUARES(x, X, count, corner)                                                         \
    UNROLL for (uint i = 0; i < count; i++) {                                                     \
        const uint panel = (size_t)x;                                                             \
        if (X##_ALONG_DEPTH)                                                                      \
            READ_SQUARE("", to->x[i], panel + (2 * PANEL_AT(X, corner + LANE % 16, LANE / 16 * 8) ^ 2 * k) \
                                          + 2 * PANEL_AT(X, 16 * i, 0));                          \
        else                                                                                      \
            READ_SQUARE(".trans", to->x[i],                                                       \
                        panel + (2 * PANEL_AT(X, corner + LANE / 8 % 2 * 8, LANE / 16 * 8 + LANE % 8) ^ 32 * i) \
                            + 2 * PANEL_AT(X, 0, k));                                             \
    }

HELPER void read_factors(factors_t *to, __local const item_t *a, __local const item_t *b, uint k)
{
    const uint id = get_local_id(0);
    READ_SQUARES(a, A, ROWS / 2, WARP_ROW)
    READ_SQUARES(b, B, COLUMNS / 4, WARP_COLUMN)
}

HELPER void add_products(sum_t sums[ROWS][COLUMNS], const factors_t *of)
{
    EACH_BLOCK {
        const uint *rows = of->a[i / 2], *columns = of->b[j / 4] + j / 2 % 2;
        asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 "
                     "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                     : "+f"(sums[i][j]), "+f"(sums[i][j + 1]), "+f"(sums[i + 1][j]), "+f"(sums[i + 1][j + 1])
                     : "r"(rows[0]), "r"(rows[1]), "r"(rows[2]), "r"(rows[3]), "r"(columns[0]), "r"(columns[2]));
    }
}

#define SETTLE(sum) {}
