// Factorises a narrow panel, whose columns are contiguous, into reflectors and a triangle. What is
// left below the diagonal has no meaning.

#define COLUMN(j) (&AT(panel, 0, j))

KERNEL void qr_panel(PARAMETERS)
{
    ARRAYS
    ROOM_FOR_REFLECTORS
    LEAVE_IF_SPARE
    const int rows = plan.rows, columns = plan.columns;
    GO_TO(panel, THIS_MATRIX)
    GO_TO(vectors, THIS_MATRIX)
    GO_TO(taus, THIS_MATRIX)

    for (int j = 0; j < columns; j++) {
        __global value_t *v = &AT(vectors, j, 0), *x = COLUMN(j);
        value_t tau;
        real_t head;
        MAKE_REFLECTOR(v, x, j, rows, tau, head)
        if (ITEM == 0)
            x[j] = from_real(head), AT(taus, j, 0) = tau;

        for (int first = j + 1; first < columns; first += CREWS) {
            // A spare crew gets no positions, and still meets the barriers.
            const int end = first + OWN_CREW < columns ? rows : 0;
            __global value_t *column = COLUMN(min(first + OWN_CREW, columns - 1));
            value_t overlap = inner_product(v, column, CREW_SHARE(j, end));
            MERGE_IN_CREW(overlap, sums, ADD)
            subtract_multiple(column, one_times(one_conjugate(tau), overlap), v, CREW_SHARE(j, end));
        }
        SYNC
    }
}
