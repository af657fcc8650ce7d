// Copies a part of each matrix between any strides. A work-item takes a tile of HEIGHT by RUN.

enum { ALL, LOWER, UPPER, HERMITIAN };

KERNEL void rearrange(PARAMETERS)
{
    ARRAYS
    const ulong across = (plan.columns + RUN - 1) / RUN, down = (plan.rows + HEIGHT - 1) / HEIGHT;
    const ulong strip = get_global_id(0) / across, matrix = strip / down;
    if (matrix >= plan.count)
        return;
    GO_TO(to, matrix)
    GO_TO(from, matrix)
    const int top = (strip - matrix * down) * HEIGHT, left = (get_global_id(0) - strip * across) * RUN;
    const int bottom = min(top + HEIGHT, (int)plan.rows), right = min(left + RUN, (int)plan.columns);
    const bool is_plain = plan.part == ALL && plan.has_from && !plan.conjugates;
    for (int i = top; i < bottom; i++) {
        if (is_plain) {
            for (int j = left; j < right; j++)
                AT(to, i, j) = AT(from, i, j);
            continue;
        }
        for (int j = left; j < right; j++) {
            const bool is_mirrored = plan.part == HERMITIAN && j > i;
            value_t value = from_real(i == j);
            if (plan.has_from)
                value = AT(from, is_mirrored ? j : i, is_mirrored ? i : j);
            if (is_mirrored != (bool)plan.conjugates)
                value = one_conjugate(value);
            if (plan.part == HERMITIAN && i == j)
                value = from_real(real_part(value));
            if ((plan.part == LOWER && j > i) || (plan.part == UPPER && j < i))
                value = 0;
            AT(to, i, j) = value;
        }
    }
}
