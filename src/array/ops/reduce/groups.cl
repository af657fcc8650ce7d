// The reduction of a GPU.

#define AT(n) at[n]
#define AT_FIRST(n) start[n]

// A work-group has columns, one for each of its outputs, and each column has lanes that share its
// elements. The shifts say which of the two varies faster with the local id: the one that reads
// neighbouring memory.
KERNEL void reduce(PARAMETERS)
{
    ARRAYS
    ROW(__local, totals, WIDTH);
    const uint id = get_local_id(0);
    const uint lanes = 1 << plan.lane_bits, columns = WIDTH >> plan.lane_bits;
    const uint lane = (id >> plan.lane_shift) & (lanes - 1);
    const uint column = (id >> plan.column_shift) & (columns - 1);
    const uidx_t chunk = (uidx_t)get_group_id(0) / (uidx_t)plan.blocks;
    const uidx_t output = ((uidx_t)get_group_id(0) - chunk * plan.blocks) * columns + column;

    total_t total = NOTHING;
    if (output < plan.outputs) {
        idx_t start[OPERANDS], at[OPERANDS];
        LOCATE_OUTPUT(output)
        const uidx_t end = min((chunk + 1) * plan.chunk_length, plan.length);
        uidx_t flat = chunk * plan.chunk_length + lane;
        // A batch keeps several loads in flight, and merging it as a tree loses less to rounding.
        for (; flat + (BATCH - 1) * lanes < end; flat += BATCH * lanes) {
            ROW(__private, batch, BATCH);
            UNROLL for (uint i = 0; i < BATCH; i++) {
                LOCATE_ELEMENT(flat + i * lanes)
                PUT(batch, i, FETCH(AT, flat + i * lanes));
            }
            UNROLL for (uint i = BATCH - 1; i > 0; i--)
                PUT(batch, i & (i - 1), merge(GET(batch, i & (i - 1)), GET(batch, i)));
            total = merge(total, GET(batch, 0));
        }
        // The rest, which is all of a short row. Fetching an element again keeps branches from
        // between the loads.
        for (; flat < end; flat += REST_BATCH * lanes) {
            ROW(__private, rest, REST_BATCH);
            UNROLL for (uint i = 0; i < REST_BATCH; i++) {
                const uidx_t inside = flat + i * lanes < end ? flat + i * lanes : flat;
                LOCATE_ELEMENT(inside)
                PUT(rest, i, FETCH(AT, inside));
            }
            UNROLL for (uint i = 0; i < REST_BATCH; i++)
                if (flat + i * lanes < end)
                    total = merge(total, GET(rest, i));
        }
    }
    for (uint gap = lanes / 2; gap > 0; gap /= 2) {
        if (lane >= gap && lane < 2 * gap)
            PUT(totals, id, total);
        barrier(CLK_LOCAL_MEM_FENCE);
        if (lane < gap)
            total = merge(total, GET(totals, id + (gap << plan.lane_shift)));
    }
    if (lane == 0 && output < plan.outputs)
        STORE(output, total);
}
