// Cholesky's factorisation of a small matrix. Each work-item holds a row, which moves left after each
// step, so that the next column is always the first.

KERNEL void cholesky_small(PARAMETERS)
{
    ARRAYS
    // The present column, from the diagonal on.
    SHARED value_t columns[2][CREWS][CREW] ALIGNED;
    const int size = plan.size;
    // Spare crews repeat the last matrix.
    const ulong wanted = get_global_id(0) / CREW, matrix = min(wanted, plan.count - 1);
    GO_TO(factors, matrix)
    GO_TO(stack, matrix)

    value_t a[COLUMNS];
    LOAD_OWN_ROW(a, stack)
    bool is_definite = true;
    for (int j = 0; j < size; j++) {
        __local value_t *column = columns[j % 2][OWN_CREW];
        column[(MEMBER - j) & (CREW - 1)] = a[0];
        SYNC
        const real_t square = real_part(column[0]), scale = rsqrt(square);
        is_definite &= square > 0 && square < INFINITY;
        const value_t element = a[0] * scale, factor = element * scale;
        if (MEMBER < size)
            tile[MEMBER][j] = MEMBER > j ? element : from_real(MEMBER == j ? square : 0);
        UNROLL for (int c = 1; c < COLUMNS; c++)
            a[c - 1] = a[c] - one_times(factor, one_conjugate(column[c]));
    }
    SYNC
    if (MEMBER >= size || wanted > matrix)
        return;
    if (MEMBER == 0 && !is_definite)
        RAISE_FAULT
    const value_t root = from_real(sqrt(real_part(tile[MEMBER][MEMBER])));
    _Pragma("unroll 4") for (int i = 0; i < size; i++)
        AT(factors, i, MEMBER) = i == MEMBER ? root : tile[i][MEMBER];
}
