// Replaces the lower triangle of a matrix of at most EDGE rows by its Cholesky factor.

KERNEL void cholesky(PARAMETERS)
{
    ARRAYS
    SHARED value_t tile[EDGE][EDGE + 1];
    LEAVE_IF_SPARE
    const int size = plan.size;
    GO_TO(corner, THIS_MATRIX)
    EACH_CREW(i, 0, size)
        EACH_IN_CREW(j, 0, i + 1)
            tile[i][j] = AT(corner, i, j);

    bool is_definite = true;
    for (int j = 0; j < size; j++) {
        SYNC
        // Each work-item finds the diagonal's element for itself, which saves a barrier. The terms
        // are added up first, since Intel's CPU runtime miscompiles a loop that subtracts them.
        real_t known_square = 0;
        for (int k = 0; k < j; k++)
            known_square += squared_size(tile[j][k]);
        const real_t square = real_part(tile[j][j]) - known_square, root = sqrt(square);
        is_definite &= square > 0 && square < INFINITY;
        EACH_IN_TEAM(i, j + 1, size) {
            value_t known = 0;
            for (int k = 0; k < j; k++)
                known += one_times(tile[i][k], one_conjugate(tile[j][k]));
            AT(corner, i, j) = tile[i][j] = (tile[i][j] - known) / root;
        }
        if (ITEM == 0)
            AT(corner, j, j) = from_real(root);
    }
    if (ITEM == 0 && !is_definite)
        RAISE_FAULT
}
