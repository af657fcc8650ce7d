// Sums down columns, in a CPU's vectors. A block has at least LANES columns, and its last vector ends with it.

#define AT(n) firsts[row][n] + column * STEP(kept[KEPT_RANK - 1], n)
#define COLUMN_OF(v) min((v) * LANES, columns - LANES)
// Rows are first gathered in runs, so that no total takes many roundings.
#define RUN 128
// The rows that are read side by side, which saves storing the totals after each.
#define ROWS 8

#define ADD_ROWS(count)                                                                           \
    for (; flat + count <= stop; flat += count) {                                                 \
        idx_t firsts[count][OPERANDS];                                                            \
        UNROLL for (uint row = 0; row < count; row++)                                             \
            LOCATE(firsts[row], start[n], plan.reduced, REDUCED_RANK, flat + row)                 \
        ROLLED for (long v = 0; v < vectors; v++) {                                               \
            const long column = COLUMN_OF(v);                                                     \
            vector_t terms[count];                                                                \
            UNROLL for (uint row = 0; row < count; row++)                                         \
                terms[row] = TERMS(AT);                                                           \
            /* They are added in a tree. */                                                       \
            UNROLL for (uint i = count - 1; i > 0; i--)                                           \
                terms[i & (i - 1)] += terms[i];                                                   \
            runs[v] += terms[0];                                                                  \
        }                                                                                         \
    }

// A work-item takes up to WIDEST neighbouring outputs through one chunk. The blocks share out each line of
// outputs evenly.
KERNEL void reduce(PARAMETERS)
{
    ARRAYS
    const ulong extent = plan.kept[KEPT_RANK - 1].extent, across = plan.blocks / (plan.outputs / extent);
    const ulong chunk = get_global_id(0) / plan.blocks, block = get_global_id(0) % plan.blocks;
    const ulong in_line = (extent + LANES - 1) / LANES;
    const ulong first = block % across * in_line / across * LANES, output = block / across * extent + first;
    const long columns = min((block % across + 1) * in_line / across * LANES, extent) - first;
    const long vectors = (columns + LANES - 1) / LANES;
    const ulong end = min(FIRST + plan.chunk_length, plan.length);
    idx_t start[OPERANDS];
    LOCATE_OUTPUT(output)

    vector_t totals[WIDEST / LANES], runs[WIDEST / LANES];
    value_t sums[WIDEST];
    for (ulong flat = FIRST; flat < end;) {
        const bool is_first = flat == FIRST;
        const ulong stop = min(flat + RUN, end);
        ROLLED for (long v = 0; v < vectors; v++)
            runs[v] = IDENTITY;
        ADD_ROWS(ROWS)
        ADD_ROWS(4)
        ADD_ROWS(1)
        ROLLED for (long v = 0; v < vectors; v++) {
            const vector_t total = is_first ? runs[v] : totals[v] + runs[v];
            if (stop == end)
                ((loose_t *)(sums + COLUMN_OF(v)))->lanes = total;
            else
                totals[v] = total;
        }
    }
    for (long column = 0; column < columns; column++)
        STORE(output + column, sums[column]);
}
