// Does to the other columns of a matrix what a panel's factorisation has done to the panel's own:
// swaps their rows, and in the next `solved` columns eliminates among the panel's first rows. A team
// takes RUN columns.

KERNEL void follow_panel(PARAMETERS)
{
    ARRAYS
    // The rows that can change: the panel's first, and then their pivots. A repeat is negative.
    SHARED int targets[LEAF], changed[2 * LEAF], origins[2 * LEAF];
    SHARED value_t moved[RUN][2 * LEAF], corner[LEAF][LEAF];
    const int first = plan.first_row, width = plan.width, others = plan.size - width;
    const ulong matrix = get_group_id(0) / plan.groups;
    const int start = (get_group_id(0) - matrix * plan.groups) * RUN, taken = min(RUN, others - start);
    // These count the columns of the run.
    const int solved_from = max(first - start, 0), solved_to = min(first + (int)plan.solved - start, taken);
    const int steps = solved_from < solved_to ? width : 0;
    GO_TO(stack, matrix)
    GO_TO(pivots, matrix)
#define COLUMN(c) (start + (c) + (start + (c) < first ? 0 : width))

    EACH_IN_TEAM(k, 0, width)
        targets[k] = AT(pivots, k, 0);
    EACH_IN_TEAM(at, 0, steps * LEAF)
        corner[at / LEAF][at % LEAF] = AT(stack, first + min(at % LEAF, width - 1), first + at / LEAF);
    SYNC
    EACH_IN_TEAM(slot, 0, 2 * width) {
        const int row = slot < width ? first + slot : targets[max(slot - width, 0)];
        bool is_repeat = slot >= width && row < first + width;
        int origin = row;
        for (int k = width - 1; k >= 0; k--) {
            origin = after_swap(origin, first + k, targets[k]);
            is_repeat |= (k < slot - width) & (targets[k] == row);
        }
        changed[slot] = is_repeat ? -1 : row, origins[slot] = origin;
    }
    SYNC
#define EACH_MOVED(c, slot)                                                                       \
    EACH_IN_TEAM(at, 0, taken * 2 * LEAF)                                                         \
        for (int c = at / (2 * LEAF), slot = at % (2 * LEAF); slot < 2 * width; slot = 2 * LEAF)
    EACH_MOVED(c, slot)
        moved[c][slot] = AT(stack, origins[slot], COLUMN(c));
    SYNC
    for (int k = 0; k < steps - 1; k++) {
        EACH_IN_TEAM(at, solved_from * LEAF, solved_to * LEAF) {
            const int c = at / LEAF, i = at % LEAF;
            if (i > k && i < width)
                moved[c][i] -= one_times(corner[k][i], moved[c][k]);
        }
        SYNC
    }
    EACH_MOVED(c, slot) {
        if (changed[slot] >= 0)
            AT(stack, changed[slot], COLUMN(c)) = moved[c][slot];
    }
}
