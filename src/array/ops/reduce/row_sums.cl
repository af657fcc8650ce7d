// Sums along rows, in a CPU's vectors. Four rows are read side by side, so that the processor fetches them
// together and reads what they share once, and their lanes are added up together. A row has at least
// LANES elements.

#define GAP(n) (IS_AMONG(SHARED_ROWS, n) ? 0 : plan.kept[KEPT_RANK - 1].strides[n])
#define AT(n) firsts[row][n] + done * STEP(reduced[0], n)
#define EACH_ROW UNROLL for (long row = 0; row < 4; row++)
// Terms are first gathered in runs, so that no total takes many roundings.
#define RUN (128 * LANES)
// The sums that are stored together.
#define BATCH 64

// The sums of neighbouring lanes: those of `a`, then those of `b`.
HELPER vector_t paired(vector_t a, vector_t b) { return (vector_t)(a.even, b.even) + (vector_t)(a.odd, b.odd); }
#define HALVED(all) ((all).even + (all).odd)
#if LANES == 16
#define TO_FOUR_LANES(all) HALVED(HALVED(all))
#elif LANES == 8
#define TO_FOUR_LANES(all) HALVED(all)
#else
#define TO_FOUR_LANES(all) (all)
#endif

// A work-item takes one chunk of a block of rows. The blocks share out each line of outputs evenly.
KERNEL void reduce(PARAMETERS)
{
    ARRAYS
    const ulong extent = plan.kept[KEPT_RANK - 1].extent, across = plan.blocks / (plan.outputs / extent);
    const ulong chunk = get_global_id(0) / plan.blocks, block = get_global_id(0) % plan.blocks;
    const ulong share = ((extent + across - 1) / across + 3) / 4 * 4;
    const ulong first = min(block % across * share, extent), output = block / across * extent + first;
    const long rows = min(share, extent - first), end = min(FIRST + plan.chunk_length, plan.length);
    // The last vector ends with the row, and leaves out the lanes that have been counted.
    const long whole = end - end % LANES;
    const value_t counted_lanes = (int)(whole + LANES - end);
    idx_t start[OPERANDS];
    LOCATE_OUTPUT(output)

    for (long top = 0; top < rows; top += BATCH) {
        const long count = min((long)BATCH, rows - top);
        value_t sums[BATCH];
        for (long k = 0; k < count; k += 4) {
            // A row beyond the last is a copy of that.
            idx_t firsts[4][OPERANDS];
            EACH_ROW EACH_OPERAND firsts[row][n] = start[n] + min(top + k + row, rows - 1) * GAP(n);
            vector_t totals[4];
            long done = end - LANES;
            EACH_ROW totals[row] = IDENTITY;
            if (whole < end)
                EACH_ROW {
                    const vector_t last_terms = TERMS(AT);
                    totals[row] = LANE_NUMBERS < counted_lanes ? totals[row] : last_terms;
                }
            for (done = FIRST; done < whole;) {
                vector_t runs[4];
                EACH_ROW runs[row] = IDENTITY;
                ROLLED for (const long stop = min(done + RUN, whole); done < stop; done += LANES)
                    EACH_ROW runs[row] += TERMS(AT);
                EACH_ROW totals[row] += runs[row];
            }
            const vector_t all = paired(paired(totals[0], totals[1]), paired(totals[2], totals[3]));
            vstore4(TO_FOUR_LANES(all), 0, sums + k);
        }
        for (long k = 0; k < count; k++)
            STORE(output + top + k, sums[k]);
    }
}
