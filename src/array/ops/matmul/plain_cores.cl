// Multiplies two panels with ordinary arithmetic.

// A panel has a row for each term. The padding spreads those over the banks of local memory.
typedef sum_t item_t;
#define PANEL_AT(X, index, k) ((k) * (X##_EXTENT + (sizeof(sum_t) < 16 ? 4 : 2)) + (index))
#define PANEL_ITEMS(X) PANEL_AT(X, 0, DEPTH)

// A work-item's rows and columns come in runs, which it reads from local memory as one vector.
#define SPREAD(lane, lanes, i) ((i) / OWN_RUN * (OWN_RUN * (lanes)) + (lane) * OWN_RUN + (i) % OWN_RUN)
// Each 32 neighbours form a block of 4 by 8, in which pairs share a row and pairs a column. Local
// memory serves those with the fewest reads.
#define OWN_ROW(i) SPREAD(id % 2 + id / 16 % 2 * 2 + id / (4 * ACROSS) * 4, DOWN, i)
#define OWN_COLUMN(j) SPREAD(id / 2 % 8 + id / 32 % (ACROSS / 8) * 8, ACROSS, j)

// What a work-item needs of the panels for the next STEP terms.
#define STEP 1
typedef struct {
    sum_t a[ROWS], b[COLUMNS];
} factors_t;

HELPER void read_factors(factors_t *to, __local const sum_t *a, __local const sum_t *b, uint k)
{
    const uint id = get_local_id(0);
    a += OWN_ROW(0);
    b += OWN_COLUMN(0);
    UNROLL for (uint i = 0; i < ROWS; i++)
        to->a[i] = a[PANEL_AT(A, SPREAD(0, DOWN, i), k)];
    UNROLL for (uint j = 0; j < COLUMNS; j++)
        to->b[j] = b[PANEL_AT(B, SPREAD(0, ACROSS, j), k)];
}

HELPER void add_products(sum_t sums[ROWS][COLUMNS], const factors_t *of)
{
    // Going to and fro, each product shares a register with the last.
    UNROLL for (uint j = 0; j < COLUMNS; j++)
        UNROLL for (uint n = 0; n < ROWS; n++) {
            const uint i = j % 2 ? ROWS - 1 - n : n;
            sums[i][j] = multiply_add(of->a[i], of->b[j], sums[i][j]);
        }
}

// A sum that went straight into a vector would be tied to a register in the same bank as its factor's.
#define SETTLE(sum) sum += 0;
