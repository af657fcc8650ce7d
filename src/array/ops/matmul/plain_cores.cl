// Multiplies two panels with ordinary arithmetic.

// A work-item's rows and columns come in runs, which it reads from local memory as one vector.
#define SPREAD(lane, lanes, i) ((i) / OWN_RUN * (OWN_RUN * (lanes)) + (lane) * OWN_RUN + (i) % OWN_RUN)
// Each 32 neighbours form a block of 4 by 8, in which pairs share a row and pairs a column. Local
// memory serves those with the fewest reads.
#define OWN_ROW(i) SPREAD(id % 2 + id / 16 % 2 * 2 + id / (4 * ACROSS) * 4, DOWN, i)
#define OWN_COLUMN(j) SPREAD(id / 2 % 8 + id / 32 % (ACROSS / 8) * 8, ACROSS, j)

HELPER void multiply_panels(__local const sum_t *a, __local const sum_t *b, sum_t sums[ROWS][COLUMNS])
{
    const uint id = get_local_id(0);
    a += OWN_ROW(0);
    b += OWN_COLUMN(0);
    UNROLL for (uint k = 0; k < DEPTH; k++) {
        sum_t a_part[ROWS], b_part[COLUMNS];
        UNROLL for (uint i = 0; i < ROWS; i++)
            a_part[i] = a[PANEL_AT(A, SPREAD(0, DOWN, i), k)];
        UNROLL for (uint j = 0; j < COLUMNS; j++)
            b_part[j] = b[PANEL_AT(B, SPREAD(0, ACROSS, j), k)];
        // Going to and fro, each product shares a register with the last.
        UNROLL for (uint i = 0; i < ROWS; i++)
            UNROLL for (uint n = 0; n < COLUMNS; n++) {
                const uint j = i % 2 ? COLUMNS - 1 - n : n;
                sums[i][j] = multiply_add(a_part[i], b_part[j], sums[i][j]);
            }
    }
}
