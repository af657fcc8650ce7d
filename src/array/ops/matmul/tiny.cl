// One work-item multiplies up to MATRICES neighbouring pairs, whose whole extents are ROWS, DEPTH and
// COLUMNS.
KERNEL void matmul(PARAMETERS)
{
    ARRAYS
    const ulong extent = plan.batch[BATCH_RANK - 1].extent, across = (extent + MATRICES - 1) / MATRICES;
    const ulong first = get_group_id(0) % across * MATRICES, row = 0, column = 0;
    idx_t matrix[OPERANDS];
    LOCATE(matrix, 0, plan.batch, BATCH_RANK, get_group_id(0) / across * extent + first)
    __global stored_value_t *const products = c;
    ROLLED for (ulong left = min((ulong)MATRICES, extent - first); left > 0; left--) {
        sum_t right[DEPTH][COLUMNS];
        UNROLL for (long k = 0; k < DEPTH; k++)
            UNROLL for (long j = 0; j < COLUMNS; j++)
                right[k][j] = load_term(b, matrix[1] + k * plan.b_depth_stride + j * plan.b_stride);
        c = products + matrix[2];
        ROLLED for (long i = 0; i < ROWS; i++) {
            sum_t sums[COLUMNS];
            UNROLL for (long k = 0; k < DEPTH; k++) {
                const sum_t factor = load_term(a, matrix[0] + i * plan.a_stride + k * plan.a_depth_stride);
                UNROLL for (long j = 0; j < COLUMNS; j++)
                    sums[j] = multiply_add(factor, right[k][j], k ? sums[j] : (sum_t)0);
            }
            UNROLL for (long j = 0; j < COLUMNS; j++)
                PUT(i, j, sums[j], true, true);
        }
        EACH_OPERAND matrix[n] += plan.batch[BATCH_RANK - 1].strides[n];
    }
}
